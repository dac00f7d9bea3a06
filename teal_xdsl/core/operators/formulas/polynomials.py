"""Polynomials that stand in for a function, fitted while compiling so that no table of digits is needed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cache
from itertools import count

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.numbers import Register

PRECISE = Context(prec=80)
_NEGLIGIBLE = Decimal("1e-60")
_LONGEST_CHAIN = 6


def series(coefficient: Callable[[int], Decimal], x: Decimal) -> Decimal:
    """The sum of a power series, none of whose coefficients is 0."""
    total, power = Decimal(0), Decimal(1)
    for k in count():
        term = coefficient(k) * power
        if abs(term) < _NEGLIGIBLE:
            break
        total, power = total + term, power * x
    return total


def over_factorial(n: int) -> Decimal:
    return Decimal(1) / math.factorial(n)


@cache
def pi(digits: int = PRECISE.prec) -> Decimal:
    """By the iteration of Gauss and Legendre, which doubles the digits each time."""
    with localcontext(Context(prec=digits)):
        a, b, t = Decimal(1), Decimal("0.5").sqrt(), Decimal("0.25")
        for step in range(digits.bit_length()):
            a, b, t = (a + b) / 2, (a * b).sqrt(), t - 2**step * ((a - b) / 2) ** 2
        return (a + b) ** 2 / (4 * t)


@dataclass(frozen=True)
class Fit:
    """The polynomial that meets a function at the Chebyshev nodes of an interval."""

    function: Callable[[Decimal], Decimal]
    low: float
    high: float
    terms_in_f32: int
    terms_in_f64: int

    def __call__(self, x: Register) -> Register:
        terms = self.terms_in_f32 if x.dtype is DType.F32 else self.terms_in_f64
        coefficients = _coefficients(self, terms)
        if terms <= _LONGEST_CHAIN:
            return _horner(coefficients, x)
        # Two chains of half the length wait less. The first term, which decides the rounding, comes last.
        square = x * x
        rest = _horner(coefficients[2::2], square).fma(x, _horner(coefficients[1::2], square))
        return rest.fma(x, coefficients[0])


@cache
def _coefficients(fit: Fit, terms: int) -> list[float]:
    # Rounded, so that no difference between two platforms' cosines reaches the code.
    places = [round(math.sin(math.pi * (n + 0.5) / (2 * terms)) ** 2, 5) for n in range(terms)]
    with localcontext(PRECISE):
        nodes = [Decimal(fit.low + (fit.high - fit.low) * place + 1e-6) for place in places]
        differences = [fit.function(node) for node in nodes]
        for order in range(1, terms):
            for n in reversed(range(order, terms)):
                differences[n] = (differences[n] - differences[n - 1]) / (nodes[n] - nodes[n - order])
        powers: list[Decimal] = []
        for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
            powers = [a - node * b for a, b in zip([difference, *powers], [*powers, 0], strict=True)]
    return [float(each) for each in powers]


def _horner(coefficients: Sequence[float], x: Register) -> Register:
    total = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total
