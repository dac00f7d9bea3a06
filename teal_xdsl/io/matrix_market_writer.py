"""Write Matrix Market files: coordinates for a sparse tensor, an array for a dense one."""

from io import BufferedIOBase

import numpy as np

from teal_xdsl.io.layout import FIELD_OF
from teal_xdsl.io.line_writer import is_dense, stored_entries, widened, write_lines
from teal_xdsl.io.matrix_market import ORDER_COMMENT
from teal_xdsl.runtime.tensor import Tensor


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    shape = (*tensor.shape, 1, 1)[: max(tensor.ndim, 2)]
    if is_dense(tensor):
        storage, sizes, columns, values = "array", shape, [], tensor.to_numpy().ravel(order="F")
    else:
        coords, values = stored_entries(tensor, "Matrix Market")
        storage, sizes = "coordinate", (*shape, len(values))
        columns = [*coords, np.zeros(len(values), np.int8)][: len(shape)]

    kind = "matrix" if len(shape) == 2 else "tensor"
    header = [f"%%MatrixMarket {kind} {storage} {FIELD_OF[widened(values.dtype)]} general"]
    header += [f"% {ORDER_COMMENT.format(tensor.ndim)}"] if tensor.ndim < 2 else []
    header += [" ".join(map(str, sizes))]
    file.write("".join(f"{line}\n" for line in header).encode())
    write_lines(file, columns, values)
