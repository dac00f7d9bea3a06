"""Reading and writing `t[...]`.

Subscripts of any sort become a selection: a shape, and a table with the offset of each run of neighbouring
entries. Scalar subscripts have shorter ways.
"""

from xdsl.dialects.builtin import i1

from teal_xdsl.frontends.tenlab.support.boxes import (
    Box,
    allocate,
    as_box,
    count_entries,
    free,
    release,
    reserve,
    retain,
)
from teal_xdsl.frontends.tenlab.support.checks import append, append_shape, expect, new_buffer
from teal_xdsl.frontends.tenlab.support.code import as_long_as, loop, return_, routine, small_routine, when
from teal_xdsl.frontends.tenlab.support.entrywise import convert
from teal_xdsl.frontends.tenlab.support.errors import Site, require
from teal_xdsl.frontends.tenlab.support.layout import (
    Shape,
    add_axis,
    broadcast,
    can_broadcast,
    copy,
    move_run,
    take_runs,
)
from teal_xdsl.frontends.tenlab.support.values import (
    I64,
    Array,
    Operand,
    Pointer,
    Value,
    Variable,
    array_of,
    maximum,
    minimum,
    on_stack,
    select,
    value,
)
from teal_xdsl.frontends.tenlab.types import MAX_RANK, NUMERIC, Kind
from teal_xdsl.ir.llvm_types import POINTER

SCALAR, SLICE, BOXED = range(3)
"""A subscript is four words: one of these, then its value, its three bounds, or its box."""


@small_routine
def position(site: Site, subscript: I64, extent: I64) -> I64:
    with when(subscript.is_in_range(extent)):
        return_(subscript)
    wrapped = subscript + extent
    require(
        wrapped.is_in_range(extent), site, "position %ld is out of range for extent %ld", subscript, extent
    )
    return wrapped


@small_routine
def _check_count(site: Site, tensor: Box, count: I64) -> None:
    expect(tensor.rank > 0, site, "a value that can be subscripted", tensor)
    require(count <= tensor.rank, site, "expected at most %ld subscripts, found %ld", tensor.rank, count)


def _clipped(bound: Value, extent: Value) -> Value:
    return select(bound < 0, maximum(bound + extent, 0), minimum(bound, extent))


class _Selector:
    """Builds the body of `_select`. The axes that gathers consume act as one, whose offsets are listed."""

    def __init__(self, site: Value, tensor: Box) -> None:
        self.site, self.tensor = site, tensor
        self.offset, self.kept, self.kept_strides = Variable(0), Shape.new(), on_stack(MAX_RANK)
        self.gathers, self.gathered, self.place = Variable(0), Shape.new(), Variable(0)
        self.strides, stride = on_stack(MAX_RANK), Variable(1)
        with loop(tensor.rank) as done:
            self.strides[axis := tensor.rank - 1 - done] = stride.value
            stride.value *= tensor.extents[axis]

    def keep(self, extent: Value, stride: Value) -> None:
        self.kept_strides[self.kept.rank] = stride
        self.kept.append(extent)

    def apply(self, axis: Value, words: Array) -> None:
        extent, stride = self.tensor.extents[axis], self.strides[axis]
        with when(words[0] == BOXED):
            box = as_box(words[1].to(POINTER))
            with when(box.rank == 0) as otherwise:
                words[0], words[1] = SCALAR, box.entries(Kind.INT)[0]
                otherwise()
                self.note_gather(box)
        with when(words[0] == SCALAR):
            self.offset.value += position(self.site, words[1], extent) * stride
        with when(words[0] == SLICE):
            start, stop, step = _clipped(words[1], extent), _clipped(words[2], extent), words[3]
            require(step > 0, self.site, "a slice needs a positive step, found %ld", step)
            self.offset.value += start * stride
            self.keep((maximum(stop - start, 0) + step - 1) / step, stride * step)

    def note_gather(self, box: Box) -> None:
        expect(self.gathered.widen(box), self.site, "subscripts whose shapes broadcast", box)
        # As in NumPy, gathers that a slice separates put their axes first.
        is_in_place = (self.gathers.value == 0) | (self.place.value == self.kept.rank)
        self.place.value = select(is_in_place, self.kept.rank, 0)
        self.gathers.value += 1

    def list_gathers(self, subscripts: Value, count: Value, size: Value) -> Array:
        listed = Array(reserve(self.site, size * 8 + 8))
        with loop(size) as index:
            listed[index] = 0
        with loop(count) as axis, when((words := _words(subscripts, axis))[0] == BOXED):
            whole = broadcast(self.site, as_box(words[1].to(POINTER)), self.gathered)
            with loop(size) as index:
                found = position(self.site, whole.entries(Kind.INT)[index], self.tensor.extents[axis])
                listed[index] += found * self.strides[axis]
            release(whole)
        return listed

    def write_shape(self, shape: Shape) -> None:
        with loop(self.kept.rank + 1) as axis:
            with when(axis == self.place.value), loop(self.gathered.rank) as inner:
                shape.append(self.gathered.extents[inner])
            with when(axis < self.kept.rank):
                shape.append(self.kept.extents[axis])

    def write_table(self, size: Value, listed: Array, listed_size: Value, run: Array) -> Value:
        axes, run[0] = Variable(self.kept.rank), 1
        last = lambda: maximum(axes.value - 1, 0)  # noqa: E731
        with as_long_as(
            lambda: select(axes.value > self.place.value, self.kept_strides[last()], 0) == run[0]
        ):
            run[0] *= self.kept.extents[last()]
            axes.value -= 1
        table, rows = reserve(self.site, size / run[0] * 8), Variable(1)
        Array(table)[0] = self.offset.value
        with loop(axes.value + 1) as axis:
            with when(axis == self.place.value):
                add_axis(table, rows.value, listed_size, 0, listed.start)
                rows.value *= listed_size
            with when(axis < axes.value):
                add_axis(table, rows.value, self.kept.extents[axis], self.kept_strides[axis], 0)
                rows.value *= self.kept.extents[axis]
        return table


