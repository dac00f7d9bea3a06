"""Write Matrix Market files: coordinates for a sparse tensor, an array for a dense one."""

import re
from collections.abc import Sequence
from importlib import import_module
from io import BufferedIOBase, BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.errors import TealError
from teal_xdsl.io.entry_lines import FIELD_OF
from teal_xdsl.io.matrix_market import ORDER_COMMENT
from teal_xdsl.model.dtypes import DType
from teal_xdsl.model.formats import parse_format
from teal_xdsl.runtime.tensor import Tensor

_LINES_AT_ONCE = 2**18


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    shape = (*tensor.shape, 1, 1)[: max(tensor.ndim, 2)]
    is_dense = parse_format(str(tensor.format), tensor.ndim).is_dense
    if is_dense:
        coords, values = None, tensor.to_numpy().ravel(order="F")
    elif tensor.fill != 0:
        raise TealError(
            f"Matrix Market cannot hold the fill {tensor.fill}; write .npy, or make the tensor dense"
        )
    else:
        coords, values = tensor.to_coo()
    dtype = _widened(values.dtype)
    values = values.astype(dtype.numpy, copy=False)

    kind = "matrix" if len(shape) == 2 else "tensor"
    header = [f"%%MatrixMarket {kind} {'array' if is_dense else 'coordinate'} {FIELD_OF[dtype]} general"]
    header += [f"% {ORDER_COMMENT.format(tensor.ndim)}"] if tensor.ndim < 2 else []
    header += [" ".join(map(str, shape if is_dense else (*shape, len(values))))]
    file.write("".join(f"{line}\n" for line in header).encode())

    columns = [] if coords is None else [*coords, np.zeros(len(values), np.int8)][: len(shape)]
    for start in range(0, len(values), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        format_lines = _format_matrix_lines if len(columns) == 2 else _format_lines
        file.write(format_lines([column[part] for column in columns], values[part]))


def _widened(dtype: np.dtype[Any]) -> DType:
    """The type in which a reader will get the values back, so that the digits written are exact there."""
    return DType.U64 if dtype == np.uint64 else {"f": DType.F64, "c": DType.C128}.get(dtype.kind, DType.I64)


def _format_matrix_lines(coords: Sequence[NDArray[Any]], values: NDArray[Any]) -> bytes:
    """SciPy is several times faster, where it applies. It too writes the shortest digits that read back."""
    sparse: Any = import_module("scipy.sparse")
    text = BytesIO()
    import_module("scipy.io").mmwrite(text, sparse.coo_array((values, tuple(coords))), symmetry="general")
    return re.sub(rb"\A(%.*\n)*.*\n", b"", text.getvalue(), count=1)


def _format_lines(coords: Sequence[NDArray[Any]], values: NDArray[Any]) -> bytes:
    parts = [np.real(values), np.imag(values)] if values.dtype.kind == "c" else [values]
    columns = [column.tolist() for column in (*(row.astype(np.int64) + 1 for row in coords), *parts)]
    line = b" ".join([b"%a"] * len(columns)) + b"\n"
    return b"".join(map(line.__mod__, zip(*columns, strict=True)))
