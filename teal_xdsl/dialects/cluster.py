"""The cluster dialect: the steps that run local functions on the parts of tensors, and move what they need.

A value of a plain type is in one piece. One of type `!cluster.parts<T>` is a `T` for each part.
`moves` is an estimate of the bytes that a step sends between workers.
"""

from collections.abc import Sequence
from itertools import pairwise

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.ir import Attribute, Dialect, Operation, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.traits import SymbolTable

from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.sharding import Sharding, Window
from teal_xdsl.dialects.syntax import expect
from teal_xdsl.dialects.types import constant_of, tensor_type_of

Integers = DenseArrayBase[I64]
Integer = IntegerAttr[I64]


def integers(values: Sequence[int]) -> Integers:
    return DenseArrayBase.from_list(i64, list(values))


@irdl_attr_definition
class PartsType(ParametrizedAttribute, TypeAttribute):
    """A value for each part, each on some worker.

    !cluster.parts<tensor<?xf64>>
    """

    name = "cluster.parts"
    part: Attribute


def part_type(type: Attribute) -> Attribute:
    return type.part if isinstance(type, PartsType) else type


def _expect_cuts(cuts: Integers) -> None:
    values = cuts.get_values()
    is_rising = all(start < stop for start, stop in pairwise(values))
    expect(len(values) > 1 and values[0] == 0 and is_rising, "expected cuts that rise from 0")


def _expect_axis(axis: int, type: Attribute) -> None:
    order = tensor_type_of(part_type(type)).order
    expect(0 <= axis < order, f"expected an axis below {order}")


def _expect_parts(result: Attribute, source: Attribute) -> None:
    expect(result == PartsType(part_type(source)), f"expected parts of {part_type(source)} as the result")


def _expect_function(
    op: Operation, name: SymbolRefAttr, inputs: Sequence[Attribute], result: Attribute
) -> None:
    function = SymbolTable.lookup_symbol(op, name)
    expect(isinstance(function, func.FuncOp), f"there is no function {name}")
    assert isinstance(function, func.FuncOp)
    type = function.function_type
    found = [*type.inputs], [*type.outputs]
    expected = [part_type(each) for each in inputs], [part_type(result)]
    expect(found == expected, f"the type of {name}, {type}, does not fit these parts")


class WholeOp(IRDLOperation):
    source = operand_def()
    moves = prop_def(Integer)
    result = result_def()
    assembly_format = "$source `moves` $moves attr-dict `:` type($source) `->` type($result)"

    def verify_(self) -> None:
        expected = part_type(self.source.type)
        expect(self.result.type == expected, f"expected {expected} as the result")


@irdl_op_definition
class GatherOp(WholeOp):
    """Joins the parts of a tensor on one worker.

    %whole = cluster.gather %x moves 800 : !cluster.parts<tensor<?xf64>> -> tensor<?xf64>
    """

    name = "cluster.gather"


@irdl_op_definition
class BroadcastOp(WholeOp):
    """Makes all of a tensor available to every worker. It is sent once to each that runs a part.

    %whole = cluster.broadcast %x moves 1600 : !cluster.parts<tensor<?xf64>> -> tensor<?xf64>
    """

    name = "cluster.broadcast"


@irdl_op_definition
class RepartitionOp(IRDLOperation):
    """Cuts a tensor along an axis, whether it is in one piece or cut otherwise.

    %rows = cluster.repartition %x axis 0 cuts [0, 50, 100] moves 800
        : tensor<?xf64> -> !cluster.parts<tensor<?xf64>>
    """

    name = "cluster.repartition"
    source = operand_def()
    axis = prop_def(Integer)
    cuts = prop_def(Integers)
    moves = prop_def(Integer)
    result = result_def(PartsType)
    assembly_format = (
        "$source `axis` $axis `cuts` $cuts `moves` $moves attr-dict `:` type($source) `->` type($result)"
    )

    @property
    def sharding(self) -> Sharding:
        return Sharding(self.axis.value.data, self.cuts.get_values())

    def verify_(self) -> None:
        _expect_axis(self.axis.value.data, self.source.type)
        _expect_cuts(self.cuts)
        _expect_parts(self.result.type, self.source.type)


@irdl_op_definition
class HaloOp(IRDLOperation):
    """Gives each part a box of a tensor. `starts` and `stops` list every part's for each axis in turn.

    Boxes may overlap and leave the tensor. There a dense part holds `outside`, and a sparse one nothing.

    %near = cluster.halo %x axes [0] starts [-1, 49] stops [51, 101] outside [0.0] moves 32
        : !cluster.parts<tensor<?xf64>> -> !cluster.parts<tensor<?xf64>>
    """

    name = "cluster.halo"
    source = operand_def()
    axes = prop_def(Integers)
    starts = prop_def(Integers)
    stops = prop_def(Integers)
    moves = prop_def(Integer)
    outside = opt_prop_def(ArrayAttr[Attribute])
    result = result_def(PartsType)
    assembly_format = (
        "$source `axes` $axes `starts` $starts `stops` $stops (`outside` $outside^)? `moves` $moves"
        " attr-dict `:` type($source) `->` type($result)"
    )

    @property
    def windows(self) -> tuple[Window, ...]:
        ranges = tuple(zip(self.starts.get_values(), self.stops.get_values(), strict=True))
        parts = len(ranges) // len(self.axes)
        return tuple(
            Window(axis, ranges[n * parts : (n + 1) * parts]) for n, axis in enumerate(self.axes.get_values())
        )

    def verify_(self) -> None:
        axes, count = self.axes.get_values(), len(self.starts)
        expect(axes and len(set(axes)) == len(axes), "expected one or more different axes")
        for axis in axes:
            _expect_axis(axis, self.source.type)
        is_whole = count and count == len(self.stops) and count % len(axes) == 0
        expect(is_whole, "expected a start and a stop for each axis and part")
        expect(
            all(map(int.__lt__, self.starts.get_values(), self.stops.get_values())),
            "expected each start below its stop",
        )
        if self.outside is not None:
            expect(len(self.outside) == 1, "expected one constant after `outside`")
            constant_of(self.outside.data[0], tensor_type_of(part_type(self.source.type)).dtype)
        _expect_parts(self.result.type, self.source.type)


