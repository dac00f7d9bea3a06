"""Write lines that hold one entry each, with the shortest digits that read back exactly."""

import re
from collections.abc import Sequence
from importlib import import_module
from io import BufferedIOBase, BytesIO
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import parse_format
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.memory import Array

_LINES_AT_ONCE = 2**18


def is_dense(tensor: Tensor) -> bool:
    return parse_format(tensor.format, tensor.ndim).is_dense


def widened(dtype: np.dtype[Any]) -> DType:
    """The type in which a reader will get the values back, so that the digits written are exact there."""
    return DType.U64 if dtype == np.uint64 else {"f": DType.F64, "c": DType.C128}.get(dtype.kind, DType.I64)


def require_zero_fill(tensor: Tensor, kind: str) -> None:
    if tensor.fill != 0:
        raise TealError(f"{kind} cannot hold the fill {tensor.fill}; write .npy, or make the tensor dense")


def stored_entries(tensor: Tensor, kind: str) -> tuple[Array, Array]:
    require_zero_fill(tensor, kind)
    return tensor.to_coo()


def write_lines(file: BufferedIOBase, coords: Sequence[Array], values: Array) -> None:
    """Coordinates are written from 1."""
    dtype = widened(values.dtype).numpy
    format_lines = _format_matrix_lines if len(coords) == 2 and len(values) > 2**12 else _format_lines
    for start in range(0, len(values), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        file.write(format_lines([each[part] for each in coords], values[part].astype(dtype, copy=False)))


def _format_matrix_lines(coords: Sequence[Array], values: Array) -> bytes:
    """SciPy is several times faster, where it applies. It too writes the shortest digits that read back."""
    sparse: Any = import_module("scipy.sparse")
    text = BytesIO()
    import_module("scipy.io").mmwrite(text, sparse.coo_array((values, tuple(coords))), symmetry="general")
    return re.sub(rb"\A(%.*\n)*.*\n", b"", text.getvalue(), count=1)


def _format_lines(coords: Sequence[Array], values: Array) -> bytes:
    parts = [np.real(values), np.imag(values)] if values.dtype.kind == "c" else [values]
    columns = [column.tolist() for column in (*(row.astype(np.int64) + 1 for row in coords), *parts)]
    line = b" ".join([b"%a"] * len(columns)) + b"\n"
    return b"".join(map(line.__mod__, zip(*columns, strict=True)))
