"""Operations that move entries about and compute nothing."""

from collections.abc import Callable, Sequence
from math import prod

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.selecting import scatter
from teal_xdsl.core.support import SupportAnalysis
from teal_xdsl.core.terms import Literal, Subscript, Variable, same_value
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.entrywise import broadcast
from teal_xdsl.frontends.arrays.graph import (
    ZERO,
    Array,
    Factors,
    Kind,
    Shape,
    Subscripts,
    Writer,
    axes_of,
    axis_of,
    constant,
    whole,
)


def view(
    array: Array, shape: Shape, source: Callable[[Writer, Subscripts], Subscripts], factors: Factors = ()
) -> Array:
    """`source` gives the array's subscripts for those of the view."""

    def entry(write: Writer, at: Subscripts) -> Entry:
        return write.at(array, source(write, at))

    reread = [array] if prod(shape) > array.size else []
    return Array(array.name, shape, array.dtype, entry, Kind.VIEW, [array], reread, factors)


def transpose(array: Array, axes: Sequence[int]) -> Array:
    axes = axes_of(axes, array.ndim)
    if len(axes) != array.ndim:
        raise TealError(f"the axes {axes} do not fit an array of {array.ndim} dimensions")
    if axes == tuple(range(array.ndim)):
        return array
    shape, factors = tuple(array.shape[n] for n in axes), tuple(array.factors[n] for n in axes)
    return view(array, shape, lambda write, at: [at[axes.index(n)] for n in range(array.ndim)], factors)


def move_axes(array: Array, sources: Sequence[int], places: Sequence[int]) -> Array:
    sources, places = axes_of(sources, array.ndim), axes_of(places, array.ndim)
    order = [axis for axis in range(array.ndim) if axis not in sources]
    for place, source in sorted(zip(places, sources, strict=True)):
        order.insert(place, source)
    return transpose(array, order)


