"""Rewrite a term into one that does less work, by the laws in the operator table.

Sums move inwards, products are contracted in a good order, and a product is distributed over a sum where that
saves a great deal. No rewrite crosses a cast, so every operation keeps the type that it was written in.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod

from teal_xdsl.model.dtypes import DType
from teal_xdsl.model.operators import OPERATORS
from teal_xdsl.model.terms import (
    Apply,
    ExtentValue,
    Index,
    Literal,
    Reduce,
    Term,
    apply,
    identity,
    same_value,
)
from teal_xdsl.planner.contraction import Contraction, Factor, contract
from teal_xdsl.planner.estimates import EVERYWHERE, Estimates
from teal_xdsl.planner.naming import outer_reductions, with_own_indices

_MOST_FACTORS = 256
_MOST_TERMS = 32
_GAIN_TO_DISTRIBUTE = 8
"""Distributing can lose digits to cancellation, so a small gain is not worth it."""
_WORK_TO_EXPAND_A_SQUARE = 1e8
"""A squared difference loses the most digits, so it stays as it is written while that is quick."""


@dataclass
class _Product:
    """`sum(bound, factors)`, or its negation."""

    sum: str
    product: str
    factors: list[tuple[Term, bool]] = field(default_factory=list[tuple[Term, bool]])
    """Each with whether it divides."""
    bound: list[Index] = field(default_factory=list[Index])
    is_negated: bool = False

    def collect(self, term: Term) -> "_Product":
        match term:
            case Reduce(self.sum, bound, body):
                self.bound += bound
                self.collect(body)
            case Apply(self.product, operands):
                for operand in operands:
                    self.collect(operand)
            case Apply("neg", (operand,)) if self.product == "mul":
                self.is_negated = not self.is_negated
                self.collect(operand)
            case Apply("div", (numerator, denominator)) if self.product == "mul":
                self.collect(numerator).factors.append((denominator, True))
            case _:
                self.factors.append((term, False))
        return self


class Factorizer:
    def __init__(self, estimates: Estimates, taken: set[str]) -> None:
        """The terms' reductions have indices of their own, whose names are among `taken`."""
        self.estimates, self.taken = estimates, taken

    def rewrite(self, term: Term) -> Term:
        return self.improve(term)[0]

    def improve(self, term: Term) -> tuple[Term, float]:
        if (form := _as_product(term)) and len(form.factors) <= _MOST_FACTORS:
            return self.improve_product(form, term)
        improved = [self.improve(child) for child in term.children]
        return term.with_children(child for child, _ in improved), sum(work for _, work in improved)

    def improve_product(self, form: _Product, original: Term) -> tuple[Term, float]:
        improved = [(*self.improve(term), is_divisor) for term, is_divisor in form.factors]
        form.factors = [(term, is_divisor) for term, _, is_divisor in improved]
        inner_work = sum(work for _, work, _ in improved)
        best, work = self.contract(form, inner_work)
        risks_digits = not original.dtype.is_exact and _has_square(form)
        if (work > _WORK_TO_EXPAND_A_SQUARE or not risks_digits) and (
            expanded := [self.contract(each, inner_work) for each in self.expand(form)]
        ):
            # A sum of sums needs no merging once it is split, and loses no digits.
            is_product = len(form.factors) > 1 or _is_square(form.factors[0][0])
            expanded_work = sum(work for _, work in expanded)
            if expanded_work * (_GAIN_TO_DISTRIBUTE if is_product else 0.5) < work:
                best, work = apply(form.sum, *(term for term, _ in expanded)), expanded_work
                if _is_sum_of_squares(form):  # Rounding must not make it negative: its root would be NaN.
                    best = apply("maximum", best, Literal(0, best.dtype))
        return replace(self.unless_empty(best, original), location=original.location), work

    def unless_empty(self, best: Term, original: Term) -> Term:
        """A sum over nothing is its identity, even if a factor that was moved out of it is inf or NaN."""
        if not isinstance(original, Reduce) or best == original or original.dtype.is_exact:
            return best
        for index in original.bound:
            if self.estimates.size([index]) <= 1:
                is_any = apply("gt", ExtentValue(index.extent), Literal(0, DType.I64))
                best = apply("where", is_any, best, identity(original.operator, original.dtype))
        return best

    def contract(self, form: _Product, inner_work: float) -> tuple[Term, float]:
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
        return apply("neg", best) if form.is_negated else best, work + inner_work * has_inner

    def expand(self, form: _Product) -> Iterator[_Product]:
        """The products that multiplying out the factors gives."""
        choices: list[list[tuple[Term, bool]]] = []
        for term, is_divisor in form.factors:
            for factor in (
                (term.children[0],) * 2
                if _is_square(term) and form.product == "mul" and not is_divisor
                else (term,)
            ):
                splits = not is_divisor and factor.indices & set(form.bound)
                choices.append(
                    [(each, is_divisor) for each in (_terms_of(factor, form.sum) if splits else [factor])]
                )
        if not 1 < prod(map(len, choices)) <= _MOST_TERMS:
            return
        for chosen in product(*choices):
            part = _Product(form.sum, form.product, bound=list(form.bound), is_negated=form.is_negated)
            for term, is_divisor in chosen:
                if is_divisor:
                    part.factors.append((term, True))
                else:
                    part.collect(with_own_indices(term, self.taken))
            yield part


def _is_square(term: Term) -> bool:
    return isinstance(term, Apply) and term.operator == "pow" and term.operands[1] == Literal(2, term.dtype)


def _has_square(form: _Product) -> bool:
    sums = [term for term, _ in form.factors if len(_terms_of(term, form.sum)) > 1]
    return len(set(sums)) < len(sums) or any(_is_square(term) for term, _ in form.factors)


def _is_sum_of_squares(form: _Product) -> bool:
    counts = Counter(term for term, _ in form.factors)
    is_real = form.product == "mul" and form.factors[0][0].dtype.kind == "f"
    return (is_real and not form.is_negated) and all(
        count % 2 == 0 or _is_square(term) or (isinstance(term, Literal) and term.value.real > 0)
        for term, count in counts.items()
    )


def _terms_of(term: Term, operator: str) -> list[Term]:
    match term:
        case Apply(name, operands) if name == operator:
            return [each for operand in operands for each in _terms_of(operand, operator)]
        case Apply("neg", (operand,)) if operator == "add":
            return [apply("neg", each) for each in _terms_of(operand, operator)]
        case _:
            return [term]


def _as_product(term: Term) -> _Product | None:
    """The reading of a term as a sum of a product that has the most factors, if it has any sum."""
    forms = [
        _Product(sum, entry.name).collect(term)
        for entry in OPERATORS.values()
        for sum in entry.distributes_over
        if isinstance(term, Reduce | Apply) and entry.distributes(sum, term.dtype)
    ]
    return max((form for form in forms if form.bound), key=lambda form: len(form.factors), default=None)
