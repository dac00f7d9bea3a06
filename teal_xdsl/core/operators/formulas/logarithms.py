"""log and what is made of it, powers included.

With x = 2^n (1 + f) and s = f / (2 + f), log(x) is n log 2 + 2 atanh(s), whose series is short.
"""

import math
from decimal import Decimal

from teal_xdsl.core.operators.formulas.exponentials import LOG_2, exp_of_pair
from teal_xdsl.core.operators.formulas.floats import (
    Pair,
    bits_of,
    exact_ordered_sum,
    exact_product,
    from_bits,
    layout_of,
    parts,
    shifted_left,
    shifted_right,
    short_parts,
    with_sign_of,
)
from teal_xdsl.core.operators.formulas.polynomials import PRECISE, Fit, series
from teal_xdsl.core.operators.numbers import Register

_LARGEST_SQUARE = 0.0295
_FROM_THE_CUBE = Fit(lambda z: series(lambda k: Decimal(2) / (2 * k + 3), z), 0, _LARGEST_SQUARE, 3, 7)
_FROM_THE_FIFTH = Fit(lambda z: series(lambda k: Decimal(2) / (2 * k + 5), z), 0, _LARGEST_SQUARE, 3, 8)
_SQUARE_SWAMPS_ONE = 2.0**56


def _decomposed(x: Register) -> Pair:
    """n and f, with 1 + f between the roots of 1/2 and 2, for a positive and finite x."""
    layout = layout_of(x)
    digits, is_subnormal = layout.fraction_bits, x < layout.least_normal
    bits = bits_of(is_subnormal.choose(x * 2.0**digits, x))
    # This carries into the exponent from the root of 2 on.
    biased = shifted_right(bits + round((2 - math.sqrt(2)) * 2**digits), digits)
    mantissa = from_bits(bits - shifted_left(biased, digits) + (layout.bias << digits))
    # Few processors convert vectors of long integers, so the exponent becomes the last digits of a float.
    shifted = from_bits(biased + ((layout.bias + digits) << digits))
    offset = 2.0**digits + layout.bias
    return shifted - is_subnormal.choose(x.constant(offset + digits), offset), mantissa - 1


def _beyond_f(f: Register) -> Register:
    """log(1 + f) - f."""
    s = f / (f + 2)
    square = s * s
    return s * square.fma(_FROM_THE_CUBE(square), -f)


def _with_edges(x: Register, logarithm: Register) -> Register:
    at_edge = x.equals(0).choose(x.constant(-math.inf), (x < 0).choose(x.constant(math.nan), x))
    return ((x > 0) & (x < math.inf)).choose(logarithm, at_edge)


def _natural(n: Register, f: Register, rest: Register) -> Register:
    high, low = short_parts(LOG_2, f)
    return n.fma(high, f + n.fma(low, rest))


def log(x: Register) -> Register:
    n, f = _decomposed(x)
    return _with_edges(x, _natural(n, f, _beyond_f(f)))


def _log_to_base(base: int, x: Register) -> Register:
    """Precise enough that a power of the base gives a whole number."""
    n, f = _decomposed(x)
    factor, factor_low = parts(PRECISE.divide(1, PRECISE.ln(base)), x.dtype)
    step, step_low = short_parts(PRECISE.divide(LOG_2, PRECISE.ln(base)), x)
    whole = n * step
    total = f.fma(factor, whole)
    rest = n.fma(step_low, f.fma(factor_low, f.fma(factor, whole - total)))
    return _with_edges(x, total + _beyond_f(f).fma(factor, rest))


def log2(x: Register) -> Register:
    return _log_to_base(2, x)


def log10(x: Register) -> Register:
    return _log_to_base(10, x)


def log1p(x: Register, doubles: Register | None = None) -> Register:
    """Of 2 (1 + x) where the condition `doubles` holds."""
    total = x + 1
    dropped = (x < 1).choose(x - (total - 1), 1 - (total - x))
    n, f = _decomposed(total)
    if doubles is not None:
        n = doubles.choose(n + 1, n)
    return x.equals(0).choose(x, _with_edges(total, _natural(n, f, _beyond_f(f) + dropped / total)))


