"""The step `stream`: write the vectors of a loop past the cache, if the target is too large to stay there.

An ordinary store first reads the line that it overwrites. `loop-stream-stores` carries the step out.
"""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter


class Stream(StepKind):
    name = "stream"
    usage = "stream(LOOP)"
    form = "n"

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        if any(loop.dimension is None for _, loop in nest.named(step.names[0])):
            return f"loop {step.names[0]} is a reduction, so it writes nothing"
        return None

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.STREAM)
