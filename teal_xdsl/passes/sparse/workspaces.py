"""Workspaces: they take one fiber's entries in any order, and give them back combined and sorted.

Each is built around the ops that fill it. `add` builds the code for one entry, and `drain` empties it.
"""

from collections.abc import Callable

from xdsl.dialects import math
from xdsl.dialects.builtin import IntegerType, i64
from xdsl.ir import SSAValue

from teal_xdsl.dialects import arith, teal
from teal_xdsl.dialects.types import memory_type
from teal_xdsl.ir.builder import Builder, Operand
from teal_xdsl.ir.entries import before_loops, per_worker, read_entry, to_memory, update_entry
from teal_xdsl.passes.sparse.sinks import Result

Emit = Callable[[SSAValue, SSAValue | None, Operand], None]
"""Takes a coordinate, its value unless counting, and a count."""
_WORD_BITS = 64


class StampCounter:
    """Counts different coordinates. Each holds the number of the last fiber with it, so none is cleared."""

    def __init__(self, build: Builder, result: Result) -> None:
        self.build, self.extent = build, result.extents[-1]
        # Only fibers with entries use up a number, so the numbers fit wherever the positions do.
        with before_loops(build):
            length = build.add(self.extent, 1)
        self.stamps = per_worker(build, IntegerType(result.type.position_bits), [length], initial=0)
        self.stamp = build.add(build.load(self.stamps, self.extent), 1)
        self.count = build.variable(0, "count")

    def add(self, coordinate: SSAValue, value: SSAValue) -> None:
        build = self.build
        is_new = build.compare("ne", build.load(self.stamps, coordinate), self.stamp)
        build.store(build.add(build.load(self.count), build.select(is_new, 1, 0)), self.count)
        build.store(self.stamp, self.stamps, coordinate)

    def drain(self, emit: Emit) -> None:
        build, count = self.build, self.build.load(self.count)
        with build.when(build.compare("sgt", count, 0)):
            build.store(self.stamp, self.stamps, self.extent)
            emit(self.extent, None, count)


class DenseWorkspace:
    """A dense array under a tree of bitmaps, whose bits give the coordinates in order without a sort."""

    def __init__(self, build: Builder, result: Result, depth: int) -> None:
        self.build, self.result = build, result
        with before_loops(build):
            self.fill = to_memory(build, build.value(teal.ConstantOp(result.type.fill, result.type.dtype)))
            self.lengths = [
                build.ceildiv(result.extents[-1], _WORD_BITS**tier) for tier in range(1, depth + 1)
            ]
        self.values = per_worker(build, memory_type(result.type.dtype), [result.extents[-1]], self.fill)
        self.bitmaps = [per_worker(build, i64, [length], initial=0) for length in self.lengths]

    def add(self, coordinate: SSAValue, value: SSAValue) -> None:
        build = self.build
        update_entry(build, self.result.kind, self.values, [coordinate], value)
        for bitmap in self.bitmaps:
            bit = build.value(
                arith.ShLIOp(build.constant(1, i64), build.index_cast(build.rem(coordinate, _WORD_BITS), i64))
            )
            coordinate = build.div(coordinate, _WORD_BITS)
            build.store(build.value(arith.OrIOp(build.load(bitmap, coordinate), bit)), bitmap, coordinate)

    def drain(self, emit: Emit) -> None:
        with self.build.loop(0, self.lengths[-1]) as word:
            self.drain_word(len(self.bitmaps) - 1, word, emit)

    def drain_word(self, tier: int, word: SSAValue, emit: Emit) -> None:
        build = self.build
        if tier < 0:
            emit(word, read_entry(build, self.values, [word], self.result.type.dtype), 1)
            build.store(self.fill, self.values, word)
            return
        bits = build.variable(build.load(self.bitmaps[tier], word), "bits")
        build.store(0, self.bitmaps[tier], word)
        with build.repeat() as go_on_if:
            go_on_if(build.compare("ne", build.load(bits), 0))
            left = build.load(bits)
            build.store(build.value(arith.AndIOp(left, build.sub(left, 1))), bits)
            lowest = build.index_cast(build.value(math.CountTrailingZerosOp(left)))
            self.drain_word(tier - 1, build.add(build.mul(word, _WORD_BITS), lowest), emit)
