"""The step `share`, which `sparse-assemble` carries out: the target takes an operand's index arrays."""

from collections.abc import Sequence
from dataclasses import replace

from teal_xdsl.core.assembly import can_share
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.nests import NestRewriter, name_of


class Share(StepKind):
    name = "share"
    usage = "share(TENSOR)"
    form = "n"
    phase = Phase.STORE

    def loops(self, step: Step) -> Sequence[str]:
        return ()

    def tensors(self, step: Step) -> Sequence[str]:
        return step.names

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        return None if nest.type.is_sparse else f"{nest.name} is dense, so it has no index arrays"

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        return replace(nest, is_shared=True)

    def apply(self, step: Step, nest: NestRewriter) -> None:
        (name,), update = step.names, nest.op.updates[0]
        mask = update.mask and update.mask.owner
        access = mask.of.owner if isinstance(mask, teal.PresentOp) else None
        if (
            not isinstance(access, teal.AccessOp)
            or name_of(access.tensor) != name
            or update.kind.data != "assign"
        ):
            raise step.error(f"{nest.sketch.name} does not store just the entries that {name} does")
        own, other = (tensor_type_of(each.type) for each in (nest.op.result, access.tensor))
        if access.outside or not can_share(own, update.subscripts, other, access.subscripts):
            raise step.error(f"{nest.sketch.name} and {name} do not list the same levels in the same order")
        Mark.SHARED.put(nest.op)
