"""The operations that make a tensor without arithmetic on another's entries."""

from xdsl.dialects.builtin import f64, i32

from teal_xdsl.frontends.tenlab.support.boxes import (
    Box,
    allocate,
    allocate_shaped,
    box_scalar,
    copy_bytes,
    retain,
)
from teal_xdsl.frontends.tenlab.support.checks import check_same_kind, expect
from teal_xdsl.frontends.tenlab.support.code import external, loop, return_, routine, small_routine, when
from teal_xdsl.frontends.tenlab.support.errors import Site, require
from teal_xdsl.frontends.tenlab.support.layout import Shape
from teal_xdsl.frontends.tenlab.support.values import (
    I32,
    I64,
    Array,
    Pointer,
    Variable,
    maximum,
    select,
    static,
)
from teal_xdsl.frontends.tenlab.types import MAX_RANK, NUMERIC, Kind
from teal_xdsl.ir.llvm_types import POINTER


@routine
def literal(site: Site, kind: I64, rank: I64, extents: Pointer, entries: Pointer) -> Box:
    box = allocate(site, kind, rank, extents)
    copy_bytes(box.data, entries, box.size * box.width)
    return box


@routine
def string(site: Site, characters: Pointer, length: I64) -> Box:
    """Its two entries are the address and the number of its bytes. It has no axis to subscript."""
    box = allocate_shaped(site, Kind.STRING, 2)
    box.rank, Array(box.data)[0], Array(box.data)[1] = 0, characters, length
    return box


@routine
def var(site: Site, items: Pointer, count: I64) -> Box:
    box = allocate_shaped(site, Kind.VAR, count)
    with loop(count) as index:
        retain(item := Array(items, POINTER)[index])
        box.entries(Kind.VAR)[index] = item
    return box


@small_routine
def checked_step(site: Site, step: I32) -> I32:
    require(step != 0, site, "the step of a range cannot be zero")
    return step


@routine
def range_(site: Site, start: I64, stop: I64, step: I64) -> Box:
    checked_step(site, step)
    box = allocate_shaped(site, Kind.INT, maximum((stop - start + step - select(step > 0, 1, -1)) / step, 0))
    entries = box.entries(Kind.INT)
    with loop(box.size) as index:
        entries[index] = start + index * step
    return box


@routine
def shape(site: Site, box: Box) -> Box:
    with when(box.kind == Kind.VAR):
        return_(box_scalar(site, box.size.to(i32)))
    result = allocate_shaped(site, Kind.INT, box.rank)
    with loop(box.rank) as axis:
        result.entries(Kind.INT)[axis] = box.extents[axis]
    return result


@small_routine
def length(site: Site, box: Box) -> I32:
    expect(box.rank > 0, site, "a var-tensor, or a tensor with an axis, for a loop", box)
    return box.extents[0]


@routine
def _with_shape(site: Site, kind: I64, extents: Box) -> Box:
    require(
        extents.size <= MAX_RANK, site, f"a tensor may have at most {MAX_RANK} axes, found %ld", extents.size
    )
    wanted = Shape.new()
    with loop(extents.size) as axis:
        wanted.append(extents.entries(Kind.INT)[axis])
    return allocate(site, kind, wanted.rank, wanted.extents.start)


@routine
def filled(site: Site, extents: Box, entry: I32) -> Box:
    box = _with_shape(site, Kind.INT, extents)
    external("wmemset", POINTER, box.data, entry, box.size)  # a wide character has the size of an int
    return box


def random_state() -> Array:
    return static("random_state")


@routine
def rand(site: Site, extents: Box) -> Box:
    """SplitMix64, which scrambles a counter. So threads need only claim a stretch of its values."""
    box = _with_shape(site, Kind.FLOAT, extents)
    first, entries = random_state().update_atomically(0, "add", box.size), box.entries(Kind.FLOAT)
    with loop(box.size) as index:
        bits = (first + index) * 0x9E3779B97F4A7C15
        bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
        bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
        entries[index] = ((bits ^ (bits >> 31)) >> 11).to(f64) * 2.0**-53
    return box


@routine
def cat(site: Site, left: Box, right: Box, given: I64) -> Box:
    check_same_kind(site, left, right, NUMERIC, "cat")
    expect((left.rank == right.rank) & (left.rank > 0), site, "one rank, at least 1, for cat", left, right)
    joined = select(given < 0, given + left.rank, given)
    require(joined.is_in_range(left.rank), site, "axis %ld is out of range for rank %ld", given, left.rank)
    whole, rows = Shape.new(), Variable(1)
    with loop(left.rank) as axis:
        first, second = left.extents[axis], right.extents[axis]
        expect((axis == joined) | (first == second), site, "other extents that agree for cat", left, right)
        whole.append(select(axis == joined, first + second, first))
        rows.value *= select(axis < joined, first, 1)
    result = allocate(site, left.kind, whole.rank, whole.extents.start)
    with when(result.size > 0), loop(rows.value) as row:
        runs = [box.size / rows.value for box in (left, right)]
        start = row * (runs[0] + runs[1])
        for box, run, at in zip((left, right), runs, (start, start + runs[0]), strict=True):
            copy_bytes(result.address(at), box.address(row * run), run * box.width)
    return result