def asinh(x: Register) -> Register:
    size, square = abs(x), x * x
    is_huge = size > _SQUARE_SWAMPS_ONE
    excess = size + square / (x.fma(x, 1).apply("sqrt") + 1)
    return with_sign_of(x, log1p(is_huge.choose(size, excess), is_huge))


def acosh(x: Register) -> Register:
    t, is_huge = x - 1, x > _SQUARE_SWAMPS_ONE
    excess = t + t.fma(t, t * 2).apply("sqrt")
    return (x < 1).choose(x.constant(math.nan), log1p(is_huge.choose(x, excess), is_huge))


def atanh(x: Register) -> Register:
    size = abs(x)
    twice = size * 2
    ratio = twice / (1 - size)
    return with_sign_of(x, log1p((size < 0.25).choose(size.fma(ratio, twice), ratio)) * 0.5)


def _log_as_pair(x: Register) -> Pair:
    """With the ten further bits that exp magnifies in the largest powers. x is positive and finite."""
    n, f = _decomposed(x)
    divisor, divisor_low = exact_ordered_sum(f.constant(2), f)
    inverse = 1 / divisor
    s = f * inverse
    s_low = (-s).fma(divisor_low, (-s).fma(divisor, f)) * inverse
    square, square_low = exact_product(s, s)
    cube, cube_low = exact_product(square, s)
    two_thirds, two_thirds_low = parts(PRECISE.divide(2, 3), x.dtype)
    factor, factor_low = exact_ordered_sum(
        s.constant(two_thirds), square.fma(_FROM_THE_FIFTH(square), two_thirds_low)
    )
    tail, low = exact_product(cube, factor)
    low = cube.fma(factor_low, square_low.fma(s, cube_low).fma(factor, low))
    step, step_low = short_parts(LOG_2, x)
    low = n.fma(step_low, s_low.fma(square.fma(square, square).fma(2, 2), low))
    total, first_low = exact_ordered_sum(n * step, s * 2)
    total, second_low = exact_ordered_sum(total, tail)
    return total, low + (first_low + second_low)


def _positive_power(x: Register, y: Register, y_low: float = 0) -> Register:
    high, low = _log_as_pair(x)
    product, rest = exact_product(high, y)
    rest = low.fma(y, rest)
    return exp_of_pair(product, high.fma(y_low, rest) if y_low else rest)


def power(x: Register, y: Register) -> Register:
    is_usual = (x > 0) & (x < math.inf) & (abs(y) < math.inf)
    size = _positive_power(abs(x), y)
    return (~is_usual).seldom(_unusual_power, [x, y, size], [size])[0]


def _unusual_power(x: Register, y: Register, size: Register) -> list[Register]:
    """As C has it for a base that is not positive, and for infinities and NaN."""
    base, half = abs(x), y * 0.5
    is_whole = y.apply("trunc").equals(y)
    is_odd = is_whole & half.apply("trunc").apply("ne", half)
    is_limit = base.equals(0) | base.apply("isinf") | y.apply("isinf")
    size = is_limit.choose((base > 1).equals(y > 0).choose(x.constant(math.inf), 0), size)
    size = base.equals(1).choose(base, size)
    is_undefined = x.apply("isnan") | y.apply("isnan") | ((x < 0) & ~is_whole & ~is_limit)
    result = is_undefined.choose(x.constant(math.nan), is_odd.choose(with_sign_of(x, size), size))
    return [(x.equals(1) | y.equals(0)).choose(x.constant(1), result)]


def cbrt(x: Register) -> Register:
    size = abs(x)
    third, third_low = parts(PRECISE.divide(1, 3), x.dtype)
    root = with_sign_of(x, _positive_power(size, x.constant(third), third_low))
    return ((size > 0) & (size < math.inf)).choose(root, x)
