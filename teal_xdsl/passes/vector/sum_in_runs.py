"""Sum each run of a loop marked `run` in single precision, and the runs in double.

    for j = 0 to n {run = 256} { sum += v }
    becomes   for start step 256 { for j = start to start + 256 { sum += v };  wide += f64(sum);  sum = 0 }
              sum = f32(wide)

So the error of a sum is that of one run, however long it is. A loop that is one run long skips the doubles.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp, f32, f64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import ancestors, find, is_defined_in
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import convert
from teal_xdsl.ir.rewriting import apply_patterns


class SplitIntoRuns(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        length = (op.number(Mark.RUN) or 0) * op.step
        if not Mark.RUN.take(op) or not (total := _sum_of(op)):
            return
        build, whole = Builder(rewriter), _outermost_loop(op, total)
        with build.at(InsertPoint.before(whole)):
            is_long = (
                build.compare("sgt", build.sub(op.stop, op.start), length) if whole is op else build.all()
            )
            wide = build.value(memref.AllocaOp.get(f64, shape=[]))
            with build.when(is_long):
                build.insert(loop.UpdateOp("assign", wide, [], build.constant(0, f64)))
        with build.at(InsertPoint.after(whole)), build.when(is_long):
            build.insert(loop.UpdateOp("assign", total, [], convert(build, build.load(wide), f32)))
        with (
            build.at(InsertPoint.before(op)),
            build.inside(loop.ForOp("run", op.start, op.stop, length)) as (start,),
        ):
            op.operands = [start, build.min(build.add(start, length), op.stop)]
            op.detach()
            build.insert(op)
            with build.when(is_long):
                build.insert(loop.UpdateOp("add", wide, [], convert(build, build.load(total), f64)))
                build.insert(loop.UpdateOp("assign", total, [], build.constant(0, f32)))


def _sum_of(header: loop.ForOp) -> SSAValue | None:
    """The cell that a loop adds to. The run that only counts a sparse result's entries has none."""
    for update in find(header, loop.UpdateOp):
        is_sum = update.kind.data == "add" and update.value.type == f32 and not update.subscripts
        if is_sum and not is_defined_in(update.target, header):
            return update.target
    return None


def _outermost_loop(header: loop.ForOp, total: SSAValue) -> Operation:
    """Of all that add to the cell."""
    loops = [op for op in (header, *ancestors(header)) if isinstance(op, loop.ForOp | scf.WhileOp)]
    return [op for op in loops if not is_defined_in(total, op)][-1]


@dataclass(frozen=True)
class SumInRuns(ModulePass):
    name = "loop-sum-in-runs"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, SplitIntoRuns())
