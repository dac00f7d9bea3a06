"""The step `prefetch`, which `loop-prefetch` carries out."""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter


class Prefetch(StepKind):
    name = "prefetch"
    usage = "prefetch(LOOP, DISTANCE)"
    form = "n#"
    largest = 4096
    tried = (12,)

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.PREFETCH, step.number)
