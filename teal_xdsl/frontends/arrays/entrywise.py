"""Operations on one entry at a time, with broadcasting."""

from collections.abc import Callable
from math import prod

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Access, Variable
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.graph import ZERO, Array, Kind, Shape, Subscripts, Writer, whole


def common_shape(*shapes: Shape) -> Shape:
    order = max(map(len, shapes))
    columns = [{shape[n] for shape in shapes if -n <= len(shape)} - {1} for n in range(-order, 0)]
    if any(len(extents) > 1 for extents in columns):
        raise TealError(f"the shapes {' and '.join(map(str, shapes))} cannot be broadcast together")
    return tuple(min(extents, default=1) for extents in columns)


def broadcast(array: Array, shape: Shape) -> Array:
    if array.shape == shape:
        return array
    if common_shape(array.shape, shape) != shape:
        raise TealError(f"an array of shape {array.shape} cannot be broadcast to {shape}")
    added = len(shape) - array.ndim

    def entry(write: Writer, at: Subscripts) -> Entry:
        return write.at(array, [ZERO if size == 1 else at[added + n] for n, size in enumerate(array.shape)])

    own = [()] * added + list(array.factors)
    factors = tuple(each or whole(size) for each, size in zip(own, shape, strict=True))
    reread = [array] if prod(shape) > array.size else []
    return Array(array.name, shape, array.dtype, entry, Kind.VIEW, [array], reread, factors)


def entrywise(name: str, formula: Callable[..., Entry], *arrays: Array) -> Array:
    """`formula` takes an `Entry` of each array."""
    shape = common_shape(*(array.shape for array in arrays))
    inputs = [broadcast(array, shape) for array in arrays]
    dtype = formula(*(_any_entry(array.dtype) for array in arrays)).dtype

    def entry(write: Writer, at: Subscripts) -> Entry:
        return formula(*(write.at(each, at) for each in inputs))

    factors = tuple(max(each, key=len) for each in zip(*(array.factors for array in inputs), strict=True))
    return Array(name, shape, dtype, entry, Kind.ENTRYWISE, inputs, factors=factors)


def _any_entry(dtype: DType) -> Entry:
    return Entry(Access(Variable("entry", TensorType(dtype, Format.dense(0)), ())))


def applied(operator: str, *arrays: Array) -> Array:
    """An operator of the table, on arrays of one dtype."""

    def formula(first: Entry, *others: Entry) -> Entry:
        return first.apply(operator, *others)

    return entrywise(operator, formula, *arrays)


def cast(array: Array, dtype: DType) -> Array:
    if array.dtype is dtype:
        return array

    def entry(write: Writer, at: Subscripts) -> Entry:
        return write.at(array, at).to(dtype)

    return Array(array.name, array.shape, dtype, entry, Kind.VIEW, [array], factors=array.factors)


def where(condition: Array, if_true: Array, if_false: Array) -> Array:
    return entrywise("where", Entry.choose, cast(condition, DType.BOOL), if_true, if_false)
