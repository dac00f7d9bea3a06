"""Shapes that are built at run time, tables of offsets, and the copying and broadcasting that use them."""

from xdsl.dialects.builtin import i32, i64

from teal_xdsl.frontends.tenlab.support.boxes import (
    Box,
    allocate,
    allocate_like,
    copy_bytes,
    count_entries,
    free,
    reserve,
    retain,
)
from teal_xdsl.frontends.tenlab.support.code import loop, return_, routine, small_routine, when
from teal_xdsl.frontends.tenlab.support.errors import Site
from teal_xdsl.frontends.tenlab.support.values import (
    I64,
    Array,
    Operand,
    Pointer,
    Value,
    Variable,
    array_of,
    on_stack,
    select,
    value,
)
from teal_xdsl.frontends.tenlab.types import MAX_RANK, Kind


class Shape(Value):
    """A rank and its extents. It has room for twice the most axes, so that `allocate` can refuse too many."""

    @staticmethod
    def new() -> "Shape":
        shape = Shape(on_stack(2 * MAX_RANK + 1).start.ssa)
        Array(shape)[0] = 0
        return shape

    @property
    def rank(self) -> Value:
        return Array(self)[0]

    @property
    def extents(self) -> Array:
        return Array(Array(self).address(1))

    def append(self, extent: Operand) -> None:
        self.extents[self.rank] = extent
        Array(self)[0] = self.rank + 1

    def widen(self, box: Box) -> Value:
        """Become the shape that this and the box's broadcast to. Gives false if there is none."""
        return _widen(self, box) != 0


def _extent_from_end(rank: Value, extents: Array, place: Value) -> Value:
    """A missing axis has the extent 1."""
    return select(place < rank, extents[select(place < rank, rank - 1 - place, -1)], 1)


@routine
def _widen(shape: Shape, box: Box) -> I64:
    rank = select(shape.rank > box.rank, shape.rank, box.rank)
    with loop(rank) as place:
        own, other = (_extent_from_end(each.rank, each.extents, place) for each in (shape, box))
        with when((own != other) & (own != 1) & (other != 1)):
            return_(0)
        shape.extents[rank - 1 - place] = select(own == 1, other, own)
    Array(shape)[0] = rank
    return value(1)


@routine
def can_broadcast(box: Box, shape: Shape) -> I64:
    with loop(box.rank) as place:
        extent = box.extents[box.rank - 1 - place]
        with when((extent != 1) & (extent != _extent_from_end(shape.rank, shape.extents, place))):
            return_(0)
    return value(1)


@routine
def add_axis(table: Pointer, count: I64, extent: I64, stride: I64, listed: Pointer) -> None:
    """Each of `count` offsets becomes `extent` of them, `stride` apart or as `listed` if that is not null."""
    offsets = Array(table)
    with loop(count) as done:
        row = count - 1 - done
        start, target = offsets[row], Array(offsets.address(row * extent))
        with loop(extent) as position, when(listed == 0) as otherwise:
            target[position] = start + position * stride
            otherwise()
            target[position] = start + Array(listed)[position]


@small_routine
def move_run(target: Pointer, source: Pointer, size: I64) -> None:
    for type, width in ((i32, 4), (i64, 8)):
        with when(size == width):
            Array(target, type)[0] = Array(source, type)[0]
            return_()
    copy_bytes(target, source, size)


@routine
def take_runs(target: Box, source: Box, table: Pointer, run: I64) -> None:
    """Fill the target with the runs of entries that start at the table's offsets."""
    with when(target.size > 0), loop(target.size / run) as row:
        move_run(target.address(row * run), source.address(Array(table)[row]), run * source.width)
    with when(target.kind == Kind.VAR), loop(target.size) as index:
        retain(target.item(index))


@routine
def copy(site: Site, box: Box) -> Box:
    result = allocate_like(site, box, box.kind)
    take_runs(result, box, array_of([0]).start, box.size)
    return result


@routine
def broadcast(site: Site, box: Box, shape: Shape) -> Box:
    """The box itself where it has the shape already, which it must be able to take."""
    size = count_entries(site, shape.rank, shape.extents.start)
    with when((size == box.size) & (shape.rank == box.rank) & (size > 0)):
        retain(box)
        return_(box)
    result = allocate(site, box.kind, shape.rank, shape.extents.start)
    with when(size > 0):
        table, count, stride = reserve(site, size * 8), Variable(1), Variable(box.size)
        Array(table)[0] = 0
        with loop(shape.rank) as axis:
            own, extent = _extent_from_end(box.rank, box.extents, shape.rank - 1 - axis), shape.extents[axis]
            stride.value /= own
            add_axis(table, count.value, extent, select(own == 1, 0, stride.value), 0)
            count.value *= extent
        take_runs(result, box, table, 1)
        free(table)
    return result
