"""The step `tensorize`, which `loop-tensorize` carries out."""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter


class Tensorize(StepKind):
    name = "tensorize"
    usage = "tensorize(LOOP, INTRINSIC)"
    form = "nn"

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        return (
            f"{nest.name} is sparse, so its entries are stored one at a time" if nest.type.is_sparse else None
        )

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.TENSORIZE, step.names[1])