def reshape(array: Array, wanted: Sequence[int]) -> Array:
    """One extent may be -1."""
    known = prod(size for size in wanted if size != -1)
    shape = tuple(array.size // known if size == -1 and known else int(size) for size in wanted)
    if prod(shape) != array.size or min(shape, default=0) < 0 or list(wanted).count(-1) > 1:
        raise TealError(f"an array of shape {array.shape} cannot be reshaped to {tuple(wanted)}")
    if shape == array.shape or not array.size:
        return array if shape == array.shape else constant(0, array.dtype, shape)
    groups = _groups(array.shape, shape)

    def source(write: Writer, at: Subscripts) -> Subscripts:
        return _regrouped(write, at, shape, array.shape, [(new, old) for old, new in groups])

    def scattered(write: Writer) -> Variable | None:
        """The entries of a sparse array are sent to their places, since most places have none."""
        if all(len(old) == len(new) == 1 for old, new in groups) or not write.is_sparse(array):
            return None
        bound, at = write.loops(tuple((size,) for size in array.shape))
        if not same_value(
            SupportAnalysis(True).of(value := write.at(array, at).term).background, Literal(0, array.dtype)
        ):
            return None
        indices, _ = write.loops(tuple((size,) for size in shape))
        places = _regrouped(write, at, array.shape, shape, groups)
        picked = {index: place.value for index, place in zip(indices, places, strict=True)}
        body = scatter("or" if array.dtype is DType.BOOL else "add", bound, picked, value)
        format = Format.of("ds" if len(shape) == 2 and shape[0] <= max(array.shape) else "s" * len(shape))
        return write.draft.add(write.draft.statement("reshaped", indices, body, result.location, format, 0))

    result = view(array, shape, source, _refined(array.factors, shape))
    result.emit = scattered
    return result


_Group = tuple[list[int], list[int]]


def _groups(old: Shape, new: Shape) -> list[_Group]:
    """The shortest runs of dimensions that hold the same entries in both. Those of extent 1 are in none."""
    left, right = ([n for n, size in enumerate(shape) if size != 1] for shape in (old, new))
    groups: list[_Group] = []
    while left:
        first, second = [left.pop(0)], [right.pop(0)]
        while excess := prod(old[n] for n in first) - prod(new[n] for n in second):
            (second if excess > 0 else first).append((right if excess > 0 else left).pop(0))
        groups.append((first, second))
    return groups


def _regrouped(
    write: Writer, at: Subscripts, shape: Shape, other: Shape, groups: Sequence[_Group]
) -> list[Subscript]:
    """The subscripts in the other shape of the same entry."""
    found = [ZERO] * len(other)
    for own, others in groups:
        number = ZERO
        for dimension in own:
            number = ZERO.plus(number, shape[dimension]).plus(at[dimension])
        for dimension, part in zip(others, write.split(number, [other[n] for n in others]), strict=True):
            found[dimension] = part
    return found


def _refined(factors: Factors, shape: Shape) -> Factors:
    """Loops for the new shape that also keep the old ones apart, if there are such."""
    pending, refined = [size for sizes in factors for size in sizes], list[tuple[int, ...]]()
    for size in shape:
        own: list[int] = []
        while (left := size // prod(own)) > 1:
            taken = min(left, pending[0])
            if left % taken or pending[0] % taken:
                return ()
            own.append(taken)
            pending[:1] = whole(pending[0] // taken)
        refined.append(tuple(own))
    return tuple(refined)


def with_every_dimension(array: Array) -> Array:
    """Its variable has just its shape, even where a dimension has extent 1 or is joined."""
    return view(array, array.shape, lambda write, at: at, tuple((size,) for size in array.shape))


def with_axes(array: Array, axes: Sequence[int]) -> Array:
    """With dimensions of extent 1 at these places of the result."""
    order, sizes = array.ndim + len(axes), iter(array.shape)
    return reshape(array, [1 if n in axes_of(axes, order) else next(sizes) for n in range(order)])


def without_axes(array: Array, axes: Sequence[int] | None) -> Array:
    """None stands for all dimensions of extent 1."""
    dropped = [n for n in axes_of(axes, array.ndim) if axes is not None or array.shape[n] == 1]
    if any(array.shape[n] != 1 for n in dropped):
        raise TealError(f"only dimensions of extent 1 can be squeezed out of the shape {array.shape}")
    return reshape(array, [size for n, size in enumerate(array.shape) if n not in dropped])


def sliced(array: Array, ranges: Sequence[range]) -> Array:
    """Each range lies within its dimension."""
    is_whole = [each == range(size) for each, size in zip(ranges, array.shape, strict=True)]
    if all(is_whole):
        return array

    def source(write: Writer, at: Subscripts) -> Subscripts:
        return [
            write.offset(max(each.start, 0)).plus(own, each.step)
            for each, own in zip(ranges, at, strict=True)
        ]

    factors = tuple(array.factors[n] if is_whole[n] else whole(len(each)) for n, each in enumerate(ranges))
    return view(array, tuple(map(len, ranges)), source, factors)


def along(array: Array, axis: int, part: slice) -> Array:
    axis = axis_of(axis, array.ndim)
    return sliced(
        array, [range(size)[part if n == axis else slice(None)] for n, size in enumerate(array.shape)]
    )


def diagonal(array: Array, offset: int, first: int, second: int) -> Array:
    """It becomes the last dimension."""
    array = move_axes(array, [first, second], [-2, -1])
    *batch, rows, columns = array.shape
    down, right = max(-offset, 0), max(offset, 0)
    length = max(min(rows - down, columns - right), 0)
    return view(
        array,
        (*batch, length),
        lambda write, at: [*at[:-1], at[-1].plus(Subscript((), down)), at[-1].plus(Subscript((), right))],
    )


def tiled(array: Array, counts: Sequence[int], *, each_entry: bool = False) -> Array:
    """Repeats each dimension as a whole, or each entry of it."""
    pairs = list(zip(counts, array.shape, strict=True))
    order = slice(None, None, -1 if each_entry else 1)
    spaced = reshape(array, [size for _, own in pairs for size in (1, own)[order]])
    repeated = broadcast(spaced, tuple(size for pair in pairs for size in pair[order]))
    return reshape(repeated, [count * size for count, size in pairs])