@irdl_op_definition
class OffsetsOp(IRDLOperation):
    """The coordinate at which each part starts.

    %offset = cluster.offsets [0, 50, 100] : !cluster.parts<i64>
    """

    name = "cluster.offsets"
    cuts = prop_def(Integers)
    result = result_def(PartsType)
    assembly_format = "$cuts attr-dict `:` type($result)"

    def verify_(self) -> None:
        _expect_cuts(self.cuts)
        _expect_parts(self.result.type, i64)


@irdl_op_definition
class SpanOp(IRDLOperation):
    """For each part, a matrix with a row for each of its coordinates and no columns: an extent without data.

    %span = cluster.span [0, 50, 100] : !cluster.parts<tensor<?x?xi1>>
    """

    name = "cluster.span"
    cuts = prop_def(Integers)
    result = result_def()
    assembly_format = "$cuts attr-dict `:` type($result)"

    def verify_(self) -> None:
        _expect_cuts(self.cuts)
        expect(tensor_type_of(part_type(self.result.type)).order == 2, "expected matrices as the result")
        expect(isinstance(self.result.type, PartsType) or len(self.cuts) == 2, "expected parts as the result")


@irdl_op_definition
class RunOp(IRDLOperation):
    """Calls a function for each part, with that part of each `!cluster.parts` and all of the other arguments.

    With an `axis`, the results are the parts of a tensor of that `shape`; without, they are partial results
    of that shape. Without `cuts` there is one call, whose result is in one piece.

    %y = cluster.run @rows(%A, %x) shape [100] cuts [0, 50, 100] axis 0
        : (!cluster.parts<tensor<?x?xf64>>, tensor<?xf64>) -> !cluster.parts<tensor<?xf64>>
    """

    name = "cluster.run"
    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def()
    shape = prop_def(Integers)
    cuts = opt_prop_def(Integers)
    axis = opt_prop_def(Integer)
    result = result_def()
    assembly_format = (
        "$callee `(` $arguments `)` `shape` $shape (`cuts` $cuts^)? (`axis` $axis^)?"
        " attr-dict `:` functional-type($arguments, $result)"
    )

    def verify_(self) -> None:
        _expect_function(self, self.callee, self.arguments.types, self.result.type)
        order = tensor_type_of(part_type(self.result.type)).order
        expect(len(self.shape) == order, f"expected a shape of {order} extents")
        has_parts = any(isinstance(type, PartsType) for type in self.arguments.types)
        gives_parts = isinstance(self.result.type, PartsType)
        if self.cuts is None:
            expect(
                not has_parts and not gives_parts and self.axis is None, "expected cuts, since it has parts"
            )
            return
        _expect_cuts(self.cuts)
        expect(gives_parts, "expected parts as the result, since it has cuts")
        if self.axis is not None:
            _expect_axis(self.axis.value.data, self.result.type)


@irdl_op_definition
class ReduceOp(IRDLOperation):
    """Combines partial results in a fixed tree, with a function that applies the operator to two of them.

    Any further arguments go to the function after those two. With `cuts`, each range of the first axis has
    a tree of its own, and the result is in parts.

    %y = cluster.reduce "add" @add(%partial) moves 800 : (!cluster.parts<tensor<?xf64>>) -> tensor<?xf64>
    """

    name = "cluster.reduce"
    operator = prop_def(StringAttr)
    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def()
    cuts = opt_prop_def(Integers)
    moves = prop_def(Integer)
    result = result_def()
    assembly_format = (
        "$operator $callee `(` $arguments `)` (`cuts` $cuts^)? `moves` $moves"
        " attr-dict `:` functional-type($arguments, $result)"
    )

    def verify_(self) -> None:
        operator, types = OPERATORS.get(self.operator.data), self.arguments.types
        expect(operator and operator.identity, f"{self.operator} is not the operator of a reduction")
        expect(
            types and types[0] == PartsType(part_type(self.result.type)),
            "expected partial results of its type",
        )
        _expect_function(self, self.callee, [types[0], *types], self.result.type)
        expect(
            isinstance(self.result.type, PartsType) == (self.cuts is not None),
            "expected cuts for parts alone",
        )
        if self.cuts is not None:
            _expect_cuts(self.cuts)
            _expect_axis(0, self.result.type)


Cluster = Dialect(
    "cluster", [GatherOp, BroadcastOp, RepartitionOp, HaloOp, OffsetsOp, SpanOp, RunOp, ReduceOp], [PartsType]
)
