"""Running a level format's formulas in NumPy, on all the nodes of a level at once."""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np

from teal_xdsl.core.levels import Holds, LevelKind
from teal_xdsl.core.levels.views import LevelView
from teal_xdsl.runtime.tensors.memory import Array, require_memory
from teal_xdsl.runtime.tensors.storage import Storage


class NumPyLevel(LevelView):
    def __init__(self, kind: LevelKind, extent: int, parents: int, arrays: dict[str, Array]) -> None:
        self.kind, self.extent, self.parents, self.arrays = kind, extent, parents, arrays

    def __getattr__(self, name: str) -> Array:
        if name not in self.arrays:
            raise AttributeError(f"the level format {self.kind.name} has no array {name} at this point")
        return self.arrays[name]

    def select(self, condition: Any, if_true: Any, if_false: Any) -> Any:
        return np.where(condition, np.asarray(if_true, np.int64), np.asarray(if_false, np.int64))

    def allocate(self, name: str, length: Any, initial: Any = None) -> None:
        dtype = np.dtype(np.int8 if self.kind.arrays.get(name) is Holds.BYTES else np.int64)
        require_memory(int(length) * dtype.itemsize, f"the array {name} of a {self.kind.name} level")
        self.arrays[name] = np.full(length, initial, dtype) if initial else np.zeros(length, dtype)

    def each(self, count: Any) -> Any:
        return nullcontext(np.arange(int(count)))

    def maximize(self, array: Any, parent: Any, value: Any) -> None:
        np.maximum.at(array, parent, value)

    def running_sum(self, array: Any) -> Any:
        sums: Array = np.cumsum(array)
        array[:1], array[1:] = 0, sums[:-1]
        return int(sums[-1]) if len(sums) else 0

    def running_max(self, array: Any) -> Any:
        np.maximum.accumulate(array, out=array)
        return int(array[-1]) if len(array) else 0

    def size(self) -> int:
        size: Any = self.kind.size(self)
        return int(size)

    def pack(self, nodes: "Nodes") -> tuple[int, Array | None]:
        """Make the arrays. Gives the size, and the nodes' positions unless they are simply their numbers."""
        kind: Any = self.kind
        self.nodes = len(nodes.coordinate)
        kind.prepare(self)
        kind.survey(self, nodes)
        size, positions = int(kind.allocate(self)), None
        if kind.is_listed:  # A copy would double the memory that reading a file takes.
            self.arrays["coordinates"] = nodes.coordinate
        else:
            positions = kind.place(self, nodes)
            kind.append(self, nodes, positions)
        if kind.is_counted and not kind.is_branchless:
            kind.end_fiber(self, nodes.fibers, nodes.starts[1:])
        kind.finish(self)
        return size, positions


class Nodes:
    """All that a level is to store, in order. Each vector is made only if its format asks for it."""

    def __init__(self, coordinate: Array, starts: Array, fibers: Array | None) -> None:
        """Each parent that has nodes has an entry in `starts`, and in `fibers` unless all do."""
        self.coordinate, self.starts, self._fibers = coordinate, starts, fibers

    @cached_property
    def fibers(self) -> Array:
        return np.arange(len(self.starts) - 1) if self._fibers is None else self._fibers

    @cached_property
    def parent(self) -> Array:
        return np.repeat(self.fibers, np.diff(self.starts))

    @cached_property
    def number(self) -> Array:
        return np.arange(len(self.coordinate))

    @cached_property
    def rank(self) -> Array:
        return self.number - np.repeat(self.starts[:-1], np.diff(self.starts))


def levels_of(storage: Storage) -> list[NumPyLevel]:
    arrays, levels = iter(storage.arrays), list[NumPyLevel]()
    for level in storage.type.format.levels:
        own = {name: next(arrays) for name in level.kind.arrays}
        parents = levels[-1].size() if levels else 1
        levels.append(NumPyLevel(level.kind, level.extent(storage.shape[level.dimension]), parents, own))
    return levels
