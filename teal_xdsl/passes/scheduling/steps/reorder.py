"""The step `reorder`. Entries are independent and reductions commute, so only a recurrence limits it.

reorder(k, i):   for i { for j { for k } }   becomes   for k { for j { for i } }
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Loop, Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop
from teal_xdsl.ir.nests import NestRewriter, chain_of


class Reorder(StepKind):
    name = "reorder"
    usage = "reorder(LOOP, LOOP, ...)"
    form = "n+"
    phase = Phase.RESHAPE

    def loops(self, step: Step) -> Sequence[str]:
        return step.names

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        if len(set(step.names)) < len(step.names):
            return "it names a loop twice"
        chains = [chain.loops for chain in nest.chains if _places(step, [each.name for each in chain.loops])]
        if not chains:
            return "some of these loops belong to an inner reduction, and cannot leave it"
        for loops in (_reordered(step, chain) for chain in chains):
            for depth, inner in enumerate(loops):
                if inner.tile_of in [each.name for each in loops[depth:]]:
                    return f"{inner.name} runs over a tile of {inner.tile_of}, so it must stay inside"
        return _obstacle_in_recurrence(nest.chains[0].loops, _reordered(step, nest.chains[0].loops))

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        return nest.with_loops(lambda loops: _reordered(step, loops))

    def apply(self, step: Step, nest: NestRewriter) -> None:
        for chain in [chain_of(each) for each in nest.loops_named(step.names[0])]:
            if places := _places(step, [each.label.data for each in chain]):
                _nest_in_order(chain, [chain[place] for place in places])


def _obstacle_in_recurrence(before: Sequence[Loop], after: Sequence[Loop]) -> str | None:
    steps = [each for each in before if each.is_sequential]
    if steps != [each for each in after if each.is_sequential]:
        return f"the steps of the recurrence must keep the order {', '.join(each.name for each in steps)}"
    for outer in after[: after.index(steps[-1])] if steps else ():
        if outer.is_within_step:
            return f"{outer.name} reads what earlier steps wrote, so it must stay inside {steps[-1].name}"
    return None


def _places(step: Step, names: list[str]) -> list[int] | None:
    """Where each loop of the new order stood, if the chain has all that the step names."""
    if not set(step.names) <= set(names):
        return None
    wanted = iter(step.names)
    return [names.index(next(wanted) if name in step.names else name) for name in names]


def _reordered(step: Step, loops: Sequence[Loop]) -> list[Loop]:
    return [loops[place] for place in _places(step, [each.name for each in loops]) or range(len(loops))]


def _nest_in_order(chain: list[loop.ForOp], order: list[loop.ForOp]) -> None:
    block = chain[0].parent_block()
    assert block is not None
    # What stands before a loop computes its bounds, and moves with it.
    blocks = [block, *(each.body.block for each in chain)]
    contents: list[list[Operation]] = [list(each.ops) for each in blocks]
    for op in (op for ops in contents for op in ops):
        op.detach()
    for each in order:
        block.add_ops(contents[chain.index(each)])
        block = each.body.block
    block.add_ops(contents[-1])
