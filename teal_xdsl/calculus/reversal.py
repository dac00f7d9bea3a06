"""Walks a program's lines backwards, and writes a statement for the adjoint of each variable."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from teal_xdsl.calculus.chain_rule import Place, adjoints
from teal_xdsl.calculus.history import with_every_step
from teal_xdsl.calculus.pullback import pulled_back
from teal_xdsl.core.draft import Draft, indices_for
from teal_xdsl.core.formats import Format
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.recurrences import as_steps_saw_it, overwrites
from teal_xdsl.core.relabelling import Relabelling
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.terms import (
    Access,
    Block,
    Body,
    Branch,
    Index,
    Line,
    Literal,
    Reduce,
    Statement,
    Sweep,
    Term,
    Variable,
    While,
    apply,
    cast,
    defined_in,
    read,
)
from teal_xdsl.errors import TealError


class Reversal:
    """Give it a seed for each result, call `run`, and then ask for gradients. It appends to the draft."""

    def __init__(self, draft: Draft, lines: Sequence[Line], inputs: Iterable[Variable]) -> None:
        self._draft, self._active = draft, set(inputs)
        self._lines = [each for line in lines for each in self._with_history(line)]
        self._parts: dict[Variable, list[Term]] = defaultdict(list)
        self._masked: set[Variable] = set()

    def _with_history(self, line: Line) -> list[Line]:
        """Also notes which variables depend on the inputs."""
        if self._active.isdisjoint(line.reads):
            return []
        lines = [line]
        if isinstance(line, Statement) and overwrites(line) and not line.target.type.dtype.is_exact:
            history, last = with_every_step(line, self._draft)
            self._draft.lines.append(history)
            lines = [history, last]
        self._active.update(v for each in lines for v in each.defines if not v.type.dtype.is_exact)
        return list(lines)

    def seed(self, result: Variable, adjoint: Variable | None) -> None:
        """None stands for 1."""
        dtype, indices = result.type.dtype, indices_for(result.shape)
        if dtype.kind == "c":
            raise TealError("a gradient cannot pass through complex numbers")
        self._parts[result].append(cast(read(adjoint, indices), dtype) if adjoint else Literal(1, dtype))

    def run(self) -> None:
        for line in reversed(self._lines):
            if not any(self._parts[each] for each in line.defines if each in self._active):
                continue
            if isinstance(line, While):
                place = f"{line.location}: error: " if line.location else ""
                raise TealError(
                    f"{place}a gradient cannot pass through a while loop; write it as a recurrence"
                )
            if isinstance(line, Block):
                self._branch(line)
            elif line.sweeps:
                self._recurrence(line)
            else:
                self._spread(_as_formula(line), self._adjoint(line.target, line.indices))

    def gradient(self, variable: Variable) -> Variable:
        """A statement of its own. That for a sparse variable has its pattern."""
        type, indices = variable.type, indices_for(variable.shape)
        body, format = self._total(variable), type.format if type.is_sparse else Format.dense(type.order)
        if type.is_sparse:
            is_stored = apply("stored", read(variable, indices))
            body = apply("where", is_stored, apply("opaque", body), Literal(0, type.dtype))
        return self._append(self._draft.statement(_name(variable), indices, body, None, format, 0))

    def _append(self, statement: Statement) -> Variable:
        """Its subscripts are those of the program, which has checked them."""
        self._draft.lines.append(statement)
        return statement.target

    def _total(self, variable: Variable) -> Term:
        return apply("add", *self._parts[variable] or [Literal(0, variable.type.dtype)])

    def _adjoint(self, variable: Variable, indices: Sequence[Index]) -> Term:
        if isinstance(total := self._total(variable), Literal):
            return total
        statement = self._draft.statement(_name(variable), indices_for(variable.shape), total, None)
        return read(self._append(statement), indices)

    def _pulled_back(
        self, statement: Statement, adjoint: Term, active: Container[Variable]
    ) -> Iterator[tuple[Variable, Term]]:
        gathered: dict[tuple[Access, Place], list[Term]] = defaultdict(list)
        start = Place(statement.indices, is_masked=statement.target in self._masked)
        for access, place, value in adjoints(statement.body, Entry(adjoint), start, active):
            gathered[access, place].append(value.term)
        for (access, place), values in gathered.items():
            if place.is_masked or not all(map(scatters, place.conditions)):
                self._masked.add(access.variable)
            indices = indices_for(access.variable.shape)
            yield access.variable, pulled_back(access, place, apply("add", *values), indices)

    def _spread(self, statement: Statement, adjoint: Term) -> None:
        for variable, part in self._pulled_back(statement, adjoint, self._active - {statement.target}):
            self._parts[variable].append(part)

    def _recurrence(self, forward: Statement) -> None:
        """An entry's adjoint needs those of the later steps that read it, so the sweeps run backwards."""
        target, indices = forward.target, indices_for(forward.target.shape)
        formula = replace(forward, body=as_steps_saw_it(forward.body, forward))
        adjoint = Variable(self._draft.fresh(_name(target)), target.type, target.shape)
        later = [part for _, part in self._pulled_back(formula, read(adjoint, forward.indices), {target})]
        sweeps = tuple(
            Sweep(indices[forward.indices.index(each.index)], not each.is_descending)
            for each in forward.sweeps
        )
        body = apply("add", self._adjoint(target, indices), *later)
        self._append(Statement(adjoint, indices, body, forward.location, keeps_format=True, sweeps=sweeps))
        self._spread(formula, read(adjoint, forward.indices))

    def _branch(self, block: Block) -> None:
        """Each side computes again what it needs, since only its results outlast the block."""
        draft, inputs = self._draft, sorted(block.reads & self._active, key=lambda each: each.name)
        seeds = {n: self.gradient(each) for n, each in enumerate(block.results) if self._parts[each]}
        bodies: list[Body] = []
        for body in block.bodies:
            again = Relabelling({each: draft.like(each) for each in defined_in(body.lines)})
            with draft.writing(list(again.lines(body.lines))) as lines:
                side = Reversal(draft, tuple(lines), inputs)
                for number, seed in seeds.items():
                    side.seed(again.variable(body.yielded[number]), seed)
                side.run()
                yielded = tuple(map(side.gradient, inputs))
            bodies.append(Body(tuple(lines), yielded))
        results = tuple(map(draft.like, bodies[0].yielded))
        draft.lines.append(Branch(block.condition, tuple(bodies), results, location=block.location))
        for variable, result in zip(inputs, results, strict=True):
            self._parts[variable].append(read(result, indices_for(variable.shape)))


def _name(variable: Variable) -> str:
    return "d_" + variable.name.partition("'")[0]


def _as_formula(statement: Statement) -> Statement:
    if statement.start and isinstance(statement.body, Reduce):
        old = read(statement.start, statement.indices)
        return replace(statement, body=apply(statement.body.operator, old, statement.body))
    return statement
