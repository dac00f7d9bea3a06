"""Changing a tensor's dtype, fill or format. A change of format is a compiled program like any other."""

from dataclasses import replace

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format
from teal_xdsl.runtime.execution.dispatch import assigned
from teal_xdsl.runtime.tensors.memory import Array, require_dense
from teal_xdsl.runtime.tensors.numbers import as_number, is_lower_kind
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage, dense_type


def convert(storage: Storage, dtype: DType | None, format: Format | None, fill: object) -> Storage:
    """None keeps a part as it is, and arrays that need no change are shared.

    The fill says what a sparse source's unstored entries mean, or which entries of a dense one to leave out.
    """
    dtype, format = dtype or storage.type.dtype, format or storage.type.format
    if not storage.type.is_sparse:
        storage = _dense_with_dtype(storage, dtype)
        if format.is_dense:
            return _transposed(storage, format)
        return _copied(storage, format, as_number(0 if fill is None else fill, dtype, "fill"))
    storage = _relabelled(
        storage, dtype, as_number(storage.type.fill if fill is None else fill, dtype, "fill")
    )
    return storage if format == storage.type.format else _copied(storage, format)


def _cast(values: Array, dtype: DType) -> Array:
    if values.dtype == dtype.numpy:
        return values
    require_dense(values.shape, dtype.numpy)
    if is_lower_kind(dtype, DType.from_numpy(values.dtype)):
        # NumPy leaves the cast of NaN and of large floats to the processor; the language defines it.
        cast = assigned(dense_storage(values.ravel()), Format.dense(1), dtype=dtype)
        assert not isinstance(cast, Storage)
        return cast.reshape(values.shape)
    with np.errstate(all="ignore"):
        return values.astype(dtype.numpy, order="C")


def _dense_with_dtype(storage: Storage, dtype: DType) -> Storage:
    if dtype is storage.type.dtype:
        return storage
    type = dense_type(dtype.numpy, storage.type.format.dimensions)
    return Storage(type, storage.shape, (_cast(storage.values, dtype),))


def _transposed(storage: Storage, format: Format) -> Storage:
    if format == storage.type.format:
        return storage
    require_dense(storage.shape, storage.values.dtype)
    values = storage.dense_view().transpose(format.dimensions).copy()
    return Storage(dense_type(values.dtype, format.dimensions), storage.shape, (values,))


def _relabelled(storage: Storage, dtype: DType, fill: Scalar) -> Storage:
    """A sparse tensor with the same structure."""
    old, new = storage.type, replace(storage.type, dtype=dtype, fill=fill)
    if new == old:
        return storage
    values = _cast(storage.values, dtype)
    if old.format.stores_padding:
        values = np.where(_equals(storage.values, old.fill), dtype.numpy.type(fill), values)
    return Storage(new, storage.shape, [*storage.arrays[:-1], values])


def _equals(values: Array, number: Scalar) -> Array:
    return values == number if number == number else np.isnan(values)


def _copied(storage: Storage, format: Format, fill: Scalar | None = None) -> Storage:
    result = assigned(storage, format, fill=fill)
    if isinstance(result, Storage):
        return result
    values = result.transpose(format.dimensions)
    return Storage(dense_type(values.dtype, format.dimensions), storage.shape, (values,))
