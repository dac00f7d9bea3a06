"""Let a dense temporary share its outermost loop with its only reader, so that it shrinks to a row."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase
from teal_xdsl.core.terms import Block, Line, Statement, Variable
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.inlining import readers_by_variable
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.nests import Nest
from teal_xdsl.planner.sketches import sketch_of
from teal_xdsl.planner.widths import WIDEST, width

_WORTH_SHRINKING = 30_000
"""A temporary with fewer entries stays in the cache anyway."""


@dataclass
class RowFuser:
    nests: Mapping[Variable, Nest]
    estimates: Estimates
    machine: Machine
    scheduled_by_user: set[str]

    def lines(self, lines: Sequence[Line], results: Iterable[Variable]) -> tuple[Line, ...]:
        """Nothing is fused into a block, or out of one."""
        own = [each for each in lines if isinstance(each, Statement) and each.target in self.nests]
        needed = {*results, *(each.start for each in own if each.start)}
        needed = needed.union(*(each.reads for each in lines if isinstance(each, Block)))
        nests = [replace(self.nests[each.target], statement=each) for each in own]
        nests = _fuse_rows(nests, needed, self.estimates, self.machine, self.scheduled_by_user)
        fused = {nest.statement.target: nest.statement for nest in nests}
        return tuple(
            self.block(each) if isinstance(each, Block) else fused.get(each.target, each) for each in lines
        )

    def block(self, block: Block) -> Block:
        bodies = (replace(body, lines=self.lines(body.lines, body.yielded)) for body in block.bodies)
        return replace(block, bodies=tuple(bodies))


def _fuse_rows(
    nests: list[Nest],
    results: Container[Variable],
    estimates: Estimates,
    machine: Machine,
    scheduled_by_user: set[str],
) -> list[Nest]:
    nests = list(nests)
    places_of_readers = readers_by_variable([nest.statement for nest in nests])
    widths = [width(nest.statement.body) for nest in nests]
    for place, producer in enumerate(nests):
        temporary = producer.statement.target
        readers = list(places_of_readers[temporary])
        if len(readers) != 1 or temporary in results:
            continue
        consumer = nests[readers[0]]
        is_open = not scheduled_by_user & {temporary.name, consumer.statement.target.name}
        if (
            is_open
            and widths[place] + widths[readers[0]] <= WIDEST
            and estimates.entries(temporary) > _WORTH_SHRINKING
            and (step := _fusion(producer, consumer, estimates, machine))
        ):
            widths[readers[0]] += widths[place]
            nests[readers[0]] = consumer = _with_steps(consumer, [*_steps(consumer), step])
        if any(step.kind == "fuse" and step.names[0] == temporary.name for step in _steps(consumer)):
            nests[place] = _with_steps(producer, _serial_steps(producer))
    return nests


def _steps(nest: Nest) -> tuple[Step, ...]:
    return nest.statement.steps or ()


def _with_steps(nest: Nest, steps: Sequence[Step]) -> Nest:
    return replace(nest, statement=replace(nest.statement, steps=tuple(steps)))


def _serial_steps(nest: Nest) -> list[Step]:
    return [step for step in _steps(nest) if step.kind != "parallelize"]


def _fusion(producer: Nest, consumer: Nest, estimates: Estimates, machine: Machine) -> Step | None:
    def sketch(nest: Nest) -> Sketch:
        own = [step for step in _serial_steps(nest) if machine.steps.kind_of(step).phase is not Phase.PLACE]
        return machine.steps.after(own, sketch_of(nest.statement, estimates.support), machine.target)

    if not (producer.loops.order and consumer.loops.order) or consumer.statement.sweeps:
        return None
    first, second = sketch(producer), sketch(consumer)
    # Tiles and steps on the outermost loops are worth more than the fusion that would undo them.
    if any(
        nest.chains[0].loops[0].marks or any(each.span for each in nest.loops) for nest in (first, second)
    ):
        return None
    step = Step("fuse", (first.name, second.loops[0].name))
    return None if machine.steps.obstacle(step, replace(second, temporaries={first.name: first})) else step
