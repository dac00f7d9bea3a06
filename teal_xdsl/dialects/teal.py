"""The teal dialect: what to compute, on tensors that are values.

Extents and subscripts are `index` values, made with `arith` where they need arithmetic. A tensor of order 0
is a plain scalar.
"""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import ArrayAttr, IndexType, IntAttr, StringAttr, TensorType, f64, i1, i128
from xdsl.ir import Attribute, Block, Dialect, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.hints import isa

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.dialects import syntax, teal_blocks
from teal_xdsl.dialects.arith import shaped_like
from teal_xdsl.dialects.creating import initialize, segments
from teal_xdsl.dialects.marks import Mark, Marked
from teal_xdsl.dialects.syntax import expect, show, show_optional
from teal_xdsl.dialects.types import constant_attribute, constant_of, dtype_of, scalar_type, tensor_type_of


@irdl_op_definition
class ExtentOp(IRDLOperation):
    """The extent of one dimension of a tensor.

    %n = teal.extent %A[0]
    """

    name = "teal.extent"
    tensor = operand_def(TensorType)
    dimension = prop_def(IntAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def __init__(self, tensor: SSAValue, dimension: int):
        initialize(self, [tensor], [IndexType()], {"dimension": IntAttr(dimension)})

    def verify_(self) -> None:
        order = tensor_type_of(self.tensor.type).order
        expect(0 <= self.dimension.data < order, f"expected a dimension below {order}")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.tensor, f"[{self.dimension.data}]")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        tensor = syntax.parse_value(parser)
        with parser.in_square_brackets():
            return cls(tensor, parser.parse_integer())


