"""How far a loop order agrees with a sparse format. The planner and the lowering both ask.

An order lists, from the outermost loop, the dimension that each loop runs over, or None for any other loop.
"""

from collections.abc import Sequence

from teal_xdsl.core.formats import Format
from teal_xdsl.core.levels import DENSE
from teal_xdsl.core.tensor_type import TensorType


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


def fits_buckets(format: Format) -> bool:
    """Whether entries can be sorted straight into it, by a count for each row."""
    return len(format.levels) == 2 and format.levels[0].kind is DENSE and format.levels[1].kind.is_listed


def can_share(
    target: TensorType, indices: Sequence[object], source: TensorType, read: Sequence[object]
) -> bool:
    """Whether a target with a source's entries would have its index arrays, given the subscripts of both."""

    def levels(type: TensorType, subscripts: Sequence[object]) -> object:
        kinds = [(level.kind, subscripts[level.dimension]) for level in type.format.levels]
        return kinds, type.position_bits, type.coordinate_bits

    is_listed = target.is_sparse and target.format.levels[-1].kind.is_listed
    return is_listed and levels(target, indices) == levels(source, read)


def fits_workspace(format: Format, order: Sequence[int | None], is_parallel: bool) -> bool:
    """Whether the loops produce one fiber of the last level at a time."""
    *prefix, _ = format.dimensions
    is_sequential = format.levels[-1].kind.is_sequential
    return is_sequential and list(order[: len(prefix)]) == prefix and (bool(prefix) or not is_parallel)
