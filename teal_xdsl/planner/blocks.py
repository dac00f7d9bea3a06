"""Plan the statements between and inside blocks, and compute before a loop what does not change in it."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace

from teal_xdsl.core.terms import Access, Block, Body, Line, Statement, Variable, While, fresh_name, guarded
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.finishing import Finisher
from teal_xdsl.planner.inlining import without_dead


@dataclass
class BlockPlanner:
    estimates: Estimates
    plan_run: Callable[[list[Statement], Set[Variable]], list[Statement]]
    """Takes statements with no block between them, and the variables that are needed afterwards."""
    finisher: Finisher

    def lines(self, lines: Sequence[Line], results: Iterable[Variable]) -> tuple[Line, ...]:
        results = set(results)
        lines = without_dead(lines, results)
        planned, pending = list[Line](), list[Statement]()
        for place, line in enumerate(lines):
            if isinstance(line, Statement):
                pending.append(line)
                continue
            # What the block does not need waits, since it may yet be inlined into a statement after it.
            needed = dict.fromkeys(without_dead(pending, line.reads))
            pending = [each for each in pending if each not in needed]
            planned += self.plan_run(
                [*needed], results.union(*(each.reads for each in (*pending, *lines[place:])))
            )
            planned += self.block(line)
        return *planned, *self.plan_run(pending, results)

    def block(self, block: Block) -> list[Line]:
        estimates, copies = self.estimates, self.finisher.copies
        outer = estimates.varying
        if isinstance(block, While):
            estimates.varying = set(block.arguments)
            self.assume_like(block.arguments, block.initial)
        bodies: list[Body] = []
        for body in block.bodies:
            self.finisher.copies = dict(copies)
            bodies.append(replace(body, lines=self.lines(body.lines, body.yielded)))
        estimates.varying, self.finisher.copies = outer, copies
        self.assume_like(block.results, block.initial or bodies[0].yielded)
        planned = replace(block, bodies=tuple(bodies))
        lines = self.with_invariants_first(planned) if isinstance(block, While) else [planned]
        for line in lines:
            if outer is not None and (isinstance(line, Block) or not outer.isdisjoint(line.reads)):
                outer.update(line.defines)
        return lines

    def assume_like(self, variables: Sequence[Variable], models: Sequence[Variable]) -> None:
        """A sparse vector is left to be thought tiny, so that no pass costs what its extent does."""
        for variable, model in zip(variables, models, strict=True):
            if variable.type.is_sparse and variable.type.order > 1:
                self.estimates.statistics[variable] = self.estimates.of(model)

    def with_invariants_first(self, loop: Block) -> list[Line]:
        (body,), varying = loop.bodies, set(loop.arguments)
        before, inside = list[Line](), list[Line]()
        for line in body.lines:
            if isinstance(line, Block) or not varying.isdisjoint(line.reads):
                varying.update(line.defines)
                inside.append(line)
                continue
            # Checks stay, since a loop that never runs raises nothing. What moves past them needs guards.
            safe = guarded(line.body, lambda access: any(child.accesses for child in access.children))
            before.append(replace(line, body=safe, check=None))
            if line.check:
                self.finisher.names.add(name := fresh_name("worst", self.finisher.names))
                inside.append(
                    replace(line, target=replace(line.target, name=name), body=Access(line.target), steps=())
                )
        return [*before, replace(loop, bodies=(replace(body, lines=tuple(inside)),))]
