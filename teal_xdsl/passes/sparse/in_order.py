"""Assemble a tensor of any format from entries that come in storage order: count, allocate, fill.

Each chunk learns from the counts where its entries start, so chunks can be filled in parallel, and no array
ever grows.
"""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager

from xdsl.ir import SSAValue

from teal_xdsl.core.formats import LevelKind
from teal_xdsl.dialects import teal
from teal_xdsl.ir.builder import Builder, Operand
from teal_xdsl.ir.entries import checked_product, fill, to_memory, update_entry
from teal_xdsl.passes.sparse.sinks import Result, Sink, Source, check_fits, counts_to_starts, new_counts

Arrays = dict[tuple[str, int], SSAValue]


def assemble_in_order(build: Builder, result: Result, source: Source) -> Arrays:
    levels = result.type.format.levels
    compressed = [n for n, level in enumerate(levels) if level.kind is LevelKind.COMPRESSED]
    counts = {level: new_counts(build, source.chunks) for level in compressed}

    @contextmanager
    def count(chunk: SSAValue) -> Generator[Sink]:
        appender = _Appender(build, result, source, dict.fromkeys(compressed, 0), None)
        yield appender.append
        for level in compressed:
            build.store(build.load(appender.lengths[level]), counts[level], chunk)

    source.run(count, False)
    totals = {level: counts_to_starts(build, counts[level], source.chunks) for level in compressed}
    arrays = _allocate(build, result, totals)

    @contextmanager
    def store(chunk: SSAValue) -> Generator[Sink]:
        starts = {level: build.load(counts[level], chunk) for level in compressed}
        yield _Appender(build, result, source, starts, arrays).append

    source.run(store, True)
    for level in compressed:
        if level:
            _close_empty_fibers(build, arrays["positions", level])
        else:
            build.store_index(totals[0], arrays["positions", 0], 1)
    return arrays


def _allocate(build: Builder, result: Result, totals: dict[int, SSAValue]) -> Arrays:
    type, arrays, size = result.type, Arrays(), build.constant(1)
    for n, level in enumerate(type.format.levels):
        if level.kind is LevelKind.DENSE:
            size = checked_product(build, [size, result.extents[n]])
            continue
        if level.kind is LevelKind.COMPRESSED:
            check_fits(build, totals[n], type.position_bits)
            arrays["positions", n], size = result.new_positions(build, size), totals[n]
        arrays["coordinates", n] = result.new_array(build, "coordinates", size)
    values = arrays["values", len(type.format.levels) - 1] = result.new_array(build, "values", size)
    if type.format.stores_padding:
        fill(build, values, [size], to_memory(build, build.value(teal.ConstantOp(type.fill, type.dtype))))
    return arrays


def _close_empty_fibers(build: Builder, positions: SSAValue) -> None:
    """Appending records where a fiber ends; an empty one ends where the one before it does."""
    end = build.variable(0, "end")
    with build.loop(1, build.length(positions)) as parent:
        build.store(build.max(build.load(end), build.load_index(positions, parent)), end)
        build.store_index(build.load(end), positions, parent)


class _Appender:
    """Appends to the arrays, or without them only counts."""

    def __init__(
        self,
        build: Builder,
        result: Result,
        source: Source,
        starts: Mapping[int, Operand],
        arrays: Arrays | None,
    ) -> None:
        self.build, self.result, self.arrays = build, result, arrays
        self.format = result.type.format
        self.lengths = {level: build.variable(start, "length") for level, start in starts.items()}
        # A node is new when its parent or coordinates differ from those of the node before it.
        self.latest = {
            level: [build.variable(-1, "latest") for _ in range(len(self.group(level)) + 1)]
            for level in starts
            if source.may_repeat or self.group(level)[-1] + 1 < len(self.format.levels)
        }

    def group(self, level: int) -> list[int]:
        """A compressed level and the singletons under it, which share their positions."""
        return [level, *self.group(level + 1)] if self.format.has_repeats(level) else [level]

    def append(self, coordinates: Sequence[SSAValue], value: SSAValue | None, count: Operand = 1) -> None:
        build, position = self.build, self.build.constant(0)
        is_new = build.all()
        for n, level in enumerate(self.format.levels):
            if level.kind is LevelKind.DENSE:
                position = build.add(build.mul(position, self.result.extents[n]), coordinates[n])
            elif level.kind is LevelKind.COMPRESSED:
                is_last = self.group(n)[-1] + 1 == len(self.format.levels)
                position, is_new = self.add_node(n, position, coordinates, count if is_last else 1)
        if self.arrays is None or value is None:
            return
        values = self.arrays["values", len(self.format.levels) - 1]
        if self.format.stores_padding:
            update_entry(build, self.result.kind, values, [position], value)
            return
        with build.when(is_new):
            update_entry(build, "assign", values, [position], value)
        if len(self.latest) == len(self.lengths):
            with build.when(build.negate(is_new)):
                update_entry(build, self.result.kind, values, [position], value)

    def add_node(
        self, level: int, parent: SSAValue, coordinates: Sequence[SSAValue], count: Operand
    ) -> tuple[SSAValue, SSAValue]:
        """Give the node's position, and whether it is new."""
        build, length, is_new = self.build, self.lengths[level], self.build.all()
        if level in self.latest:
            identity = list(
                zip([parent, *(coordinates[n] for n in self.group(level))], self.latest[level], strict=True)
            )
            is_new = build.any(*(build.compare("ne", now, build.load(before)) for now, before in identity))
            for now, before in identity:
                build.store(now, before)
        with build.when(is_new):
            position = build.load(length)
            end = build.add(position, count)
            build.store(end, length)
            if self.arrays is not None:
                for n in self.group(level):
                    build.store_index(coordinates[n], self.arrays["coordinates", n], position)
                if level:  # All chunks share the root, whose end is written once afterwards.
                    build.store_index(end, self.arrays["positions", level], build.add(parent, 1))
        return build.sub(build.load(length), 1), is_new
