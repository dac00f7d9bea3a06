"""Apply the steps that each nest carries in its attribute `steps`.

    "split(i, io, ii, 32); parallelize(io)"   turns   for i   into   for io step 32 {parallel} { for ii }

Each kind of step has its file in `steps/`.
"""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.schedule import parse_schedule
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.nests import NestRewriter
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.scheduling.accumulate import keep_in_register
from teal_xdsl.passes.scheduling.sketches import sketch_of
from teal_xdsl.passes.scheduling.steps import STEPS


@dataclass
class ApplySteps(RewritePattern):
    target: Target
    scheduled: dict[str, Sketch] = field(default_factory=dict[str, Sketch])

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.BufferOp, rewriter: PatternRewriter) -> None:
        if not isinstance(text := Mark.STEPS.take(op), StringAttr):
            return
        nest = NestRewriter(op, Builder(rewriter), sketch_of(op, self.scheduled))
        steps = list(STEPS.follow(parse_schedule(text.data).steps, nest.sketch, self.target))
        for phase in Phase:
            if phase is Phase.PLACE:
                keep_in_register(nest.build, op)
            for step, sketch in steps:
                if (kind := STEPS.kinds[step.kind]).phase is phase:
                    nest.sketch = sketch
                    kind.apply(step, nest)
        self.scheduled[op.label.data] = nest.sketch


@dataclass(frozen=True)
class ScheduleLoops(ModulePass):
    name = "loop-schedule"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ApplySteps(target_for(self.cpu)))
