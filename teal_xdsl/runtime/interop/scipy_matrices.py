"""SciPy's sparse arrays and matrices, in and out. Anyone can change their arrays, so nothing is trusted."""

import math
import sys
from copy import copy
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import MAX_BLOCK, Format, parse_format
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.index_check import is_canonical
from teal_xdsl.runtime.tensors.entries import has_overhang, pack, unpack
from teal_xdsl.runtime.tensors.memory import Array, require_dense
from teal_xdsl.runtime.tensors.numbers import NATIVE_DTYPES, as_array, as_dtype, as_shape
from teal_xdsl.runtime.tensors.storage import Storage, index_bits, sparse_storage

DIA, _COO = parse_format("dia", 2), parse_format("coo", 2)
_INDEX_DTYPES = (np.dtype(np.int32), np.dtype(np.int64))


def is_scipy(data: object) -> bool:
    sparse: Any = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(data)


def from_scipy(matrix: Any, wanted: Format | None = None) -> Storage:
    """Canonical CSR, CSC and BSR are used in place, and DIA if it is wanted. Others are packed into that."""
    shape = as_shape(matrix.shape)
    if wanted == DIA and matrix.format == "dia" and (storage := _from_diagonals(matrix, shape)):
        return storage
    if matrix.format not in ("csr", "csc", "bsr", "coo"):
        matrix = _standard(matrix)
    if matrix.format != "coo":
        return from_compressed(matrix, shape, wanted)
    if len(matrix.coords) != len(shape):
        raise TealError(f"it has {len(matrix.coords)} arrays of coordinates, but its shape is {shape}")
    coordinates = [np.asarray(row) for row in matrix.coords]
    format = packing_format(wanted, len(shape)) or parse_format("coo", len(shape))
    values = as_array(matrix.data)
    if format == _COO and _are_in_order(coordinates, values, shape):
        return sparse_storage(
            format, 0, shape, [np.array([0, len(values)]), *coordinates, _contiguous(values)]
        )
    return pack(coordinates, values, shape, format, 0)


def _are_in_order(coordinates: list[Array], values: Array, shape: tuple[int, ...]) -> bool:
    """Whether a matrix's entries are sorted, distinct and inside it. Where it is costly to tell, no."""
    rows, columns = coordinates
    are_plain = all(each.dtype in _INDEX_DTYPES and each.flags.aligned for each in coordinates)
    if not (are_plain and rows.shape == columns.shape == values.shape == (values.size,)):
        return False
    if not 0 < shape[0] <= len(rows) or rows[0] < 0 or rows[-1] >= shape[0] or (rows[1:] < rows[:-1]).any():
        return False
    positions = rows.searchsorted(np.arange(shape[0] + 1, dtype=rows.dtype))
    try:
        return is_canonical(positions, _indices(columns, "col", max(shape)), shape[1])
    except TealError:  # Packing words it better.
        return False


def _from_diagonals(matrix: Any, shape: tuple[int, ...]) -> Storage | None:
    """In place, unless its rows of values are shorter or longer than the matrix. None if it is odd."""
    offsets, values, (rows, columns) = np.asarray(matrix.offsets), as_array(matrix.data), shape
    if offsets.dtype.kind != "i" or values.ndim != 2 or offsets.shape != values.shape[:1]:
        return None
    order = offsets.argsort()
    ascending: list[int] = offsets[order].tolist()
    if not all(first < second for first, second in pairwise([-rows - 1, *ascending, columns + 1])):
        return None
    if values.shape[1] != columns:
        require_dense((len(offsets), columns), values.dtype)
        given, values = values[:, :columns], np.zeros((len(offsets), columns), values.dtype)
        values[:, : given.shape[1]] = given
    return sparse_storage(DIA, 0, shape, [offsets, order, _contiguous(values).ravel()])


def format_in_place(data: object) -> Format | None:
    """The format to ask an operand for, where that is not the one that a `Tensor` of it would get."""
    matrix: Any = data
    name = matrix.format if is_scipy(data) else None
    if name == "bsr" and np.ndim(matrix.data) == 3 and 0 < math.prod(matrix.data.shape[1:]) <= MAX_BLOCK:
        return _blocked(*matrix.data.shape[1:])
    return DIA if name == "dia" else None


@lru_cache(maxsize=256)
def _blocked(rows: int, columns: int) -> Format:
    return parse_format(f"bsr({rows},{columns})", 2)


def packing_format(wanted: Format | None, order: int) -> Format | None:
    """`wanted`, unless packing into it would store entries whose value depends on the fill."""
    return None if not wanted or wanted.order != order or wanted.is_dense or wanted.stores_padding else wanted


def _standard(matrix: Any) -> Any:
    # SciPy's own conversion trusts these lengths.
    if matrix.format == "lil" and list(map(len, matrix.rows)) != list(map(len, matrix.data)):
        raise TealError("its lists of coordinates and of values differ in length")
    if matrix.format == "dia" and len(matrix.offsets) != len(matrix.data):
        raise TealError(f"it has {len(matrix.offsets)} offsets for {len(matrix.data)} diagonals")
    try:
        if matrix.dtype not in NATIVE_DTYPES:
            matrix = _with_native_values(matrix)
        return matrix.tocoo() if matrix.format == "dok" else matrix.tocsr()
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise TealError(f"SciPy cannot convert this {matrix.format} matrix: {error}") from None


