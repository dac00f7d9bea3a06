"""Extents, as formulas over the shapes of a call's operands and results."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

MAX_EXTENT = 2**62 - 1


@dataclass(frozen=True)
class Axis:
    """The extent of one dimension of an operand, or of a result whose shape the caller gives.

    An integer operand that serves as an extent counts as having one dimension, whose extent is its value.
    """

    tensor: str
    dimension: int
    of_result: bool = False


@dataclass(frozen=True)
class Formula:
    operator: str
    """A key of `ARITHMETIC`."""
    left: "Extent"
    right: "Extent"


Extent = int | Axis | Formula

ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": int.__floordiv__,
    "min": min,
    "max": max,
}


def combine(name: str, left: Extent, right: Extent) -> Extent:
    """A formula, with constants folded."""
    if isinstance(left, int) and isinstance(right, int):
        return ARITHMETIC[name](left, right)
    if (name, right) in (("add", 0), ("sub", 0), ("mul", 1), ("floordiv", 1)):
        return left
    return Formula(name, left, right)


def evaluate(extent: Extent, axes: Mapping[Axis, int]) -> int:
    match extent:
        case int():
            return extent
        case Axis():
            return axes[extent]
        case Formula(name, left, right):
            return ARITHMETIC[name](evaluate(left, axes), evaluate(right, axes))


def axes_in(extents: Sequence[Extent]) -> Iterator[Axis]:
    for extent in extents:
        if isinstance(extent, Axis):
            yield extent
        elif isinstance(extent, Formula):
            yield from axes_in((extent.left, extent.right))


@dataclass(frozen=True)
class Requirement:
    """`left == right`, or `left < right`: what the shapes of a call must satisfy."""

    left: Extent
    right: Extent
    is_equality: bool = True

    def holds(self, axes: Mapping[Axis, int]) -> bool:
        left, right = evaluate(self.left, axes), evaluate(self.right, axes)
        return left == right if self.is_equality else left < right
