"""The step `vectorize`, which `loop-vectorize` carries out."""

from teal_xdsl.core.dtypes import ONLY_COMPLEX_SUMS
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter

_LONGEST_VECTOR_TILE = 64


class Vectorize(StepKind):
    name = "vectorize"
    usage = "vectorize(LOOP) or vectorize(LOOP, LANES)"
    form = "n#?"
    largest = 256
    tried = (None, 1, 4)

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        is_appended = nest.type.is_sparse and not nest.is_shared
        for chain, marked in nest.named(step.names[0]) if step.number != 1 else ():
            if is_appended and chain is nest.chains[0] and marked not in chain.trailing_reductions:
                return f"{nest.name} is sparse, so its entries are stored one at a time"
            inside = [each for each in nest.chains if each is chain or marked.index in each.around]
            if any(each.dtype.kind == "c" and each.operator not in (None, "add") for each in inside):
                return ONLY_COMPLEX_SUMS
        return nest.needs_order(step.names[0])

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        """A short tile is one vector, however many registers that takes."""
        span = nest.named(step.names[0])[0][1].span
        natural = span if span and span <= _LONGEST_VECTOR_TILE else target.lanes(nest.widest)
        return self.marked(step, nest, step.number or natural)

    def apply(self, step: Step, nest: NestRewriter) -> None:
        _, marked = nest.sketch.named(step.names[0])[0]
        nest.mark(step.names[0], Mark.VECTORIZE, marked.marks[self.name])
