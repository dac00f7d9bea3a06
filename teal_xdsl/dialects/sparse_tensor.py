"""The sparse_tensor dialect: how tensors are stored, walked and built.

A tensor is a tree. A *position* is a node of it, which may be absent; the tensor itself stands for the root.
A *fiber* is the set of coordinates stored under a position, and a *space* is a set of coordinates to visit.
"""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import IndexType, IntAttr, MemRefType, StringAttr, TensorType, UnitAttr, i1
from xdsl.ir import Attribute, Block, Dialect, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator, Pure

from teal_xdsl.dialects import syntax
from teal_xdsl.dialects.encoding import EncodingAttr
from teal_xdsl.dialects.marks import Marked
from teal_xdsl.dialects.syntax import expect, show
from teal_xdsl.dialects.types import array_type, memory_type, scalar_type, tensor_type_of


@irdl_attr_definition
class PositionType(ParametrizedAttribute, TypeAttribute):
    """A node of a tensor's tree, which may be absent."""

    name = "sparse_tensor.position"


@irdl_attr_definition
class SpaceType(ParametrizedAttribute, TypeAttribute):
    """A set of coordinates to visit, in order."""

    name = "sparse_tensor.space"


@irdl_attr_definition
class WorkspaceType(ParametrizedAttribute, TypeAttribute):
    """Scratch memory in which entries of a result are gathered."""

    name = "sparse_tensor.workspace"


def _expect_sparse(value: SSAValue) -> None:
    is_position = isinstance(value.type, PositionType)
    expect(is_position or tensor_type_of(value.type).is_sparse, "expected a sparse tensor")


@irdl_op_definition
class LocateOp(IRDLOperation):
    """The position, one level down, of a coordinate of that level's dimension.

    With `checked`, the coordinate may lie outside the tensor, where the position is absent. With the mark
    `staged`, it is looked up in a dense table of the fiber.

    %row = sparse_tensor.locate %A[%i]
    """

    name = "sparse_tensor.locate"
    above = operand_def(TensorType | PositionType)
    coordinate = operand_def(IndexType)
    checked = opt_prop_def(UnitAttr)
    result = result_def(PositionType)
    traits = traits_def(Marked(), Pure())

    def __init__(self, above: SSAValue, coordinate: SSAValue, checked: bool = False):
        properties = {"checked": UnitAttr() if checked else None}
        super().__init__(operands=[above, coordinate], result_types=[PositionType()], properties=properties)

    def verify_(self) -> None:
        _expect_sparse(self.above)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.above, "[", self.coordinate, "]", " checked" * (self.checked is not None))
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        above = syntax.parse_value(parser)
        with parser.in_square_brackets():
            coordinate = syntax.parse_value(parser)
        op = cls(above, coordinate, parser.parse_optional_keyword("checked") is not None)
        op.attributes |= parser.parse_optional_attr_dict()
        return op


@irdl_op_definition
class StoredOp(IRDLOperation):
    """Whether a position is present.

    %stored = sparse_tensor.stored %entry
    """

    name = "sparse_tensor.stored"
    position = operand_def(PositionType)
    result = result_def(i1)
    traits = traits_def(Pure())
    assembly_format = "$position attr-dict"

    def __init__(self, position: SSAValue):
        super().__init__(operands=[position], result_types=[i1])


@irdl_op_definition
class ValueOp(IRDLOperation):
    """The value at a position of the last level, or the fill if the position is absent.

    %a = sparse_tensor.value %entry : f64
    """

    name = "sparse_tensor.value"
    position = operand_def(PositionType)
    result = result_def()
    traits = traits_def(Pure())
    assembly_format = "$position attr-dict `:` type($result)"

    def __init__(self, position: SSAValue, type: Attribute):
        super().__init__(operands=[position], result_types=[type])


@irdl_op_definition
class OffsetOp(IRDLOperation):
    """The number of a position that is present. In the last level, that is where its value lies.

    %at = sparse_tensor.offset %entry
    """

    name = "sparse_tensor.offset"
    position = operand_def(PositionType)
    result = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$position attr-dict"

    def __init__(self, position: SSAValue):
        super().__init__(operands=[position], result_types=[IndexType()])


