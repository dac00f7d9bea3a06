"""The chain rule within one statement: from the adjoint of its body to that of each entry that it reads.

    tanh(sum(j, A(i,j) * x(j)))  with adjoint g   gives x(j) the adjoint   g * (1 - tanh(...)**2) * A(i,j)

Reductions stay where they are, so the masks that spare the statement its work spare its gradient too.
"""

import typing
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import Access, Apply, Index, Literal, Reduce, Term, Variable, apply
from teal_xdsl.errors import TealError


@dataclass(frozen=True)
class Place:
    """Where in a statement a term stands."""

    scope: tuple[Index, ...]
    conditions: tuple[Term, ...] = ()
    """The branches that lead there. Elsewhere the adjoint is exactly 0, whatever the slopes are."""
    is_masked: bool = False
    """Whether a branch in a later statement has made some adjoints 0."""


def adjoints(
    term: Term, adjoint: Entry, place: Place, active: Container[Variable]
) -> Iterator[tuple[Access, Place, Entry]]:
    if term.dtype.is_exact or not any(access.variable in active for access in term.accesses):
        return
    if term.dtype.kind == "c":
        raise TealError("a gradient cannot pass through complex numbers")
    match term:
        case Access():
            if term.variable in active:
                yield term, place, adjoint
        case Reduce():
            inside = Place(place.scope + term.bound, place.conditions)
            yield from adjoints(term.body, _into_reduction(term, adjoint), inside, active)
        case Apply("where", (condition, if_true, if_false)):
            for branch, holds in ((if_true, condition), (if_false, apply("not", condition))):
                yield from adjoints(
                    branch, adjoint, replace(place, conditions=(*place.conditions, holds)), active
                )
        case Apply("cast", (operand,)):
            yield from adjoints(operand, adjoint.to(operand.dtype), place, active)
        case _:
            assert isinstance(term, Apply)
            for operand, slope in zip(term.operands, _slopes(term), strict=False):
                if slope.term != Literal(0, slope.dtype):
                    yield from adjoints(operand, _times(adjoint, slope, place), place, active)


def _slopes(term: Apply) -> list[Entry]:
    operator, result, operands = OPERATORS[term.operator], Entry(term), [*map(Entry, term.operands)]
    if operands[0].dtype.kind == "c":
        raise TealError("a gradient cannot pass through complex numbers")
    if operator.name == "add":
        return [result.constant(1)] * len(operands)
    if operator.name == "mul":
        return [
            Entry(apply("mul", *term.operands[:n], *term.operands[n + 1 :])) for n in range(len(operands))
        ]
    if len(operands) > operator.arity and operator.is_idempotent:
        ties = [each.equals(result).to(term.dtype) for each in operands]
        return [each / Entry(apply("add", *(tie.term for tie in ties))) for each in ties]
    if operator.derivative is None:
        return []
    if len(operands) > operator.arity:  # As the first operand beside all the others.
        others = [
            apply(operator.name, *term.operands[:n], *term.operands[n + 1 :]) for n in range(len(operands))
        ]
        slopes = [operator.derivative(a, Entry(b), result)[0] for a, b in zip(operands, others, strict=True)]
    else:
        slopes = operator.derivative(*operands, result)
    return [
        slope if isinstance(slope, Entry) else result.constant(typing.cast(float, slope)) for slope in slopes
    ]


def _times(adjoint: Entry, slope: Entry, place: Place) -> Entry:
    if isinstance(slope.term, Literal) and abs(slope.term.value) == 1:
        return adjoint if slope.term.value == 1 else -adjoint
    if place.is_masked and not isinstance(slope.term, Literal):
        slope = (adjoint.equals(0) & ~slope.apply("isfinite")).choose(slope.constant(0), slope)
    return slope if adjoint.term == Literal(1, adjoint.dtype) else adjoint * slope


def _into_reduction(reduction: Reduce, adjoint: Entry) -> Entry:
    """The result binds the indices that are now free as well, which `pulled_back` sets right."""
    body, dtype = Entry(reduction.body), reduction.dtype

    def reduced(operator: str, value: Entry) -> Entry:
        return Entry(Reduce(operator, reduction.bound, value.term))

    if reduction.operator == "add":
        return adjoint
    if reduction.operator == "mul":
        is_zero = body.equals(0)
        nonzero, zeros = is_zero.choose(body.constant(1), body), reduced("add", is_zero.to(DType.I64))
        others = reduced("mul", nonzero) / nonzero
        other_zeros, own = zeros - is_zero.to(DType.I64), is_zero.choose(body, 0)
        lone_zero = reduced("add", own) - own  # It is 0, but a second derivative goes through it.
        return adjoint * other_zeros.equals(0).choose(
            others, other_zeros.equals(1).choose(others * lone_zero, 0)
        )
    if OPERATORS[reduction.operator].is_idempotent:
        ties = body.equals(Entry(reduction))
        share = adjoint / reduced("add", ties.to(DType.I64)).apply("maximum", 1).to(dtype)
        return ties.choose(share, 0)
    raise TealError(f"the reduction {OPERATORS[reduction.operator].reduction} has no gradient")
