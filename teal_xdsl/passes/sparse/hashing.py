"""A workspace for extents too large for a dense array: a hash table, sorted when it is drained."""

from xdsl.dialects import math
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from teal_xdsl.dialects import arith, teal
from teal_xdsl.dialects.types import memory_type
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.entries import before_loops, per_worker, read_entry, to_memory, update_entry
from teal_xdsl.passes.sparse.sinks import Result
from teal_xdsl.passes.sparse.workspaces import Emit

_EMPTY = -1
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


class HashedWorkspace:
    """Open addressing, at most half full. A list of the slots in use makes draining cost what filling did."""

    def __init__(self, build: Builder, result: Result, longest_fiber: SSAValue, with_values: bool) -> None:
        self.build, self.result = build, result
        with before_loops(build):
            zeros = build.index_cast(
                build.value(math.CountLeadingZerosOp(build.index_cast(longest_fiber, i64)))
            )
            self.shift = build.sub(zeros, 1)
            slots = build.value(arith.ShLIOp(build.constant(1), build.sub(64, self.shift)))
            self.last_slot = build.sub(slots, 1)
            self.fill = to_memory(build, build.value(teal.ConstantOp(result.type.fill, result.type.dtype)))
        self.keys = per_worker(build, INDEX, [slots], initial=_EMPTY)
        self.values = (
            per_worker(build, memory_type(result.type.dtype), [slots], self.fill) if with_values else None
        )
        self.used = per_worker(build, INDEX, [longest_fiber])
        self.count = build.variable(0, "count")

    def add(self, coordinate: SSAValue, value: SSAValue) -> None:
        build = self.build
        probe = build.variable(
            build.value(arith.ShRUIOp(build.mul(coordinate, _GOLDEN_RATIO), self.shift)), "slot"
        )
        with build.repeat() as go_on_if:
            key = build.load(self.keys, build.load(probe))
            go_on_if(build.all(build.compare("ne", key, coordinate), build.compare("ne", key, _EMPTY)))
            build.store(build.value(arith.AndIOp(build.add(build.load(probe), 1), self.last_slot)), probe)
        slot = build.load(probe)
        with build.when(build.compare("eq", build.load(self.keys, slot), _EMPTY)):
            build.store(coordinate, self.keys, slot)
            build.store(slot, self.used, build.load(self.count))
            build.store(build.add(build.load(self.count), 1), self.count)
        if self.values:
            update_entry(build, self.result.kind, self.values, [slot], value)

    def drain(self, emit: Emit) -> None:
        build, count = self.build, self.build.load(self.count)
        if self.values:
            self.sort(count)
        with build.loop(0, count) as entry:
            slot = build.load(self.used, entry)
            emit(
                build.load(self.keys, slot),
                self.values and read_entry(build, self.values, [slot], self.result.type.dtype),
                1,
            )
            build.store(_EMPTY, self.keys, slot)
            if self.values:
                build.store(self.fill, self.values, slot)

    def sort(self, count: SSAValue) -> None:
        """Shell's sort needs no more memory, and on a short fiber it is an insertion sort."""
        build = self.build
        gap = build.variable(count, "gap")
        with build.repeat() as go_on_if:
            go_on_if(build.compare("sgt", build.load(gap), 1))
            step = build.add(build.div(build.load(gap), 3), 1)
            step = build.select(build.compare("slt", step, 5), 1, step)
            build.store(step, gap)
            with build.loop(step, count) as entry:
                slot, hole = build.load(self.used, entry), build.variable(entry, "hole")
                with build.repeat() as shift_if:
                    before = build.sub(build.load(hole), step)
                    neighbour = build.load(self.used, build.max(before, 0))
                    is_greater = build.compare(
                        "sgt", build.load(self.keys, neighbour), build.load(self.keys, slot)
                    )
                    shift_if(build.all(build.compare("sge", before, 0), is_greater))
                    before = build.sub(build.load(hole), step)
                    build.store(build.load(self.used, before), self.used, build.load(hole))
                    build.store(before, hole)
                build.store(slot, self.used, build.load(hole))
