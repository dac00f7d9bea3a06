"""A tensor as a kernel takes it: a type, a shape, and arrays that are known to be well formed."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.runtime.tensors.memory import Array, require_dense


class Storage:
    """The arrays may be a caller's own, so it never writes to an operand's.

    A sparse tensor has those of `TensorType.arrays`. A dense one has one array with an axis for each level,
    the last of which has unit stride.
    """

    __slots__ = (
        "__weakref__",
        "arguments",
        "arrays",
        "is_frozen",
        "is_weak",
        "key",
        "shape",
        "skew",
        "statistics",
        "type",
    )

    def __init__(
        self, type: TensorType, shape: tuple[int, ...], arrays: Sequence[Array], *, is_weak: bool = False
    ) -> None:
        self.type = type
        self.shape = shape
        self.arrays = arrays
        self.is_weak = is_weak
        """Whether it is a Python scalar."""
        self.is_frozen = False
        """Whether it is a `Tensor`'s, so that nothing will ever change its arrays."""
        self.skew: tuple[float, ...] | None = None
        """Kept here once it has been estimated."""
        self.statistics: Statistics | None = None
        """Likewise, without the skew."""
        # Hashing a type is slow. Whoever keeps a key keeps the type too, so that its id stays its own.
        self.key: Hashable
        """Equal for storages that have the same type, shape and number of positions."""
        self.arguments: Sequence[Array]
        """What a compiled function takes for it."""
        if type.format.is_dense:
            self.key, self.arguments = (id(type), shape, is_weak), arrays
        else:
            self.key, self.arguments = (id(type), shape, *map(len, arrays)), (index_vector(shape), *arrays)

    @property
    def values(self) -> Array:
        return self.arrays[-1]

    def dense_view(self) -> Array:
        """A dense tensor's array, with its axes in the order of the dimensions."""
        dimensions = self.type.format.dimensions
        return self.values.transpose([dimensions.index(n) for n in range(len(dimensions))])

    def overlaps(self, array: Array) -> bool:
        return any(np.may_share_memory(own, array) for own in self.arrays)

    def copy(self) -> "Storage":
        if self.type.is_sparse:
            return sparse_storage(self.type.format, self.type.fill, self.shape, self.arrays, copy=True)
        require_dense(self.shape, self.values.dtype)
        return Storage(self.type, self.shape, (self.values.copy(),))

    def with_indices_of(self, type: TensorType) -> "Storage":
        """Of a type that differs only in the widths of its indices, which must be enough."""
        pairs = zip(self.arrays, type.arrays(), strict=True)
        return Storage(type, self.shape, [np.asarray(array, kind.dtype.numpy) for array, kind in pairs])


@lru_cache(maxsize=1024)
def index_vector(numbers: tuple[int, ...]) -> Array:
    vector = np.array(numbers, np.int64)
    vector.setflags(write=False)
    return vector


def index_bits(largest: int) -> int:
    return 32 if largest < 2**31 else 64


@lru_cache(maxsize=1024)
def dense_type(dtype: np.dtype[Any], dimensions: Sequence[int]) -> TensorType:
    return TensorType(DType.from_numpy(dtype), Format.of("d" * len(dimensions), tuple(dimensions)))


def dense_storage(array: Array) -> Storage:
    """The array in place if one of its axes has unit stride. Its dtype must be one of TEAL's."""
    flags = array.flags
    if flags.c_contiguous and flags.aligned:
        return Storage(dense_type(array.dtype, range(array.ndim)), array.shape, (array,))
    dimensions = _storage_order(array) if flags.aligned else None
    if dimensions is None:
        require_dense(array.shape, array.dtype, "a contiguous copy")
        return dense_storage(array.copy())
    return Storage(dense_type(array.dtype, dimensions), array.shape, (array.transpose(dimensions),))


def _storage_order(array: Array) -> tuple[int, ...] | None:
    """The axes from the outermost to one of unit stride, if there is one."""
    axes = range(array.ndim)
    strides = {axis: array.strides[axis] for axis in axes if array.shape[axis] > 1}
    if any(stride % array.itemsize for stride in strides.values()):
        return None
    unit = max((axis for axis, stride in strides.items() if stride == array.itemsize), default=None)
    if unit is None:
        return None
    if unit == axes[-1]:
        return tuple(axes)
    return tuple(sorted(axes, key=lambda axis: (axis == unit, -abs(array.strides[axis]))))


def sparse_storage(
    format: Format, fill: Scalar, shape: tuple[int, ...], arrays: Sequence[Array], *, copy: bool = False
) -> Storage:
    """From well-formed arrays with indices of any width, which become as narrow as the sizes allow."""
    bits = index_bits(max(map(len, arrays))), index_bits(max(shape))
    type, dtypes = _sparse_type(arrays[-1].dtype, format, fill, bits)
    pairs = zip(arrays, dtypes, strict=True)
    return Storage(type, shape, [array.astype(dtype, order="C", copy=copy) for array, dtype in pairs])


@lru_cache(maxsize=256)
def _sparse_type(
    dtype: np.dtype[Any], format: Format, fill: Scalar, bits: tuple[int, int]
) -> tuple[TensorType, list[np.dtype[Any]]]:
    """One object for equal types, since calls are told apart by its id."""
    type = TensorType(DType.from_numpy(dtype), format, fill, *bits)
    return type, [array.dtype.numpy for array in type.arrays()]
