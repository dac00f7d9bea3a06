"""Assemble a tensor from entries that come in any order."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager, nullcontext

from xdsl.dialects import math
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.levels import DENSE
from teal_xdsl.dialects import arith
from teal_xdsl.dialects.types import memory_type
from teal_xdsl.ir.builder import INDEX, Builder, Operand
from teal_xdsl.ir.entries import allocate, fill, read_entry, update_entry
from teal_xdsl.passes.sparse.formulas import Arrays
from teal_xdsl.passes.sparse.new_arrays import NewArrays
from teal_xdsl.passes.sparse.sinks import (
    OpenSink,
    Result,
    Sink,
    Source,
    counts_to_starts,
    new_counts,
)

_SHORTEST_DIGIT, _LONGEST_DIGIT = 4, 18


def fits_buckets(format: Format) -> bool:
    return len(format.levels) == 2 and format.levels[0].kind is DENSE and format.levels[1].kind.is_listed


def assemble_in_buckets(build: Builder, result: Result, source: Source) -> Arrays:
    """A counting sort, where each row's entries come in order but rows are mixed: a transpose."""
    rows, new = result.extents[0], NewArrays(build, result)
    cursors = allocate(build, INDEX, rows, name="cursors")
    fill(build, cursors, [rows], 0)

    def take(coordinates: Sequence[SSAValue], value: SSAValue | None, count: Operand = 1) -> None:
        number = build.load(cursors, coordinates[0])
        build.store(build.add(number, 1), cursors, coordinates[0])
        if value is not None:
            update_entry(build, "assign", new.values, [new.append(1, *coordinates, number)], value)

    source.run(lambda _: nullcontext(take), False)
    total = counts_to_starts(build, cursors, rows)
    new.allocate_level()
    new.allocate_level(total)
    new.allocate_values()
    source.run(lambda _: nullcontext(take), True)
    with build.loop(0, rows) as row:
        new.end_fiber(1, row, build.load(cursors, row))
    return new.finish()


def sort_entries(build: Builder, result: Result, source: Source, keys: int) -> Source:
    """Collect the entries in a list, and sort it stably by its first `keys` levels."""
    entries = _EntryList(build, result, source)
    for level in reversed(range(keys)):
        entries.sort_by(level)
    return Source(build.constant(1), entries.run, result.kind != "assign")


class _EntryList:
    """Each column has two sides, between which a radix sort moves the entries."""

    def __init__(self, build: Builder, result: Result, source: Source) -> None:
        self.build, self.result = build, result
        counts = new_counts(build, source.chunks)

        @contextmanager
        def count(chunk: SSAValue) -> Generator[Sink]:
            length = build.variable(0, "length")
            yield lambda coordinates, value, count=1: build.store(
                build.add(build.load(length), count), length
            )
            build.store(build.load(length), counts, chunk)

        source.run(count, False)
        self.length = counts_to_starts(build, counts, source.chunks)
        dtypes = [*[DType(f"i{result.type.coordinate_bits}")] * len(result.extents), result.type.dtype]
        self.columns = [
            allocate(build, memory_type(dtype), 2, self.length, name="column") for dtype in dtypes
        ]
        self.side = build.variable(0, "side")

        @contextmanager
        def store(chunk: SSAValue) -> Generator[Sink]:
            length = build.variable(build.load(counts, chunk), "length")

            def take(coordinates: Sequence[SSAValue], value: SSAValue | None, count: Operand = 1) -> None:
                assert value is not None
                place = [build.constant(0), build.load(length)]
                for coordinate, column in zip(coordinates, self.columns, strict=False):
                    build.store(build.index_cast(coordinate, memory_type(dtypes[0])), column, *place)
                update_entry(build, "assign", self.columns[-1], place, value)
                build.store(build.add(place[1], 1), length)

            yield take

        source.run(store, True)

    def bit_length(self, value: SSAValue) -> SSAValue:
        zeros = self.build.value(math.CountLeadingZerosOp(self.build.index_cast(value, i64)))
        return self.build.sub(64, self.build.index_cast(zeros))

    def sort_by(self, level: int) -> None:
        """There are about as many buckets as entries, so that they cost no more than the entries do."""
        build = self.build
        bits = self.bit_length(build.max(build.sub(self.result.extents[level], 1), 1))
        longest = build.min(build.max(self.bit_length(self.length), _SHORTEST_DIGIT), _LONGEST_DIGIT)
        width = build.ceildiv(bits, build.ceildiv(bits, longest))
        buckets = build.value(arith.ShLIOp(build.constant(1), width))
        cursors = allocate(build, INDEX, buckets, name="cursors")
        with build.loop(0, bits, width) as shift:
            side = build.load(self.side)
            other = build.sub(1, side)

            def claim_place(entry: SSAValue) -> SSAValue:
                key = build.value(
                    arith.ShRUIOp(build.index_cast(build.load(self.columns[level], side, entry)), shift)
                )
                digit = build.value(arith.AndIOp(key, build.sub(buckets, 1)))
                place = build.load(cursors, digit)
                build.store(build.add(place, 1), cursors, digit)
                return place

            fill(build, cursors, [buckets], 0)
            with build.loop(0, self.length) as entry:
                claim_place(entry)
            counts_to_starts(build, cursors, buckets)
            with build.loop(0, self.length) as entry:
                place = claim_place(entry)
                for column in self.columns:
                    build.store(build.load(column, side, entry), column, other, place)
            build.store(other, self.side)

    def run(self, open_sink: OpenSink, with_values: bool) -> None:
        build, side = self.build, self.build.load(self.side)
        with open_sink(build.constant(0)) as sink, build.loop(0, self.length) as entry:
            coordinates = [build.index_cast(build.load(column, side, entry)) for column in self.columns[:-1]]
            sink(
                coordinates,
                read_entry(build, self.columns[-1], [side, entry], self.result.type.dtype)
                if with_values
                else None,
            )
