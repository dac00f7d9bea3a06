"""The step `workspace`, which `sparse-assemble` carries out."""

from collections.abc import Sequence

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter

_BITMAP_DEPTH = 3


class Workspace(StepKind):
    name = "workspace"
    usage = "workspace(sorted), workspace(hashed) or workspace(dense, DEPTH)"
    form = "n#?"
    largest = 4

    def check_syntax(self, step: Step) -> None:
        super().check_syntax(step)
        if step.names[0] not in ("dense", "hashed", "sorted"):
            raise step.error(f"expected {self.usage}")

    def loops(self, step: Step) -> Sequence[str]:
        return ()

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        return None if nest.type.is_sparse else f"{nest.name} is dense, so it needs no workspace"

    def apply(self, step: Step, nest: NestRewriter) -> None:
        match step.names[0]:
            case "dense":
                Mark.WORKSPACE.put(nest.op, step.number or _BITMAP_DEPTH)
            case "hashed":
                Mark.WORKSPACE.put(nest.op, 0)
            case _:
                Mark.WORKSPACE.take(nest.op)
