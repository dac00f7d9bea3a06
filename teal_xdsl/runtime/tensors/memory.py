"""Memory for results: refusing what cannot fit, aligning dense ones, and adopting sparse ones."""

import ctypes
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.backend.resources import memory_limit

Array = NDArray[Any]

CACHE_LINE = 64
_WORTH_ALIGNING = 2**14
_WORTH_KEEPING = 2**24
"""`malloc` reuses smaller blocks by itself."""
_MAX_SPARE_BYTES = 2**29
_ALWAYS_FITS = 2**24


def require_memory(size: int, purpose: str) -> None:
    """The system may promise memory that it lacks, and kill the process that uses it: so ask first."""
    if size > _ALWAYS_FITS and size > memory_limit():
        amount = f"{size / 2**30:.4g} GiB" if size < 2**128 else f"over 2^{size.bit_length() - 1} bytes"
        raise MemoryError(f"{purpose} needs {amount}, but the memory holds {memory_limit() / 2**30:.4g} GiB")


def require_dense(shape: tuple[int, ...], dtype: np.dtype[Any], purpose: str = "a dense array") -> None:
    purpose = f"{purpose} of shape {shape}"
    require_memory(math.prod(shape) * dtype.itemsize, purpose)
    if math.prod(filter(None, shape)) * dtype.itemsize >= 2**63:
        raise MemoryError(f"{purpose} is empty, but its strides do not fit in 64 bits")


def address_of(array: Array) -> int:
    return array.ctypes.data


def allocator(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Callable[[], Array]:
    """The best way to make uninitialized arrays of this size."""
    size = math.prod(shape) * dtype.itemsize
    if _WORTH_KEEPING <= size <= spare_limit():
        return partial(_recycled_empty, shape, dtype)
    return partial(np.empty if size < _WORTH_ALIGNING else aligned_empty, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Starts on a cache line, so that no vector store straddles two."""
    buffer = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer, -address_of(buffer) % CACHE_LINE)


def spare_limit() -> int:
    """The bytes that the buffers of dead results may take."""
    return min(_MAX_SPARE_BYTES, memory_limit() // 16)


def _recycled_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """In the memory of a dead result of this size, if there is one: fresh pages fault and are cleared."""
    size = math.prod(shape) * dtype.itemsize
    buffer = _Loan.spares.pop(size, None)
    if buffer is None:
        buffer = aligned_empty((size,), np.dtype(np.uint8))
    return np.asarray(_Loan(buffer)).view(dtype).reshape(shape)


class _Loan:
    """Owns a buffer for an array and its views, and makes it a spare when the last of them dies."""

    spares: ClassVar[dict[int, Array]] = {}
    """By size, oldest first. A finalizer can interrupt anything, so there is no lock: each step is atomic."""

    most = 4

    def __init__(self, buffer: Array) -> None:
        self.buffer, self.limit = buffer, spare_limit()
        self.__array_interface__ = buffer.__array_interface__

    def __del__(self) -> None:
        self.spares[self.buffer.size] = self.buffer
        sizes = [*self.spares]
        while len(sizes) > self.most or sum(sizes) > self.limit:
            self.spares.pop(sizes.pop(0), None)


@cache
def _free() -> Callable[[int], None]:
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


def adopt(address: int, length: int, dtype: np.dtype[Any]) -> Array:
    """A read-only array over memory from `malloc`, which is freed when its last view dies."""
    if not length:
        _free()(address)
        return np.empty(0, dtype)
    return np.asarray(_Allocation(address, length, dtype))


class _Allocation:
    def __init__(self, address: int, length: int, dtype: np.dtype[Any]) -> None:
        # It holds `free`, since a module's globals may be gone when the interpreter exits.
        self.address, self.free = address, _free()
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "shape": (length,),
            "typestr": dtype.str,
        }

    def __del__(self) -> None:
        self.free(self.address)