def _with_native_values(matrix: Any) -> Any:
    """SciPy holds values in the other byte order or in half precision, but cannot convert them."""
    matrix = copy(matrix)
    if matrix.format == "dia":
        matrix.data = as_array(matrix.data)
    else:  # the values are Python objects
        matrix.dtype = as_dtype(matrix.dtype).numpy
    return matrix


@lru_cache(maxsize=256)
def _type(
    name: str, order: int, dtype: np.dtype[Any], position_size: int, coordinate_size: int
) -> TensorType:
    format = parse_format(name if order == 2 else "s", order)
    return TensorType(DType.from_numpy(dtype), format, 0, 8 * position_size, 8 * coordinate_size)


def from_compressed(matrix: Any, shape: tuple[int, ...], wanted: Format | None) -> Storage:
    """From anything with a SciPy matrix's `format`, `indptr`, `indices` and `data`."""
    name, values = matrix.format, as_array(matrix.data)
    fibers, extent = (1, *shape) if len(shape) == 1 else shape[::-1] if name == "csc" else shape
    block = values.shape[1:]
    if values.ndim != (3 if name == "bsr" else 1) or 0 in block:
        raise TealError(f"its array of values has shape {values.shape}")
    if block:
        if fibers % block[0] or extent % block[1]:
            raise TealError(f"its blocks of shape {block} do not divide its shape {shape}")
        name, fibers, extent = f"bsr({block[0]},{block[1]})", fibers // block[0], extent // block[1]
    positions = _indices(matrix.indptr, "indptr", 0)
    coordinates = _indices(matrix.indices, "indices", max(shape))
    count = _count_entries(positions, fibers, min(len(coordinates), len(values)))
    if count != len(coordinates) or count != len(values):
        coordinates, values = coordinates[:count], values[:count]
    if is_canonical(positions, coordinates, extent) and (not block or block[0] * block[1] <= MAX_BLOCK):
        type = _type(name, len(shape), values.dtype, positions.itemsize, coordinates.itemsize)
        return Storage(type, shape, (positions, coordinates, _contiguous(values).ravel()))
    rows = [np.repeat(np.arange(fibers), np.diff(positions)), coordinates][-len(shape) :]
    if block and wanted and wanted.block == block:  # Sorting whole blocks will do, unless some repeat.
        order = pack(rows, np.arange(count), (fibers, extent), parse_format("csr", 2), 0)
        if len(order.values) == count:
            return sparse_storage(wanted, 0, shape, [*order.arrays[:2], values.take(order.values, 0).ravel()])
    if block:
        grid = zip(rows, block, np.indices(block), strict=True)
        rows = [(row.astype(np.int64)[:, None, None] * size + inside).ravel() for row, size, inside in grid]
    wanted = packing_format(wanted, len(shape))
    format = wanted or parse_format("s" if len(shape) == 1 else "csr" if block else name, len(shape))
    return pack(rows[::-1] if name == "csc" else rows, values.ravel(), shape, format, 0)


def _contiguous(array: Array) -> Array:
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy()


def _indices(data: object, name: str, extent: int) -> Array:
    array = np.asarray(data)
    if array.ndim != 1 or array.dtype.kind not in "iu":
        raise TealError(
            f"expected a vector of integers as {name}, but found {array.dtype} of shape {array.shape}"
        )
    if array.dtype in _INDEX_DTYPES and 8 * array.itemsize >= index_bits(extent):
        return _contiguous(array)
    return array.astype(np.int64)


def _count_entries(positions: Array, fibers: int, available: int) -> int:
    if len(positions) != fibers + 1:
        raise TealError(f"indptr has length {len(positions)}, but the shape needs {fibers + 1}")
    first, last = positions.item(0), positions.item(-1)
    if first != 0 or not 0 <= last <= available:
        raise TealError(f"indptr runs from {first} to {last}, but the entries from 0 to {available}")
    return last


def to_scipy(storage: Storage) -> Any:
    """A sparse array with its own data: CSR, CSC, BSR or DIA for those formats, and COO for any other."""
    import scipy.sparse  # pyright: ignore[reportMissingTypeStubs]

    sparse: Any = scipy.sparse
    format, shape = storage.type.format, storage.shape
    if storage.type.fill != 0:
        raise TealError(f"SciPy's unstored entries are 0, but this tensor's fill is {storage.type.fill}")
    if not shape:
        raise TealError("SciPy has no sparse arrays of order 0")
    if format.is_dense:
        return (sparse.csr_array if len(shape) == 2 else sparse.coo_array)(storage.dense_view())
    name = "bsr" if format.block and not has_overhang(storage) else str(format)
    if format == DIA:
        offsets, _, values = storage.arrays
        return sparse.dia_array((values.reshape(len(offsets), shape[1]), offsets), shape=shape, copy=True)
    if name in ("csr", "csc", "bsr"):
        positions, coordinates, values = storage.arrays
        arrays = values.reshape(-1, *format.block), coordinates, positions
        return getattr(sparse, f"{name}_array")(arrays, shape=shape, copy=True)
    coordinates, values = unpack(storage)
    return sparse.coo_array((values, tuple(coordinates)), shape=shape)


def is_scipy_matrix(data: object) -> bool:
    """Of the older classes, whose `*` is the matrix product."""
    return isinstance(data, getattr(sys.modules.get("scipy.sparse"), "spmatrix", ()))
