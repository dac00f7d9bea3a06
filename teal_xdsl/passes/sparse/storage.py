"""A sparse tensor's arrays, and the steps through its levels that need no loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import VectorType, i32
from xdsl.ir import BlockArgument, SSAValue

from teal_xdsl.core.formats import Level
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import arith, loop, sparse_tensor, teal, vector
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import linear_form
from teal_xdsl.ir.builder import Builder, Operand, constant_value, element_type, enclosing_function
from teal_xdsl.ir.functions import call
from teal_xdsl.ir.hosting import is_for_gpu
from teal_xdsl.passes.sparse.formulas import Arrays, IRLevel

_COMPARED_AT_ONCE = 8


def trace(position: SSAValue) -> tuple[SSAValue, int]:
    """The tensor that a position lies in, and the number of the level below it."""
    source = position.owner
    if isinstance(position, BlockArgument) and isinstance(header := position.block.parent_op(), loop.ForOp):
        source = header.fibers[position.index - 1].owner
    if not isinstance(source, sparse_tensor.LocateOp | sparse_tensor.FiberOp):
        return position, 0
    tensor, level = trace(source.above)
    return tensor, level + 1


def level_below(position: SSAValue) -> Level:
    tensor, level = trace(position)
    return tensor_type_of(tensor.type).format.levels[level]


def level_extent(build: Builder, level: Level, extents: Sequence[SSAValue]) -> SSAValue:
    return (
        build.constant(level.modulus)
        if level.modulus
        else build.ceildiv(extents[level.dimension], level.divisor)
    )


def level_coordinate(build: Builder, level: Level, coordinate: SSAValue) -> SSAValue:
    """What a level stores of a coordinate of its dimension."""
    if not level.modulus:
        return build.floordiv(coordinate, level.divisor)
    form = linear_form(coordinate)
    rest = {value: factor for value, factor in form.coefficients.items() if factor % level.modulus}
    if (
        not form.constant
        and [*rest.values()] == [1]
        and _counts_up_to(column := next(iter(rest)), level.modulus)
    ):
        return column
    return build.rem(coordinate, level.modulus)


def _counts_up_to(value: SSAValue, size: int) -> bool:
    header = value.block.parent_op() if isinstance(value, BlockArgument) else None
    return isinstance(header, loop.ForOp) and [*map(constant_value, (header.start, header.stop))] == [0, size]


@dataclass(frozen=True)
class Storage:
    type: TensorType
    shape: Sequence[SSAValue]
    extents: Sequence[SSAValue]
    """Of the levels."""
    arrays: Arrays

    @staticmethod
    def of(build: Builder, tensor: SSAValue) -> "Storage":
        type = tensor_type_of(tensor.type)
        shape = [build.value(teal.ExtentOp(tensor, dimension)) for dimension in range(type.order)]
        arrays = Arrays()
        for number, array in enumerate(type.arrays()):
            arrays[array.role, array.level] = build.value(sparse_tensor.ArrayOp(tensor, number))
            arrays[array.role, array.level].name_hint = array.role
        return Storage(
            type, shape, [level_extent(build, level, shape) for level in type.format.levels], arrays
        )

    @property
    def levels(self) -> tuple[Level, ...]:
        return self.type.format.levels

    @property
    def values(self) -> SSAValue:
        return self.arrays["values", len(self.levels) - 1]

    def level(self, build: Builder, number: int, guard: SSAValue | None = None) -> IRLevel:
        """For the formulas of its format."""
        parents = partial(self.size, build, number - 1)
        return IRLevel(build, self.type, number, self.arrays, self.extents[number], parents, guard)

    def size(self, build: Builder, number: int) -> SSAValue:
        if number < 0:
            return build.constant(1)
        level = self.level(build, number)
        return level.index(level.call(level.kind.size))

    def first_child(self, build: Builder, number: int, parent: Operand) -> SSAValue:
        """A compact level's first position under a parent, which may be one past the last."""
        level = self.level(build, number)
        return level.index(level.call(level.kind.first_child, parent))


def seek(build: Builder, coordinates: SSAValue, begin: SSAValue, end: SSAValue, target: SSAValue) -> SSAValue:
    """The first position from `begin` whose coordinate is at least `target`, or else `end`."""

    def search(build: Builder, coordinates: SSAValue, *range_and_target: SSAValue) -> SSAValue:
        return gallop(build, partial(build.load_index, coordinates), *range_and_target)

    return call(build, f"seek_{element_type(coordinates.type)}", search, coordinates, begin, end, target)


