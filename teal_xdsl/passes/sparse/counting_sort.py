"""One pass of a stable counting sort whose entries come in chunks, so that threads can share it."""

from collections.abc import Generator
from contextlib import contextmanager

from xdsl.ir import SSAValue

from teal_xdsl.dialects import loop, memref
from teal_xdsl.ir.builder import INDEX, Builder, constant_value
from teal_xdsl.ir.entries import allocate, fill
from teal_xdsl.ir.hosting import is_for_gpu
from teal_xdsl.passes.sparse.scans import scan


class Cursors:
    """One for each chunk in each bucket. They count its entries, and then hand out their places."""

    def __init__(self, build: Builder, chunks: SSAValue, buckets: SSAValue) -> None:
        self.build, self.chunks, self.buckets = build, chunks, buckets
        holder = build.point.block.parent_op()
        self.is_flat = holder is not None and is_for_gpu(holder)
        """A GPU's threads want their cursors side by side, and a CPU's want them apart."""
        self.extents = [build.mul(buckets, chunks)] if self.is_flat else [chunks, buckets]
        self.memory = allocate(build, INDEX, *self.extents, name="cursors")

    def place(self, chunk: SSAValue, bucket: SSAValue) -> list[SSAValue]:
        return (
            [self.build.add(self.build.mul(bucket, self.chunks), chunk)] if self.is_flat else [chunk, bucket]
        )

    def clear(self) -> None:
        fill(self.build, self.memory, self.extents, 0)

    def claim(self, chunk: SSAValue, bucket: SSAValue) -> SSAValue:
        place = self.place(chunk, bucket)
        claimed = self.build.load(self.memory, *place)
        self.build.store(self.build.add(claimed, 1), self.memory, *place)
        return claimed

    def counts_to_starts(self) -> SSAValue:
        """Gives the total."""
        if self.is_flat:
            return scan(self.build, self.build.add, self.memory, self.extents[0], is_inclusive=False)
        build, total = self.build, self.build.variable(0, "total")
        with build.loop(0, self.buckets) as bucket, build.loop(0, self.chunks) as chunk:
            count, start = build.load(self.memory, chunk, bucket), build.load(total)
            build.store(start, self.memory, chunk, bucket)
            build.store(build.add(start, count), total)
        return build.load(total)

    def end_of(self, bucket: SSAValue) -> SSAValue:
        """Once all places have been claimed."""
        return self.build.load(self.memory, *self.place(self.build.sub(self.chunks, 1), bucket))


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
