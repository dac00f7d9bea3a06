"""The loops and branches of the teal dialect. Tensors stay values: a body yields the next ones."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import ArrayAttr, IndexType, StringAttr, i1
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

from teal_xdsl.dialects import syntax
from teal_xdsl.dialects.syntax import expect, show
from teal_xdsl.dialects.types import tensor_type_of


class BlockOp(IRDLOperation):
    """`extents` are those of all the results. `labels` name the results, and then the arguments."""

    labels = prop_def(ArrayAttr[StringAttr])
    condition = operand_def(i1)
    initial = var_operand_def()
    extents = var_operand_def(IndexType)
    outputs = var_result_def()
    bodies = var_region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        labels: Sequence[str],
        condition: SSAValue,
        initial: Sequence[SSAValue],
        extents: Sequence[SSAValue],
        results: Sequence[Attribute],
        bodies: Sequence[Region],
    ):
        super().__init__(
            operands=[condition, initial, extents],
            result_types=[results],
            properties={"labels": ArrayAttr(map(StringAttr, labels))},
            regions=[bodies],
        )

    def label_of(self, value: SSAValue) -> str:
        labelled: list[SSAValue] = [*self.outputs, *self.bodies[0].block.args]
        return self.labels.data[labelled.index(value)].data

    def verify_bodies(self, count: int, yielded: Sequence[Attribute]) -> None:
        expect(len(self.bodies) == count, f"expected {count} regions")
        expect(len(self.labels) == len(self.outputs) + len(self.initial), "expected a label for each value")
        order = sum(tensor_type_of(type).order for type in self.result_types)
        expect(len(self.extents) == order, f"expected {order} extents")
        for body in self.bodies:
            end = body.block.last_op
            expect(
                body.block.arg_types == tuple(self.initial.types),
                "expected an argument for each initial value",
            )
            is_ended = isinstance(end, NextOp) and end.operand_types == tuple(yielded)
            expect(is_ended, f"expected the body to end in teal.next of ({', '.join(map(str, yielded))})")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.labels, " ", self.condition)
        for n, (argument, value) in enumerate(zip(self.bodies[0].block.args, self.initial, strict=True)):
            show(printer, ", " if n else " (", argument, " = ", value)
        show(printer, ")" if self.initial else "", " [", self.extents, "] : ")
        syntax.show_types(printer, self.result_types)
        for n, body in enumerate(self.bodies):
            show(printer, " else " if n else " ")
            printer.print_region(body, print_entry_block_args=False)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_binding() -> tuple[Parser.Argument, SSAValue]:
            argument = parser.parse_argument(expect_type=False)
            parser.parse_punctuation("=")
            value = syntax.parse_value(parser)
            return argument.resolve(value.type), value

        labels = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_str_literal)
        condition = syntax.parse_value(parser)
        bound = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse_binding) or []
        extents, results = syntax.parse_values(parser), syntax.parse_result_types(parser)
        bodies = [parser.parse_region([argument for argument, _ in bound])]
        if parser.parse_optional_keyword("else"):
            bodies.append(parser.parse_region())
        return cls(labels, condition, [value for _, value in bound], extents, results, bodies)


@irdl_op_definition
class WhileOp(BlockOp):
    """Runs its body while a condition holds. The body yields the next condition, and then the next values.

    %last = teal.while ["last", "now"] %stored (%now = %x) [%n] : (tensor<?xf64>) {
      teal.next (%stored, %now)
    }
    """

    name = "teal.while"

    def verify_(self) -> None:
        expect(self.result_types == tuple(self.initial.types), "expected a result like each initial value")
        self.verify_bodies(1, [i1, *self.result_types])


@irdl_op_definition
class IfOp(BlockOp):
    """Gives what its first body yields if a condition holds, and otherwise what the second does.

    %chosen = teal.if ["chosen"] %stored [] : (f64) {
      teal.next (%a)
    } else {
      teal.next (%zero)
    }
    """

    name = "teal.if"

    def verify_(self) -> None:
        expect(not self.initial, "expected no initial values")
        self.verify_bodies(2, self.result_types)


@irdl_op_definition
class NextOp(IRDLOperation):
    """Ends the body of a loop or a branch.

    teal.next (%stored, %x)
    """

    name = "teal.next"
    values = var_operand_def()
    traits = traits_def(IsTerminator())

    def __init__(self, values: Sequence[SSAValue]):
        super().__init__(operands=[values])

    def print(self, printer: Printer) -> None:
        show(printer, " (", self.values, ")")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(syntax.parse_values(parser, parser.Delimiter.PAREN))


OPS = WhileOp, IfOp, NextOp
