"""PyTorch's tensors and pydata/sparse's arrays. A library that is not imported has made no operand."""

import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format, parse_format
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.interop.scipy_matrices import from_compressed, packing_format
from teal_xdsl.runtime.tensors.entries import pack
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import as_array, as_number, as_shape
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage


def _is_instance(data: object, module: str, name: str) -> bool:
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(data, kind)


def is_torch(data: object) -> bool:
    return _is_instance(data, "torch", "Tensor")


def is_pydata(data: object) -> bool:
    return _is_instance(data, "sparse", "SparseArray")


def from_torch(tensor: Any, wanted: Format | None) -> Storage:
    """Dense tensors and CSR, CSC and BSR matrices are used in place. No gradient is recorded."""
    if tensor.device.type != "cpu":
        raise TealError(f"the PyTorch tensor is on the device {tensor.device}; move it with its method `cpu`")
    if tensor.is_nested:
        raise TealError("a nested PyTorch tensor has no single shape")
    tensor, layout = tensor.detach(), str(tensor.layout).removeprefix("torch.").removeprefix("sparse_")
    if layout == "strided":
        return dense_storage(_array(tensor))
    shape = as_shape(tensor.shape)
    if layout == "coo":
        # The public methods refuse a tensor with duplicates.
        return _from_entries(list(_array(tensor._indices())), _array(tensor._values()), shape, wanted, 0)
    if layout not in ("csr", "csc", "bsr", "bsc"):
        raise TealError(f"PyTorch's layout {layout} is not supported; convert it with its method `to_dense`")
    is_by_row = layout.endswith("r")
    indices = (
        (tensor.crow_indices, tensor.col_indices) if is_by_row else (tensor.ccol_indices, tensor.row_indices)
    )
    positions, coordinates, values = (_array(part()) for part in (*indices, tensor.values))
    if len(shape) == 2 and layout != "bsc":
        matrix = SimpleNamespace(format=layout, indptr=positions, indices=coordinates, data=values)
        return from_compressed(matrix, shape, wanted)
    # PyTorch's own conversion trusts the indices, unless it is asked to check them first.
    torch: Any = sys.modules["torch"]
    try:
        parts = (part() for part in (*indices, tensor.values))
        checked = torch.sparse_compressed_tensor(*parts, shape, layout=tensor.layout, check_invariants=True)
        entries = checked.to_sparse_coo()
    except RuntimeError as error:
        raise TealError(f"PyTorch cannot convert this {layout} tensor: {error}") from None
    return from_torch(entries, wanted)


def _array(tensor: Any) -> Array:
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    try:
        return as_array(tensor.numpy(force=True))
    except (TypeError, RuntimeError) as error:
        raise TealError(f"cannot make an array of this PyTorch tensor: {error}") from None


def from_pydata(array: Any, wanted: Format | None) -> Storage:
    """It keeps its fill value. A compressed matrix whose fill is 0 is used in place."""
    shape = as_shape(array.shape)
    if len(shape) == 2 and hasattr(array, "compressed_axes") and array.fill_value == 0:
        format = "csr" if tuple(array.compressed_axes) == (0,) else "csc"
        matrix = SimpleNamespace(format=format, indptr=array.indptr, indices=array.indices, data=array.data)
        return from_compressed(matrix, shape, wanted)
    if not shape:
        return dense_storage(as_array(array.todense()))
    entries = array.asformat("coo")
    return _from_entries(list(entries.coords), as_array(entries.data), shape, wanted, array.fill_value)


def _from_entries(
    coordinates: list[Array], values: Array, shape: tuple[int, ...], wanted: Format | None, fill: object
) -> Storage:
    """Each entry may be a dense block over the last dimensions, for which there are no coordinates."""
    if len(coordinates) + values.ndim - 1 != len(shape):
        raise TealError(
            f"its coordinates and its values of shape {values.shape} do not fit its shape {shape}"
        )
    if not shape:
        return dense_storage(np.asarray(values.sum(dtype=values.dtype)))
    if values.ndim > 1:
        entries, *inside = (grid.ravel() for grid in np.indices(values.shape))
        if any(len(row) != len(values) for row in coordinates):
            raise TealError(f"it has {len(values)} values, but another number of coordinates")
        coordinates = [*(row[entries] for row in coordinates), *inside]
    format = packing_format(wanted, len(shape)) or parse_format("coo", len(shape))
    return pack(
        coordinates, values.ravel(), shape, format, as_number(fill, DType.from_numpy(values.dtype), "fill")
    )
