"""Write Matrix Market files: coordinates for a sparse tensor, an array for a dense one."""

from io import BufferedIOBase
from typing import Any

import numpy as np

from teal_xdsl.io.layout import FIELD_OF
from teal_xdsl.io.line_writer import is_dense, stored_entries, widened, write_lines
from teal_xdsl.io.matrix_market import ORDER_COMMENT
from teal_xdsl.runtime.tensor import Tensor


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    if is_dense(tensor):
        count, columns, values = None, [], tensor.to_numpy().ravel(order="F")
    else:
        coords, values = stored_entries(tensor, "Matrix Market")
        count, columns = len(values), [*coords, np.zeros(len(values), np.int8)][: max(tensor.ndim, 2)]
    file.write(header_for(tensor.shape, values.dtype, count))
    write_lines(file, columns, values)


def header_for(extents: tuple[int, ...], dtype: np.dtype[Any], count: int | None) -> bytes:
    """`count` is that of the entries, or None for an array."""
    order = len(extents)
    shape = (*extents, 1, 1)[: max(order, 2)]
    storage, sizes = ("array", shape) if count is None else ("coordinate", (*shape, count))
    kind = "matrix" if len(shape) == 2 else "tensor"
    header = [f"%%MatrixMarket {kind} {storage} {FIELD_OF[widened(dtype)]} general"]
    header += [f"% {ORDER_COMMENT.format(order)}"] if order < 2 else []
    header += [" ".join(map(str, sizes))]
    return "".join(f"{line}\n" for line in header).encode()
