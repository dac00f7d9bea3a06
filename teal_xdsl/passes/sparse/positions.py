"""Positions as index arithmetic. An absent one is an empty range, so that the levels below need no test."""

from dataclasses import dataclass, replace
from functools import partial

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Level
from teal_xdsl.ir.builder import INDEX, Builder, element_type
from teal_xdsl.ir.entries import per_worker
from teal_xdsl.passes.sparse.storage import Storage, gallop, level_coordinate, search, seek


@dataclass(frozen=True)
class Position:
    storage: Storage
    depth: int
    """The number of the level below."""
    at: SSAValue
    present: SSAValue
    children: tuple[SSAValue, SSAValue] | None
    """The range of cursors below it, where that level is walked."""

    @staticmethod
    def root(build: Builder, storage: Storage) -> "Position":
        return Position.of(build, storage, 0, build.constant(0), build.all())

    @staticmethod
    def of(
        build: Builder,
        storage: Storage,
        depth: int,
        at: SSAValue,
        present: SSAValue,
        stop: SSAValue | None = None,
    ) -> "Position":
        """`stop` ends a run of positions that repeat one coordinate."""
        if depth == len(storage.levels) or not storage.levels[depth].kind.is_walked:
            return Position(storage, depth, at, present, None)
        if storage.levels[depth].kind.is_compact:
            stop = stop or build.add(at, build.select(present, 1, 0))
            children = storage.first_child(build, depth, at), storage.first_child(build, depth, stop)
        else:
            level = storage.level(build, depth, present)
            begin, end = map(level.index, level.call(level.kind.cursors, at))
            children = begin, build.select(present, end, begin)
        return Position(storage, depth, at, present, children)

    @property
    def level(self) -> Level:
        return self.storage.levels[self.depth]

    @property
    def fiber(self) -> tuple[SSAValue, SSAValue]:
        assert self.children is not None, "only a level that is walked has fibers"
        return self.children

    @property
    def coordinates(self) -> SSAValue:
        """Of a listed level."""
        return self.storage.arrays["coordinates", self.depth]

    @property
    def has_repeats(self) -> bool:
        return self.storage.type.format.has_repeats(self.depth)

    def coordinate_at(self, build: Builder, cursor: SSAValue) -> SSAValue:
        level = self.storage.level(build, self.depth)
        return level.index(level.call(level.kind.coordinate, self.at, cursor))

    def seek_stored(self, build: Builder, begin: SSAValue, stored: SSAValue) -> SSAValue:
        """The first cursor from `begin` whose own coordinate is at least this one."""
        if self.level.kind.is_listed:
            return seek(build, self.coordinates, begin, self.fiber[1], stored)
        return gallop(build, partial(self.coordinate_at, build), begin, self.fiber[1], stored)

    def seek(self, build: Builder, begin: SSAValue, coordinate: SSAValue) -> SSAValue:
        """The same for a coordinate of the level's dimension."""
        return self.seek_stored(build, begin, level_coordinate(build, self.level, coordinate))

    def without_overhang(self, build: Builder) -> "Position":
        if not self.level.kind.may_overhang:
            return self
        begin = self.seek_stored(build, self.fiber[0], build.constant(0))
        return replace(
            self, children=(begin, self.seek_stored(build, begin, self.storage.extents[self.depth]))
        )

    def child(
        self, build: Builder, at: SSAValue, present: SSAValue, coordinate: SSAValue
    ) -> tuple["Position", SSAValue]:
        """The child at a cursor, and the cursor after it."""
        if self.has_repeats:
            stop = self.seek(build, at, build.add(coordinate, 1))
        else:
            stop = build.add(at, build.select(present, 1, 0))
        level = self.storage.level(build, self.depth, present)
        position = level.index(level.call(level.kind.position, self.at, at))
        return Position.of(build, self.storage, self.depth + 1, position, present, stop), stop

    def holds(self, build: Builder, at: SSAValue, coordinate: SSAValue) -> SSAValue:
        wanted = level_coordinate(build, self.level, coordinate)
        return build.choose(
            build.compare("slt", at, self.fiber[1]),
            lambda: build.compare("eq", self.coordinate_at(build, at), wanted),
            build.any,
        )

    def locate(self, build: Builder, coordinate: SSAValue, is_inside: SSAValue) -> "Position":
        if self.level.kind.is_walked:
            at = (
                search(build, self.coordinates, *self.fiber, level_coordinate(build, self.level, coordinate))
                if self.level.kind.is_listed
                else self.seek(build, self.fiber[0], coordinate)
            )
            return self.child(build, at, build.all(self.holds(build, at, coordinate), is_inside), coordinate)[
                0
            ]
        present = build.all(self.present, is_inside)
        level = self.storage.level(build, self.depth, present)
        at, is_stored = level.call(
            level.kind.locate, self.at, level_coordinate(build, self.level, coordinate)
        )
        present = build.all(present, level.condition(is_stored))
        # A guard keeps the last level's values from being read, so its positions can stay evenly spaced.
        is_harmless = self.depth + 1 == len(self.storage.levels)
        at = level.index(at) if is_harmless else build.select(present, level.index(at), 0)
        return Position.of(build, self.storage, self.depth + 1, at, present)


class PositionTable:
    """A dense table from coordinates to positions, written once for each fiber.

    It is never cleared: what earlier fibers left in it lies outside this one's range.
    """

    def __init__(self, build: Builder, above: Position) -> None:
        self.build, self.extent = build, above.storage.extents[above.depth]
        self.begin, self.end = above.fiber
        element = element_type(above.coordinates.type) if above.storage.type.position_bits == 32 else INDEX
        assert isinstance(self.end.owner, Operation)
        with build.at(InsertPoint.after(self.end.owner)):
            self.table = per_worker(build, element, [self.extent], initial=-1)
            with build.loop(self.begin, self.end) as at:
                build.store_index(at, self.table, build.load_index(above.coordinates, at))

    def find(self, coordinate: SSAValue) -> tuple[SSAValue, SSAValue]:
        """A position, and whether the fiber holds the coordinate there."""
        build = self.build
        at = build.load_index(self.table, coordinate)
        return at, build.compare("ult", build.sub(at, self.begin), build.sub(self.end, self.begin))
