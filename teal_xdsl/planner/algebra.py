"""Rewrite a term into one that does less work, by the laws in the operator table.

Sums move inwards, products are contracted in a good order, and a product is distributed over a sum where that
saves a great deal. No rewrite crosses a cast, and none costs digits: see `cancellation.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.support import fill_of
from teal_xdsl.core.terms import (
    Access,
    ExtentValue,
    Literal,
    Reduce,
    Subscript,
    Term,
    apply,
    cast,
    identity,
    same_value,
    substitute,
)
from teal_xdsl.planner.cancellation import Checked, Recomputation, as_recomputation
from teal_xdsl.planner.contraction import Contraction, Factor, contract, multiply
from teal_xdsl.planner.estimates import EVERYWHERE, Estimates
from teal_xdsl.planner.naming import outer_reductions, with_parts
from teal_xdsl.planner.products import Product, as_product

_MOST_FACTORS = 256
_GAIN_TO_DISTRIBUTE = 8
"""Each of the new products is a nest of its own, and in floats a slow one."""
_WORK_TO_CHECK = 2e5
"""Below this a float sum is quicker as it is written than its checked form is to start."""

Rewritten = tuple[Term, float]
"""A term, and its estimated work."""


class Factorizer:
    def __init__(
        self, estimates: Estimates, taken: set[str], store: Callable[[Reduce], Term] | None = None
    ) -> None:
        """The terms' reductions have indices of their own, whose names are among `taken`.

        `store` gives the read of a temporary for a reduction. Without it no float sum is multiplied out.
        """
        self.estimates, self.taken, self.store = estimates, taken, store

    def rewrite(self, term: Term) -> Term:
        return self.improve(term)[0]

    def improve(self, term: Term) -> Rewritten:
        if isinstance(term, Checked):
            return term, 0
        if (form := as_product(term)) and len(form.factors) <= _MOST_FACTORS:
            return self.improve_product(form, term)
        improved = [self.improve(child) for child in term.children]
        return term.with_children(child for child, _ in improved), sum(work for _, work in improved)

    def improve_product(self, form: Product, original: Term) -> Rewritten:
        improved = [(*self.improve(term), is_divisor) for term, is_divisor in form.factors]
        form.factors = [(term, is_divisor) for term, _, is_divisor in improved]
        inner_work = sum(work for _, work, _ in improved)
        best, work = self.contract(form, inner_work)
        if form.keeps_order:
            if not isinstance(best, Reduce):
                best = best.with_children(map(self.rewrite, best.children))
        elif form.product == "mul" and not original.dtype.is_exact:
            best, work = self.distribute_with_check(form, inner_work, work) or (best, work)
        else:
            best, work = self.distribute(form, inner_work, work) or (best, work)
        return replace(self.unless_empty(best, original), location=original.location), work

    def distribute(self, form: Product, inner_work: float, rival: float) -> Rewritten | None:
        if not (parts := list(form.multiplied_out(self.taken))):
            return None
        total, work = self.total(parts, inner_work)
        gain = _GAIN_TO_DISTRIBUTE if form.powers().total() > 1 else 0.5  # A split sum needs no merging.
        return (total, work) if work * gain < rival else None

    def distribute_with_check(self, form: Product, inner_work: float, rival: float) -> Rewritten | None:
        if rival < _WORK_TO_CHECK or not self.store or not any(form.multiplied_out(set(self.taken))):
            return None
        dtype, form = form.factors[0][0].dtype, self.with_small_sums_stored(form, self.store)
        parts = list(form.multiplied_out(self.taken))
        # The terms cancel only if each sees the same value of a factor, and two copies of a sum may differ.
        if not parts or any(outer_reductions(term) for part in parts for term, _ in part.factors):
            return None
        wide, work = self.total(
            [_with_factors(part, lambda term: cast(term, dtype.wider)) for part in parts], 0
        )
        if work * _GAIN_TO_DISTRIBUTE >= rival:
            return None
        # The mixed terms of a power are no larger than the pure ones.
        pure = [replace(part, multiple=1) for part in parts if abs(part.multiple) == 1]
        magnitude, _ = self.total([_with_factors(part, _size) for part in pure], 0)
        written, _ = self.contract(form, inner_work)
        return Checked(cast(wide, dtype), magnitude, _sample(form), as_recomputation(written)), work

    def with_small_sums_stored(self, form: Product, store: Callable[[Reduce], Term]) -> Product:
        """Those that take no more memory than what they read, such as a mean."""
        estimates, stored = self.estimates, dict[Term, Term]()
        for reduction in (each for term, _ in form.factors for each in outer_reductions(term)):
            largest = max((estimates.entries(each.variable) for each in reduction.accesses), default=1)
            if estimates.size(reduction.indices) <= largest and not isinstance(reduction, Recomputation):
                stored[reduction] = store(reduction)
        return replace(form, factors=[(with_parts(term, stored), divides) for term, divides in form.factors])

    def total(self, parts: Sequence[Product], inner_work: float) -> Rewritten:
        contracted = [self.contract(part, inner_work) for part in parts]
        return apply(parts[0].sum, *(term for term, _ in contracted)), sum(work for _, work in contracted)

    def unless_empty(self, best: Term, original: Term) -> Term:
        """A sum over nothing is its identity, even if a factor that was moved out of it is inf or NaN."""
        if not isinstance(original, Reduce) or best == original or original.dtype.is_exact:
            return best
        for index in original.bound:
            if self.estimates.size([index]) <= 1:
                is_any = apply("gt", ExtentValue(index.extent), Literal(0, DType.I64))
                best = apply("where", is_any, best, identity(original.operator, original.dtype))
        return best

    def contract(self, form: Product, inner_work: float) -> Rewritten:
        """`inner_work` is that of the reductions which the factors may hold."""
        factors: list[Factor] = []
        for term, is_divisor in form.factors:
            vanishes = same_value(self.estimates.support.of(term).background, identity(form.sum, term.dtype))
            factors.append(
                Factor(
                    term,
                    self.estimates.pattern(term) if vanishes and not is_divisor else EVERYWHERE,
                    is_divisor,
                )
            )
        best, work = contract(
            Contraction(form.sum, form.product, tuple(factors), tuple(form.bound)), self.estimates
        )
        has_inner = any(outer_reductions(factor.term) for factor in factors)
        if abs(form.multiple) != 1:
            best = apply("mul", Literal(abs(form.multiple), best.dtype), best)
        if form.multiple < 0:
            best = apply("neg", best)
        return best, work + inner_work * has_inner


def _with_factors(form: Product, change: Callable[[Term], Term]) -> Product:
    """A divisor becomes its reciprocal, which rounds the same way in every term."""
    factors = [
        apply("div", Literal(1, term.dtype), term) if divides else term for term, divides in form.factors
    ]
    return replace(form, factors=[(change(term), False) for term in factors])


def _size(term: Term) -> Term:
    return apply("abs", term)


def _sample(form: Product) -> Term:
    """The size of a sum's first term, unless the sum of those sizes is the sum itself."""
    dtype = form.factors[0][0].dtype
    if dtype.kind == "f" and all(
        power % 2 == 0 or not term.indices for (term, _), power in form.powers().items()
    ):
        return Literal(0, dtype)

    def allow_empty(part: Term) -> Term:
        if isinstance(part, Access) and part.outside is None and part.indices & set(form.bound):
            return replace(part, outside=fill_of(part.variable))
        return part

    body = multiply("mul", [Factor(term, is_divisor=divides) for term, divides in form.factors])
    return _size(substitute(body.rewrite(allow_empty), dict.fromkeys(form.bound, Subscript(()))))
