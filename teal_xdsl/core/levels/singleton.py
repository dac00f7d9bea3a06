"""The level `q`: one coordinate for each position of the parent, whose own coordinates therefore repeat."""

from collections.abc import Mapping
from typing import Any, ClassVar

from teal_xdsl.core.levels.definition import Holds, ListedLevel
from teal_xdsl.core.levels.views import Index, LevelView


class Singleton(ListedLevel):
    name = "singleton"
    letter = "q"
    letter_with_repeats = "c"
    arrays: ClassVar[Mapping[str, Holds]] = {"coordinates": Holds.COORDINATES}
    layout = "Singleton: one position, also p, which has the coordinates{n}[p]."

    is_branchless = True
    is_upstream = True

    def first_child(self, level: LevelView, parent: Index) -> Index:
        return parent

    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        return positions, level.coordinates[positions]

    def allocate(self, level: LevelView) -> Index:
        level.allocate("coordinates", level.parents)
        return level.parents
