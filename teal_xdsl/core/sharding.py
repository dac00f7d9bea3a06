"""How a tensor is cut into parts. Each part is a tensor of its own, whose coordinates count from 0."""

from dataclasses import dataclass
from itertools import pairwise

Cuts = tuple[int, ...]
"""Where each part starts, and then the extent."""


@dataclass(frozen=True)
class Window:
    """For each part, the coordinates of one axis that it holds. They may overlap, and leave the tensor."""

    axis: int
    ranges: tuple[tuple[int, int], ...]

    @staticmethod
    def between(axis: int, cuts: Cuts) -> "Window":
        return Window(axis, tuple(pairwise(cuts)))


@dataclass(frozen=True)
class Sharding:
    axis: int
    cuts: Cuts

    @property
    def parts(self) -> int:
        return len(self.cuts) - 1

    @property
    def window(self) -> Window:
        return Window.between(self.axis, self.cuts)


@dataclass(frozen=True)
class Layout:
    """What the partitioner is told about an operand."""

    shape: tuple[int, ...]
    entries: int
    sharding: Sharding | None = None
    """None for a tensor that is in one piece."""


def tidy_cuts(inner: list[int], extent: int) -> Cuts:
    """Cuts at these coordinates, but for those that would leave a part without any."""
    return 0, *sorted({cut for cut in inner if 0 < cut < extent}), extent


def even_cuts(extent: int, parts: int) -> Cuts:
    parts = min(parts, extent)
    return tidy_cuts([extent * number // parts for number in range(parts)], extent)


def overlap(first: tuple[int, int], second: tuple[int, int]) -> int:
    return max(min(first[1], second[1]) - max(first[0], second[0]), 0)
