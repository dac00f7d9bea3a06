"""`Tensor`, and the functions that make one."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format, parse_format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError
from teal_xdsl.runtime import remote
from teal_xdsl.runtime.array_operators import ArrayOperators
from teal_xdsl.runtime.dask_arrays import computed
from teal_xdsl.runtime.execution.conversion import convert
from teal_xdsl.runtime.interop.foreign import from_pydata, from_torch, is_pydata, is_torch
from teal_xdsl.runtime.interop.scipy_matrices import from_scipy, is_scipy, to_scipy
from teal_xdsl.runtime.tensors.entries import count_entries, pack, to_dense, unpack
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import (
    as_array,
    as_dtype,
    as_exact_array,
    as_number,
    as_shape,
    describe,
)
from teal_xdsl.runtime.tensors.pattern import to_html
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage

_PICKLE_VERSION = 1
_SPARE_ROWS = 2**24


class Tensor(ArrayOperators):
    """An immutable tensor in any format, from `tensor`, `from_coo`, `read` or a kernel.

    It owns its data, so it is checked once and keeps its statistics: the fast way to reuse an operand.
    It has the operators, methods and indexing of an array, but `==` is identity.
    """

    __module__ = "teal_xdsl"  # where pickles look for it
    __slots__ = ("__weakref__", "_storage")

    def __init__(self, storage: Storage) -> None:
        if not isinstance(storage, Storage):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise TypeError("make a Tensor with teal_xdsl.tensor(data, format) or teal_xdsl.from_coo(...)")
        for array in storage.arrays:
            array.setflags(write=False)
        storage.is_frozen = True
        self._storage = storage

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each dimension."""
        return self._storage.shape

    @property
    def ndim(self) -> int:
        """The order: the number of dimensions."""
        return len(self._storage.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the entries."""
        return self._storage.type.dtype.numpy

    @property
    def format(self) -> str:
        """The format's name, or its level string if it has none."""
        return str(self._storage.type.format)

    @property
    def fill(self) -> Scalar:
        """The value of every entry that is not stored."""
        return self._storage.type.fill

    @property
    def nnz(self) -> int:
        """The number of stored entries, whatever their values."""
        return count_entries(self._storage)

    @property
    def values(self) -> Array:
        """A read-only view of the stored entries, in storage order."""
        storage = self._storage
        return storage.values.view() if storage.type.is_sparse else storage.dense_view()

    def with_values(self, values: Any) -> "Tensor":
        """A tensor that shares this one's pattern, and has these in place of `values`."""
        new, old = np.array(as_array(values), order="C"), self._storage
        if new.shape != self.values.shape:
            raise TealError(f"expected values of shape {self.values.shape}, but found {new.shape}")
        if not old.type.is_sparse:
            return Tensor(dense_storage(new))
        dtype = DType.from_numpy(new.dtype)
        type = replace(old.type, dtype=dtype, fill=as_number(old.type.fill, dtype, "fill"))
        return Tensor(Storage(old.type if type == old.type else type, old.shape, [*old.arrays[:-1], new]))

    def to_numpy(self) -> Array:
        """A new dense array."""
        return to_dense(self._storage)

    def to_scipy(self) -> Any:
        """A new SciPy sparse array. The fill must be 0."""
        return to_scipy(self._storage)

    def to_coo(self) -> tuple[Array, Array]:
        """The stored entries in storage order: their coordinates, with a row per dimension, and values."""
        return unpack(self._storage)

    def asformat(self, format: str) -> "Tensor":
        """The same tensor in another format."""
        return tensor(self, format)

    def to_device(self, device: str) -> Any:
        """A copy in the memory of `"cuda"` or `"cuda-emulated"`, where kernels that take it then run."""
        return self if device == "cpu" else remote.move_to_device(self._storage, device)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if not self._storage.type.is_sparse:
            return np.array(self._storage.dense_view(), dtype, copy=copy)
        if copy is False:
            raise ValueError("a sparse Tensor cannot become an array without a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        parts = [f"shape={self.shape}", f"dtype={self.dtype}", f"format={self.format!r}"]
        if self._storage.type.is_sparse:
            parts += [f"nnz={self.nnz}", f"fill={self.fill}"]
        return f"Tensor({', '.join(parts)})"

    def _repr_html_(self) -> str:
        """For notebooks: where the entries lie."""
        return to_html(self._storage, repr(self))

    def __getstate__(self) -> dict[str, Any]:
        """Plain data alone, since pickles outlive releases."""
        type = self._storage.type
        return {
            "version": _PICKLE_VERSION,
            "shape": self.shape,
            "dtype": str(type.dtype),
            "format": self.format,
            "fill": type.fill,
            "index_bits": (type.position_bits, type.coordinate_bits),
            "arrays": [array.ravel() for array in self._storage.arrays],
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state, _PICKLE_VERSION, "Tensor")
        shape = tuple(state["shape"])
        format = parse_format(state["format"], len(shape))
        type = TensorType(DType(state["dtype"]), format, state["fill"], *state["index_bits"])
        pairs = zip(state["arrays"], type.arrays(), strict=True)
        arrays = [np.require(array, kind.dtype.numpy, ["C", "A"]) for array, kind in pairs]
        if format.is_dense:
            arrays = [arrays[0].reshape([shape[dimension] for dimension in format.dimensions])]
        self.__init__(Storage(type, shape, arrays))


def check_pickle_version(state: dict[str, Any], version: int, what: str) -> None:
    if state.get("version") != version:
        raise TealError(
            f"this {what} was pickled as version {state.get('version')}; this release reads {version}"
        )


def storage_of(data: object, wanted: Format | None = None) -> Storage:
    """Any kind of tensor, in place where it can be. `wanted` is a hint, for data that has to be packed."""
    if isinstance(data, Tensor):
        return data._storage  # pyright: ignore[reportPrivateUsage]
    if isinstance(data, Storage):
        return data
    data = computed(data)
    if is_scipy(data):
        return from_scipy(data, wanted)
    if is_torch(data):
        return from_torch(data, wanted)
    if is_pydata(data):
        return from_pydata(data, wanted)
    return dense_storage(as_array(data))


def is_tensor(data: object) -> bool:
    """Whether it is a `Tensor` or another library's. Those have a `shape`, and do not need `as_array`."""
    return isinstance(data, Tensor) or is_scipy(data) or is_torch(data) or is_pydata(data)


def wrap_result(result: Array | Storage) -> object:
    """As a caller gets it."""
    if isinstance(result, Storage):
        return Tensor(result)
    return result if result.ndim else result[()]


def tensor(
    data: object, format: str | None = None, *, dtype: DTypeLike | None = None, fill: Scalar | None = None
) -> Tensor:
    """A `Tensor` from an array, nested lists, another `Tensor`, or one of SciPy, PyTorch or pydata/sparse.

    Without a format, it keeps that of the data. From dense data, a sparse format stores the entries that
    differ from `fill`; from sparse data, `fill` says what the unstored entries mean.
    """
    data = computed(data)
    stated = None if dtype is None else as_dtype(dtype)
    sized: Any = data if is_tensor(data) else as_exact_array(data, stated)
    order = len(as_shape(sized.shape))
    wanted = None if format is None else _as_format(format, order)
    source = storage_of(sized, wanted)
    if wanted is None and not isinstance(data, Tensor) and not source.type.is_sparse:
        wanted = Format.dense(order)
    result = convert(source, stated, wanted, fill)
    if isinstance(data, Tensor):
        return data if result is source else Tensor(result)
    is_borrowed = result is source or any(map(source.overlaps, result.arrays))
    return Tensor(result.copy() if is_borrowed else result)


def from_coo(
    coords: ArrayLike,
    values: ArrayLike,
    shape: Iterable[SupportsIndex],
    format: str | None = None,
    *,
    fill: Scalar = 0,
) -> Tensor:
    """A `Tensor` from entries in any order; `coords` has a row for each dimension. Duplicates are added.

    The format is `s`, `csr` or `csf` by order unless one is given, and `dcsr` where empty rows would
    take far more memory than the entries.
    """
    extents, entries = as_shape(shape), as_array(values)
    if entries.ndim != 1:
        raise TealError(f"expected a vector of values, but found shape {entries.shape}")
    rows = _coordinate_rows(coords)
    if len(rows) != len(extents):
        raise TealError(
            f"expected a row of coordinates for each of {len(extents)} dimensions, found {len(rows)}"
        )
    number = as_number(fill, DType.from_numpy(entries.dtype), "fill")
    return Tensor(pack(rows, entries, extents, format_for_entries(format, extents, len(entries)), number))


def format_for_entries(format: str | None, shape: tuple[int, ...], count: int) -> Format:
    if format is None:
        format = "csr" if len(shape) == 2 and shape[0] <= _SPARE_ROWS + 16 * count else "csf"
    return _as_format(format, len(shape))


def _coordinate_rows(coords: Any) -> list[Array]:
    try:
        return [as_array(row) for row in coords]
    except TypeError:
        raise TealError(f"expected rows of coordinates, but found {describe(coords)}") from None


def _as_format(format: object, order: int) -> Format:
    if not isinstance(format, str):
        raise TealError(f"expected the name of a format, such as 'csr', but found {describe(format)}")
    return parse_format(format, order)
