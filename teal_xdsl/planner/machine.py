"""What a plan may use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from teal_xdsl.backend.target import Target
from teal_xdsl.model.intrinsic import Tile


@dataclass(frozen=True)
class Machine:
    target: Target
    threads: bool = True
    tiles: Callable[[], Iterable[Tile]] = tuple
    """The processor's intrinsics, best first. Few plans ask, so they are not checked until one does."""
