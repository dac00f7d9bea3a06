"""Between tensors and NumPy's arrays, SciPy's matrices and TEAL's own tensors."""

from numbers import Number
from typing import Any

import numpy as np

from teal_xdsl.frontends.pytaco import dtypes
from teal_xdsl.frontends.pytaco.errors import UsageError, as_usage_errors
from teal_xdsl.frontends.pytaco.expressions import access
from teal_xdsl.frontends.pytaco.formats import format, mode_format
from teal_xdsl.frontends.pytaco.tensors import tensor
from teal_xdsl.runtime.interop.scipy_matrices import is_scipy
from teal_xdsl.runtime.tensor import Tensor, is_tensor, storage_of
from teal_xdsl.runtime.tensor import tensor as teal_tensor
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import as_array
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage

__all__ = [  # noqa: RUF022
    "from_array", "from_sp_csr", "from_sp_csc", "as_tensor", "to_array", "to_sp_csr", "to_sp_csc", "as_type",
    "remove_explicit_zeros",
]  # fmt: skip


def from_storage(storage: Storage) -> tensor:
    """For storage whose levels are all dense or compressed."""
    levels = storage.type.format.levels
    fmt = format([mode_format(level.kind.letter) for level in levels], storage.type.format.dimensions)
    result = tensor(storage.shape, fmt, dtypes.from_teal(storage.type.dtype))
    result.contents.replace(storage)
    return result


def from_array(array: Any, copy: bool = True) -> tensor:
    """A dense tensor. With `copy=False` it shares the memory of a contiguous array."""
    if getattr(array, "dtype", None) == np.float16:
        dtypes.to_teal(dtypes.float16)
    with as_usage_errors():
        values = as_array(array)
    if copy or not (values.flags.c_contiguous or values.flags.f_contiguous):
        values = values.copy(order="A")
    result = from_storage(dense_storage(values.view()))
    result.is_array = True
    return result


def from_sp_csr(matrix: Any, copy: bool = True) -> tensor:
    """A CSR tensor. With `copy=False` it shares the values of a sorted CSR matrix."""
    return _from_scipy(matrix, "csr", copy)


def from_sp_csc(matrix: Any, copy: bool = True) -> tensor:
    """A CSC tensor. With `copy=False` it shares the values of a sorted CSC matrix."""
    return _from_scipy(matrix, "csc", copy)


def _from_scipy(matrix: Any, format: str, copy: bool) -> tensor:
    if not is_scipy(matrix):
        raise UsageError(f"expected a SciPy sparse matrix, but found {type(matrix).__name__}")
    with as_usage_errors():
        storage = storage_of(matrix)
        if copy or str(storage.type.format) != format:
            return from_storage(storage_of(Tensor(storage.copy()).asformat(format)))
    # Indices are checked only here, so the caller must not be able to change them.
    indices = [array.copy() for array in storage.arrays[:-1]]
    return from_storage(Storage(storage.type, storage.shape, [*indices, storage.values.view()]))


def as_tensor(obj: Any, copy: bool = True) -> tensor:
    """From a tensor, an array, nested lists, a SciPy matrix, a TEAL `Tensor`, or a number, as float32."""
    if isinstance(obj, tensor):
        return obj.copy() if copy else obj
    if isinstance(obj, Number) and not isinstance(obj, np.generic):
        default = dtypes.complex64 if isinstance(obj, complex) else dtypes.float32
        return tensor(obj, dtype=obj.datatype if isinstance(obj, access) else default)
    if is_scipy(obj):
        return _from_scipy(obj, "csf" if obj.ndim != 2 else "csc" if obj.format == "csc" else "csr", copy)
    if is_tensor(obj):
        with as_usage_errors():
            obj = teal_tensor(obj)
        levels = storage_of(obj).type.format.levels
        is_foreign = any(level.modulus or level.kind.name not in ("dense", "compressed") for level in levels)
        return from_storage(storage_of(obj.asformat("csf") if is_foreign else obj))
    return from_array(obj, copy)


def to_array(t: Any) -> Array:
    return as_tensor(t, False).to_array()


def to_sp_csr(t: Any) -> Any:
    return as_tensor(t, False).to_sp_csr()


def to_sp_csc(t: Any) -> Any:
    return as_tensor(t, False).to_sp_csc()


def as_type(t: Any, type: dtypes.dtype) -> tensor:
    """A copy with another dtype, in the same format."""
    return as_tensor(t, False).converted(dtype=type)


def remove_explicit_zeros(t: Any, new_fmt: Any = None, new_dtype: dtypes.dtype | None = None) -> tensor:
    return as_tensor(t, False).remove_explicit_zeros(new_fmt, new_dtype)
