"""The ops of the loop dialect that run other functions: nests, and the bodies of loops and branches."""

from collections.abc import Iterable, Sequence
from typing import Self

from xdsl.dialects.builtin import ArrayAttr, IndexType, SymbolRefAttr, i1
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from teal_xdsl.dialects import syntax
from teal_xdsl.dialects.marks import Marked
from teal_xdsl.dialects.syntax import expect, show


@irdl_op_definition
class CallOp(IRDLOperation):
    """Runs a nest that has a function of its own. If that fails, this call ends as at a failed `loop.check`.

    It gives a tensor with the extents in brackets. After `loop-bufferize` it gives the arrays of a sparse
    one, as `loop.allocate` would, and takes the memory for a dense one as its first argument.

    %y = loop.call @kernel.nest0[%n](%A, %x, %n) : (tensor<?xf64>)
    """

    name = "loop.call"
    callee = prop_def(SymbolRefAttr)
    extents = var_operand_def(IndexType)
    arguments = var_operand_def()
    outputs = var_result_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Marked())

    def __init__(
        self,
        callee: str | SymbolRefAttr,
        extents: Sequence[SSAValue],
        arguments: Sequence[SSAValue],
        results: Sequence[Attribute],
    ):
        properties = {"callee": SymbolRefAttr(callee) if isinstance(callee, str) else callee}
        super().__init__(operands=[extents, arguments], result_types=[results], properties=properties)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.callee, "[", self.extents, "](", self.arguments, ") : ")
        syntax.show_types(printer, self.result_types)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee, extents = parser.parse_symbol_name().data, syntax.parse_values(parser)
        arguments = syntax.parse_values(parser, parser.Delimiter.PAREN)
        op = cls(callee, extents, arguments, syntax.parse_result_types(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op


class RunOp(IRDLOperation):
    """Runs bodies that have functions of their own, so that memory is never allocated inside a loop.

    A body takes the values in the first parentheses, and then those in the second. It may change or free the
    first kind; the second it only borrows. If it fails, this call ends as at a failed `loop.check`.
    """

    callees = prop_def(ArrayAttr[SymbolRefAttr])
    condition = operand_def(i1)
    extents = var_operand_def(IndexType)
    owned = var_operand_def()
    borrowed = var_operand_def()
    outputs = var_result_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        callees: Iterable[SymbolRefAttr],
        condition: SSAValue,
        extents: Sequence[SSAValue],
        owned: Sequence[SSAValue],
        borrowed: Sequence[SSAValue],
        results: Sequence[Attribute],
    ):
        operands, properties = [condition, extents, owned, borrowed], {"callees": ArrayAttr(callees)}
        super().__init__(operands=operands, result_types=[results], properties=properties)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.callees, " ", self.condition, " [", self.extents, "]")
        show(printer, "(", self.owned, ")(", self.borrowed, ") : ")
        syntax.show_types(printer, self.result_types)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_symbol_name)
        condition, extents = syntax.parse_value(parser), syntax.parse_values(parser)
        owned, borrowed = (syntax.parse_values(parser, parser.Delimiter.PAREN) for _ in range(2))
        results = syntax.parse_result_types(parser)
        return cls(map(SymbolRefAttr, names), condition, extents, owned, borrowed, results)


@irdl_op_definition
class WhileOp(RunOp):
    """Runs a body while a condition holds. It returns the next condition, and the next values to own.

    %last = loop.while [@kernel.body0] %stored [%n](%x)(%A) : (tensor<?xf64>)
    """

    name = "loop.while"

    def verify_(self) -> None:
        expect(len(self.callees) == 1, "expected one body")
        expect(self.result_types == tuple(self.owned.types), "expected a result like each owned value")


@irdl_op_definition
class IfOp(RunOp):
    """Runs the first body if a condition holds, and otherwise the second.

    %chosen = loop.if [@kernel.body0, @kernel.body1] %stored [%n](%x)(%A) : (tensor<?xf64>)
    """

    name = "loop.if"

    def verify_(self) -> None:
        expect(len(self.callees) == 2, "expected two bodies")
