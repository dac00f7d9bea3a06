"""What the compiler knows about a level format.

A tensor is a tree. Each level numbers its nodes by *position*, and maps a parent's position and a coordinate
to a child's position. Loops either ask a level for a coordinate (`LocatedLevel`), or let it tell them which
coordinates it has (`WalkedLevel`). The methods are formulas on the values of `views.py`.

A level is built from the nodes that it must hold, in these steps:

    prepare, survey each node     only if it must see the nodes before it can size its arrays
    allocate
    place and append each node
    finish

Many nodes are surveyed or appended at once, by threads or by NumPy, so a node cannot read what another
stores, and nodes that store in one place must store the same value.
"""

from abc import abstractmethod
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, ClassVar

from teal_xdsl.core.levels.views import Index, Integer, LevelView, Node
from teal_xdsl.core.table import Table
from teal_xdsl.plumbing.plain_data import Named

LEVELS = Table["LevelKind"]("level format")


class Holds(Enum):
    """What an array holds, which decides its width."""

    POSITIONS = auto()
    COORDINATES = auto()
    BYTES = auto()
    """Numbers from 0 to 127."""


class LevelKind(Named):
    """A level format. Its methods take a `LevelView` as `level`."""

    name: str
    """As an encoding in the IR writes it."""
    letter: ClassVar[str]
    """As a level string writes it."""
    letter_with_repeats: ClassVar[str] = ""
    """The same, where a branchless level follows. Only a listed level may have one."""
    formats: ClassVar[Mapping[str, str]] = {}
    """Names for level strings that use it, such as `{"csr": "ds"}`."""
    arrays: ClassVar[Mapping[str, Holds]] = {}
    """In the order that a kernel takes them."""
    layout: ClassVar[str] = ""
    """What lies under the position p, for a C header. {n} is the level's number, and {extent} its extent."""

    is_walked: ClassVar[bool]
    """Follows from the class that it derives from."""
    is_full: ClassVar[bool] = False
    """Whether every parent has every coordinate."""
    is_compact: ClassVar[bool] = True
    """Whether positions go fiber by fiber, in the order of their coordinates."""
    is_listed: ClassVar[bool] = False
    """Whether each position is a node, whose coordinate stands at that place of the array `coordinates`."""
    is_branchless: ClassVar[bool] = False
    """Whether each parent has one child, so that the level above has to repeat its coordinates."""
    is_sequential: ClassVar[bool] = False
    """Whether it must be given its nodes in order, and each only once."""
    stores_padding: ClassVar[bool] = False
    """Whether it also holds coordinates that it was not given, with the fill under them."""
    may_overhang: ClassVar[bool] = False
    """Whether a fiber may begin or end with coordinates outside the extent. Those are no part of it."""
    is_lockstep: ClassVar[bool] = False
    """Whether all fibers have the same cursors, so that a vector's lanes can walk several together."""
    is_upstream: ClassVar[bool] = False
    """Whether upstream MLIR knows it by its name."""

    @property
    def has_survey(self) -> bool:
        return type(self).survey is not LevelKind.survey

    @property
    def is_counted(self) -> bool:
        """Whether its nodes are counted and numbered for it."""
        return self.is_sequential and not self.has_survey

    @property
    def must_be_last(self) -> bool:
        return self.has_survey or not self.is_compact

    @property
    def has_holes(self) -> bool:
        """Whether some of its positions may stand for no coordinate."""
        return not (self.is_full or self.is_listed)

    # Reading

    def first_child(self, level: LevelView, parent: Index) -> Index:
        """Of a compact level: where a parent's positions start. The parent may be one past the last."""
        raise NotImplementedError(f"the level format {self.name} is compact, so it must define first_child")

    def size(self, level: LevelView) -> Index:
        """How many positions it has."""
        return self.first_child(level, level.parents)

    @abstractmethod
    def unpack(self, level: Any, positions: Any) -> tuple[Any, Any]:
        """In NumPy: the parent and the coordinate of each position. One out of its range marks a hole."""

    # Building

    def prepare(self, level: LevelView) -> None:
        """Allocate what the survey writes to."""

    def survey(self, level: LevelView, node: Node) -> None:
        """Note what `allocate` must know about a node."""

    def allocate(self, level: LevelView) -> Index:
        """Make the arrays, and give the number of positions."""
        return self.size(level)

    @abstractmethod
    def place(self, level: LevelView, node: Node) -> Index:
        """The position that a node gets."""

    def append(self, level: LevelView, node: Node, position: Index) -> None:
        """Store a node."""

    def end_fiber(self, level: LevelView, parent: Index, end: Index) -> None:
        """In a counted level: a parent's nodes reach up to the number `end`. A later call may extend them."""

    def finish(self, level: LevelView) -> None:
        """Complete the arrays after the last node."""

    # Caches and pickles hold its name

    @classmethod
    def named(cls, name: str) -> "LevelKind":
        return LEVELS[name]

    @property
    def lasting_name(self) -> tuple[type[Named], str]:
        return LevelKind, LEVELS.name_of(self)

    def __repr__(self) -> str:
        return self.name


class LocatedLevel(LevelKind):
    """Finds any coordinate at once. A loop over it tries them all."""

    is_walked = False

    @abstractmethod
    def locate(self, level: LevelView, parent: Index, coordinate: Index) -> tuple[Index, Index | bool]:
        """The position of a coordinate within the extent, and whether the parent has it."""

    def place(self, level: LevelView, node: Node) -> Index:
        return self.locate(level, node.parent, node.coordinate)[0]


class WalkedLevel(LevelKind):
    """Lists each parent's coordinates in ascending order, as a *cursor* counts. Finding one is a search."""

    is_walked = True

    def cursors(self, level: LevelView, parent: Index) -> tuple[Integer, Integer]:
        """Their range. Only a level that is not compact may define its own."""
        return self.first_child(level, parent), self.first_child(level, parent + 1)

    @abstractmethod
    def coordinate(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        """What a parent stores at a cursor."""

    def position(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        """Only a level that is not compact may define its own."""
        return cursor


class ListedLevel(WalkedLevel):
    """Keeps its nodes' coordinates in the array `coordinates`, one after another."""

    is_listed = True
    is_sequential = True

    def coordinate(self, level: LevelView, parent: Index, cursor: Index) -> Index:
        return level.coordinates[cursor]

    def place(self, level: LevelView, node: Node) -> Index:
        return node.number

    def append(self, level: LevelView, node: Node, position: Index) -> None:
        level.coordinates[position] = node.coordinate
