"""How far a loop order agrees with a sparse format. The planner and the lowering both ask.

An order lists, from the outermost loop, the dimension that each loop runs over, or None for any other loop.
"""

from collections.abc import Sequence

from teal_xdsl.core.formats import Format, LevelKind


def unsorted_levels(format: Format, order: Sequence[int | None]) -> int:
    """By how many leading levels the entries must be sorted, stably, to come in storage order."""
    # Dense levels at the bottom can be written in any order.
    depth = 1 + max(n for n, level in enumerate(format.levels) if level.kind is not LevelKind.DENSE)
    dimensions = format.dimensions[:depth]
    if format.block:
        return depth
    for count in range(depth):
        rest = [each for each in order if each not in dimensions[:count]]
        if tuple(rest[: depth - count]) == dimensions[count:]:
            return count
    return depth


def fits_workspace(format: Format, order: Sequence[int | None], is_parallel: bool) -> bool:
    """Whether the loops produce one fiber of the last level at a time."""
    *prefix, _ = format.dimensions
    is_last_sparse = format.levels[-1].kind is not LevelKind.DENSE
    return is_last_sparse and list(order[: len(prefix)]) == prefix and (bool(prefix) or not is_parallel)
