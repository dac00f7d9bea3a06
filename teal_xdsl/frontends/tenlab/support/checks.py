"""Checks of kinds and shapes, with errors that describe what was found."""

from xdsl.dialects.builtin import i8, i32, i64

from teal_xdsl.frontends.tenlab.support.boxes import Box
from teal_xdsl.frontends.tenlab.support.code import (
    cold_routine,
    external,
    loop,
    return_,
    routine,
    small_routine,
    unreachable,
    when,
)
from teal_xdsl.frontends.tenlab.support.errors import Site, fail
from teal_xdsl.frontends.tenlab.support.values import (
    I64,
    Array,
    Pointer,
    Value,
    on_stack,
    select,
    text,
    value,
)
from teal_xdsl.frontends.tenlab.types import MAX_RANK, NUMERIC, Kind, Type

_DESCRIPTION_BYTES = 64 + 12 * MAX_RANK


def append(buffer: Value, format: Value | str, *details: Value) -> None:
    external(
        "sprintf", i32, Array(buffer, i8).address(external("strlen", i64, buffer)), format, *details, fixed=2
    )


@cold_routine
def append_shape(buffer: Pointer, rank: I64, extents: Pointer) -> None:
    """As in `{2,3}`."""
    append(buffer, "{")
    with loop(rank) as axis:
        append(buffer, select(axis == 0, text("%ld"), text(",%ld")), Array(extents)[axis])
    append(buffer, "}")


def new_buffer() -> Value:
    buffer = on_stack(_DESCRIPTION_BYTES, i8)
    buffer[0] = 0
    return buffer.start


@cold_routine
def _describe(buffer: Pointer, box: Box) -> None:
    with when(box.has_kind(NUMERIC)):
        article = select(box.kind == Kind.INT, text("an int"), text("a float"))
        append(buffer, select(box.rank == 0, text("%s scalar"), text("%s tensor of shape ")), article)
        with when(box.rank > 0):
            append_shape(buffer, box.rank, box.extents.start)
        return_()
    other = select(box.kind == Kind.NIL, text("nil"), text("a string"))
    append(buffer, select(box.kind == Kind.VAR, text("a var-tensor of length %ld"), other), box.size)


@cold_routine
def _reject(site: Site, expected: Pointer, first: Box, second: Box, is_pair: I64) -> None:
    found = new_buffer(), new_buffer()
    _describe(found[0], first)
    with when(is_pair != 0):
        append(found[1], " and ")
        _describe(found[1], second)
    fail(site, "expected %s, found %s%s", expected, *found)


def expect(condition: Value, site: Value, expected: str | Value, *found: Box) -> None:
    """An error such as `expected a square matrix, found nil`, about one box or two."""
    with when(~condition):
        _reject(
            site,
            text(expected) if isinstance(expected, str) else expected,
            found[0],
            found[-1],
            len(found) - 1,
        )
        unreachable()


@small_routine
def _check_type(site: Site, box: Box, kinds: I64, rank: I64, expected: Pointer) -> None:
    has_rank = (rank < 0) | (box.rank == rank) | ~box.has_kind(NUMERIC)
    expect(((box.kind & kinds) != 0) & has_rank, site, expected, box)


def check_type(site: Value, box: Box, type: Type, role: str) -> None:
    _check_type(site, box, type.kinds, -1 if type.rank is None else type.rank, text(f"{type} for {role}"))


def check_same_kind(site: Value, left: Box, right: Box, kinds: Kind, operator: str) -> None:
    if len(kinds) > 1:
        expect(left.kind == right.kind, site, f"operands of one element type for {operator}", left, right)


@routine
def have_same_shape(left: Box, right: Box) -> I64:
    with when(left.rank != right.rank):
        return_(0)
    with loop(left.rank) as axis, when(left.extents[axis] != right.extents[axis]):
        return_(0)
    return value(1)


@small_routine
def check_same_shape(site: Site, left: Box, right: Box, expected: Pointer) -> None:
    expect(have_same_shape(left, right) != 0, site, expected, left, right)
