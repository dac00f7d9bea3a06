"""What the planner is told about an operand's data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Statistics:
    shape: tuple[int, ...]
    positions: tuple[int, ...] = ()
    """For a sparse tensor, how many positions each level has; the last is the number of stored entries."""
    skew: tuple[float, ...] = ()
    """For each dimension, its extent times the chance that two random stored entries share their coordinate.

    It is 1 where the entries are spread evenly, and large where a few coordinates hold most of them.
    """