@irdl_op_definition
class RequireOp(IRDLOperation):
    """Ends the call with an error unless two extents are equal (`eq`), or the first is less (`lt`).

    teal.require eq %columns, %length
    """

    name = "teal.require"
    relation = prop_def(StringAttr)
    left = operand_def(IndexType)
    right = operand_def(IndexType)

    def __init__(self, relation: str, left: SSAValue, right: SSAValue):
        super().__init__(operands=[left, right], properties={"relation": StringAttr(relation)})

    def verify_(self) -> None:
        expect(self.relation.data in ("eq", "lt"), "expected the relation eq or lt")

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.relation.data} ", self.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        relation, left = parser.parse_identifier(), syntax.parse_value(parser)
        parser.parse_punctuation(",")
        return cls(relation, left, syntax.parse_value(parser))


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A constant of any dtype. A complex one is a pair of floats, and a double-double a list of one.

    %half = teal.constant 0.5 : f64
    """

    name = "teal.constant"
    attribute = prop_def(prop_name="value")
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, value: Scalar, dtype: DType):
        initialize(self, [], [scalar_type(dtype)], {"value": constant_attribute(value, dtype)})

    @property
    def value(self) -> Scalar:
        return constant_of(self.attribute, dtype_of(self.result.type))

    def verify_(self) -> None:
        expected = constant_attribute(self.value, dtype_of(self.result.type))
        expect(str(expected) == str(self.attribute), f"expected a constant of type {self.result.type}")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.attribute)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attribute = parser.parse_attribute()
        for dtype in DType:
            if _type_text(constant_attribute(0, dtype)) == _type_text(attribute):
                return cls(constant_of(attribute, dtype), dtype)
        parser.raise_error("expected a constant of one of TEAL's dtypes")


def _type_text(constant: Attribute) -> str:
    text = str(constant)
    return "i1" if text in ("true", "false") else ":" * text.count(":") + text.rpartition(":")[2]


@irdl_op_definition
class AccessOp(IRDLOperation):
    """One entry of a tensor. Subscripts that can leave the tensor need the value to read there.

    A subscript that is an index and nothing more must have the extent of its dimension.

    %a = teal.access %A[%i, %j] : f64
    %b = teal.access %x[%next] outside %zero : f64
    """

    name = "teal.access"
    tensor = operand_def(TensorType)
    subscripts = var_operand_def(IndexType)
    outside = opt_operand_def()
    result = result_def()
    traits = traits_def(Marked(), Pure())
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(self, tensor: SSAValue, subscripts: Sequence[SSAValue], outside: SSAValue | None = None):
        entry = scalar_type(dtype_of(tensor.type))
        sizes = {"operandSegmentSizes": segments(1, len(subscripts), int(outside is not None))}
        initialize(self, [tensor, *subscripts, *filter(None, [outside])], [entry], sizes)

    def verify_(self) -> None:
        type = tensor_type_of(self.tensor.type)
        expect(len(self.subscripts) == type.order, f"expected {type.order} subscripts")
        entries = [self.result, *([self.outside] if self.outside else [])]
        expect(all(dtype_of(entry.type) is type.dtype for entry in entries), f"expected {type.dtype} entries")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.tensor, "[", self.subscripts, "]")
        show_optional(printer, "outside", self.outside)
        show(printer, " : ", self.result.type)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = [
            syntax.parse_value(parser),
            syntax.parse_values(parser),
            syntax.parse_optional(parser, "outside"),
        ]
        type = syntax.parse_result_type(parser)
        return cls.build(operands=operands, result_types=[type], attributes=parser.parse_optional_attr_dict())


@irdl_op_definition
class ApplyOp(IRDLOperation):
    """An operator of the operator table. Its operands share a type, but for the condition of `where`.

    %p = teal.apply mul(%a, %b) : f64
    """

    name = "teal.apply"
    operator = prop_def(StringAttr)
    arguments = var_operand_def()
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, operator: str, arguments: Sequence[SSAValue], result: Attribute):
        initialize(self, arguments, [result], {"operator": StringAttr(operator)})

    def verify_(self) -> None:
        name, types = self.operator.data, [dtype_of(type) for type in self.operand_types]
        expect(name in OPERATORS, f"unknown operator {name}")
        operator = OPERATORS[name]
        fits = len(types) == operator.arity or (operator.identity and len(types) > 2)
        expect(fits, f"{name} takes {operator.arity} operands")
        expect(not operator.takes_condition or types.pop(0) is DType.BOOL, f"{name} takes an i1 first")
        expect(len(set(types)) == 1, f"the operands of {name} differ in type")
        expect(operator.accepts(types[0]), f"{name} is not defined on {types[0]}")
        if operator.gives:
            expected = operator.gives(types[0])
            expect(dtype_of(self.result.type) is expected, f"expected a result of type {expected}")

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.operator.data}(", self.arguments, ") : ", self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operator, arguments = parser.parse_identifier(), syntax.parse_values(parser, parser.Delimiter.PAREN)
        return cls(operator, arguments, syntax.parse_result_type(parser))


@irdl_op_definition
class HalfOp(IRDLOperation):
    """The high (0) or low (1) double of a double-double, or of each in a vector.

    %low = teal.half %wide[1]
    """

    name = "teal.half"
    pair = operand_def()
    number = prop_def(IntAttr)
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, pair: SSAValue, number: int):
        type = shaped_like(pair.type, f64)
        super().__init__(operands=[pair], result_types=[type], properties={"number": IntAttr(number)})

    def verify_(self) -> None:
        expect(self.pair.type == shaped_like(self.result.type, i128), "expected the i128 of a double-double")
        expect(self.number.data in (0, 1), "expected the half 0 or 1")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.pair, f"[{self.number.data}]")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pair = syntax.parse_value(parser)
        with parser.in_square_brackets():
            return cls(pair, parser.parse_integer())


@irdl_op_definition
class PairOp(IRDLOperation):
    """The double-double that is the sum of two doubles.

    %wide = teal.pair (%a, %b)
    """

    name = "teal.pair"
    high = operand_def()
    low = operand_def()
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, high: SSAValue, low: SSAValue):
        super().__init__(operands=[high, low], result_types=[shaped_like(high.type, i128)])

    def verify_(self) -> None:
        expect(set(self.operand_types) == {shaped_like(self.result.type, f64)}, "expected two doubles")

    def print(self, printer: Printer) -> None:
        show(printer, " (", self.operands, ")")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        halves = syntax.parse_values(parser, parser.Delimiter.PAREN)
        if len(halves) != 2:
            parser.raise_error("expected two doubles")
        return cls(*halves)


@irdl_op_definition
class PresentOp(IRDLOperation):
    """Whether an access found a stored entry, or a reduction met anything that its mask let through.

    %stored = teal.present %a
    """

    name = "teal.present"
    of = operand_def()
    result = result_def(i1)
    traits = traits_def(Pure())

    def __init__(self, of: SSAValue):
        initialize(self, [of], [i1], {})

    def verify_(self) -> None:
        sources = ("teal.access", "teal.reduce", "loop.buffer")
        expect(getattr(self.of.owner, "name", None) in sources, f"expected a result of {', '.join(sources)}")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.of)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(syntax.parse_value(parser))


@irdl_op_definition
class YieldOp(IRDLOperation):
    """The value of a body. A mask promises that where it is false, the value is the constant after `else`.

    teal.yield %p if %stored else %zero
    """

    name = "teal.yield"
    value = operand_def()
    mask = opt_operand_def(i1)
    otherwise = opt_operand_def()
    traits = traits_def(IsTerminator())
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(self, value: SSAValue, mask: SSAValue | None = None, otherwise: SSAValue | None = None):
        sizes = {"operandSegmentSizes": segments(1, int(mask is not None), int(otherwise is not None))}
        initialize(self, [value, *filter(None, [mask, otherwise])], [], sizes)

    def verify_(self) -> None:
        parent = self.parent_op()
        expect(isinstance(parent, IndexedOp), "expected to end a teal.compute or a teal.reduce")
        assert isinstance(parent, IndexedOp)
        entry = scalar_type(dtype_of(parent.result.type))
        expect(self.value.type == entry, f"expected a value of type {entry}")
        expect((self.mask is None) == (self.otherwise is None), "expected both `if` and `else`, or neither")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.value)
        show_optional(printer, "if", self.mask)
        show_optional(printer, "else", self.otherwise)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value, mask = syntax.parse_value(parser), syntax.parse_optional(parser, "if")
        return cls(value, mask, syntax.parse_optional(parser, "else"))


class IndexedOp(IRDLOperation):
    """An op whose body gives a value for each combination of its indices."""

    label = prop_def(StringAttr)
    indices = prop_def(ArrayAttr[StringAttr])
    extents = var_operand_def(IndexType)
    result = result_def()
    body = region_def("single_block")
    traits = traits_def(Marked(), Pure())

    def __init__(
        self,
        label: str,
        indices: Sequence[str],
        extents: Sequence[SSAValue],
        result: Attribute,
        body: Region | None = None,
        *others: SSAValue,
    ):
        if body is None:
            body = Region(Block(arg_types=[IndexType()] * len(indices)))
            for argument, index in zip(body.block.args, indices, strict=True):
                argument.name_hint = syntax.name_hint(index)
        properties = {"label": StringAttr(label), "indices": ArrayAttr(map(StringAttr, indices))}
        super().__init__(
            operands=[*others, extents], result_types=[result], properties=properties, regions=[body]
        )

    @property
    def yielded(self) -> YieldOp:
        terminator = self.body.block.last_op
        assert isinstance(terminator, YieldOp)
        return terminator

    def verify_(self) -> None:
        count = len(self.indices)
        expect(len(self.extents) == count, "expected an extent for each index")
        expect(
            list(self.body.block.arg_types) == [IndexType()] * count, "expected an argument for each index"
        )
        expect(isinstance(self.body.block.last_op, YieldOp), "expected the body to end in teal.yield")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.label, " (")
        for n, pieces in enumerate(zip(self.indices, self.body.block.args, self.extents, strict=True)):
            show(printer, ", " * bool(n), pieces[0], " ", pieces[1], " < ", pieces[2])
        show(printer, ")")
        show_optional(printer, "from", self.start if isinstance(self, UpdateOp) else None)
        show(printer, " : ", self.result.type)
        syntax.show_body(printer, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_index() -> tuple[str, Parser.Argument, SSAValue]:
            name, argument = parser.parse_str_literal(), syntax.parse_argument(parser)
            parser.parse_punctuation("<")
            return name, argument, syntax.parse_value(parser)

        label = parser.parse_str_literal()
        indices = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_index)
        start: list[SSAValue] = []
        if cls is UpdateOp:
            parser.parse_keyword("from")
            start.append(syntax.parse_value(parser))
        result = syntax.parse_result_type(parser)
        body, attributes = syntax.parse_body(parser, [index[1] for index in indices])
        names, extents = [index[0] for index in indices], [index[2] for index in indices]
        op = cls(label, names, extents, result, body, *start)
        op.attributes |= attributes
        return op


class StatementOp(IndexedOp):
    """An op that gives a tensor of the program."""


@irdl_op_definition
class ComputeOp(StatementOp):
    """One statement: a tensor, given entry by entry. The label is its name.

    The attribute `steps` holds its schedule; `keeps_format` forbids the planner to choose another format.

    %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
      %a = teal.access %A[%i, %i] : f64
      teal.yield %a
    }
    """

    name = "teal.compute"

    def verify_(self) -> None:
        super().verify_()
        order = tensor_type_of(self.result.type).order
        expect(len(self.indices) == order, f"expected {order} indices")
        expect(order or not isinstance(self.result.type, TensorType), "expected a scalar for order 0")


@irdl_op_definition
class UpdateOp(StatementOp):
    """A statement whose target starts as another tensor, or as a constant.

    With `sweeps` it is a recurrence, and any indices beyond the target's are swept too. Otherwise a body that
    is a reduction is combined with the start, and any other replaces it where its mask holds. A sparse target
    takes only a reduction, and keeps the pattern of its start.

    %s = teal.update "s" ("i" %i < %n) from %zero : tensor<?xf64> attributes {sweeps = "i"} {
      %now = teal.so_far [%i] : tensor<?xf64>
      %first = teal.access %now[%c0] : f64
      teal.yield %first
    }
    """

    name = "teal.update"
    start = operand_def()

    @property
    def sweeps(self) -> list[tuple[int, bool]]:
        """The number of each swept index, and whether it runs down."""
        text, names = self.attributes.get(Mark.SWEEPS), [index.data for index in self.indices]
        words = [each.split() for each in text.data.split(",")] if isinstance(text, StringAttr) else []
        for each in words:
            expect(
                each and each[0] in names and each[1:] in ([], ["down"]),
                "expected sweeps such as 'j, i down'",
            )
        return [(names.index(name), bool(down)) for name, *down in words]

    def verify_(self) -> None:
        super().verify_()
        type, swept = tensor_type_of(self.result.type), [number for number, _ in self.sweeps]
        expect(len(set(swept)) == len(swept), "expected each index to be swept once")
        expect(type.order <= len(self.indices), f"expected {type.order} indices")
        expect(
            set(range(type.order, len(self.indices))) <= set(swept), "expected further indices to be swept"
        )
        expect(
            self.start.type in (self.result.type, scalar_type(type.dtype)), "expected a start like the result"
        )
        if type.is_sparse:
            is_reduced = isinstance(self.yielded.value.owner, ReduceOp) and not swept
            expect(is_reduced and self.start.type == self.result.type, "expected a dense result")


@irdl_op_definition
class SoFarOp(IRDLOperation):
    """The tensor that the update around it is computing, as it is when the given counters have their values.

    %now = teal.so_far [%i] : tensor<?xf64>
    """

    name = "teal.so_far"
    counters = var_operand_def(IndexType)
    result = result_def(TensorType)
    traits = traits_def(Pure())

    def __init__(self, counters: Sequence[SSAValue], type: Attribute):
        tensor = type if isa(type, TensorType) else TensorType(type, [])
        super().__init__(operands=[counters], result_types=[tensor])

    def print(self, printer: Printer) -> None:
        show(printer, " [", self.counters, "] : ", self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(syntax.parse_values(parser), syntax.parse_result_type(parser))


@irdl_op_definition
class CheckOp(IRDLOperation):
    """Ends the call with an error if the worst subscript of a tensor's dimension is outside its extent.

    Its first number is what a failure reports. `%worst` is one more than the largest subscript, as a ui64.

    teal.check 0 "x"[0] %worst, %n
    """

    name = "teal.check"
    number = prop_def(IntAttr)
    tensor = prop_def(StringAttr)
    dimension = prop_def(IntAttr)
    worst = operand_def(scalar_type(DType.U64))
    extent = operand_def(IndexType)

    def __init__(self, number: int, tensor: str, dimension: int, worst: SSAValue, extent: SSAValue):
        properties = {
            "number": IntAttr(number),
            "tensor": StringAttr(tensor),
            "dimension": IntAttr(dimension),
        }
        super().__init__(operands=[worst, extent], properties=properties)

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.number.data} ", self.tensor, f"[{self.dimension.data}] ", self.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        number, tensor = parser.parse_integer(), parser.parse_str_literal()
        with parser.in_square_brackets():
            dimension = parser.parse_integer()
        worst = syntax.parse_value(parser)
        parser.parse_punctuation(",")
        return cls(number, tensor, dimension, worst, syntax.parse_value(parser))


@irdl_op_definition
class ReduceOp(IndexedOp):
    """The values of the body, combined by the operator that the label names. Reductions nest.

    %total = teal.reduce "add" ("k" %k < %n) : f64 {
      %b = teal.access %x[%k] : f64
      teal.yield %b
    }
    """

    name = "teal.reduce"

    def verify_(self) -> None:
        super().verify_()
        operator = OPERATORS.get(self.label.data)
        expect(operator and operator.identity, f"{self.label.data} is not an operator with an identity")
        expect(self.indices, "expected at least one index")
        expect(not isinstance(self.result.type, TensorType), "expected a scalar result")
        assert operator is not None
        expect(operator.accepts(dtype_of(self.result.type)), f"{operator.name} is not defined on this type")


Teal = Dialect(
    "teal",
    [
        ExtentOp,
        RequireOp,
        ConstantOp,
        AccessOp,
        ApplyOp,
        HalfOp,
        PairOp,
        PresentOp,
        YieldOp,
        ComputeOp,
        ReduceOp,
        UpdateOp,
        SoFarOp,
        CheckOp,
        *teal_blocks.OPS,
    ],
)
