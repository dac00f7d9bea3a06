"""The level `e`, as in `ell`: every parent has as many slots as the longest fiber needs.

The first slots of all parents come first, then the second, and so on, so a vector's lanes can take a row
each. A spare slot holds the extent as its coordinate.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from teal_xdsl.core.levels.definition import Holds, WalkedLevel
from teal_xdsl.core.levels.views import Index, Integer, LevelView, Node


class Ellpack(WalkedLevel):
    name = "ellpack"
    letter = "e"
    formats: ClassVar[Mapping[str, str]] = {"ell": "de"}
    arrays: ClassVar[Mapping[str, Holds]] = {"width": Holds.POSITIONS, "coordinates": Holds.COORDINATES}
    layout = (
        "Ellpack: for each k < width{n}[0], the position q = k * P + p, under P parents.\n"
        "It has the coordinates{n}[q]. Spare positions come last, and have the coordinate {extent}."
    )

    is_compact = False
    is_sequential = True
    may_overhang = True
    is_lockstep = True

    def size(self, level: LevelView) -> Index:
        return level.coordinates.size

    def cursors(self, level: LevelView, parent: Index) -> tuple[Integer, Integer]:
        return 0, level.width[0]

    def position(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        return cursor * level.parents + parent

    def coordinate(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        return level.coordinates[self.position(level, parent, cursor)]

    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        return positions % level.parents, level.coordinates[positions]

    def prepare(self, level: LevelView) -> None:
        level.allocate("lengths", level.parents, 0)

    def survey(self, level: LevelView, node: Node) -> None:
        level.maximize(level.lengths, node.parent, node.rank + 1)

    def allocate(self, level: LevelView) -> Index:
        width = level.running_max(level.lengths)
        size = width * level.parents
        level.allocate("width", 1, width)
        level.allocate("coordinates", size, level.extent)
        return size

    def place(self, level: LevelView, node: Node) -> Index:
        return self.position(level, node.parent, node.rank)

    def append(self, level: LevelView, node: Node, position: Index) -> None:
        level.coordinates[position] = node.coordinate
