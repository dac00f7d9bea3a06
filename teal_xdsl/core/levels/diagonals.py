"""The level `o`, as in `dia`: whole diagonals, each named by the offset of its columns from its rows.

The values are SciPy's: a row as long as the extent for each diagonal, indexed by column. SciPy's offsets come
in any order, so `order` lists them from the least.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from teal_xdsl.core.levels.definition import Holds, WalkedLevel
from teal_xdsl.core.levels.views import Index, Integer, LevelView, Node


class Diagonals(WalkedLevel):
    name = "diagonals"
    letter = "o"
    formats: ClassVar[Mapping[str, str]] = {"dia": "do"}
    arrays: ClassVar[Mapping[str, Holds]] = {"offsets": Holds.COORDINATES, "order": Holds.POSITIONS}
    layout = (
        "Diagonals: for each k, the coordinate c = p + offsets{n}[k] if it lies inside the shape.\n"
        "It has the position k * {extent} + c. order{n} lists each k, by ascending offset."
    )

    is_compact = False
    stores_padding = True
    may_overhang = True
    is_lockstep = True

    def size(self, level: LevelView) -> Index:
        return level.offsets.size * level.extent

    def cursors(self, level: LevelView, parent: Index) -> tuple[Integer, Integer]:
        return 0, level.offsets.size

    def coordinate(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        return parent + level.offsets[level.order[cursor]]

    def position(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        return level.order[cursor] * level.extent + self.coordinate(level, parent, cursor)

    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        diagonals, coordinates = np.divmod(positions, level.extent)
        return coordinates - level.offsets[diagonals], coordinates

    def prepare(self, level: LevelView) -> None:
        level.allocate("diagonals", level.parents + level.extent, 0)

    def survey(self, level: LevelView, node: Node) -> None:
        level.diagonals[_shifted_offset(level, node)] = 1

    def allocate(self, level: LevelView) -> Index:
        count = level.running_sum(level.diagonals)
        level.allocate("offsets", count)
        level.allocate("order", count, 1)
        level.running_sum(level.order)
        return count * level.extent

    def place(self, level: LevelView, node: Node) -> Index:
        return level.diagonals[_shifted_offset(level, node)] * level.extent + node.coordinate

    def append(self, level: LevelView, node: Node, position: Index) -> None:
        level.offsets[level.diagonals[_shifted_offset(level, node)]] = node.coordinate - node.parent


def _shifted_offset(level: LevelView, node: Node) -> Index:
    """So that none is negative."""
    return node.coordinate - node.parent + level.parents
