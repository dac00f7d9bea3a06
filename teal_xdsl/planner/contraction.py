"""The order in which to sum the indices of a product. Exact for a few indices, greedy beyond.

    sum(j, k, A(i,j) * B(j,k) * x(k))   becomes   sum(j, A(i,j) * sum(k, B(j,k) * x(k)))

Each step sums one index over just the factors that have it. That serves any pair of operators where one
distributes over the other, and sparse factors as well as dense, neither of which opt_einsum's paths do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from teal_xdsl.model.extents import Extent
from teal_xdsl.model.formats import Format
from teal_xdsl.model.operators import OPERATORS
from teal_xdsl.model.tensor_type import TensorType
from teal_xdsl.model.terms import (
    ExtentValue,
    Index,
    Reduce,
    Term,
    Variable,
    apply,
    cast,
    identity,
    read,
)
from teal_xdsl.planner.estimates import EVERYWHERE, Estimates, Indices, Pattern, intersection

_EXACT_UP_TO = 6


@dataclass(frozen=True)
class Factor:
    term: Term
    pattern: Pattern = EVERYWHERE
    is_divisor: bool = False


@dataclass(frozen=True)
class Contraction:
    """`sum` and `product` name the operators, which need not be + and *."""

    sum: str
    product: str
    factors: tuple[Factor, ...]
    bound: tuple[Index, ...]
    work: float = 0


def contract(problem: Contraction, estimates: Estimates) -> tuple[Term, float]:
    """The best nesting of the sums, and its estimated work."""
    frontier = {frozenset(problem.bound): problem}
    best = None if problem.bound else problem
    while frontier:
        state = frontier.pop(max(frontier, key=len))
        followers = [_eliminate(state, index, estimates) for index in reversed(state.bound)]
        if len(state.bound) > _EXACT_UP_TO:
            followers = [min(followers, key=lambda each: each.work)]
        for follower in followers:
            rival = frontier.get(frozenset(follower.bound)) if follower.bound else best
            if rival is None or follower.work < rival.work:
                if follower.bound:
                    frontier[frozenset(follower.bound)] = follower
                else:
                    best = follower
    assert best is not None
    return multiply(best.product, best.factors), best.work + _work(best.factors, (), estimates)


def multiply(operator: str, factors: Sequence[Factor]) -> Term:
    above = [factor.term for factor in factors if not factor.is_divisor]
    product = apply(operator, *above) if above else identity(operator, factors[0].term.dtype)
    for factor in factors:
        product = apply("div", product, factor.term) if factor.is_divisor else product
    return product


def _eliminate(state: Contraction, index: Index, estimates: Estimates) -> Contraction:
    def holders(index: Index) -> list[int]:
        return [n for n, factor in enumerate(state.factors) if index in factor.term.indices]

    places = holders(index)
    summed = tuple(other for other in state.bound if holders(other) == places)
    remaining = tuple(other for other in state.bound if other not in summed)
    if not places:
        return replace(state, factors=(*state.factors, *_repetition(state, summed)), bound=remaining)
    group = [state.factors[n] for n in places]
    others = [factor for n, factor in enumerate(state.factors) if n not in places]
    body = multiply(state.product, group)
    term = Reduce(state.sum, summed, body)
    if isinstance(body, Reduce) and body.operator == state.sum:
        term = Reduce(state.sum, summed + body.bound, body.body)
    # A sparse factor outside the sum spares it the entries that will be multiplied by nothing.
    masks = [each for each in others if each.pattern != EVERYWHERE and each.term.indices <= term.indices]
    pattern = intersection(factor.pattern for factor in (*group, *masks))
    work = _work(group, masks, estimates) + estimates.survivors(pattern, term.indices)
    others.insert(min(places), Factor(term, _stand_in(term, pattern, estimates)))
    return Contraction(state.sum, state.product, tuple(others), remaining, state.work + work)


def _repetition(state: Contraction, indices: Sequence[Index]) -> list[Factor]:
    """What a sum over indices that no factor has contributes."""
    dtype = state.factors[0].term.dtype
    if OPERATORS[state.sum].is_idempotent:
        return [Factor(Reduce(state.sum, tuple(indices), identity(state.product, dtype)))]
    return [Factor(cast(ExtentValue(index.extent), dtype)) for index in indices]


def _work(factors: Sequence[Factor], masks: Sequence[Factor], estimates: Estimates) -> float:
    indices: Indices = frozenset[Index]().union(*(factor.term.indices for factor in factors))
    return estimates.visits(intersection(factor.pattern for factor in (*factors, *masks)), indices)


def _stand_in(term: Term, pattern: Pattern, estimates: Estimates) -> Pattern:
    """The pattern of a sum, as if it were stored."""
    indices = tuple(sorted(term.indices, key=lambda index: index.name))
    if not indices or estimates.survivors(pattern, term.indices) >= estimates.size(indices):
        return EVERYWHERE
    shape: tuple[Extent, ...] = tuple(index.extent for index in indices)
    stored = Variable(
        f"#{len(estimates.statistics)}", TensorType(term.dtype, Format.of("s" * len(indices))), shape
    )
    estimates.learn(stored, indices, pattern)
    return read(stored, indices)
