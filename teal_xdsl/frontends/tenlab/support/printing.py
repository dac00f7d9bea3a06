"""`print` and `print_error`, through libc's streams."""

import math

from xdsl.dialects.builtin import f64, i1, i32, i64

from teal_xdsl.frontends.tenlab.support.boxes import Box, as_box, free, reserve
from teal_xdsl.frontends.tenlab.support.checks import append_shape, new_buffer
from teal_xdsl.frontends.tenlab.support.code import as_long_as, cold_routine, external, loop, return_, when
from teal_xdsl.frontends.tenlab.support.entrywise import on_scalars
from teal_xdsl.frontends.tenlab.support.errors import Site, require
from teal_xdsl.frontends.tenlab.support.values import (
    F64,
    I64,
    Array,
    Operand,
    Pointer,
    Value,
    Variable,
    maximum,
    minimum,
    select,
    static,
    text,
    value,
)
from teal_xdsl.frontends.tenlab.types import NUMERIC, Kind
from teal_xdsl.ir.llvm_types import POINTER

MAX_NESTING = 2**22
_LONGEST_BAR = 255


def stream() -> Array:
    return static("stream", element=POINTER)


def _put(format: Value | str, *details: Operand | str) -> None:
    external("fprintf", i32, stream()[0], format, *details, fixed=2)


@cold_routine
def _entry(box: Box, index: I64) -> F64:
    with when(box.kind == Kind.INT):
        return_(box.entries(Kind.INT)[index])
    entry = box.entries(Kind.FLOAT)[index]
    return select(entry == entry, entry, on_scalars("abs", entry))  # libc would print the sign of a NaN


@cold_routine
def _digits(number: F64) -> I64:
    return select(number == 0, 1, on_scalars("floor", external("log10", f64, number)).to(i64) + 1)


def _cell_format(box: Box, start: Value, count: Value, indent: Value) -> tuple[Value, Value, Value]:
    """The format, the width and the divisor of these entries. Writes the line that shows a divisor."""
    largest, smallest, widest = Variable(0.0), Variable(math.inf), Variable(0.0)
    are_whole = Variable(value(1, i1))
    with loop(start + count, start) as index:
        entry = _entry(box, index)
        with when((magnitude := on_scalars("abs", entry)) < math.inf):
            widest.value = select(smallest.value == math.inf, magnitude, maximum(widest.value, entry))
            largest.value, smallest.value = (
                maximum(largest.value, magnitude),
                minimum(smallest.value, magnitude),
            )
            are_whole.value &= on_scalars("floor", entry) == entry
    high, low = _digits(largest.value), _digits(minimum(smallest.value, largest.value))
    format, width, divisor = Variable(text("%s%*.4f")), Variable(maximum(high, 1) + 6), Variable(1.0)
    with when(are_whole.value & ((box.kind == Kind.INT) | (high <= 9))) as otherwise:
        format.value, width.value = text("%s%*.0f"), _digits(widest.value) + 1
        otherwise()
        with when(are_whole.value | (high - low > 4)) as otherwise:
            format.value, width.value = text("%s%*.4e"), 11
            otherwise()
            with when((high > 5) | (high < 0)):
                divisor.value, width.value = external("pow", f64, 10.0, (high - 1).to(f64)), 7
                _put("%s%g *\n", indent, divisor.value)
    return format.value, width.value.to(i32), divisor.value


@cold_routine
def _print_matrix(box: Box, start: I64, rows: I64, columns: I64, indent: Pointer) -> None:
    format, width, divisor = _cell_format(box, start, rows * columns, indent)
    with loop(rows) as row:
        with loop(columns) as column:
            entry = _entry(box, start + row * columns + column) / divisor
            _put(format, select(column == 0, indent, text(" ")), width, entry)
        _put("\n")


def _print_matrices(box: Box) -> None:
    rows = box.extents[maximum(box.rank - 2, 0)]
    columns = select(box.rank > 1, box.extents[box.rank - 1], 1)
    with loop(count := box.size / (rows * columns)) as number:
        with when(box.rank > 2):
            _put(select(number == 0, text("("), text("\n(")))
            stride = Variable(count)
            with loop(box.rank - 2) as axis:
                stride.value /= box.extents[axis]
                _put("%ld,", number / stride.value % box.extents[axis] + 1)
            _put(".,.) = \n")
        _print_matrix(box, number * rows * columns, rows, columns, select(box.rank > 2, text(" "), text("")))


@cold_routine
def _print_leaf(box: Box) -> None:
    with when(box.kind == Kind.NIL):
        _put("Nil\n")
    with when(box.kind == Kind.STRING):
        external("fwrite", i64, Array(box.data, POINTER)[0], 1, Array(box.data)[1], stream()[0])
        _put("\n")
    with when(box.has_kind(NUMERIC)):
        is_int = box.kind == Kind.INT
        with when(box.rank == 0):
            _put(select(is_int, text("%.0f\n"), text("%g\n")), _entry(box, 0))
        with when((box.rank > 0) & (box.size > 0)):
            _print_matrices(box)
        append_shape(extents := new_buffer(), box.rank, box.extents.start)
        _put("[ CPU%sType%s ]\n", select(is_int, text("Int"), text("Double")), extents)


def _print_items(box: Box, path: Array) -> Value:
    """Without recursion: `path` holds each open var-tensor and its next position. False if it overflows."""
    depth = Variable(0)

    def open_(box: Box) -> None:
        path[depth.value * 2], path[depth.value * 2 + 1] = box, 0
        depth.value += 1
        _put("[")

    open_(box)
    with as_long_as(lambda: (depth.value > 0) & (depth.value < MAX_NESTING)):
        top = Array(path.address(depth.value * 2 - 2))
        parent, index = as_box(top[0].to(POINTER)), top[1]
        with when(index == parent.size) as otherwise:
            depth.value -= 1
            _put(select(depth.value == 0, text("]\n"), text("]")))
            otherwise()
            top[1] = index + 1
            _put(select(index == 0, text(""), text(",")))
            with when((item := parent.item(index)).kind == Kind.VAR) as otherwise:
                open_(item)
                otherwise()
                _print_leaf(item)
    return depth.value == 0


def _flush(site: Value) -> None:
    """After each value, so that output is seen as it comes and a closed pipe ends the program."""
    require(external("fflush", i32, stream()[0]) == 0, site, "cannot write the output")


@cold_routine
def print_(site: Site, box: Box, *, may_nest: bool) -> None:
    """The lock keeps the lines of one value together when map blocks print."""
    if may_nest:
        with when(box.kind == Kind.VAR):
            path = reserve(site, 16 * MAX_NESTING)
            external("flockfile", None, stream()[0])
            has_ended = _print_items(box, Array(path))
            external("funlockfile", None, stream()[0])
            free(path)
            require(has_ended, site, "this var-tensor is nested too deeply to print; does it hold itself?")
            _flush(site)
            return_()
    external("flockfile", None, stream()[0])
    _print_leaf(box)
    external("funlockfile", None, stream()[0])
    _flush(site)


@cold_routine
def print_error(site: Site, epoch: I64, error: Box) -> None:
    bar = minimum(maximum(epoch * 2 + 1, 0), _LONGEST_BAR).to(i32)
    _put(
        "Training Epoch: %ld    [%.*s]\nMean Square Error: %g\n",
        epoch,
        bar,
        "=" * _LONGEST_BAR,
        _entry(error, 0),
    )
    _flush(site)
