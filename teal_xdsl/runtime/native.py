"""Machine code in this process, called with memrefs."""

import ctypes
import struct
from collections.abc import Sequence
from itertools import accumulate

from teal_xdsl.compiler import compiling

_PackedEntry = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)


class NativeFunction:
    """A function of an object file, entered through one array of pointers to its arguments."""

    def __init__(self, code: bytes, name: str, argument_sizes: Sequence[int]) -> None:
        with compiling():
            from teal_xdsl.backend.loader import load_object

            self._object = load_object(code)
            self._entry = _PackedEntry(self._object.address(f"_teal_packed_{name}"))
        count = len(argument_sizes)
        *self._offsets, size = accumulate(argument_sizes, initial=8 * count)
        self._layout = struct.Struct(f"{count}q{size - 8 * count}s")
        self._frame_type = ctypes.c_int64 * (size // 8)

    def __call__(self, arguments: bytes) -> int:
        """Takes the arguments one after another. Other Python threads run meanwhile."""
        frame = self._frame_type()
        start = ctypes.addressof(frame)
        self._layout.pack_into(frame, 0, *[start + offset for offset in self._offsets], arguments)
        return self._entry(start)
