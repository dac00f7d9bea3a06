"""The loop dialect: in what order. Schedule steps rewrite it, for dense and sparse code alike."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.arith import boolLike
from xdsl.dialects.builtin import (
    IndexType,
    IntAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    UnitAttr,
    VectorType,
    i1,
)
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
from xdsl.traits import MemoryReadEffect, NoTerminator, Pure
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from teal_xdsl.core.operators import REDUCTIONS
from teal_xdsl.dialects import syntax
from teal_xdsl.dialects.creating import initialize, segments
from teal_xdsl.dialects.loop_calls import CallOp as CallOp
from teal_xdsl.dialects.loop_calls import IfOp as IfOp
from teal_xdsl.dialects.loop_calls import RunOp as RunOp
from teal_xdsl.dialects.loop_calls import WhileOp as WhileOp
from teal_xdsl.dialects.marks import Mark, Marked
from teal_xdsl.dialects.sparse_tensor import PositionType, SpaceType
from teal_xdsl.dialects.syntax import expect, show, show_optional
from teal_xdsl.dialects.types import array_type, tensor_type_of

SIGNLESS_KINDS = ("assign", "add", "mul", "and", "or")


def update_kinds() -> list[str]:
    """Memory has no sign, so a kind must say where that matters."""
    names = [operator.name for operator in REDUCTIONS.values()]
    return ["assign", *names, *(f"{name}_unsigned" for name in names if name not in SIGNLESS_KINDS)]


@irdl_op_definition
class ForOp(IRDLOperation):
    """A named loop over a range, or over those of its coordinates that lie in a space.

    After `with` stand fibers to walk along; the body gets the position of the coordinate in each.

    loop.for "j" %j = %c0 to %n in %row with (%entry = %row) {
    }
    """

    name = "loop.for"
    label = prop_def(StringAttr)
    stride = prop_def(IntAttr, prop_name="step")
    start = operand_def(IndexType)
    stop = operand_def(IndexType)
    space = opt_operand_def(SpaceType)
    fibers = var_operand_def(SpaceType)
    body = region_def("single_block")
    traits = traits_def(Marked(), NoTerminator())
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        label: str,
        start: SSAValue,
        stop: SSAValue,
        step: int = 1,
        *,
        space: SSAValue | None = None,
        fibers: Sequence[SSAValue] = (),
        body: Region | None = None,
        attributes: dict[str, Attribute] | None = None,
    ):
        if body is None:
            body = Region(Block(arg_types=[IndexType()]))
            body.block.args[0].name_hint = syntax.name_hint(label)
        super().__init__(
            operands=[start, stop, space, fibers],
            properties={"label": StringAttr(label), "step": IntAttr(step)},
            regions=[body],
            attributes=attributes,
        )

    @property
    def step(self) -> int:
        return self.stride.data

    @property
    def counter(self) -> SSAValue:
        return self.body.block.args[0]

    def has(self, mark: Mark) -> bool:
        return mark in self.attributes

    def number(self, mark: Mark) -> int | None:
        return Mark.number(mark, self)

    def mark(self, mark: Mark, number: int | None = None) -> None:
        self.attributes[str(mark)] = UnitAttr() if number is None else IntegerAttr(number, 64)

    def verify_(self) -> None:
        expect(self.step > 0, "expected a positive step")
        expect(self.step == 1 or not (self.space or self.fibers), "a loop over a space has the step 1")
        types = [IndexType(), *[PositionType()] * len(self.fibers)]
        expect(list(self.body.block.arg_types) == types, "expected a counter, and a position for each fiber")
        for mark in (Mark.VECTORIZE, Mark.UNROLL, Mark.PREFETCH, Mark.TILE, Mark.RUN):
            expect(
                not self.has(mark) or (self.number(mark) or 0) > 0, f"expected a positive number for {mark}"
            )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.label, " ", self.counter, " = ", self.start, " to ", self.stop)
        show(printer, f" step {self.step}" * (self.step != 1))
        show_optional(printer, "in", self.space)
        for n, (position, fiber) in enumerate(zip(self.body.block.args[1:], self.fibers, strict=True)):
            show(printer, ", " if n else " with (", position, " = ", fiber)
        show(printer, ")" * bool(self.fibers))
        syntax.show_body(printer, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_binding(type: Attribute) -> tuple[Parser.Argument, SSAValue]:
            argument = syntax.parse_argument(parser, type)
            parser.parse_punctuation("=")
            return argument, syntax.parse_value(parser)

        label, (counter, start) = parser.parse_str_literal(), parse_binding(IndexType())
        parser.parse_keyword("to")
        stop = syntax.parse_value(parser)
        step = parser.parse_integer() if parser.parse_optional_keyword("step") else 1
        space = syntax.parse_optional(parser, "in")
        walked: list[tuple[Parser.Argument, SSAValue]] = []
        if parser.parse_optional_keyword("with"):
            walked = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: parse_binding(PositionType())
            )
        body, attributes = syntax.parse_body(parser, [counter, *(position for position, _ in walked)])
        fibers = [fiber for _, fiber in walked]
        return cls(label, start, stop, step, space=space, fibers=fibers, body=body, attributes=attributes)


@irdl_op_definition
class BufferOp(IRDLOperation):
    """A tensor or scalar that starts out as `initial`, and that the body updates. From outside it is a value.

    `initial` is a scalar for every entry, or a tensor of the buffer's type.

    %sum = loop.buffer "sum" %partial[] = %zero : f64 {
      loop.update add %partial[], %a
    }
    """

    name = "loop.buffer"
    label = prop_def(StringAttr)
    initial = operand_def()
    extents = var_operand_def(IndexType)
    result = result_def()
    body = region_def("single_block")
    traits = traits_def(Marked(), NoTerminator(), Pure())

    def __init__(
        self,
        label: str,
        extents: Sequence[SSAValue],
        initial: SSAValue,
        result: Attribute,
        body: Region | None = None,
    ):
        if body is None:
            body = Region(Block(arg_types=[_updatable(result)]))
            body.block.args[0].name_hint = syntax.name_hint(label)
        properties = {"label": StringAttr(label)}
        super().__init__(
            operands=[initial, extents], result_types=[result], properties=properties, regions=[body]
        )
        self.result.name_hint = syntax.name_hint(label)

    @property
    def target(self) -> SSAValue:
        """What the updates inside name."""
        return self.body.block.args[0]

    @property
    def start(self) -> SSAValue | None:
        return self.initial if isinstance(self.initial.type, TensorType) else None

    @property
    def updates(self) -> list["UpdateOp"]:
        return [use.operation for use in self.target.uses if isinstance(use.operation, UpdateOp)]

    def verify_(self) -> None:
        order = tensor_type_of(self.result.type).order
        expect(len(self.extents) == order, f"expected {order} extents")
        expect(
            list(self.body.block.arg_types) == [_updatable(self.result.type)],
            "expected the buffer as argument",
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.label, " ", self.target, "[", self.extents, "] = ", self.initial)
        show(printer, " : ", self.result.type)
        syntax.show_body(printer, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        label, target = parser.parse_str_literal(), parser.parse_argument(expect_type=False)
        extents = syntax.parse_values(parser)
        parser.parse_punctuation("=")
        initial, result = syntax.parse_value(parser), syntax.parse_result_type(parser)
        body, attributes = syntax.parse_body(parser, [target.resolve(_updatable(result))])
        op = cls(label, extents, initial, result, body)
        op.attributes |= attributes
        return op


def _updatable(result: Attribute) -> Attribute:
    return result if isa(result, TensorType) else TensorType(result, [])


@irdl_op_definition
class UpdateOp(IRDLOperation):
    """Assigns a value to an entry of a buffer or a memref, or combines it with the entry.

    Where the mask is false the update would change nothing, and may be left out. A vector updates
    neighbouring entries of a memref, and then only in the lanes that the mask selects.

    loop.update add %partial[%i], %a if %stored
    """

    name = "loop.update"
    kind = prop_def(StringAttr)
    target = operand_def(TensorType | MemRefType)
    subscripts = var_operand_def(IndexType)
    value = operand_def()
    mask = opt_operand_def(boolLike)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Marked())

    def __init__(
        self,
        kind: str,
        target: SSAValue,
        subscripts: Sequence[SSAValue],
        value: SSAValue,
        mask: SSAValue | None = None,
    ):
        sizes = segments(1, len(subscripts), 1, int(mask is not None))
        operands = [target, *subscripts, value, *filter(None, [mask])]
        initialize(self, operands, [], {"kind": StringAttr(kind), "operandSegmentSizes": sizes})

    def verify_(self) -> None:
        expect(self.kind.data in update_kinds(), f"expected one of the kinds {', '.join(update_kinds())}")
        type = self.target.type
        assert isa(type, TensorType) or isa(type, MemRefType)
        expect(len(self.subscripts) == type.get_num_dims(), f"expected {type.get_num_dims()} subscripts")
        is_lanes = isa(type, MemRefType) and isa(self.value.type, VectorType) and self.subscripts
        entry = get_element_type_or_self(self.value.type) if is_lanes else self.value.type
        expect(entry == type.element_type, f"expected a value of type {type.element_type}")

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.kind.data} ", self.target, "[", self.subscripts, "], ", self.value)
        show_optional(printer, "if", self.mask)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind, target, subscripts = (
            parser.parse_identifier(),
            syntax.parse_value(parser),
            syntax.parse_values(parser),
        )
        parser.parse_punctuation(",")
        op = cls(kind, target, subscripts, syntax.parse_value(parser), syntax.parse_optional(parser, "if"))
        op.attributes |= parser.parse_optional_attr_dict()
        return op


@irdl_op_definition
class ReadOp(IRDLOperation):
    """A load that touches memory only if a condition holds. In vector code it is a masked load.

    %b = loop.read %array[%next] if %inside else %zero
    """

    name = "loop.read"
    source = operand_def(MemRefType)
    subscripts = var_operand_def(IndexType)
    condition = operand_def(i1)
    otherwise = operand_def()
    result = result_def()
    traits = traits_def(MemoryReadEffect())

    def __init__(
        self, source: SSAValue, subscripts: Sequence[SSAValue], condition: SSAValue, otherwise: SSAValue
    ):
        super().__init__(operands=[source, subscripts, condition, otherwise], result_types=[otherwise.type])

    def verify_(self) -> None:
        type = SSAValue.get(self.source, type=MemRefType).type
        expect(len(self.subscripts) == type.get_num_dims(), f"expected {type.get_num_dims()} subscripts")
        expect(self.otherwise.type == self.result.type == type.element_type, f"expected {type.element_type}")

    def print(self, printer: Printer) -> None:
        show(
            printer, " ", self.source, "[", self.subscripts, "] if ", self.condition, " else ", self.otherwise
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source, subscripts = syntax.parse_value(parser), syntax.parse_values(parser)
        parser.parse_keyword("if")
        condition = syntax.parse_value(parser)
        parser.parse_keyword("else")
        return cls(source, subscripts, condition, syntax.parse_value(parser))


@irdl_op_definition
class ParallelOp(IRDLOperation):
    """Runs the body once for each chunk, shared out among workers. A worker runs one chunk at a time.

    Where both counts are the same value, worker n runs chunk n.

    loop.parallel %worker < %workers, %chunk < %chunks {
    }
    """

    name = "loop.parallel"
    workers = operand_def(IndexType)
    chunks = operand_def(IndexType)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, workers: SSAValue, chunks: SSAValue, body: Region | None = None):
        if body is None:
            body = Region(Block(arg_types=[IndexType()] * 2))
            body.block.args[0].name_hint, body.block.args[1].name_hint = "worker", "chunk"
        super().__init__(operands=[workers, chunks], regions=[body])

    @property
    def worker(self) -> SSAValue:
        return self.body.block.args[0]

    @property
    def chunk(self) -> SSAValue:
        return self.body.block.args[1]

    def verify_(self) -> None:
        expect(
            list(self.body.block.arg_types) == [IndexType()] * 2, "expected a worker and a chunk as arguments"
        )

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.worker, " < ", self.workers, ", ", self.chunk, " < ", self.chunks)
        syntax.show_body(printer, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_counter() -> tuple[Parser.Argument, SSAValue]:
            argument = syntax.parse_argument(parser)
            parser.parse_punctuation("<")
            return argument, syntax.parse_value(parser)

        worker, workers = parse_counter()
        parser.parse_punctuation(",")
        chunk, chunks = parse_counter()
        body, attributes = syntax.parse_body(parser, [worker, chunk])
        op = cls(workers, chunks, body)
        op.attributes |= attributes
        return op


class _AtTopLevel(IRDLOperation):
    """An op that can end the call. Outside all loops, it is clear which memory must be freed then."""

    def verify_(self) -> None:
        parent = self.parent_op()
        expect(parent and parent.name == "func.func", "expected to stand outside all loops")


@irdl_op_definition
class CheckOp(_AtTopLevel):
    """Unless a condition holds, frees all that the call has allocated and returns a status.

    loop.check %agree else 1
    """

    name = "loop.check"
    condition = operand_def(i1)
    status = prop_def(IntAttr)

    def __init__(self, condition: SSAValue, status: int):
        super().__init__(operands=[condition], properties={"status": IntAttr(int(status))})

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.condition, f" else {self.status.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = syntax.parse_value(parser)
        parser.parse_keyword("else")
        return cls(condition, parser.parse_integer())


@irdl_op_definition
class AllocateOp(_AtTopLevel):
    """Memory that lives until its last use; with the attribute `escapes`, the caller frees it.

    A size that overflows, or that the allocator refuses, ends the call as a failed `loop.check` does.

    %scratch = loop.allocate [%n] : memref<?xf64>
    """

    name = "loop.allocate"
    extents = var_operand_def(IndexType)
    result = result_def(MemRefType)
    traits = traits_def(Marked())

    def __init__(self, extents: Sequence[SSAValue], result: Attribute):
        super().__init__(operands=[extents], result_types=[result])

    def verify_(self) -> None:
        super().verify_()
        expect(len(self.extents) == self.result.type.get_num_dims(), "expected an extent for each dimension")

    def print(self, printer: Printer) -> None:
        show(printer, " [", self.extents, "] : ", self.result.type)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(syntax.parse_values(parser), syntax.parse_result_type(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op


@irdl_op_definition
class CopyOp(_AtTopLevel):
    """Memory as from `loop.allocate`, which holds what an array does. It may be that array, if it is spare.

    %own = loop.copy %array
    """

    name = "loop.copy"
    source = operand_def(MemRefType)
    result = result_def(MemRefType)

    def __init__(self, source: SSAValue):
        type = SSAValue.get(source, type=MemRefType).type
        super().__init__(operands=[source], result_types=[array_type(type.element_type, type.get_num_dims())])

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.source)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(syntax.parse_value(parser))


Loop = Dialect(
    "loop",
    [ForOp, BufferOp, UpdateOp, ReadOp, ParallelOp, CheckOp, AllocateOp, CopyOp, CallOp, WhileOp, IfOp],
)
