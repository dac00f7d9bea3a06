"""Let an innermost loop do the work of the loops marked `collapse` around it, where rows follow without gaps.

    for i = a to b {collapse} { for j = 0 to n { Y[i, j] = X[i, j] } }
    becomes   for i = a to a + 1 { for j = 0 to (b - a) * n { Y[i, j] = X[i, j] } }

The strides choose between these bounds and the old ones at run time. So short rows still fill whole vectors.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import find, is_defined_in
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.passes.vector.lanes import access_of


def _arrays_along(loops: list[loop.ForOp]) -> list[SSAValue] | None:
    """None unless the counters serve only as the last subscripts of accesses, in their order."""
    counters, (outer, *inner) = [each.counter for each in loops], loops
    is_whole = all(constant_value(each.start) == 0 and not is_defined_in(each.stop, outer) for each in inner)
    if not is_whole or any(each.step != 1 or each.has(Mark.UNROLL) for each in loops):
        return None
    if any(find(each, loop.ForOp) != loops[depth + 1 :] for depth, each in enumerate(loops)):
        return None
    arrays: dict[SSAValue, None] = {}
    users: dict[Operation, None] = {use.operation: None for counter in counters for use in counter.uses}
    for user in users:
        memory, subscripts = access_of(user) or (None, ())
        if not memory or [*subscripts[-len(loops) :]] != counters or is_defined_in(memory, outer):
            return None
        if any(each in counters for each in subscripts[: -len(loops)]):
            return None
        arrays[memory] = None
    return [*arrays]


def _collapse(loops: list[loop.ForOp], arrays: list[SSAValue]) -> None:
    *outer, inner = loops
    build = Builder(InsertPoint.before(loops[0]))
    strides = [build.insert(memref.ExtractStridedMetaDataOp(each)).strides for each in arrays]
    count, is_compact = inner.stop, build.all()
    for depth, each in enumerate(reversed(outer), start=2):
        is_compact = build.all(is_compact, *(build.compare("eq", own[-depth], count) for own in strides))
        trips = build.max(build.sub(each.stop, each.start), 0)
        count = build.select(is_compact, build.mul(count, trips), count)
        first_only = build.min(each.stop, build.add(each.start, 1))
        each.operands = [each.start, build.select(is_compact, first_only, each.stop)]
    inner.operands = [inner.start, count]


@dataclass(frozen=True)
class CollapseLoops(ModulePass):
    name = "loop-collapse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for header in find(op, loop.ForOp):
            loops = [header, *find(header, loop.ForOp)] if header.has(Mark.COLLAPSE) else []
            is_marked = len(loops) > 1 and all(each.has(Mark.COLLAPSE) for each in loops[:-1])
            Mark.COLLAPSE.take(header)
            if is_marked and (arrays := _arrays_along(loops)):
                for each in loops:
                    Mark.COLLAPSE.take(each)
                _collapse(loops, arrays)
