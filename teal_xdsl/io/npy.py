"""NumPy's .npy files. Nothing is unpickled, and memory follows the data that is there, not the header."""

import math
from io import BufferedIOBase, BytesIO
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from teal_xdsl.io.contents import Hints, shaped
from teal_xdsl.io.source import Source
from teal_xdsl.runtime.tensor import Tensor


def recognizes(source: Source) -> bool:
    return source.head.startswith(npy_format.MAGIC_PREFIX)


def read(source: Source, hints: Hints) -> NDArray[Any]:
    if not recognizes(source):
        raise source.error("this is not a NumPy file: it does not start as one")
    header = BytesIO(source.head)
    try:
        major, _ = npy_format.read_magic(header)
        read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        shape, is_fortran_order, dtype = read_header(header)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError) as error:
        raise source.error(f"the header is damaged: {error}") from None
    if dtype.kind not in "biufc":
        found = "pickled Python objects, which are never loaded" if dtype.hasobject else f"the type {dtype}"
        raise source.error(f"expected numbers, found {found}")
    if any(extent < 0 for extent in shape):
        raise source.error(f"the header is damaged: the shape is {shape}")

    content = bytearray()
    for chunk in source.chunks():
        content += chunk
    expected, found = math.prod(shape) * dtype.itemsize, len(content) - header.tell()
    if found != expected:
        cause = "the file is cut short" if found < expected else "more follows the array"
        raise source.error(f"the shape {shape} takes {expected} bytes, but there are {found}: {cause}")
    array = np.frombuffer(content, dtype, offset=header.tell())
    return shaped(array, shape, "F" if is_fortran_order else "C")


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    array = np.require(tensor.to_numpy(), requirements="C")
    # `numpy.save` asks the file for its position, which a pipe lacks.
    npy_format.write_array_header_1_0(file, npy_format.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)
