"""A term read as a sum of a product, for any pair of operators where one distributes over the other."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement, product
from math import comb, prod

from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import Apply, Index, Literal, Reduce, Term, apply
from teal_xdsl.planner.naming import with_own_indices

_MOST_TERMS = 32


@dataclass
class Product:
    """`sum(bound, multiple * factors)`."""

    sum: str
    product: str
    factors: list[tuple[Term, bool]] = field(default_factory=list[tuple[Term, bool]])
    """Each with whether it divides."""
    bound: list[Index] = field(default_factory=list[Index])
    multiple: int = 1
    keeps_order: bool = False
    """Whether its factors stand for the last operation alone, since they may not be regrouped."""

    def collect(self, term: Term) -> "Product":
        match term:
            case Reduce(self.sum, bound, body):
                self.bound += bound
                self.collect(body)
            case Apply(self.product, operands):
                for operand in operands:
                    self.collect(operand)
            case Apply("neg", (operand,)) if self.product == "mul":
                self.multiple = -self.multiple
                self.collect(operand)
            case Apply("div", (numerator, denominator)) if self.product == "mul":
                self.collect(numerator).factors.append((denominator, True))
            case _:
                self.factors.append((term, False))
        return self

    def powers(self) -> Counter[tuple[Term, bool]]:
        """How often each factor occurs, with a square as two."""
        powers = Counter[tuple[Term, bool]]()
        for term, is_divisor in self.factors:
            if _is_square(term) and self.product == "mul" and not is_divisor:
                powers[term.children[0], False] += 2
            else:
                powers[term, is_divisor] += 1
        return powers

    def multiplied_out(self, taken: set[str]) -> Iterator["Product"]:
        """The products that the sums among the factors give, if there are a few."""
        choices = [self._ways_to_pick(*factor, power) for factor, power in self.powers().items()]
        if not 1 < prod(map(len, choices)) <= _MOST_TERMS:
            return
        for chosen in product(*choices):
            part = replace(self, factors=[], bound=list(self.bound))
            for picks, ways in chosen:
                part.multiple *= ways
                for term, is_divisor in picks:
                    if is_divisor:
                        part.factors.append((term, True))
                    else:
                        part.collect(with_own_indices(term, taken))
            yield part

    def _ways_to_pick(
        self, factor: Term, is_divisor: bool, power: int
    ) -> list[tuple[list[tuple[Term, bool]], int]]:
        """Each choice of a term from each copy of a factor, and in how many orders it can be made."""
        terms = terms_of(factor, self.sum)
        splits = not is_divisor and factor.indices & set(self.bound)
        if not splits or comb(len(terms) + power - 1, power) > _MOST_TERMS:
            return [([(factor, is_divisor)] * power, 1)]
        return [
            ([(terms[place], False) for place in places], _orders(places) if self.sum == "add" else 1)
            for places in combinations_with_replacement(range(len(terms)), power)
        ]


def _orders(places: tuple[int, ...]) -> int:
    orders, left = 1, len(places)
    for count in Counter(places).values():
        orders, left = orders * comb(left, count), left - count
    return orders


def _is_square(term: Term) -> bool:
    return isinstance(term, Apply) and term.operator == "pow" and term.operands[1] == Literal(2, term.dtype)


def _is_negation(term: Term) -> bool:
    return isinstance(term, Apply) and term.operator == "neg"


def terms_of(term: Term, operator: str) -> list[Term]:
    match term:
        case Apply(name, operands) if name == operator:
            return [each for operand in operands for each in terms_of(operand, operator)]
        case Apply("neg", (operand,)) if operator == "add":
            return [apply("neg", each) for each in terms_of(operand, operator)]
        case _:
            return [term]


def as_product(term: Term) -> Product | None:
    """The reading of a term that has the most factors, if it has any sum."""
    if not isinstance(term, Reduce | Apply):
        return None
    forms = [
        Product(sum, entry.name).collect(term)
        for entry in OPERATORS.values()
        for sum in entry.distributes_over
        if entry.distributes(sum, term.dtype)
    ]
    form = max((form for form in forms if form.bound), key=lambda form: len(form.factors), default=None)
    if (
        form
        and form.product == "add"
        and len(form.factors) > 2
        and any(_is_negation(f) for f, _ in form.factors)
    ):
        return _last_addition(term)
    return form


def _last_addition(term: Term) -> Product | None:
    """Regrouping `a - b + c` under a maximum could lose all that the difference keeps.

    One addition can leave the maximum exactly, since rounding keeps the order.
    """
    match term:
        case Reduce(operator, bound, Apply("add", (*first, last))):
            factors = [(apply("add", *first), False), (last, False)]
            return Product(operator, "add", factors, list(bound), keeps_order=True)
        case _:
            return None
