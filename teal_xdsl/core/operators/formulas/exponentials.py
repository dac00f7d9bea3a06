"""exp and what is made of it. With x = n log 2 + r for a whole n, exp(x) is 2^n times a polynomial in r."""

import math
from decimal import Decimal

from teal_xdsl.core.operators.formulas.floats import (
    Pair,
    at_least,
    at_most,
    bits_of,
    exact_ordered_sum,
    from_bits,
    layout_of,
    parts,
    shifted_left,
    shifted_right,
    with_sign_of,
)
from teal_xdsl.core.operators.formulas.polynomials import PRECISE, Fit, over_factorial, pi, series
from teal_xdsl.core.operators.numbers import Register

LOG_2 = PRECISE.ln(2)
_TANH_BY_SERIES_BELOW = 0.625


def _tanh_tail(square: Decimal) -> Decimal:
    x = square.sqrt()
    return (1 - 2 / ((2 * x).exp() + 1) - x) / x**3


def _erf_over_x(square: Decimal) -> Decimal:
    return series(lambda k: over_factorial(k) / (2 * k + 1), -square) * 2 / pi().sqrt()


def _log_erfc(x: Decimal) -> Decimal:
    return (1 - x * _erf_over_x(x * x)).ln()


# Each tail is what follows the first terms of a series, divided by its own first power.
_EXP_TAIL = Fit(lambda r: series(lambda k: over_factorial(k + 2), r), -0.35, 0.35, 5, 11)
_SINH_TAIL = Fit(lambda square: series(lambda k: over_factorial(2 * k + 3), square), 0, 1, 3, 7)
_TANH_TAIL = Fit(_tanh_tail, 0, _TANH_BY_SERIES_BELOW**2, 5, 12)
_ERF_NEAR_ZERO = Fit(lambda square: _erf_over_x(square) - 1, 0, 1, 7, 13)
_LOG_ERFC_PAST_ONE = {end: Fit(lambda excess: _log_erfc(excess + 1), 0, end - 1, 9, 25) for end in (4, 6)}


def saturation(x: Register) -> float:
    """Beyond it on either side, exp is 0 or infinite."""
    layout = layout_of(x)
    return (layout.bias + layout.fraction_bits + 2) * math.log(2)


def _whole_part(x: Register, factor: float, offset: int) -> Pair:
    """x * factor, rounded: as a float, and with an offset in the lowest bits of an integer."""
    rounder = layout_of(x).rounder + offset
    shifted = x.fma(factor, rounder)
    return shifted - rounder, bits_of(shifted)


def _power_of_two(biased: Register, like: Register) -> Register:
    return from_bits(shifted_left(biased, layout_of(like).fraction_bits))


def _scaled(x: Register, twice_biased: Register) -> Register:
    """In two steps, so that the factors are normal numbers even where the result is not."""
    half = shifted_right(twice_biased, 1)
    return x * _power_of_two(half, x) * _power_of_two(twice_biased - half, x)


def _exp_near_zero(r: Register) -> Register:
    return _EXP_TAIL(r).fma(r, 1).fma(r, 1)


def _clamped(x: Register, limit: float) -> Register:
    return at_least(at_most(x, limit), -limit)


def _exp_in_range(x: Register, doublings: int = 0) -> Register:
    n, exponent = _whole_part(x, math.log2(math.e), 2 * layout_of(x).bias + doublings)
    high, low = parts(LOG_2, x.dtype)
    return _scaled(_exp_near_zero(n.fma(-low, n.fma(-high, x))), exponent)


def exp(x: Register) -> Register:
    return _exp_in_range(_clamped(x, saturation(x)))


def exp2(x: Register) -> Register:
    x = _clamped(x, saturation(x) / math.log(2))
    n, exponent = _whole_part(x, 1, 2 * layout_of(x).bias)
    return _scaled(_exp_near_zero((x - n) * math.log(2)), exponent)


def _reduced_precisely(x: Register, n: Register, rest: Register | None = None) -> Pair:
    """expm1(x + rest - n log 2)."""
    high, low = parts(LOG_2, x.dtype)
    first, second = n.fma(-high, x), n * -low if rest is None else n.fma(-low, rest)
    r = first + second
    return first, (r * r).fma(_EXP_TAIL(r), second)


def exp_of_pair(x: Register, rest: Register) -> Register:
    """Little but the last addition rounds, so a result that a float can hold comes out exactly."""
    rest = (abs(x) < saturation(x)).choose(rest, 0)
    x = _clamped(x, saturation(x))
    n, exponent = _whole_part(x, math.log2(math.e), 2 * layout_of(x).bias)
    first, second = _reduced_precisely(x, n, rest)
    total, dropped = exact_ordered_sum(x.constant(1), first)
    return _scaled(total + (dropped + second), exponent)


def expm1(x: Register) -> Register:
    layout = layout_of(x)
    digits = layout.fraction_bits + 2
    bounded = at_least(at_most(x, (layout.bias + 1.25) * math.log(2)), -digits)
    # Half of 2^n, since the whole may overflow where the result does not.
    n, exponent = _whole_part(bounded, math.log2(math.e), layout.bias - 1)
    half, (first, second) = _power_of_two(exponent, x), _reduced_precisely(bounded, n)
    return (abs(x) < 2.0**-digits).choose(x, half.fma(second, half.fma(first, half - 0.5)) * 2)


def _half_exp(size: Register) -> Register:
    return _exp_in_range(at_most(size, saturation(size)), doublings=-1)


def cosh(x: Register) -> Register:
    half = _half_exp(abs(x))
    return half + 0.25 / half


def _odd_series(tail: Fit, x: Register) -> Register:
    square = x * x
    return (x * square).fma(tail(square), x)


def sinh(x: Register) -> Register:
    size = abs(x)
    half = _half_exp(size)
    return with_sign_of(x, (size < 1).choose(_odd_series(_SINH_TAIL, size), half - 0.25 / half))


def tanh(x: Register) -> Register:
    size = abs(x)
    far = 1 - 2 / (_exp_in_range(at_most(size * 2, 40)) + 1)
    return with_sign_of(x, (size < _TANH_BY_SERIES_BELOW).choose(_odd_series(_TANH_TAIL, size), far))


def erf(x: Register) -> Register:
    end = 4 if x.dtype.bits == 32 else 6  # From there on it rounds to 1.
    size = at_most(abs(x), end)
    near = size.fma(_ERF_NEAR_ZERO(size * size), size)
    far = 1 - _exp_in_range(_LOG_ERFC_PAST_ONE[end](size - 1))
    return with_sign_of(x, (size < 1).choose(near, far))
