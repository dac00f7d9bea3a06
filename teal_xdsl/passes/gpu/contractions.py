"""A nest of dense loops around one reduction, and how to compute its values at other coordinates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from xdsl.dialects import memref as xdsl_memref
from xdsl.dialects.builtin import IntegerAttr, MemRefType, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, Operation, SSAValue

from teal_xdsl.dialects import loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import dependents, is_defined_in, is_top_level
from teal_xdsl.ir.builder import Builder, constant_value, enclosing_function
from teal_xdsl.ir.walking import walk

TILE = 64
SHARED = IntegerAttr(3, i64)
"""The number of shared memory among NVVM's address spaces."""
Place = dict[SSAValue, SSAValue]
"""What stands for the nest's counters, and for the values that have been computed from them."""


@dataclass(frozen=True)
class Staged:
    side: int
    sources: Sequence[SSAValue]
    prepare: Callable[[Sequence[SSAValue], SSAValue], SSAValue]
    """Makes what is stored from the sources' values, and from whether the reduction reaches that far."""
    memory: SSAValue


def shared_memory(build: Builder, element: Attribute, shape: Sequence[int]) -> SSAValue:
    module = enclosing_function(build.point.block).parent_block()
    assert module is not None
    name = f"shared{sum(isinstance(op, xdsl_memref.GlobalOp) for op in module.ops)}"
    type = MemRefType(element, shape, memory_space=SHARED)
    module.add_op(xdsl_memref.GlobalOp.get(StringAttr(name), type, UnitAttr(), alignment=32))
    return build.value(xdsl_memref.GetGlobalOp(name, type))


@dataclass(frozen=True)
class Contraction:
    free: Sequence[loop.ForOp]
    reductions: Sequence[loop.ForOp]
    start: loop.UpdateOp
    update: loop.UpdateOp
    total: SSAValue
    """The reduction's value, once it is complete."""
    result: loop.UpdateOp

    @staticmethod
    def of(loops: Sequence[loop.ForOp]) -> "Contraction | None":
        ops = walk(loops[0])
        free = [each for each in loops if not each.has(Mark.REDUCTION)]
        is_nested = all(inner.parent_op() is outer for outer, inner in pairwise(loops))
        is_whole = all(constant_value(e.start) == 0 and e.step == 1 and is_top_level(e.stop) for e in loops)
        effects = [op for op in ops if op not in loops and (op.regions or not op.results)]
        writes = [op for op in effects if isinstance(op, loop.UpdateOp)]
        if not (is_nested and is_whole and len(free) < len(loops) and len(writes) == len(effects) == 3):
            return None
        start, update, result = writes
        totals = [op.results[0] for op in ops if isinstance(op, memref.LoadOp) and op.memref is start.target]
        is_summed = (
            update.target is start.target and update.parent_op() is loops[-1] and not update.subscripts
        )
        if not (is_summed and len(totals) == 1 and dtype_of(update.value.type).bits <= 64):
            return None
        return Contraction(free, loops[len(free) :], start, update, totals[0], result)

    @cached_property
    def sides(self) -> list[loop.ForOp]:
        return sorted(filter(Mark.SIDE.on, self.free), key=lambda each: each.number(Mark.SIDE) or 0)

    @cached_property
    def _moving(self) -> dict[loop.ForOp, set[SSAValue]]:
        return {each: dependents(each, each.counter) for each in (*self.sides, self.reductions[-1])}

    def moves(self, value: SSAValue, along: loop.ForOp) -> bool:
        return value in self._moving[along]

    def sides_of(self, value: SSAValue) -> list[int]:
        return [side for side, each in enumerate(self.sides) if self.moves(value, each)]

    def is_contiguous(self, values: Iterable[SSAValue], along: loop.ForOp) -> bool:
        """Whether a load from which they are computed runs along its last dimension with a loop."""
        for op in (value.owner for value in values if self.moves(value, along)):
            if isinstance(op, memref.LoadOp | loop.ReadOp):
                subscripts = op.indices if isinstance(op, memref.LoadOp) else op.subscripts
                return self.moves(subscripts[-1], along)
            if isinstance(op, Operation) and self.is_contiguous(op.operands, along):
                return True
        return False

    def moved(self, build: Builder, corner: Place, offsets: Mapping[loop.ForOp, SSAValue]) -> Place:
        """No counter passes the last of its loop."""
        place = Place(corner)
        for each, offset in offsets.items():
            place[each.counter] = build.min(build.add(corner[each.counter], offset), build.sub(each.stop, 1))
        return place

    def value_at(self, build: Builder, value: SSAValue, place: Place) -> SSAValue:
        if value not in place and is_defined_in(value, self.free[0]):
            assert isinstance(value.owner, Operation)
            for operand in value.owner.operands:
                self.value_at(build, operand, place)
            build.insert(value.owner.clone(place))
        return place.get(value, value)
