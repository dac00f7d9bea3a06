"""The level `s`: `positions` delimits each parent's sorted run of `coordinates`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.levels.definition import Holds, ListedLevel
from teal_xdsl.core.levels.views import Index, LevelView


class Compressed(ListedLevel):
    name = "compressed"
    letter = "s"
    letter_with_repeats = "u"
    formats: ClassVar[Mapping[str, str]] = {"csr": "ds", "csc": "ds:1,0", "dcsr": "ss", "dcsc": "ss:1,0"}
    arrays: ClassVar[Mapping[str, Holds]] = {"positions": Holds.POSITIONS, "coordinates": Holds.COORDINATES}
    layout = (
        "Compressed: the positions q with positions{n}[p] <= q < positions{n}[p + 1]\n"
        "have the coordinates{n}[q]. positions{n}[0] is 0."
    )

    is_upstream = True

    def first_child(self, level: LevelView, parent: Index) -> Index:
        return level.positions[parent]

    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        starts: NDArray[Any] = level.positions
        if 8 * len(positions) < len(starts) + int(starts[-1]):
            narrow: NDArray[Any] = positions.astype(starts.dtype)
            parents = starts.searchsorted(narrow, side="right") - 1
        else:
            parents = np.repeat(np.arange(len(starts) - 1), np.diff(starts))[positions]
        return parents, level.coordinates[positions]

    def allocate(self, level: LevelView) -> Index:
        level.allocate("positions", level.parents + 1, 0)
        level.allocate("coordinates", level.nodes)
        return level.nodes

    def end_fiber(self, level: LevelView, parent: Index, end: Index) -> None:
        level.positions[parent + 1] = end

    def finish(self, level: LevelView) -> None:
        """An empty fiber ends where the one before it does."""
        level.running_max(level.positions)
