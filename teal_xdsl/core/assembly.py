"""How far a loop order agrees with a sparse format. The planner and the lowering both ask.

An order lists, from the outermost loop, the dimension that each loop runs over, or None for any other loop.
"""

from collections.abc import Sequence

from teal_xdsl.core.formats import Format


def unsorted_levels(format: Format, order: Sequence[int | None]) -> int:
    """By how many leading levels the entries must be sorted, stably, to come in storage order."""
    # Levels under the last sequential one take any order. The first never does: it keeps threads apart.
    depth = 1 + max((n for n, level in enumerate(format.levels) if level.kind.is_sequential), default=0)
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
    is_sequential = format.levels[-1].kind.is_sequential
    return is_sequential and list(order[: len(prefix)]) == prefix and (bool(prefix) or not is_parallel)
