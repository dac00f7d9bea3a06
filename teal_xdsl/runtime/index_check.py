"""Checks the index arrays of a compressed matrix that someone else made, before a kernel sees them."""

import struct

import numpy as np

from teal_xdsl.compiler import compiling, object_code
from teal_xdsl.errors import TealError
from teal_xdsl.model.request import Request
from teal_xdsl.runtime.memory import Array
from teal_xdsl.runtime.native import NativeFunction
from teal_xdsl.runtime.storage import memref_size, vector_memref

_NAME = "check_indices"
_WORTH_COMPILING = 2**15
_ENTRIES_PER_PART = 2**16
_MAX_PARTS = 256

_functions: dict[tuple[int, int], NativeFunction] = {}


def is_canonical(positions: Array, coordinates: Array, extent: int) -> bool:
    """Whether each fiber ascends strictly. Raises TealError if the arrays are broken.

    The positions are known to start at 0 and to end at the number of coordinates.
    """
    if len(coordinates) >= _WORTH_COMPILING and passes_native_check(positions, coordinates, extent):
        return True
    decreases = positions[1:] < positions[:-1]
    if decreases.any():
        n = int(decreases.argmax())
        raise TealError(f"indptr must not decrease, but goes from {positions[n]} to {positions[n + 1]}")
    if not len(coordinates):
        return True
    for coordinate in (int(coordinates.min()), int(coordinates.max())):
        if not 0 <= coordinate < extent:
            raise TealError(f"its indices hold {coordinate}, which is outside the extent {extent}")
    is_in_order = np.empty(len(coordinates) + 1, bool)
    np.less(coordinates[:-1], coordinates[1:], out=is_in_order[1:-1])
    is_in_order[positions] = True
    return bool(is_in_order.all())


def passes_native_check(positions: Array, coordinates: Array, extent: int) -> bool:
    """Reads each array once, on all threads, but cannot tell what is wrong."""
    bounds = _balanced_bounds(positions, len(coordinates))
    verdicts = np.zeros(len(bounds) - 1, np.int64)
    arrays = b"".join(map(vector_memref, (verdicts, bounds, positions, coordinates)))
    _function(8 * positions.itemsize, 8 * coordinates.itemsize)(arrays + struct.pack("q", extent))
    return bool(verdicts.all())


def _balanced_bounds(positions: Array, entries: int) -> Array:
    """Parts with about as many entries each. They cover every fiber even if the positions are broken."""
    parts, fibers = min(entries // _ENTRIES_PER_PART + 1, _MAX_PARTS), len(positions) - 1
    step = entries // parts
    bounds = positions[:-1].searchsorted(np.arange(0, parts * step + 1, step, dtype=positions.dtype))
    bounds[0], bounds[-1] = 0, fibers
    bounds.sort()
    return bounds


def _function(position_bits: int, coordinate_bits: int) -> NativeFunction:
    key = position_bits, coordinate_bits
    if key not in _functions:
        with compiling():
            from teal_xdsl.ir.index_check import build_index_check

            if key not in _functions:
                code = object_code(build_index_check(_NAME, *key), Request("", name=_NAME))
                _functions[key] = NativeFunction(code, _NAME, [memref_size(1)] * 4 + [8])
    return _functions[key]
