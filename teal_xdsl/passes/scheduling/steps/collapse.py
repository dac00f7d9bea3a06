"""The step `collapse`, which `loop-collapse` carries out."""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter


class Collapse(StepKind):
    name = "collapse"
    usage = "collapse(LOOP)"
    form = "n"

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        if nest.type.is_sparse or nest.is_update or any(each.dimension is None for each in nest.loops):
            return "only a nest that assigns each entry of a dense tensor once can be collapsed"
        if nest.named(step.names[0])[0][1] is nest.loops[-1]:
            return f"loop {step.names[0]} has no loop inside it"
        return None

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.COLLAPSE)
