"""The level `b`: positions as in a dense level, and for each a flag that says whether it is stored.

A flag is a byte and not a bit, so that threads can set neighbours, and a vector can load them as its mask.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from teal_xdsl.core.levels.definition import Holds, LocatedLevel
from teal_xdsl.core.levels.views import Index, LevelView, Node


class Bitmap(LocatedLevel):
    name = "bitmap"
    letter = "b"
    arrays: ClassVar[Mapping[str, Holds]] = {"flags": Holds.BYTES}
    layout = "Bitmap: coordinate c has the position q = p * {extent} + c, and is stored if flags{n}[q] is 1."

    def first_child(self, level: LevelView, parent: Index) -> Index:
        return parent * level.extent

    def locate(self, level: LevelView, parent: Index, coordinate: Index) -> tuple[Index, Index]:
        position = parent * level.extent + coordinate
        return position, level.flags[position] > 0

    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        parents, coordinates = np.divmod(positions, level.extent)
        return parents, np.where(level.flags[positions], coordinates, -1)

    def allocate(self, level: LevelView) -> Index:
        size = self.size(level)
        level.allocate("flags", size, 0)
        return size

    def place(self, level: LevelView, node: Node) -> Index:
        return node.parent * level.extent + node.coordinate

    def append(self, level: LevelView, node: Node, position: Index) -> None:
        level.flags[position] = 1
