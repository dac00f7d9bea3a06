"""What the planner is told about an operand's data."""

import math
from dataclasses import dataclass
from functools import lru_cache

_LARGEST_TILE = 128
LARGEST_FIXED = 8
SHORT = 4
"""A loop of at most so many iterations fills no vector, and is unrolled if that number is known."""


@dataclass(frozen=True)
class Statistics:
    shape: tuple[int, ...]
    positions: tuple[int, ...] = ()
    """For a sparse tensor, how many positions each level has; the last is the number of stored entries."""
    skew: tuple[float, ...] = ()
    """For each dimension, its extent times the chance that two random stored entries share their coordinate.

    It is 1 where the entries are spread evenly, and large where a few coordinates hold most of them.
    """
    fixed: tuple[int, ...] = ()
    """The dimensions whose extents are exact. The code takes them as constants, and refuses any others."""


def nearest_power(number: float, bits: int) -> float:
    """The geometric middle of its bucket, where each bucket is 2**bits times the last."""
    return 2.0 ** (bits * math.ceil(math.log2(number) / bits - 0.5))


@lru_cache(maxsize=1024)
def typical_extent(extent: int) -> int:
    # Small extents choose register tiles, so they are kept finer, and never understated.
    if extent <= _LARGEST_TILE:
        return 1 << max(extent - 1, 0).bit_length()
    return int(nearest_power(extent, 2))


def close_extent(extent: int) -> int:
    """A finer bucket, for a call that is long enough to be worth more variants of its code."""
    if extent <= LARGEST_FIXED:
        return max(extent, 1)
    if extent > _LARGEST_TILE:
        return typical_extent(extent)
    step = 8 if extent <= 64 else 16
    return -(-extent // step) * step


def largest_extent(typical: int) -> int:
    """Of all that `typical_extent` rounds to this one."""
    return typical if typical <= _LARGEST_TILE else 2 * typical
