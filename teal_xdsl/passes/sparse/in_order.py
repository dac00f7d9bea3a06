"""Assemble a tensor of any format from entries that come in storage order: count, allocate, fill.

Each chunk learns from the counts where its entries start, so chunks can be filled in parallel, and no array
ever grows.
"""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import partial

from xdsl.ir import SSAValue

from teal_xdsl.ir.builder import Builder, Operand
from teal_xdsl.ir.entries import update_entry
from teal_xdsl.passes.sparse.formulas import Arrays
from teal_xdsl.passes.sparse.new_arrays import NewArrays
from teal_xdsl.passes.sparse.sinks import Result, Sink, Source, counts_to_starts, new_counts


class _Run(Enum):
    COUNT = auto()
    SURVEY = auto()
    STORE = auto()


def assemble_in_order(build: Builder, result: Result, source: Source) -> Arrays:
    kinds, new = [level.kind for level in result.type.format.levels], NewArrays(build, result)
    counted = [n for n, kind in enumerate(kinds) if kind.is_counted and not kind.is_branchless]
    counts = {level: new_counts(build, source.chunks) for level in counted}

    @contextmanager
    def count(chunk: SSAValue) -> Generator[Sink]:
        appender = _Appender(new, source, dict.fromkeys(counted, 0), _Run.COUNT)
        yield appender.append
        for level in counted:
            build.store(build.load(appender.lengths[level]), counts[level], chunk)

    @contextmanager
    def go_over(run: _Run, chunk: SSAValue) -> Generator[Sink]:
        starts = {level: build.load(counts[level], chunk) for level in counted}
        yield _Appender(new, source, starts, run).append

    if counted:
        source.run(count, False)
    totals = {level: counts_to_starts(build, counts[level], source.chunks) for level in counted}
    for n, kind in enumerate(kinds):
        if kind.has_survey:
            new.levels[n].call(kind.prepare)
            source.run(partial(go_over, _Run.SURVEY), True)  # A run without values may omit coordinates.
        new.allocate_level(totals.get(n))
    new.allocate_values()
    source.run(partial(go_over, _Run.STORE), True)
    if 0 in totals:  # All chunks share the root.
        new.end_fiber(0, build.constant(0), totals[0])
    return new.finish()


class _Appender:
    """Takes one chunk's entries down through the levels."""

    def __init__(self, new: NewArrays, source: Source, starts: Mapping[int, Operand], run: _Run) -> None:
        self.build, self.new, self.run = new.build, new, run
        self.format = format = new.result.type.format
        self.last = len(format.levels) - 1
        self.lengths = {level: self.build.variable(start, "length") for level, start in starts.items()}
        kind = format.levels[-1].kind
        if kind.is_sequential and kind.has_survey and run is not _Run.COUNT:
            self.lengths[self.last] = self.build.variable(0, "length")
            self.latest_parent = self.build.variable(-1, "latest")
        self.may_repeat = source.may_repeat
        # A node is new when its parent or coordinates differ from those of the node before it.
        self.latest = {
            level: [
                self.build.variable(-1, "latest") for _ in range(len(format.sharing_positions(level)) + 1)
            ]
            for level in self.lengths
            if source.may_repeat or self.last not in format.sharing_positions(level)
        }

    def append(self, coordinates: Sequence[SSAValue], value: SSAValue | None, count: Operand = 1) -> None:
        build, position, is_new = self.build, self.build.constant(0), self.build.all()
        for n, level in enumerate(self.format.levels):
            if n in self.lengths:
                is_last = self.last in self.format.sharing_positions(n)
                position, is_new = self.add_in_sequence(n, position, coordinates, count if is_last else 1)
            elif not level.kind.is_branchless:
                position = self.add_anywhere(n, position, coordinates[n])
        if self.run is not _Run.STORE or value is None:
            return
        values, kind = self.new.values, self.new.result.kind
        if not self.format.levels[-1].kind.is_sequential:
            update_entry(build, kind, values, [position], value)
            return
        with build.when(is_new):
            update_entry(build, "assign", values, [position], value)
        if self.may_repeat:
            with build.when(build.negate(is_new)):
                update_entry(build, kind, values, [position], value)

    def add_anywhere(self, level: int, parent: SSAValue, coordinate: SSAValue) -> SSAValue:
        if self.run is _Run.COUNT:  # There are no arrays yet, and any number that tells nodes apart will do.
            return self.build.add(self.build.mul(parent, self.new.result.extents[level]), coordinate)
        if self.run is _Run.SURVEY and level == self.last:
            self.new.survey(level, parent, coordinate)
            return parent
        return self.new.append(level, parent, coordinate)

    def add_in_sequence(
        self, level: int, parent: SSAValue, coordinates: Sequence[SSAValue], count: Operand
    ) -> tuple[SSAValue, SSAValue]:
        """Give the node's position, and whether it is new."""
        build, length, is_new = self.build, self.lengths[level], self.build.all()
        group, kind = self.format.sharing_positions(level), self.format.levels[level].kind
        if level in self.latest:
            identity = list(zip([parent, *(coordinates[n] for n in group)], self.latest[level], strict=True))
            is_new = build.any(*(build.compare("ne", now, build.load(before)) for now, before in identity))
            for now, before in identity:
                build.store(now, before)
        if kind.has_survey:  # Its nodes are numbered fiber by fiber.
            is_same_fiber = build.compare("eq", parent, build.load(self.latest_parent))
            build.store(build.select(is_same_fiber, build.load(length), 0), length)
            build.store(parent, self.latest_parent)
        is_placed = self.run is _Run.STORE or (self.run is _Run.SURVEY and not kind.has_survey)
        with build.when(is_new):
            number = build.load(length)
            end = build.add(number, count)
            build.store(end, length)
            if self.run is _Run.STORE:
                position = parent
                for n in group:
                    position = self.new.append(n, position, coordinates[n], number)
                if level and kind.is_counted:
                    self.new.end_fiber(level, parent, end)
            elif kind.has_survey:
                self.new.survey(level, parent, coordinates[level], number)
        number = build.sub(build.load(length), 1)
        return self.new.place(level, parent, coordinates[level], number) if is_placed else number, is_new