@irdl_op_definition
class LengthOp(IRDLOperation):
    """How many positions lie directly under a position, in a level that is not dense.

    %count = sparse_tensor.length %row
    """

    name = "sparse_tensor.length"
    above = operand_def(TensorType | PositionType)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def __init__(self, above: SSAValue):
        super().__init__(operands=[above], result_types=[IndexType()])

    def verify_(self) -> None:
        _expect_sparse(self.above)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.above)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(syntax.parse_value(parser))


@irdl_op_definition
class FiberOp(IRDLOperation):
    """The numbers `t` for which `scale * t + offset` is stored under a position; none if that is absent.

    With the mark `staged`, it is not walked but probed, in a dense table, by the one fiber that it meets.

    %columns = sparse_tensor.fiber %row scale 1 offset %c0
    """

    name = "sparse_tensor.fiber"
    above = operand_def(TensorType | PositionType)
    offset = operand_def(IndexType)
    scale = prop_def(IntAttr)
    result = result_def(SpaceType)
    traits = traits_def(Marked(), Pure())

    def __init__(self, above: SSAValue, scale: int, offset: SSAValue):
        super().__init__(
            operands=[above, offset], result_types=[SpaceType()], properties={"scale": IntAttr(scale)}
        )

    def verify_(self) -> None:
        _expect_sparse(self.above)
        expect(self.scale.data > 0, "expected a positive scale")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.above, f" scale {self.scale.data} offset ", self.offset)
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        above, _, scale = syntax.parse_value(parser), parser.parse_keyword("scale"), parser.parse_integer()
        parser.parse_keyword("offset")
        op = cls(above, scale, syntax.parse_value(parser))
        op.attributes |= parser.parse_optional_attr_dict()
        return op


@irdl_op_definition
class WindowOp(IRDLOperation):
    """The coordinates from a start up to, and without, a stop.

    %below = sparse_tensor.window %c0 to %i
    """

    name = "sparse_tensor.window"
    start = operand_def(IndexType)
    stop = operand_def(IndexType)
    result = result_def(SpaceType)
    traits = traits_def(Pure())
    assembly_format = "$start `to` $stop attr-dict"

    def __init__(self, start: SSAValue, stop: SSAValue):
        super().__init__(operands=[start, stop], result_types=[SpaceType()])


class CombineOp(IRDLOperation):
    spaces = var_operand_def(SpaceType)
    result = result_def(SpaceType)
    traits = traits_def(Pure())
    assembly_format = "$spaces attr-dict"

    def __init__(self, spaces: Sequence[SSAValue]):
        super().__init__(operands=[spaces], result_types=[SpaceType()])

    def verify_(self) -> None:
        expect(self.spaces, "expected at least one space")


@irdl_op_definition
class UnionOp(CombineOp):
    """The coordinates that lie in any of the spaces.

    %either = sparse_tensor.union %first, %second
    """

    name = "sparse_tensor.union"


@irdl_op_definition
class IntersectOp(CombineOp):
    """The coordinates that lie in all of the spaces.

    %both = sparse_tensor.intersect %first, %second
    """

    name = "sparse_tensor.intersect"


@irdl_op_definition
class SplitOp(IRDLOperation):
    """The coordinate of the first level's dimension before which lie about `part / parts` of the entries.

    It grows with `part`, from 0 to the extent or beyond.

    %first = sparse_tensor.split %A at %part of %parts
    """

    name = "sparse_tensor.split"
    tensor = operand_def(TensorType)
    part = operand_def(IndexType)
    parts = operand_def(IndexType)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def __init__(self, tensor: SSAValue, part: SSAValue, parts: SSAValue):
        super().__init__(operands=[tensor, part, parts], result_types=[IndexType()])

    def verify_(self) -> None:
        _expect_sparse(self.tensor)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.tensor, " at ", self.part, " of ", self.parts)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        tensor, _, part = syntax.parse_value(parser), parser.parse_keyword("at"), syntax.parse_value(parser)
        parser.parse_keyword("of")
        return cls(tensor, part, syntax.parse_value(parser))