def _words(subscripts: Value, number: Operand) -> Array:
    return Array(Array(subscripts).address(number * 4))


@routine
def _select(site: Site, tensor: Box, subscripts: Pointer, count: I64, shape: Shape, run: Pointer) -> Pointer:
    """Gives the table, or null if nothing is selected, and writes the shape and the length of a run."""
    _check_count(site, tensor, count)
    selector = _Selector(site, tensor)
    with loop(count) as axis:
        selector.apply(axis, _words(subscripts, axis))
    with loop(tensor.rank, start=count) as axis:
        selector.keep(tensor.extents[axis], selector.strides[axis])
    selector.write_shape(shape)
    is_vector = (tensor.kind != Kind.VAR) | (shape.rank <= 1)
    require(is_vector, site, "a var-tensor takes a scalar, a slice or a vector, found rank %ld", shape.rank)
    size, gathered = (
        count_entries(site, each.rank, each.extents.start) for each in (shape, selector.gathered)
    )
    listed, table = selector.list_gathers(subscripts, count, gathered), Variable(value(0, POINTER))
    with when(size > 0):
        table.value = selector.write_table(size, listed, gathered, Array(run))
    free(listed.start)
    return table.value


@routine
def read_item(site: Site, tensor: Box, subscript: I64) -> Box:
    """`t[i]`."""
    _check_count(site, tensor, 1)
    index = position(site, subscript, tensor.extents[0])
    with when(tensor.kind == Kind.VAR):
        retain(item := tensor.item(index))
        return_(item)
    result = allocate(site, tensor.kind, tensor.rank - 1, tensor.extents.address(1))
    move_run(result.data, tensor.address(index * result.size), result.size * tensor.width)
    return result


@routine
def read(site: Site, tensor: Box, subscripts: Pointer, count: I64) -> Box:
    shape, run = Shape.new(), array_of([1])
    table = _select(site, tensor, subscripts, count, shape, run.start)
    with when((tensor.kind == Kind.VAR) & (shape.rank == 0)):
        index = Array(table)[0]
        free(table)
        return_(read_item(site, tensor, index))
    result = allocate(site, tensor.kind, shape.rank, shape.extents.start)
    take_runs(result, tensor, table, run[0])
    free(table)
    return result


@routine
def replace_item(site: Site, tensor: Box, subscript: I64, item: Box) -> None:
    """`t[i] = item`, for a var-tensor."""
    old = tensor.item(index := position(site, subscript, tensor.size))
    retain(item)
    tensor.entries(Kind.VAR)[index] = item
    release(old)


def _write_items(site: Value, tensor: Box, source: Box, shape: Shape, table: Array, run: Value) -> None:
    with when(shape.rank == 0) as otherwise:
        replace_item(site, tensor, table[0], source)
        otherwise()
        fits = (source.kind == Kind.VAR) & (source.size == shape.extents[0])
        expect(fits, site, "a var-tensor as long as the selection", source)
        items = copy(site, source)
        with loop(items.size) as index:
            replace_item(site, tensor, table[index / run] + index % run, items.item(index))
        release(items)


def _write_entries(site: Value, tensor: Box, source: Box, shape: Shape, table: Array, run: Value) -> None:
    with when(~source.has_kind(NUMERIC) | (can_broadcast(source, shape) == 0)):
        append(expected := new_buffer(), "a numeric value that broadcasts to shape ")
        append_shape(expected, shape.rank, shape.extents.start)
        expect(value(0, i1), site, expected, source)
    # A copy, so that a tensor may be assigned to a part of itself.
    converted = convert(site, source, tensor.kind)
    whole = broadcast(site, converted, shape)
    with loop(whole.size / run) as row:
        move_run(tensor.address(table[row]), whole.address(row * run), run * tensor.width)
    release(whole)
    release(converted)


@routine
def write(site: Site, tensor: Box, subscripts: Pointer, count: I64, source: Box, *, kinds: Kind) -> None:
    shape, run = Shape.new(), array_of([1])
    table = Array(_select(site, tensor, subscripts, count, shape, run.start))
    for some, write_some in ((Kind.VAR, _write_items), (NUMERIC, _write_entries)):
        if kinds & some:
            with when(tensor.has_kind(some)):
                write_some(site, tensor, source, shape, table, run[0])
    free(table.start)
