"""A kind of step that is a sequence of other steps, as tiling is two splits and a reorder."""

from abc import abstractmethod
from collections.abc import Sequence

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.ir.nests import NestRewriter
from teal_xdsl.passes.scheduling.steps import STEPS


class CompoundStep(StepKind):
    phase = Phase.RESHAPE

    @abstractmethod
    def parts(self, step: Step) -> Sequence[Step]:
        """Steps of its own phase, in order."""

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        for part in self.parts(step):
            if STEPS.kind_of(part).phase is not self.phase:
                raise step.error(f"its part {part} belongs to another phase")
            if reason := STEPS.obstacle(part, nest):
                raise step.error(reason)
            nest = STEPS.kind_of(part).after(part, nest, target)
        return nest

    def apply(self, step: Step, nest: NestRewriter) -> None:
        for part in self.parts(step):
            STEPS.kind_of(part).apply(part, nest)