def search(
    build: Builder, coordinates: SSAValue, begin: SSAValue, end: SSAValue, target: SSAValue
) -> SSAValue:
    """As `seek`, for a target that may be anywhere, so that doubling steps would not pay."""
    element = element_type(coordinates.type)
    has_vectors = element == i32 and not is_for_gpu(enclosing_function(build.point.block))

    def halve(
        build: Builder, coordinates: SSAValue, begin: SSAValue, end: SSAValue, target: SSAValue
    ) -> SSAValue:
        low, length = build.variable(begin, "low"), build.variable(build.sub(end, begin), "length")
        has_room = (
            build.compare("sle", build.add(end, _COMPARED_AT_ONCE), build.length(coordinates))
            if has_vectors
            else build.any()
        )
        left = build.select(has_room, _COMPARED_AT_ONCE, 0)
        with build.repeat() as go_on_if:
            go_on_if(build.compare("sgt", build.load(length), left))
            first, count = build.load(low), build.load(length)
            half = build.div(count, 2)
            is_before = build.compare("slt", build.load_index(coordinates, build.add(first, half)), target)
            build.store(build.select(is_before, build.add(first, build.sub(count, half)), first), low)
            build.store(half, length)
        first, count = build.load(low), build.load(length)
        return build.choose(
            has_room, lambda: _past_less(build, coordinates, first, count, target), lambda: first
        )

    return call(build, f"search_{element}", halve, coordinates, begin, end, target)


def _past_less(
    build: Builder, coordinates: SSAValue, first: SSAValue, count: SSAValue, target: SSAValue
) -> SSAValue:
    """Among a few coordinates, by one comparison that no branch depends on."""
    type, in_range = VectorType(i32, [_COMPARED_AT_ONCE]), build.min(build.max(target, 0), 2**31 - 1)
    bound, length = (
        build.value(vector.BroadcastOp(build.index_cast(e, i32), type)) for e in (in_range, count)
    )
    is_own = build.compare(
        "slt", build.index_cast(build.value(vector.StepOp(_COMPARED_AT_ONCE)), i32), length
    )
    is_less = build.compare("slt", build.value(vector.LoadOp(coordinates, [first], type)), bound)
    ones = build.value(arith.ExtUIOp(build.all(is_own, is_less), type))
    return build.add(first, build.index_cast(build.value(vector.reduction("add", ones))))


def gallop(
    build: Builder,
    coordinate_at: Callable[[SSAValue], SSAValue],
    begin: SSAValue,
    end: SSAValue,
    target: SSAValue,
) -> SSAValue:
    """Doubling steps, then bisection: the cost follows the distance moved, so lopsided merges are cheap."""
    low, step = build.variable(begin, "low"), build.variable(1, "step")
    with build.repeat() as go_on_if:
        probe = build.sub(build.add(build.load(low), build.load(step)), 1)
        go_on_if(
            build.choose(
                build.compare("slt", probe, end),
                lambda: build.compare("slt", coordinate_at(probe), target),
                lambda: build.any(),
            )
        )
        build.store(build.add(build.load(low), build.load(step)), low)
        build.store(build.mul(build.load(step), 2), step)
    high = build.min(build.sub(build.add(build.load(low), build.load(step)), 1), end)
    return bisect(
        build,
        build.load(low),
        high,
        lambda at: build.compare("slt", coordinate_at(at), target),
    )


def bisect(
    build: Builder, start: Operand, stop: Operand, is_before: Callable[[SSAValue], SSAValue]
) -> SSAValue:
    """The first number in a range for which `is_before` is false, or else `stop`."""
    low, high = build.variable(start, "low"), build.variable(stop, "high")
    with build.repeat() as go_on_if:
        go_on_if(build.compare("slt", build.load(low), build.load(high)))
        first, last = build.load(low), build.load(high)
        middle = build.div(build.add(first, last), 2)
        before = is_before(middle)
        build.store(build.select(before, build.add(middle, 1), first), low)
        build.store(build.select(before, last, middle), high)
    return build.load(low)
