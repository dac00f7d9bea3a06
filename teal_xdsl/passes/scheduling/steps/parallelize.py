"""The step `parallelize`, which `loop-parallelize` carries out."""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter


class Parallelize(StepKind):
    name = "parallelize"
    usage = "parallelize(LOOP)"
    form = "n"
    tried = (None,)

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        loops = nest.chains[0].loops
        if nest.is_update and nest.type.is_sparse:
            return f"threads could meet at an entry of {nest.name}"
        for chain, marked in nest.named(step.names[0]):
            if chain is not nest.chains[0]:
                return "the loop belongs to an inner reduction; give that a statement of its own"
            if others := [each for each in loops if each is not marked and self.name in each.marks]:
                return f"loop {others[0].name} is parallel already"
            if marked is not loops[0] and marked.dimension is None and not marked.is_sequential:
                return "a reduction runs in parallel only as the outermost loop; reorder it first"
            if marked is not loops[0] and nest.type.is_sparse:
                return "a sparse result is built in parallel only over the outermost loop"
        return nest.needs_order(step.names[0])

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.PARALLEL)
