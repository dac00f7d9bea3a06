"""What the planner is told about an operand: not its statistics, but those of a typical tensor like it.

Machine code is cached by these, so similar operands share code, and that code does not depend on which of
them came first.
"""

import math
from functools import lru_cache

import numpy as np

from teal_xdsl.core.formats import Format, LevelKind
from teal_xdsl.core.statistics import Statistics, nearest_power, typical_extent
from teal_xdsl.runtime.tensors.entries import coordinates_at, sharing_positions
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.storage import Storage

_SAMPLES_PER_ROOT = 4


def typical_statistics(storage: Storage, *, with_skew: bool) -> Statistics:
    shape = tuple(map(typical_extent, storage.shape))
    if not storage.type.is_sparse:
        return Statistics(shape)
    positions = _typical_positions(storage.type.format, shape, _count_positions(storage))
    if with_skew and storage.skew is None:
        storage.skew = estimate_skew(storage)
    skew = storage.skew if with_skew and storage.skew else ()
    return Statistics(shape, positions, tuple(nearest_power(each, 4) for each in skew))


def _count_positions(storage: Storage) -> list[int]:
    stored = zip(storage.type.arrays(), storage.arrays, strict=True)
    lengths = {kind.level: len(array) for kind, array in stored if kind.role == "coordinates"}
    counts = [1]
    for n, level in enumerate(storage.type.format.levels):
        counts.append(lengths.get(n, counts[-1] * level.extent(storage.shape[level.dimension])))
    return counts[1:]


def _typical_positions(format: Format, shape: tuple[int, ...], counts: list[int]) -> tuple[int, ...]:
    """Fiber lengths are rounded, not counts, so that the counts agree with the rounded extents."""
    extents = [level.extent(shape[level.dimension]) for level in format.levels]
    typical, counts = [1], [1, *(max(count, 1) for count in counts)]
    for n, level in enumerate(format.levels):
        if level.kind is LevelKind.COMPRESSED:
            longest = math.prod(extents[own] for own in sharing_positions(format, n))
            length = min(nearest_power(counts[n + 1] / counts[n], 2), longest)
        else:
            length = extents[n] if level.kind is LevelKind.DENSE else 1
        typical.append(math.ceil(typical[-1] * length))
    return tuple(typical[1:])


def estimate_skew(storage: Storage) -> tuple[float, ...]:
    """From the pairs in a sample that share a coordinate.

    Its 8 pairs per stored entry are enough to notice a coordinate that matters.
    """
    entries = len(storage.values)
    size = min(entries, math.ceil(_SAMPLES_PER_ROOT * math.sqrt(entries)))
    if size < 2:
        return (1.0,) * len(storage.shape)
    sample = _sample(entries, size)
    skew: list[float] = []
    for coordinates, extent in zip(coordinates_at(storage, sample), storage.shape, strict=True):
        coordinates.sort()
        pairs = math.comb(size, 2)
        unequal_pairs = int(coordinates.searchsorted(coordinates).sum())
        skew.append(max(1.0, extent * (pairs - unequal_pairs) / pairs))
    return tuple(skew)


@lru_cache(maxsize=8)
def _sample(entries: int, size: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(entries, size, replace=False, shuffle=False))
