"""Recognizes a layer: a statement that contracts one tensor with a constant one."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import TypeGuard

from teal_xdsl.core.terms import Access, Apply, Index, Line, Reduce, Statement, Term, Variable, apply


@dataclass(frozen=True)
class Layer:
    statement: Statement
    bound: tuple[Index, ...]
    input: Term
    weight: Access

    @staticmethod
    def of(line: Line, constants: Container[Variable]) -> "Layer | None":
        if not isinstance(line, Statement) or not line.is_formula or line.target in constants:
            return None
        match line.body:
            case Reduce("add", bound, Apply("mul", (first, second))):
                for input, weight in ((first, second), (second, first)):
                    if _is_plain_read(weight, constants) and not weight.indices.isdisjoint(line.indices):
                        return Layer(line, bound, input, weight)
                return None
            case _:
                return None

    @property
    def outputs(self) -> list[Index]:
        """The target's indices that the weight has."""
        return [index for index in self.statement.indices if index in self.weight.indices]

    @property
    def depth(self) -> list[Index]:
        return [index for index in self.bound if index in self.weight.indices]

    def with_factors(self, input: Term, weight: Term) -> Statement:
        return replace(self.statement, body=Reduce("add", self.bound, apply("mul", input, weight)))


def _is_plain_read(term: Term, constants: Container[Variable]) -> TypeGuard[Access]:
    if not isinstance(term, Access) or term.variable not in constants or term.variable.type.is_sparse:
        return False
    return not (term.children or term.outside)
