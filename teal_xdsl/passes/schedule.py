"""Apply the steps that each nest carries in its attribute `steps`.

    "split(i, io, ii, 32); parallelize(io)"   turns   for i   into   for io step 32 {parallel} { for ii }

Steps that reshape the nest act here. Those that need to know how sparse loops run (`parallelize`,
`vectorize`, `unroll`, `workspace`) leave a mark for a later pass.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.backend.target import Target, target_for
from teal_xdsl.dialects import loop
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.model.schedule import parse_schedule
from teal_xdsl.passes.steps import accumulate, fuse, marks, reshape, stage


@dataclass
class ApplySteps(RewritePattern):
    target: Target

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.BufferOp, rewriter: PatternRewriter) -> None:
        if not isinstance(text := op.attributes.pop("steps", None), StringAttr):
            return
        build, steps = Builder(rewriter), parse_schedule(text.data).steps
        # The order of the kinds is fixed, since each needs the loops as those before it leave them.
        for step in steps:
            if step.kind == "reorder":
                reshape.reorder(op, step)
            elif step.kind == "split":
                reshape.split(build, op, step)
        for step in steps:
            marks.leave_mark(op, step, self.target)
        accumulate.keep_in_register(build, op)
        for step in steps:
            if step.kind == "fuse":
                fuse.fuse(build, op, step)
            elif step.kind == "stage":
                stage.stage(build, op, step)


@dataclass(frozen=True)
class ScheduleLoops(ModulePass):
    name = "loop-schedule"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ApplySteps(target_for(self.cpu)))
