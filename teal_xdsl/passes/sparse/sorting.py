"""Assemble a tensor from entries that come in any order."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from xdsl.dialects import math
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.dialects import arith
from teal_xdsl.dialects.types import memory_type
from teal_xdsl.ir.builder import Builder, Operand, constant_value
from teal_xdsl.ir.entries import allocate, read_entry, update_entry
from teal_xdsl.passes.sparse.counting_sort import Cursors, each_worker, expect_store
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
from teal_xdsl.passes.sparse.storage import bisect

_SHORTEST_DIGIT, _LONGEST_DIGIT = 4, 18


def assemble_in_buckets(build: Builder, result: Result, source: Source) -> Arrays:
    """A counting sort, where each row's entries come in order but rows are mixed: a transpose."""
    rows, new = result.extents[0], NewArrays(build, result)
    cursors = Cursors(build, source.chunks, rows)
    cursors.clear()

    def take(
        chunk: SSAValue, coordinates: Sequence[SSAValue], value: SSAValue | None, count: Operand = 1
    ) -> None:
        number = cursors.claim(chunk, coordinates[0])
        if value is not None:
            for array in (new.arrays["coordinates", 1], new.values):
                expect_store(build, array, number)
            update_entry(build, "assign", new.values, [new.append(1, *coordinates, number)], value)

    source.run(lambda chunk: nullcontext(partial(take, chunk)), False)
    total = cursors.counts_to_starts()
    new.allocate_level()
    new.allocate_level(total)
    new.allocate_values()
    source.run(lambda chunk: nullcontext(partial(take, chunk)), True)
    with build.loop(0, rows) as row:
        new.end_fiber(1, row, cursors.end_of(row))
    return new.finish()


def sort_entries(build: Builder, result: Result, source: Source, keys: int) -> Source:
    """Collect the entries in a list, and sort it stably by its first `keys` levels."""
    entries = _EntryList(build, result, source)
    for level in reversed(range(keys)):
        entries.sort_by(level)
    return Source(source.workers, source.workers, entries.run, result.kind != "assign")


class _EntryList:
    """Each column has two sides, between which a radix sort moves the entries."""

    def __init__(self, build: Builder, result: Result, source: Source) -> None:
        self.build, self.result, self.workers = build, result, source.workers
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
        share = build.div(self.length, self.workers)
        longest = build.min(build.max(self.bit_length(share), _SHORTEST_DIGIT), _LONGEST_DIGIT)
        width = build.ceildiv(bits, build.ceildiv(bits, longest))
        buckets = build.value(arith.ShLIOp(build.constant(1), width))
        cursors = Cursors(build, self.workers, buckets)
        with build.loop(0, bits, width) as shift:
            side = build.load(self.side)
            other = build.sub(1, side)

            def claim_place(chunk: SSAValue, entry: SSAValue) -> SSAValue:
                key = build.value(arith.ShRUIOp(self.coordinate(level, side, entry), shift))
                return cursors.claim(chunk, build.value(arith.AndIOp(key, build.sub(buckets, 1))))

            cursors.clear()
            with each_worker(build, self.workers) as chunk, build.loop(*self.share_of(chunk)) as entry:
                claim_place(chunk, entry)
            cursors.counts_to_starts()
            with each_worker(build, self.workers) as chunk, build.loop(*self.share_of(chunk)) as entry:
                place = claim_place(chunk, entry)
                for column in self.columns:
                    expect_store(build, column, other, place)
                    build.store(build.load(column, side, entry), column, other, place)
            build.store(other, self.side)

    def coordinate(self, level: int, side: SSAValue, entry: SSAValue) -> SSAValue:
        return self.build.index_cast(self.build.load(self.columns[level], side, entry))

    def share_of(self, chunk: SSAValue) -> tuple[SSAValue, SSAValue]:
        build = self.build
        start, stop = (build.mul(self.length, each) for each in (chunk, build.add(chunk, 1)))
        return build.div(start, self.workers), build.div(stop, self.workers)

    def start_of_slice(self, side: SSAValue, entry: SSAValue) -> SSAValue:
        """The first entry from this one on whose first coordinate differs from that of the entry before."""
        build = self.build
        if constant_value(self.workers) == 1:
            return entry

        def continues(at: SSAValue) -> SSAValue:
            before = self.coordinate(0, side, build.sub(entry, 1))
            return build.compare("eq", self.coordinate(0, side, at), before)

        return bisect(build, entry, build.select(build.compare("eq", entry, 0), 0, self.length), continues)

    def run(self, open_sink: OpenSink, with_values: bool) -> None:
        build, side, dtype = self.build, self.build.load(self.side), self.result.type.dtype
        with each_worker(build, self.workers) as chunk, open_sink(chunk) as sink:
            start, stop = (self.start_of_slice(side, each) for each in self.share_of(chunk))
            with build.loop(start, stop) as entry:
                coordinates = [self.coordinate(level, side, entry) for level in range(len(self.columns) - 1)]
                sink(
                    coordinates,
                    read_entry(build, self.columns[-1], [side, entry], dtype) if with_values else None,
                )
