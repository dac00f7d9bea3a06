"""Python's numbers and NumPy's arrays, as values of TEAL's dtypes."""

import cmath
import operator
import sys
from collections.abc import Iterable
from typing import Any, SupportsIndex, cast

import numpy as np
from numpy.typing import DTypeLike

from teal_xdsl.core.dtypes import DTYPES, DType, Scalar
from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.dask_arrays import computed
from teal_xdsl.runtime.tensors.memory import Array, require_dense

MAX_ORDER = 32
NATIVE_DTYPES = frozenset(dtype.numpy for dtype in DTYPES)
_KIND_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def is_lower_kind(target: DType, source: DType) -> bool:
    return _KIND_RANKS[target.kind] < _KIND_RANKS[source.kind]


def as_dtype(dtype: DTypeLike) -> DType:
    try:
        numpy = np.dtype(dtype)
    except (TypeError, ValueError):
        raise TealError(f"expected a NumPy dtype such as 'float32', but found {dtype!r}") from None
    if numpy.kind == "f" and numpy.itemsize == 2:
        return DType.F32
    try:
        return DType.from_numpy(numpy)
    except ValueError:
        found = {"U": "text", "S": "bytes", "O": "Python objects"}.get(numpy.kind, f"dtype {numpy}")
        raise TealError(f"expected numbers of up to 64 bits, real or complex, but found {found}") from None


def as_array(data: object) -> Array:
    """An array of one of TEAL's dtypes in this machine's byte order: the data itself, if it is one."""
    data = computed(data)
    masked: Any = sys.modules.get("numpy.ma")
    if masked and masked.is_masked(data):
        raise TealError("the array has masked entries; give them a value with its method `filled`")
    try:
        array = np.asarray(data)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise TealError(f"cannot make an array of this {type(data).__name__}: {error}") from None
    if array.dtype in NATIVE_DTYPES:
        return array
    if array.dtype.kind == "O" and not array.ndim:
        raise TealError(f"expected a number, an array or a sparse tensor, but found {describe(data)}")
    dtype = as_dtype(array.dtype).numpy
    require_dense(array.shape, dtype)
    return array.astype(dtype)


def as_exact_array(data: object, dtype: DType | None) -> Array:
    """On the way to `dtype`. NumPy rounds a list's integers to floats where no type of its own holds all."""
    array = as_array(data)
    is_rounded = isinstance(data, list | tuple) and array.dtype.kind in "fc" and (abs(array) >= 2**53).any()
    if not (dtype and dtype.is_integer and is_rounded):
        return array
    exact: list[Scalar] = []
    for each in np.array(data, object).ravel().tolist():
        number: Scalar = np.asarray(each).item()
        exact.append(as_number(number, dtype, "value") if isinstance(number, int) else dtype.cast(number))
    return np.array(exact, dtype.numpy).reshape(array.shape)


def describe(value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value) if value.bit_length() < 100 else f"an integer of {value.bit_length()} bits"
    return repr(value) if value is None or isinstance(value, bool | float | complex) else type(value).__name__


def as_number(value: object, dtype: DType, role: str) -> Scalar:
    """The value in this dtype, which may round it but not change it otherwise."""
    if isinstance(value, np.generic | np.ndarray):
        array = cast(Array, value)
        value = array if array.ndim else array.item()
    if not isinstance(value, bool | int | float | complex):
        raise TealError(f"expected a number as the {role}, but found {describe(value)}")
    try:
        number = dtype.cast(value)
        if dtype.is_exact:
            fits = number == value
        else:
            fits = (dtype.kind == "c" or not value.imag) and cmath.isfinite(number) == cmath.isfinite(value)
    except OverflowError:
        number, fits = 0, False
    if not fits:
        raise TealError(f"the {role} {describe(value)} does not fit the dtype {dtype}")
    return number


def as_shape(shape: Iterable[SupportsIndex]) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, shape))
    except TypeError:
        raise TealError(f"expected a sequence of integers as the shape, but found {shape!r}") from None
    if len(extents) > MAX_ORDER:
        raise TealError(f"the order is {len(extents)}, but the limit is {MAX_ORDER}")
    for extent in extents:
        if not 0 <= extent <= MAX_EXTENT:
            raise TealError(f"an extent must be at least 0 and below 2^62, but one is {describe(extent)}")
    return extents
