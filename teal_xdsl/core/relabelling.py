"""The same lines over other variables and extents, as they are needed to copy one program into another."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from teal_xdsl.core.extents import Extent
from teal_xdsl.core.terms import (
    Access,
    Body,
    ExtentValue,
    Index,
    IndexValue,
    Line,
    Program,
    Reduce,
    Statement,
    Subscript,
    Term,
    Variable,
)


@dataclass
class Relabelling:
    variables: Mapping[Variable, Variable]
    extent: Callable[[Extent], Extent] = lambda extent: extent

    def variable(self, old: Variable) -> Variable:
        return self.variables.get(old, old)

    def each(self, variables: Iterable[Variable]) -> tuple[Variable, ...]:
        return tuple(map(self.variable, variables))

    def lines(self, lines: Iterable[Line]) -> tuple[Line, ...]:
        return tuple(map(self._line, lines))

    def program(self, old: Program) -> Program:
        return replace(
            old, operands=self.each(old.operands), lines=self.lines(old.lines), results=self.each(old.results)
        )

    def _line(self, line: Line) -> Line:
        if isinstance(line, Statement):
            return replace(
                line,
                target=self.variable(line.target),
                indices=tuple(map(self._index, line.indices)),
                body=line.body.rewrite(self._term),
                start=line.start and self.variable(line.start),
                sweeps=tuple(replace(each, index=self._index(each.index)) for each in line.sweeps),
                check=line.check and replace(line.check, extent=self.extent(line.check.extent)),
            )
        return replace(
            line,
            condition=self.variable(line.condition),
            bodies=tuple(Body(self.lines(body.lines), self.each(body.yielded)) for body in line.bodies),
            results=self.each(line.results),
            initial=self.each(line.initial),
            arguments=self.each(line.arguments),
        )

    def _index(self, index: Index) -> Index:
        return Index(index.name, self.extent(index.extent))

    def _subscript(self, subscript: Subscript) -> Subscript:
        return replace(subscript, coefficients=tuple((self._index(i), c) for i, c in subscript.coefficients))

    def _term(self, term: Term) -> Term:
        match term:
            case Access(variable, subscripts):
                return replace(
                    term, variable=self.variable(variable), subscripts=tuple(map(self._subscript, subscripts))
                )
            case IndexValue(subscript):
                return replace(term, subscript=self._subscript(subscript))
            case ExtentValue(extent):
                return replace(term, extent=self.extent(extent))
            case Reduce(_, bound):
                return replace(term, bound=tuple(map(self._index, bound)))
            case _:
                return term
