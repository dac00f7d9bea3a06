"""The order in which to sum the indices of a product. Exact for a few indices, greedy beyond.

    sum(j, k, A(i,j) * B(j,k) * x(k))   becomes   sum(j, A(i,j) * sum(k, B(j,k) * x(k)))

Each step sums one index over just the factors that have it. That serves any pair of operators where one
distributes over the other, and sparse factors as well as dense, neither of which opt_einsum's paths do.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from teal_xdsl.core.extents import Extent
from teal_xdsl.core.formats import Format
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import ExtentValue, Index, Reduce, Term, Variable, apply, cast, identity, read
from teal_xdsl.planner.estimates import EVERYWHERE, Estimates, Indices, Pattern, intersection

_EXACT_UP_TO = 6


@dataclass(frozen=True, eq=False)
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
    summing = cache(partial(_sum_of, problem.sum, problem.product, estimates))
    frontier = {frozenset(problem.bound): problem}
    while (state := frontier.pop(max(frontier, key=len))).bound:
        followers = [_eliminate(state, *group, summing) for group in _groups(state).items()]
        if len(state.bound) > _EXACT_UP_TO:
            followers = [min(followers, key=lambda each: each.work)]
        for follower in followers:
            rival = frontier.setdefault(frozenset(follower.bound), follower)
            if follower.work < rival.work:
                frontier[frozenset(follower.bound)] = follower
    return multiply(state.product, state.factors), state.work + _work(state.factors, (), estimates)


def multiply(operator: str, factors: Sequence[Factor]) -> Term:
    above = [factor.term for factor in factors if not factor.is_divisor]
    product = apply(operator, *above) if above else identity(operator, factors[0].term.dtype)
    for factor in factors:
        product = apply("div", product, factor.term) if factor.is_divisor else product
    return product


def _groups(state: Contraction) -> dict[tuple[int, ...], list[Index]]:
    """Indices that the same factors have are summed together. The keys are the places of those factors."""
    holders: dict[Index, list[int]] = {index: [] for index in state.bound}
    for place, factor in enumerate(state.factors):
        for index in factor.term.indices:
            holders.get(index, []).append(place)
    groups: dict[tuple[int, ...], list[Index]] = {}
    for index, places in holders.items():
        groups.setdefault(tuple(places), []).append(index)
    return dict(reversed(groups.items()))


def _eliminate(
    state: Contraction,
    places: tuple[int, ...],
    summed: list[Index],
    summing: Callable[..., tuple[Factor, float]],
) -> Contraction:
    remaining = tuple(index for index in state.bound if index not in summed)
    if not places:
        return replace(state, factors=(*state.factors, *_repetition(state, summed)), bound=remaining)
    group = tuple(state.factors[place] for place in places)
    others = [factor for place, factor in enumerate(state.factors) if place not in places]
    # A sparse factor outside the sum spares it the entries that will be multiplied by nothing.
    inside = frozenset[Index]().union(*(factor.term.indices for factor in group))
    masks = tuple(each for each in others if each.pattern is not EVERYWHERE and each.term.indices <= inside)
    factor, work = summing(group, tuple(summed), masks)
    others.insert(places[0], factor)
    return Contraction(state.sum, state.product, tuple(others), remaining, state.work + work)


def _sum_of(
    sum: str,
    product: str,
    estimates: Estimates,
    group: Sequence[Factor],
    summed: tuple[Index, ...],
    masks: Sequence[Factor],
) -> tuple[Factor, float]:
    body = multiply(product, group)
    term = Reduce(sum, summed, body)
    if isinstance(body, Reduce) and body.operator == sum:
        term = Reduce(sum, summed + body.bound, body.body)
    pattern = intersection(factor.pattern for factor in (*group, *masks))
    work = _work(group, masks, estimates) + estimates.survivors(pattern, term.indices)
    return Factor(term, _stand_in(term, pattern, estimates)), work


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
