"""NumPy's .npy files. Nothing is unpickled, and memory follows the data that is there, not the header."""

import math
from io import BufferedIOBase, BytesIO
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from teal_xdsl.errors import TealError
from teal_xdsl.io.contents import shaped
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.source import Source
from teal_xdsl.runtime.tensor import Tensor


def recognizes(source: Source) -> bool:
    return source.head.startswith(npy_format.MAGIC_PREFIX)


def read(source: Source, hints: Hints) -> NDArray[Any]:
    return parse_array(source.content() if recognizes(source) else source.head)


def parse_array(content: bytes | bytearray, kinds: str = "biufc") -> NDArray[Any]:
    """A view of the content. `kinds` are NumPy's letters for the types to accept."""
    if not content.startswith(npy_format.MAGIC_PREFIX):
        raise TealError("this is not a NumPy file: it does not start as one")
    header = BytesIO(content[: 2**16])
    try:
        major, _ = npy_format.read_magic(header)
        read_header = npy_format.read_array_header_1_0 if major == 1 else npy_format.read_array_header_2_0
        shape, is_fortran_order, dtype = read_header(header)
    except (ValueError, TypeError, IndexError, SyntaxError, TokenError, RecursionError) as error:
        raise TealError(f"the header is damaged: {error}") from None
    if dtype.kind not in kinds or not dtype.itemsize:
        found = "pickled Python objects, which are never loaded" if dtype.hasobject else f"the type {dtype}"
        raise TealError(f"expected numbers, found {found}")
    if any(extent < 0 for extent in shape):
        raise TealError(f"the header is damaged: the shape is {shape}")
    expected, found = math.prod(shape) * dtype.itemsize, len(content) - header.tell()
    if found != expected:
        cause = "the file is cut short" if found < expected else "more follows the array"
        raise TealError(f"the shape {shape} takes {expected} bytes, but there are {found}: {cause}")
    array = np.frombuffer(content, dtype, offset=header.tell())
    return shaped(array, shape, "F" if is_fortran_order else "C")


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    array = np.require(tensor.to_numpy(), requirements="C")
    # `numpy.save` asks the file for its position, which a pipe lacks.
    npy_format.write_array_header_1_0(file, npy_format.header_data_from_array_1_0(array))
    file.write(array.reshape(-1).view(np.uint8).data)
