"""Let dense temporaries share their outer loops with the nest that needs them, so that they shrink to rows.

    m(i) = max(j, A(i,j));  E(i,j) = exp(A(i,j) - m(i));  s(i) = E(i,j);  P(i,j) = E(i,j) / s(i)

becomes one loop over i, in which a row of A and a row of E stay in the cache.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from math import prod

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Loop, Sketch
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
_FIRST_LEVEL_BYTES = 2**15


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
    readers = readers_by_variable([nest.statement for nest in nests])
    places = {
        nest.statement.target: place
        for place, nest in enumerate(nests)
        if nest.statement.target not in results and nest.statement.target.name not in scheduled_by_user
        if nest.statement.is_formula and nest.loops.order and not nest.statement.target.type.is_sparse
    }
    fused = {step.names[0] for nest in nests for step in _steps(nest) if step.kind == "fuse"}
    for place in reversed(range(len(nests))):
        statement = nests[place].statement
        is_open = statement.target.name not in {*fused, *scheduled_by_user} and not statement.sweeps
        if is_open and nests[place].loops.order and not statement.reads.isdisjoint(places):
            steps = _Gatherer(nests, places, readers, estimates, machine).best_for(place)
            nests[place] = _with_steps(nests[place], [*_steps(nests[place]), *steps])
            fused |= {step.names[0] for step in steps}
    return [_with_steps(n, _steps_once_fused(n)) if n.statement.target.name in fused else n for n in nests]


def _steps(nest: Nest) -> tuple[Step, ...]:
    return nest.statement.steps or ()


def _with_steps(nest: Nest, steps: Sequence[Step]) -> Nest:
    return replace(nest, statement=replace(nest.statement, steps=tuple(steps)))


def _steps_once_fused(nest: Nest) -> list[Step]:
    return [step for step in _steps(nest) if step.kind not in ("parallelize", "stream")]


@dataclass
class _Gatherer:
    """Draws temporaries into the loops of a nest, from the last back."""

    nests: list[Nest]
    places: Mapping[Variable, int]
    """Of the nests that may be fused."""
    readers: Mapping[Variable, set[int]]
    estimates: Estimates
    machine: Machine

    def sketch(self, nest: Nest, steps: Iterable[Step]) -> Sketch:
        table = self.machine.steps
        own = [step for step in steps if table.kind_of(step).phase is not Phase.PLACE]
        return table.after(own, sketch_of(nest.statement, self.estimates.support), self.machine.target)

    def best_for(self, root: int) -> list[Step]:
        sketch = self.sketch(self.nests[root], _steps(self.nests[root]))
        # Steps on a loop are worth more than the fusion that would undo them.
        plain = [*takewhile(lambda each: set(each.marks) <= {"parallelize"}, sketch.chains[0].loops)]
        loops = [*takewhile(lambda each: not each.span, plain)]
        # A temporary that is computed outside the parallel loop would leave the other threads idle.
        first = next((n for n, each in enumerate(sketch.chains[0].loops) if "parallelize" in each.marks), 0)
        options = [self.gather(root, sketch, loops[first : last + 1]) for last in range(first, len(loops))]
        return max(options, key=lambda option: option[0], default=(0, list[Step]()))[1]

    def gather(self, root: int, sketch: Sketch, loops: list[Loop]) -> tuple[float, list[Step]]:
        """The traffic that is saved by fusing each temporary at the deepest of these loops that takes it."""
        group, steps, gain = {root}, list[Step](), 0.0
        read, room = set(self.nests[root].statement.reads), WIDEST - width(self.nests[root].statement.body)
        is_serial = not any("parallelize" in each.marks for each in sketch.loops)
        waiting = {self.places[each] for each in read if each in self.places}
        while waiting:
            waiting.remove(place := max(waiting))
            producer, statement = self.nests[place], self.nests[place].statement
            shared = self.bytes_shared(producer, read)
            if not shared or not self.readers[statement.target] <= group or width(statement.body) > room:
                continue
            if is_serial and any(step.kind == "parallelize" for step in _steps(producer)):
                continue
            own = self.sketch(producer, _steps_once_fused(producer))
            sketch = replace(sketch, temporaries={own.name: own})
            for at in reversed(loops):
                step = Step("fuse", (own.name, at.name))
                if (slices := self.slices(root, sketch, own, at)) and not self.machine.steps.obstacle(
                    step, sketch
                ):
                    sketch = self.machine.steps.after([step], sketch, self.machine.target)
                    gain += shared * self.worth_of_cache(shared / slices)
                    room -= width(statement.body)
                    steps.append(step)
                    group.add(place)
                    read |= statement.reads
                    waiting |= {self.places[each] for each in statement.reads if each in self.places}
                    break
        return gain, steps

    def bytes_shared(self, producer: Nest, read: set[Variable]) -> float:
        """Of the largest tensor that it writes, or reads by rows as the others do. 0 if that is small."""
        statement, outer = producer.statement, producer.loops.order[0]
        by_rows = {each.variable for each in statement.body.accesses if outer in each.indices}
        largest = max(
            {statement.target, *(by_rows & read)}, key=lambda v: (self.estimates.entries(v), v.name)
        )
        entries = self.estimates.entries(largest)
        return entries * largest.type.dtype.bits / 8 * (entries > _WORTH_SHRINKING)

    def slices(self, root: int, sketch: Sketch, producer: Sketch, at: Loop) -> float:
        """How often the producer would run; or 0 if it would lose a step, repeat, or have no loop left."""
        loops = sketch.chains[0].loops[: sketch.chains[0].loops.index(at) + 1]
        names = {each.index for each in loops}
        sizes = {each.name: self.estimates.size([each]) for each in self.nests[root].loops.order}
        picking = {index for read in sketch.reads if read.tensor == producer.name for index in read.indices}
        if any(each.index not in picking and sizes.get(each.index, 1) > each.step for each in loops):
            return 0
        replaced = producer.chains[0].loops[: len(names)]
        if (
            len(replaced) < len(names)
            or any(each.marks for each in replaced)
            or not producer.loops[len(names) :]
        ):
            return 0
        return prod(sizes.get(name, 1) for name in names) / at.step

    def worth_of_cache(self, size: float) -> float:
        if size <= _FIRST_LEVEL_BYTES:
            return 1.25
        return 1 if size <= self.machine.target.cache_bytes / 2 else 0.25
