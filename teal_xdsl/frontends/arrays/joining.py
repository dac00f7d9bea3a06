"""Operations whose entries come from different places: padding, concatenation and assignment to slices."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import prod

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.terms import Subscript, Variable, apply
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.entrywise import broadcast, where
from teal_xdsl.frontends.arrays.graph import ZERO, Array, Kind, Subscripts, Writer, axis_of, constant, whole
from teal_xdsl.frontends.arrays.shapes import view

_SMALL_PART = 1 / 4
"""An assignment to less than this changes its array in place, if nothing needs the old one."""


def padded(array: Array, widths: Sequence[tuple[int, int]], value: Scalar) -> Array:
    """A negative width cuts."""
    shape = tuple(before + size + after for size, (before, after) in zip(array.shape, widths, strict=True))
    if min(shape, default=0) < 0:
        raise TealError(f"the widths {widths} leave less than nothing of the shape {array.shape}")
    if not (loose := [n for n, pair in enumerate(widths) if any(pair)]):
        return array

    def entry(write: Writer, at: Subscripts) -> Entry:
        own = [each.plus(Subscript((), -before)) for each, (before, _) in zip(at, widths, strict=True)]
        return write.read(array, own, loose, value)

    factors = tuple(whole(size) if n in loose else array.factors[n] for n, size in enumerate(shape))
    return Array("padded", shape, array.dtype, entry, Kind.VIEW, reread=[array], factors=factors)


def continued(array: Array, widths: Sequence[tuple[int, int]], mode: str) -> Array:
    """Padded with its own entries, in one of the modes of `np.pad`."""
    if mode not in ("edge", "wrap", "reflect", "symmetric"):
        raise TealError(
            f"the padding mode {mode!r} is not one of constant, edge, wrap, reflect and symmetric"
        )
    if not array.size and any(any(pair) for pair, size in zip(widths, array.shape, strict=True) if not size):
        raise TealError(f"an empty dimension cannot be padded in the mode {mode}")

    def coordinate(place: Entry, count: Entry) -> Entry:
        if mode == "edge":
            return place.apply("maximum", 0).apply("minimum", count - 1)
        if mode == "wrap":
            return place.apply("mod", count)
        period = (count - 1 if mode == "reflect" else count) * 2
        turn = place.apply("mod", period)
        return turn.apply("minimum", (period if mode == "reflect" else period - 1) - turn)

    def source(write: Writer, at: Subscripts) -> Subscripts:
        return [
            Subscript.of_value(coordinate(Entry(each.value) - pair[0], Entry(write.count(size))).term)
            if any(pair)
            else each
            for each, pair, size in zip(at, widths, array.shape, strict=True)
        ]

    return view(
        array, tuple(sum(pair) + size for pair, size in zip(widths, array.shape, strict=True)), source
    )


def concatenate(arrays: Sequence[Array], axis: int) -> Array:
    """Of arrays of one dtype."""
    first, axis = arrays[0], axis_of(axis, arrays[0].ndim)
    for other in arrays:
        if other.ndim != first.ndim or any(
            a != b for n, (a, b) in enumerate(zip(first.shape, other.shape, strict=True)) if n != axis
        ):
            raise TealError(f"the shapes {first.shape} and {other.shape} cannot be joined along axis {axis}")
    parts = [each for each in arrays if each.shape[axis]] or [first]
    if len(parts) == 1:
        return parts[0]
    starts = [0, *accumulate(each.shape[axis] for each in parts)]

    def entry(write: Writer, at: Subscripts) -> Entry:
        def part(array: Array, start: int) -> Entry:
            if array.shape[axis] == 1 and not write.is_sparse(array):
                return write.at(array, [*at[:axis], ZERO, *at[axis + 1 :]])
            own = [*at[:axis], at[axis].plus(write.offset(start), -1), *at[axis + 1 :]]
            return write.read(array, own, [axis], 0)

        entries = list(map(part, parts, starts))
        if all(
            map(write.is_sparse, parts)
        ):  # Each is 0 outside its own range, so a sum visits just the entries.
            return Entry(
                apply("or" if first.dtype is DType.BOOL else "add", *(each.term for each in entries))
            )
        joined = entries.pop()
        for earlier, end in zip(reversed(entries), reversed(starts[1:-1]), strict=True):
            joined = (Entry(at[axis].value) < Entry(write.offset(end).value)).choose(earlier, joined)
        return joined

    shape = (*first.shape[:axis], starts[-1], *first.shape[axis + 1 :])
    factors = (*first.factors[:axis], (starts[-1],), *first.factors[axis + 1 :])
    return Array("joined", shape, first.dtype, entry, Kind.ENTRYWISE, reread=parts, factors=factors)


def with_slice(old: Array, ranges: Sequence[range], new: Array) -> Array:
    """`new` has the dtype and the order of `old`, and in each dimension the range's length or 1."""
    region = tuple(map(len, ranges))
    partial = [n for n, each in enumerate(ranges) if each != range(old.shape[n])]
    if not partial or not prod(region):
        return old if partial else broadcast(new, old.shape)
    loose = [n for n in partial if new.shape[n] > 1]

    def entry(write: Writer, at: Subscripts) -> Entry:
        own, conditions = (
            [ZERO if size == 1 else each for size, each in zip(new.shape, at, strict=True)],
            list[Entry](),
        )
        for n in partial:
            part, place = ranges[n], Entry(at[n].value)
            least, most = (Entry(write.offset(end).value) for end in sorted((part[0], part[-1])))
            conditions += [place.equals(least)] if len(part) == 1 else [place >= least, place <= most]
            distance = ZERO.plus(at[n].plus(write.offset(part.start), -1), 1 if part.step > 0 else -1)
            if abs(part.step) > 1:
                conditions.append(Entry(distance.value).apply("mod", abs(part.step)).equals(0))
                distance = Subscript.of_value(Entry(distance.value).apply("floordiv", abs(part.step)).term)
            own[n] = distance if n in loose else ZERO
        value = write.read(new, own, loose, 0) if loose else write.at(new, own)
        return Entry(apply("and", *(each.term for each in conditions))).choose(value, write.at(old, at))

    def in_place(write: Writer) -> Variable | None:
        if prod(region) >= _SMALL_PART * old.size or old.kind is Kind.VIEW or write.is_sparse(old):
            return None
        start = write.variable(old)
        indices, at = write.loops(tuple((size,) for size in old.shape))
        statement = write.draft.statement(
            old.name, indices, entry(write, at).term, result.location, start.type.format
        )
        return write.draft.add(replace(statement, start=start))

    result = Array(old.name, old.shape, old.dtype, entry, Kind.ENTRYWISE, [old], [new], emit=in_place)
    return result


def triangle(array: Array, offset: int, is_lower: bool) -> Array:
    """The entries up to, or from, a diagonal of the last two dimensions."""

    def is_kept(write: Writer, at: Subscripts) -> Entry:
        column, diagonal = Entry(at[1].value), Entry(at[0].plus(Subscript((), offset)).value)
        return column <= diagonal if is_lower else column >= diagonal

    mask = Array("triangle", array.shape[-2:], DType.BOOL, is_kept, Kind.VIEW)
    return where(mask, array, constant(0, array.dtype))
