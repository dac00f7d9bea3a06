"""Let a dense temporary share its outermost loop with its only reader, so that it shrinks to a row."""

from collections.abc import Sequence
from dataclasses import replace

from teal_xdsl.model.schedule import Step
from teal_xdsl.model.terms import Variable
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.nests import Nest

_WORTH_SHRINKING = 30_000
"""A temporary with fewer entries stays in the cache anyway."""


def fuse_rows(
    nests: list[Nest], results: Sequence[Variable], estimates: Estimates, scheduled_by_user: set[str]
) -> list[Nest]:
    nests = list(nests)
    for place, producer in enumerate(nests):
        temporary = producer.statement.target
        readers = [
            n
            for n, each in enumerate(nests)
            if any(a.variable == temporary for a in each.statement.body.accesses)
        ]
        if len(readers) != 1 or temporary in results:
            continue
        consumer = nests[readers[0]]
        is_open = not scheduled_by_user & {temporary.name, consumer.statement.target.name}
        if (
            is_open
            and estimates.entries(temporary) > _WORTH_SHRINKING
            and _shares_outer_loop(producer, consumer)
        ):
            step = Step("fuse", (temporary.name, consumer.loops.order[0].name))
            nests[readers[0]] = consumer = _with_steps(consumer, [*_steps(consumer), step])
        if any(step.kind == "fuse" and step.names[0] == temporary.name for step in _steps(consumer)):
            nests[place] = _with_steps(
                producer, [step for step in _steps(producer) if step.kind != "parallelize"]
            )
    return nests


def _steps(nest: Nest) -> tuple[Step, ...]:
    return nest.statement.steps or ()


def _with_steps(nest: Nest, steps: Sequence[Step]) -> Nest:
    return replace(nest, statement=replace(nest.statement, steps=tuple(steps)))


def _shares_outer_loop(producer: Nest, consumer: Nest) -> bool:
    temporary, indices = producer.statement.target, producer.statement.indices
    if (
        temporary.type.is_sparse
        or len(indices) < 2
        or producer.loops.order[0] not in indices
        or not consumer.loops.order
    ):
        return False
    for nest in (producer, consumer):
        outermost = nest.loops.order[0].name
        if any(
            step.kind == "split"
            or (step.kind in ("vectorize", "unroll", "prefetch") and step.names[0] == outermost)
            for step in _steps(nest)
        ):
            return False
    dimension = indices.index(producer.loops.order[0])
    reads = [access for access in consumer.statement.body.accesses if access.variable == temporary]
    return all(
        each.subscripts[dimension].alone == consumer.loops.order[0] and each.outside is None for each in reads
    )
