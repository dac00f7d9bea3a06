"""The steps that map loops to a GPU's threads. The passes of `passes/gpu` carry them out."""

from collections.abc import Sequence

from teal_xdsl.core.atomics import has_atomic
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.nests import NestRewriter
from teal_xdsl.passes.scheduling.steps.parallelize import Parallelize


class _OnGpu(StepKind):
    def loops(self, step: Step) -> Sequence[str]:
        return step.names

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        if not target.is_device:
            raise step.error("it is a step for a GPU")
        return super().after(step, nest, target)


class Spread(_OnGpu):
    """Each combination of the loops' coordinates gets a thread, and neighbours differ in the last."""

    name = "spread"
    usage = "spread(LOOP, ...)"
    form = "n+"

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        if reason := Parallelize().obstacle(step, nest):
            return reason
        names = [each.name for each in nest.chains[0].loops]
        if names[names.index(step.names[0]) :][: len(step.names)] != list(step.names):
            return "expected loops that lie directly inside one another, from the outermost"
        loops = [nest.named(name)[0][1] for name in step.names]
        if len(loops) > 1 and (nest.type.is_sparse or any(each.dimension is None for each in loops)):
            return "several loops are spread only over the dimensions of a dense result"
        return next(filter(None, map(nest.needs_order, step.names)), None)

    def apply(self, step: Step, nest: NestRewriter) -> None:
        for name in step.names:
            nest.mark(name, Mark.PARALLEL)


class Block(_OnGpu):
    """A block of threads computes a tile of two dimensions, from operands staged in its shared memory."""

    name = "block"
    usage = "block(LOOP, LOOP)"
    form = "nn"

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        loops = nest.chains[0].loops
        free = [each.name for each in loops if each.dimension is not None]
        if nest.type.is_sparse or any(each.is_sequential or each.span for each in loops):
            return "expected a dense result whose loops are neither split nor a recurrence's"
        if len(set(step.names) & set(free)) < 2 or free != [each.name for each in loops[: len(free)]]:
            return "expected two dimensions of the result, and all of those outside the reductions"
        return None

    def apply(self, step: Step, nest: NestRewriter) -> None:
        for side, name in enumerate(step.names):
            nest.mark(name, Mark.SIDE, side)


class Balance(_OnGpu):
    """Threads get equal numbers of a matrix's entries, wherever its rows end."""

    name = "balance"
    usage = "balance(ROW_LOOP, ENTRY_LOOP, ENTRIES)"
    form = "nn#"
    largest = 2**20

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        chain = nest.chains[0]
        names = [each.name for each in chain.loops]
        if names[:1] != [step.names[0]] or step.names[1] not in names[1:]:
            return "expected the outermost loop, and one inside it that is no inner reduction's"
        if nest.is_shared:
            return None
        if nest.type.is_sparse or any(each.is_sequential for each in chain.loops):
            return "expected a result that shares its pattern, or a dense one that is no recurrence"
        return (
            None if has_atomic(chain.operator or "", chain.dtype) else "expected a reduction that has atomics"
        )

    def apply(self, step: Step, nest: NestRewriter) -> None:
        nest.mark(step.names[0], Mark.PARALLEL)
        for name in step.names:
            nest.mark(name, Mark.BALANCE, step.number)
