"""Let each chunk of a loop marked `balance` take only its own part of a row.

    for i { for p = begin to end }   becomes   for i { for p = max(begin, first - i) to min(end, last - i) }

where `first` and `last` are the chunk's steps on the path that `gpu-spread-loops` has cut into equal parts.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import error_at, find, is_top_level
from teal_xdsl.ir.builder import Builder


@dataclass(frozen=True)
class BalanceRows(ModulePass):
    name = "gpu-balance"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for parallel in find(op, loop.ParallelOp):
            if not (marked := [each for each in find(parallel, loop.ForOp) if each.has(Mark.BALANCE)]):
                continue
            rows, entries, length = marked[0], marked[-1], marked[0].number(Mark.BALANCE) or 1
            if len(marked) != 2 or is_top_level(entries.start) or not entries.has(Mark.ON_POSITIONS):
                raise error_at(
                    rows, "cannot apply the step balance: its second loop must walk a row's entries"
                )
            build = Builder(InsertPoint.before(entries))
            first = build.sub(build.mul(parallel.chunk, length), rows.counter)
            entries.operands = [
                build.max(entries.start, first),
                build.min(entries.stop, build.add(first, length)),
            ]
            for each in marked:
                Mark.BALANCE.take(each)
