"""Telling when statements cost the same, so that a long program's repeated steps are weighed once."""

import cmath
from collections.abc import Hashable, Sequence

from teal_xdsl.core.terms import Access, Apply, Index, Literal, Reduce, Statement, Term, Variable
from teal_xdsl.planner.estimates import Estimates


def likeness(statements: Sequence[Statement], estimates: Estimates) -> Hashable:
    """Equal for statements that differ only in names and in ordinary numbers, on tensors that are alike."""
    numbers: dict[Variable | Index | Term, int] = {}

    def of_variable(variable: Variable) -> Hashable:
        return (
            numbers.setdefault(variable, len(numbers)),
            variable.type,
            estimates.of(variable),
            estimates.weight([variable]),
        )

    def of_indices(indices: Sequence[Index]) -> Hashable:
        return tuple(
            (numbers.setdefault(each, len(numbers)), estimates.extent(each.extent)) for each in indices
        )

    def of_term(term: Term) -> Hashable:
        if isinstance(term, Literal) and cmath.isfinite(term.value) and term.value not in (-1, 0, 1, 2):
            return term.type
        if term in numbers:
            return numbers[term]
        numbers[term] = len(numbers)
        match term:
            case Access(variable, subscripts):
                forms = [(of_indices(each.indices), each.constant) for each in subscripts]
                return of_variable(variable), *forms, *map(of_term, term.children)
            case Apply(operator, operands):
                return operator, term.dtype, *map(of_term, operands)
            case Reduce(operator, bound, body):
                return operator, of_indices(bound), of_term(body)
            case _:
                return term

    return tuple(
        (of_variable(each.target), of_indices(each.indices), of_term(each.body)) for each in statements
    )
