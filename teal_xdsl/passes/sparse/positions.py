"""Positions as index arithmetic. An absent one is an empty range, so that the levels below need no test."""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Level, LevelKind
from teal_xdsl.ir.builder import INDEX, Builder, element_type
from teal_xdsl.ir.entries import per_worker
from teal_xdsl.passes.sparse.storage import Storage, level_coordinate, seek


@dataclass(frozen=True)
class Position:
    storage: Storage
    depth: int
    """The number of the level below."""
    at: SSAValue
    present: SSAValue
    children: tuple[SSAValue, SSAValue] | None
    """The range of positions below it, where that level is sparse."""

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
        if depth == len(storage.levels) or storage.levels[depth].kind is LevelKind.DENSE:
            return Position(storage, depth, at, present, None)
        stop = stop or build.add(at, build.select(present, 1, 0))
        children = storage.first_child(build, depth, at), storage.first_child(build, depth, stop)
        return Position(storage, depth, at, present, children)

    @property
    def level(self) -> Level:
        return self.storage.levels[self.depth]

    @property
    def fiber(self) -> tuple[SSAValue, SSAValue]:
        assert self.children is not None, "a dense level has no fibers"
        return self.children

    @property
    def coordinates(self) -> SSAValue:
        return self.storage.arrays["coordinates", self.depth]

    @property
    def has_repeats(self) -> bool:
        return self.storage.type.format.has_repeats(self.depth)

    def seek(self, build: Builder, begin: SSAValue, coordinate: SSAValue) -> SSAValue:
        """The first child from `begin` that does not lie before a coordinate of the level's dimension."""
        return seek(
            build, self.coordinates, begin, self.fiber[1], level_coordinate(build, self.level, coordinate)
        )

    def child(
        self, build: Builder, at: SSAValue, present: SSAValue, coordinate: SSAValue
    ) -> tuple["Position", SSAValue]:
        """A child in a sparse level, and the position after it."""
        if self.has_repeats:
            stop = self.seek(build, at, build.add(coordinate, 1))
        else:
            stop = build.add(at, build.select(present, 1, 0))
        return Position.of(build, self.storage, self.depth + 1, at, present, stop), stop

    def holds(self, build: Builder, at: SSAValue, coordinate: SSAValue) -> SSAValue:
        wanted = level_coordinate(build, self.level, coordinate)
        return build.choose(
            build.compare("slt", at, self.fiber[1]),
            lambda: build.compare("eq", build.load_index(self.coordinates, at), wanted),
            build.any,
        )

    def locate(self, build: Builder, coordinate: SSAValue, is_inside: SSAValue) -> "Position":
        if self.level.kind is not LevelKind.DENSE:
            at = self.seek(build, self.fiber[0], coordinate)
            return self.child(build, at, self.holds(build, at, coordinate), coordinate)[0]
        present = build.all(self.present, is_inside)
        at = build.add(
            self.storage.first_child(build, self.depth, self.at),
            level_coordinate(build, self.level, coordinate),
        )
        return Position.of(build, self.storage, self.depth + 1, build.select(present, at, 0), present)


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
