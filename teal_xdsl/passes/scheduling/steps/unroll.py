"""The step `unroll`, which `loop-unroll` carries out."""

from math import prod

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter

_MOST_COPIES = 256


class Unroll(StepKind):
    name = "unroll"
    usage = "unroll(LOOP, FACTOR)"
    form = "n#"
    largest = 64
    tried = (1, 2, 4)

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        loops = self.marked(step, nest, step.number).loops
        for chain in nest.chains:
            indices = chain.around | {each.index for each in chain.loops}
            factors = {each.name: each.marks.get(self.name) or 1 for each in loops if each.index in indices}
            if prod(factors.values()) > _MOST_COPIES:
                return f"a loop's body may be copied at most {_MOST_COPIES} times"
        return nest.needs_order(step.names[0])

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.UNROLL, step.number)
