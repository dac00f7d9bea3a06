"""What a plan may use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from teal_xdsl.core.intrinsic import Tile
from teal_xdsl.core.steps import StepTable
from teal_xdsl.core.target import Target


@dataclass(frozen=True)
class Machine:
    target: Target
    steps: StepTable
    threads: bool = True
    tiles: Callable[[], Iterable[Tile]] = tuple
    """The processor's intrinsics, best first. Few plans ask, so they are not checked until one does."""
