"""The schedules that differ from a plan's by one change, for `tune` to time. The planner completes each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, zip_longest
from typing import TypeVar

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.nests import Nest, NestPlanner
from teal_xdsl.planner.orders import rearrangements
from teal_xdsl.planner.plan import Plan
from teal_xdsl.planner.register_tiles import as_dense_contraction
from teal_xdsl.planner.sketches import sketch_of

T = TypeVar("T")
Steps = list[Step]
_LEAST_SHARE = 0.02
"""Of the plan's cost, for a nest to be worth changing."""
_TILE = 32


def neighbours(plan: Plan, machine: Machine) -> Iterator[str]:
    """Nests take turns, from the costliest, and so do the kinds of change."""
    costs = sorted(((predicted_cost(nest, plan), nest) for nest in plan.nests), key=lambda pair: -pair[0])
    costly = [nest for cost, nest in costs if cost >= _LEAST_SHARE * costs[0][0]]
    return _in_turns([_with_changed(nest, plan, machine) for nest in costly])


def predicted_cost(nest: Nest, plan: Plan) -> float:
    """A nest that is split like a contraction is taken to run like one."""
    contraction = _is_split(nest) and as_dense_contraction(nest.statement, plan.estimates)
    return contraction.cost if contraction else nest.cost


def _is_split(nest: Nest) -> bool:
    return any(step.kind == "split" for step in nest.statement.steps or ())


def _in_turns(sources: Sequence[Iterable[T]]) -> Iterator[T]:
    return (each for each in chain.from_iterable(zip_longest(*sources)) if each is not None)


def _with_changed(nest: Nest, plan: Plan, machine: Machine) -> Iterator[str]:
    # The planner widens sums to suit whatever the other steps are; the answer's digits depend on that.
    steps = [
        step for step in nest.statement.steps or () if machine.steps.kind_of(step).phase is not Phase.RETYPE
    ]
    start = sketch_of(nest.statement, plan.estimates.support)
    reshaping = [step for step in steps if machine.steps.kind_of(step).phase is Phase.RESHAPE]
    sketch = machine.steps.after(reshaping, start, machine.target)
    others = [
        replace(step, nest=each.statement.target.name)
        for each in plan.nests
        for step in each.statement.steps or ()
        if each is not nest
    ]
    changes = [
        _other_orders(nest, plan),
        _other_numbers(steps),
        _one_more(steps, sketch, machine),
        ([each for each in steps if each is not step] for step in steps),
        _other_structures(nest, steps, sketch),
    ]
    for changed in _in_turns(changes):
        named = [replace(step, nest=nest.statement.target.name) for step in changed]
        yield "; ".join(map(str, [*others, *named]))


def _other_orders(nest: Nest, plan: Plan) -> Iterator[Steps]:
    search = NestPlanner(nest.statement, plan.estimates)
    for order in sorted(rearrangements(nest.loops.order), key=lambda order: search.with_order(order).cost):
        if order != nest.loops.order or _is_split(nest):
            yield [Step("reorder", tuple(index.name for index in order))]


def _other_numbers(steps: Steps) -> Iterator[Steps]:
    for step in reversed(steps):
        for number in (step.number // 2, step.number * 2) if step.number else ():
            yield [replace(each, number=number) if each is step else each for each in steps]


def _one_more(steps: Steps, sketch: Sketch, machine: Machine) -> Iterator[Steps]:
    """In place of any step of its kind. Inner loops come first, since they matter most."""
    for name in dict.fromkeys(loop.name for loop in reversed(sketch.loops)):
        kinds = machine.steps.kinds.values()
        tried = [[Step(kind.name, (name,), number) for number in kind.tried] for kind in kinds]
        for step in _in_turns(tried):
            if not machine.steps.obstacle(step, sketch):
                yield [*(each for each in steps if each.kind != step.kind), step]


def _other_structures(nest: Nest, steps: Steps, sketch: Sketch) -> Iterator[Steps]:
    if sketch.type.is_sparse:
        for kind in ("dense", "hashed", "sorted"):
            yield [*(each for each in steps if each.kind != "workspace"), Step("workspace", (kind,))]
        return
    names = [index.name for index in nest.loops.order]
    is_dense = not any(access.variable.type.is_sparse for access in nest.loops.scope.all_accesses)
    if is_dense and not _is_split(nest):
        for pair in combinations(names, 2):
            splits = [Step("split", (name, f"{name}_outer", f"{name}_inner"), _TILE) for name in pair]
            inner = [f"{name}_inner" if name in pair else name for name in names]
            order = Step("reorder", (*(f"{name}_outer" for name in pair), *inner))
            yield [*splits, order, Step("vectorize", (inner[-1],)), Step("parallelize", order.names[:1])]
