"""Operations whose coordinates come from arrays."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from teal_xdsl.core import selecting
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.support import without_identities
from teal_xdsl.core.terms import Literal, Subscript, Variable, apply
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.entrywise import applied, broadcast, cast, common_shape, where
from teal_xdsl.frontends.arrays.graph import (
    Array,
    Kind,
    Subscripts,
    Writer,
    constant,
    from_coordinates,
)
from teal_xdsl.frontends.arrays.reductions import operator_on
from teal_xdsl.frontends.arrays.shapes import reshape, with_axes

T = TypeVar("T")


def _coordinate(write: Writer, given: Entry, size: int, wraps: bool) -> Entry:
    """A negative one counts from the end. One that is too far even so stays, for the error to show it."""
    place, count = given.to(DType.I64), Entry(write.count(size))
    if not wraps or given.dtype.kind == "u":
        return place
    if isinstance(place.term, Literal):
        return Entry(write.offset(int(place.term.value.real) % size).value)
    return ((place < 0) & (place >= -count)).choose(place + count, place)


def _broadcast_coordinates(coordinates: Sequence[Array]) -> list[Array]:
    for each in coordinates:
        if not each.dtype.is_integer:
            raise TealError(f"an array of indices must hold integers, but this one holds {each.dtype}")
    shape = common_shape(*(each.shape for each in coordinates))
    return [broadcast(each, shape) for each in coordinates]


def gather(array: Array, axes: Sequence[int], coordinates: Sequence[Array], place: int) -> Array:
    """The dimensions of the coordinates stand in for the `axes`, from this place among the others."""
    coordinates = _broadcast_coordinates(coordinates)
    others, count = [n for n in range(array.ndim) if n not in axes], coordinates[0].ndim

    def entry(write: Writer, at: Subscripts) -> Entry:
        own = dict(zip(others, [*at[:place], *at[place + count :]], strict=True))
        for axis, each in zip(axes, coordinates, strict=True):
            given = write.at(each, at[place : place + count])
            own[axis] = Subscript.of_value(_coordinate(write, given, array.shape[axis], True).term)
        return write.read(array, [own[n] for n in range(array.ndim)], axes)

    def arranged(of_array: Sequence[T], of_coordinates: Sequence[T]) -> tuple[T, ...]:
        kept = [of_array[n] for n in others]
        return *kept[:place], *of_coordinates, *kept[place:]

    shape, factors = (
        arranged(array.shape, coordinates[0].shape),
        arranged(array.factors, coordinates[0].factors),
    )
    return Array("gathered", shape, array.dtype, entry, Kind.ENTRYWISE, coordinates, [array], factors)


def counting(shape: Sequence[int], axis: int) -> Array:
    """The coordinates along an axis, ready to broadcast against the shape."""
    own = tuple(size if n == axis else 1 for n, size in enumerate(shape))
    return from_coordinates(own, DType.I64, lambda *at: at[axis])


def gather_along(array: Array, coordinates: Array, axis: int, exactly: bool = False) -> Array:
    """As `take_along_axis`. Or else the result has `exactly` the coordinates' shape, which may be smaller."""
    if coordinates.ndim != array.ndim:
        raise TealError(f"indices of shape {coordinates.shape} do not fit an array of shape {array.shape}")
    shape = coordinates.shape if exactly else array.shape
    if any(own > size for n, (own, size) in enumerate(zip(shape, array.shape, strict=True)) if n != axis):
        raise TealError(f"indices of shape {coordinates.shape} reach beyond an array of shape {array.shape}")
    every = [coordinates if n == axis else counting(shape, n) for n in range(array.ndim)]
    return gather(array, range(array.ndim), every, 0)


def scatter(
    operator: str, old: Array, coordinates: Sequence[Array], values: Array, wraps: bool = True
) -> Array:
    """Combines values into an array's leading dimensions. In `values` its others follow the coordinates'."""
    coordinates, leading = _broadcast_coordinates(coordinates), len(coordinates)
    values = broadcast(cast(values, old.dtype), (*coordinates[0].shape, *old.shape[leading:]))
    operator = operator_on(old.dtype, operator)

    def emit(write: Writer) -> Variable:
        indices, at = write.loops(tuple((size,) for size in old.shape))
        bound, inner = write.loops(coordinates[0].factors)
        picked = {
            index: _coordinate(write, write.at(each, inner), size, wraps).term
            for index, each, size in zip(indices, coordinates, old.shape, strict=False)
        }
        new = selecting.scatter(operator, bound, picked, write.at(values, [*inner, *at[leading:]]).term)
        body = without_identities(apply(operator, write.at(old, at).term, new))
        format = write.variable(old).type.format if write.is_sparse(old) else Format.dense(old.ndim)
        return write.draft.add(write.draft.statement(old.name, indices, body, result.location, format))

    result = Array(old.name, old.shape, old.dtype, inputs=[old, values], reread=coordinates, emit=emit)
    return result


def overwrite(old: Array, coordinates: Sequence[Array], values: Array) -> Array:
    """Like `scatter`, but of the values that meet at an entry, the last takes its place."""
    coordinates, leading = _broadcast_coordinates(coordinates), len(coordinates)
    count, rest = coordinates[0].size, old.shape[leading:]
    if not count:
        return old
    values = reshape(broadcast(cast(values, old.dtype), (*coordinates[0].shape, *rest)), [count, *rest])
    nobody = replace(constant(-1, DType.I64, old.shape[:leading]), name=old.name)
    last = scatter("maximum", nobody, [reshape(each, [count]) for each in coordinates], counting([count], 0))
    is_met = applied("ge", with_axes(last, range(leading, old.ndim)), constant(0, DType.I64))
    return where(is_met, gather(values, [0], [last], 0), old)
