"""One pass of a stable counting sort whose entries come in chunks, so that threads can share it."""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.ir import SSAValue

from teal_xdsl.dialects import loop, memref
from teal_xdsl.ir.builder import INDEX, Builder, constant_value
from teal_xdsl.ir.entries import allocate, fill


class Cursors:
    """One for each chunk in each bucket. They count its entries, and then hand out their places."""

    def __init__(self, build: Builder, chunks: SSAValue, buckets: SSAValue) -> None:
        self.build, self.chunks, self.buckets = build, chunks, buckets
        self.memory = allocate(build, INDEX, chunks, buckets, name="cursors")

    def clear(self) -> None:
        fill(self.build, self.memory, [self.chunks, self.buckets], 0)

    def claim(self, chunk: SSAValue, bucket: SSAValue) -> SSAValue:
        place = self.build.load(self.memory, chunk, bucket)
        self.build.store(self.build.add(place, 1), self.memory, chunk, bucket)
        return place

    def counts_to_starts(self) -> SSAValue:
        """Gives the total."""
        build, total = self.build, self.build.variable(0, "total")
        with build.loop(0, self.buckets) as bucket, build.loop(0, self.chunks) as chunk:
            count, start = build.load(self.memory, chunk, bucket), build.load(total)
            build.store(start, self.memory, chunk, bucket)
            build.store(build.add(start, count), total)
        return build.load(total)

    def end_of(self, bucket: SSAValue) -> SSAValue:
        """Once all places have been claimed."""
        return self.build.load(self.memory, self.build.sub(self.chunks, 1), bucket)


def expect_store(build: Builder, array: SSAValue, *place: SSAValue) -> None:
    """Stores that miss the cache wait for one another, and prefetches do not: it is up to 4 times faster."""
    build.insert(memref.PrefetchOp(array, place, write=True))


@contextmanager
def each_worker(build: Builder, workers: SSAValue) -> Generator[SSAValue]:
    if constant_value(workers) == 1:
        yield build.constant(0)
        return
    with build.inside(loop.ParallelOp(workers, workers)) as (_, chunk):
        yield chunk
