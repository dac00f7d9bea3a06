"""Checks the index arrays of a compressed matrix that someone else made, before a kernel sees them."""

from functools import cache

import numpy as np

from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.driver.compiler import compiling, object_code
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.native import NativeFunction
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.storage import index_vector

_NAME = "check_indices"
_ENTRIES_PER_PART = 2**16
_MAX_PARTS = 256
_OVERHEAD_IN_ENTRIES = 2**17


class _Patience:
    """How many more entries NumPy checks before native code is worth making. A short job needs none."""

    entries = 2**21


def is_canonical(positions: Array, coordinates: Array, extent: int) -> bool:
    """Whether each fiber ascends strictly. Raises TealError if the arrays are broken.

    The positions are known to start at 0 and to end at the number of coordinates.
    """
    if _Patience.entries > 0:
        _Patience.entries -= len(coordinates) + _OVERHEAD_IN_ENTRIES
    if _Patience.entries <= 0 and passes_native_check(positions, coordinates, extent):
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
    function = _function(positions.itemsize, coordinates.itemsize)
    function.call(verdicts, bounds, positions, coordinates, np.int64(extent))
    return 0 not in verdicts.tolist()


def _balanced_bounds(positions: Array, entries: int) -> Array:
    """Parts with about as many entries each. They cover every fiber even if the positions are broken."""
    fibers = len(positions) - 1
    if entries < _ENTRIES_PER_PART:
        return index_vector((0, fibers))
    parts = min(entries // _ENTRIES_PER_PART + 1, _MAX_PARTS)
    step = entries // parts
    bounds = positions[:-1].searchsorted(np.arange(0, parts * step + 1, step, dtype=positions.dtype))
    bounds[0], bounds[-1] = 0, fibers
    bounds.sort()
    return bounds


@cache
@compiling()
def _function(position_size: int, coordinate_size: int) -> NativeFunction:
    bits = 8 * position_size, 8 * coordinate_size

    def make() -> bytes:
        from teal_xdsl.backend.native.index_check import build_index_check

        return object_code(build_index_check(_NAME, *bits), request)

    request = Request("", name=_NAME)
    return NativeFunction(cached(("index check", bits, request), make), _NAME)
