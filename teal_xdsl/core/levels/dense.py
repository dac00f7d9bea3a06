"""The level `d`: every coordinate has a position, so nothing is stored."""

from typing import Any

import numpy as np

from teal_xdsl.core.levels.definition import LocatedLevel
from teal_xdsl.core.levels.views import Index, LevelView


class Dense(LocatedLevel):
    name = "dense"
    letter = "d"
    layout = "Dense: coordinate c has the position p * {extent} + c."

    is_full = True
    stores_padding = True
    is_upstream = True

    def first_child(self, level: LevelView, parent: Index) -> Index:
        return parent * level.extent

    def locate(self, level: LevelView, parent: Index, coordinate: Index) -> tuple[Index, bool]:
        return parent * level.extent + coordinate, True

    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        return np.divmod(positions, level.extent)