@irdl_op_definition
class ArrayOp(IRDLOperation):
    """One of the arrays that hold a tensor: each level's positions and coordinates, then the values.

    %values = sparse_tensor.array %A[2]
    """

    name = "sparse_tensor.array"
    tensor = operand_def(TensorType)
    number = prop_def(IntAttr)
    result = result_def(MemRefType)
    traits = traits_def(Pure())

    def __init__(self, tensor: SSAValue, number: int):
        result = array_types(tensor.type)[number]
        super().__init__(operands=[tensor], result_types=[result], properties={"number": IntAttr(number)})

    def verify_(self) -> None:
        _expect_sparse(self.tensor)
        types = dict(enumerate(array_types(self.tensor.type)))
        expect(types.get(self.number.data) == self.result.type, "the tensor has no such array")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.tensor, f"[{self.number.data}]")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        tensor = syntax.parse_value(parser)
        with parser.in_square_brackets():
            number = parser.parse_integer(allow_negative=False)
        if number >= len(array_types(tensor.type)):
            parser.raise_error("the tensor has no such array")
        return cls(tensor, number)


def array_types(tensor: Attribute) -> list[MemRefType]:
    return [array_type(memory_type(array.dtype)) for array in tensor_type_of(tensor).arrays()]


@irdl_op_definition
class PackOp(IRDLOperation):
    """The tensor that some extents and arrays make.

    %B = sparse_tensor.pack [%n, %n] (%positions, %coordinates, %values) : tensor<?x?xf64, #csr>
    """

    name = "sparse_tensor.pack"
    extents = var_operand_def(IndexType)
    arrays = var_operand_def(MemRefType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(self, extents: Sequence[SSAValue], arrays: Sequence[SSAValue], type: Attribute):
        super().__init__(operands=[extents, arrays], result_types=[type])

    def verify_(self) -> None:
        _expect_sparse(self.result)
        expect(len(self.extents) == self.result.type.get_num_dims(), "expected an extent for each dimension")
        expect(
            [array.type for array in self.arrays] == array_types(self.result.type),
            "expected the format's arrays",
        )

    def print(self, printer: Printer) -> None:
        show(printer, " [", self.extents, "] (", self.arrays, ") : ", self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        extents, arrays = syntax.parse_values(parser), syntax.parse_values(parser, parser.Delimiter.PAREN)
        return cls(extents, arrays, syntax.parse_result_type(parser))


@irdl_op_definition
class AssembleOp(IRDLOperation):
    """The tensor of the entries that the body appends; `kind` combines those that meet, as in `loop.update`.

    Entries come in storage order once they are sorted, stably, by the first `unsorted` levels.
    The body runs twice: to count, and then to fill arrays of the exact size.

    %C = sparse_tensor.build assign %entries[%n, %n] unsorted 0 : tensor<?x?xf64, #csr> {
      sparse_tensor.append %entries[%i, %j], %a
    }
    """

    name = "sparse_tensor.build"
    kind = prop_def(StringAttr)
    unsorted = prop_def(IntAttr)
    extents = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), Pure())

    def __init__(self, kind: str, extents: Sequence[SSAValue], unsorted: int, type: Attribute, body: Region):
        properties = {"kind": StringAttr(kind), "unsorted": IntAttr(unsorted)}
        super().__init__(operands=[extents], result_types=[type], properties=properties, regions=[body])

    def verify_(self) -> None:
        _expect_sparse(self.result)
        format = tensor_type_of(self.result.type).format
        expect(len(self.extents) == format.order, "expected an extent for each dimension")
        expect(0 <= self.unsorted.data <= len(format.levels), "expected a number of levels after `unsorted`")
        expect(list(self.body.block.arg_types) == [self.result.type], "expected the tensor as argument")

    def print(self, printer: Printer) -> None:
        show(printer, f" {self.kind.data} ", self.body.block.args[0], "[", self.extents, "]")
        show(printer, f" unsorted {self.unsorted.data} : ", self.result.type)
        syntax.show_body(printer, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind, entries = parser.parse_identifier(), parser.parse_argument(expect_type=False)
        extents, _, unsorted = (
            syntax.parse_values(parser),
            parser.parse_keyword("unsorted"),
            parser.parse_integer(),
        )
        type = syntax.parse_result_type(parser)
        body, attributes = syntax.parse_body(parser, [entries.resolve(type)])
        op = cls(kind, extents, unsorted, type, body)
        op.attributes |= attributes
        return op


@irdl_op_definition
class AppendOp(IRDLOperation):
    """Gives an entry to a tensor that is being assembled, or to a workspace of one.

    sparse_tensor.append %entries[%i, %j], %a
    """

    name = "sparse_tensor.append"
    target = operand_def(TensorType | WorkspaceType)
    subscripts = var_operand_def(IndexType)
    value = operand_def()

    def __init__(self, target: SSAValue, subscripts: Sequence[SSAValue], value: SSAValue):
        super().__init__(operands=[target, subscripts, value])

    def verify_(self) -> None:
        owner = self.target.owner.parent_op()
        expect(
            isinstance(owner, AssembleOp | WorkspaceOp), "expected the argument of an assemble or a workspace"
        )
        if isinstance(owner, WorkspaceOp):
            expect(len(self.subscripts) == 1, "a workspace takes one subscript")
        else:
            type = tensor_type_of(self.target.type)
            expect(len(self.subscripts) == type.order, f"expected {type.order} subscripts")
            expect(self.value.type == scalar_type(type.dtype), f"expected a value of type {type.dtype}")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.target, "[", self.subscripts, "], ", self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        target, subscripts = syntax.parse_value(parser), syntax.parse_values(parser)
        parser.parse_punctuation(",")
        return cls(target, subscripts, syntax.parse_value(parser))


@irdl_op_definition
class WorkspaceOp(IRDLOperation):
    """Takes one fiber's entries in any order, and then appends them, combined and sorted, to a tensor.

    The subscripts are the coordinates of the levels above. It is a dense array under a bitmap of the given
    depth, or a hash table if the depth is 0.

    sparse_tensor.workspace %fiber for %entries[%i] depth 2 {
      sparse_tensor.append %fiber[%j], %a
    }
    """

    name = "sparse_tensor.workspace"
    target = operand_def(TensorType)
    prefix = var_operand_def(IndexType)
    depth = prop_def(IntAttr)
    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, target: SSAValue, prefix: Sequence[SSAValue], depth: int, body: Region | None = None):
        body = body or Region(Block(arg_types=[WorkspaceType()]))
        super().__init__(operands=[target, prefix], properties={"depth": IntAttr(depth)}, regions=[body])

    def verify_(self) -> None:
        expect(isinstance(self.target.owner.parent_op(), AssembleOp), "expected the argument of an assemble")
        levels = tensor_type_of(self.target.type).format.levels
        expect(len(self.prefix) == len(levels) - 1, "expected a subscript for each level but the last")
        expect(self.depth.data >= 0, "expected a depth of 0 or more")
        expect(list(self.body.block.arg_types) == [WorkspaceType()], "expected the workspace as argument")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.body.block.args[0], " for ", self.target, "[", self.prefix, "]")
        show(printer, f" depth {self.depth.data}")
        syntax.show_body(printer, self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        workspace, _ = syntax.parse_argument(parser, WorkspaceType()), parser.parse_keyword("for")
        target, prefix = syntax.parse_value(parser), syntax.parse_values(parser)
        parser.parse_keyword("depth")
        depth = parser.parse_integer()
        body, attributes = syntax.parse_body(parser, [workspace])
        op = cls(target, prefix, depth, body)
        op.attributes |= attributes
        return op


SparseTensor = Dialect(
    "sparse_tensor",
    [
        *(LocateOp, StoredOp, ValueOp, LengthOp, FiberOp, WindowOp, UnionOp, IntersectOp, SplitOp),
        *(OffsetOp, ArrayOp, PackOp, AssembleOp, AppendOp, WorkspaceOp),
    ],
    [EncodingAttr, PositionType, SpaceType, WorkspaceType],
)
