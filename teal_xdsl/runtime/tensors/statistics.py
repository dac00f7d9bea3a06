"""What the planner is told about an operand: not its statistics, but those of a typical tensor like it.

Machine code is cached by these, so similar operands share code, and that code does not depend on which of
them came first.
"""

import math
import weakref
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from teal_xdsl.core.formats import Format
from teal_xdsl.core.statistics import LARGEST_FIXED, Statistics, close_extent, nearest_power, typical_extent
from teal_xdsl.runtime.tensors.entries import entries_at
from teal_xdsl.runtime.tensors.levels import levels_of
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.storage import Storage

_SAMPLES_PER_ROOT = 4
_ENTRIES_FOR_CLOSE_EXTENTS = 2**10
SKEWS: dict[int, tuple[Hashable, tuple[float, ...]]] = {}
"""Of other libraries' operands, by the id of their last index array while it lives: a key and the skew."""


def statistics_of_call(operands: Sequence[Storage], *, with_skew: bool) -> tuple[Statistics, ...]:
    """In all but the smallest calls, the short extents of dense operands are known more closely."""
    is_close = any(each.values.size >= _ENTRIES_FOR_CLOSE_EXTENTS for each in operands)
    return tuple(
        _close_statistics(each.shape)
        if is_close and not each.type.is_sparse
        else typical_statistics(each, with_skew=with_skew)
        for each in operands
    )


def _close_statistics(shape: tuple[int, ...]) -> Statistics:
    fixed = tuple(dimension for dimension, extent in enumerate(shape) if 0 < extent <= LARGEST_FIXED)
    return Statistics(tuple(map(close_extent, shape)), fixed=fixed)


def typical_statistics(storage: Storage, *, with_skew: bool) -> Statistics:
    if storage.statistics is None:
        shape, format = tuple(map(typical_extent, storage.shape)), storage.type.format
        counts = [] if format.is_dense else [level.size() for level in levels_of(storage)]
        storage.statistics = Statistics(shape, _typical_positions(format, shape, counts) if counts else ())
    if not (with_skew and storage.type.is_sparse):
        return storage.statistics
    if storage.skew is None:
        storage.skew = estimate_skew(storage) if storage.is_frozen else _remembered_skew(storage)
    return replace(storage.statistics, skew=tuple(nearest_power(each, 4) for each in storage.skew))


def _remembered_skew(storage: Storage) -> tuple[float, ...]:
    """Another library's matrix may have been changed in place since, but that could cost only speed."""
    if len(storage.arrays) < 2:
        return estimate_skew(storage)
    indices = storage.arrays[-2]
    if id(indices) not in SKEWS:
        weakref.finalize(indices, SKEWS.pop, id(indices), None)
    elif SKEWS[id(indices)][0] == storage.key:
        return SKEWS[id(indices)][1]
    SKEWS[id(indices)] = storage.key, estimate_skew(storage)
    return SKEWS[id(indices)][1]


def _typical_positions(format: Format, shape: tuple[int, ...], counts: list[int]) -> tuple[int, ...]:
    """Fiber lengths are rounded, not counts, so that the counts agree with the rounded extents."""
    extents = [level.extent(shape[level.dimension]) for level in format.levels]
    typical, counts = [1], [1, *(max(count, 1) for count in counts)]
    for n, level in enumerate(format.levels):
        if level.kind.is_full:
            length = extents[n]
        elif level.kind.is_branchless:
            length = 1
        else:
            longest = math.prod(extents[own] for own in format.sharing_positions(n))
            length = min(nearest_power(counts[n + 1] / counts[n], 2), longest)
        typical.append(math.ceil(typical[-1] * length))
    return tuple(typical[1:])


def estimate_skew(storage: Storage) -> tuple[float, ...]:
    """From the pairs in a sample that share a coordinate.

    Its 8 pairs per stored entry are enough to notice a coordinate that matters.
    """
    entries = len(storage.values)
    size = min(entries, math.ceil(_SAMPLES_PER_ROOT * math.sqrt(entries)))
    sample, positions = entries_at(storage, _sample(entries, size))
    if len(positions) < 2:
        return (1.0,) * len(storage.shape)
    skew: list[float] = []
    for coordinates, extent in zip(sample, storage.shape, strict=True):
        coordinates.sort()
        pairs = math.comb(len(positions), 2)
        unequal_pairs = int(coordinates.searchsorted(coordinates).sum())
        skew.append(max(1.0, extent * (pairs - unequal_pairs) / pairs))
    return tuple(skew)


@lru_cache(maxsize=8)
def _sample(entries: int, size: int) -> Array:
    return np.sort(np.random.default_rng(0).choice(entries, size, replace=False, shuffle=False))
