"""sin, cos and tan, of an angle that is first reduced by whole quarter turns; and their inverses."""

import math
from decimal import Context, Decimal, localcontext
from functools import cache

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.formulas.floats import (
    Pair,
    bits_of,
    exact_ordered_sum,
    exact_product,
    exact_sum,
    from_bits,
    layout_of,
    parts,
    shifted_left,
    shifted_right,
    with_sign_of,
)
from teal_xdsl.core.operators.formulas.polynomials import PRECISE, Fit, over_factorial, pi, series
from teal_xdsl.core.operators.numbers import Register

_LARGEST_SQUARE = 0.625
"""Of a reduced angle. It is a little above that of π/4, since the count of quarter turns is rounded."""
_CHUNK_BITS, _WINDOW = 48, 5
_SHIFTS = (16, 8, 4, 2, 1)


def _asin_coefficient(k: int) -> Decimal:
    return Decimal(math.comb(2 * k, k)) / (4**k * (2 * k + 1))


_SIN_TAIL = Fit(lambda z: -series(lambda k: over_factorial(2 * k + 3), -z), 0, _LARGEST_SQUARE, 4, 7)
_COS_TAIL = Fit(lambda z: series(lambda k: over_factorial(2 * k + 4), -z), 0, _LARGEST_SQUARE, 3, 6)
_ATAN_TAIL = Fit(lambda z: -series(lambda k: Decimal(1) / (2 * k + 3), -z), 0, 0.25, 6, 13)
_ASIN_TAIL = Fit(lambda z: series(lambda k: _asin_coefficient(k + 1), z), 0, 0.25, 6, 13)


def _pi_over(divisor: int, dtype: DType, count: int = 2) -> list[float]:
    return parts(PRECISE.divide(pi(), divisor), dtype, count)


def _reduced(x: Register) -> list[Register]:
    """An integer that ends in the count of quarter turns, and the two parts of the angle that is left."""
    rounder = layout_of(x).rounder
    shifted = x.fma(2 / math.pi, rounder)
    n, (first, second, third) = shifted - rounder, _pi_over(2, x.dtype, 3)
    product, product_low = exact_product(n, x.constant(-second))
    angle, low = exact_ordered_sum(n.fma(-first, x), product)
    near = [bits_of(shifted), angle, low + n.fma(-third, product_low)]
    is_far = abs(x) > (2.0**15 if x.dtype is DType.F32 else 2.0**32)
    return is_far.seldom(_reduced_from_afar, [x], near)


@cache
def _chunks_of_two_over_pi() -> list[float]:
    count = sum(_SHIFTS) + _WINDOW
    digits = count * _CHUNK_BITS // 3
    with localcontext(Context(prec=digits)):
        bits = int(2 ** (count * _CHUNK_BITS + 1) / pi(digits))
    return [float((bits >> (n * _CHUNK_BITS)) % 2**_CHUNK_BITS) for n in reversed(range(count))]


def _reduced_from_afar(x: Register) -> list[Register]:
    """The method of Payne and Hanek: the digits of 2/π that would give whole turns are skipped."""
    if x.dtype is DType.F32:
        quarters, wide, wide_low = _reduced(x.to(DType.F64))
        angle = wide.to(x.dtype)
        return [quarters.to(DType.U32), angle, (wide - angle.to(DType.F64) + wide_low).to(x.dtype)]
    chunks = [x.constant(each) for each in _chunks_of_two_over_pi()]
    for shift in _SHIFTS:
        skips = abs(x) >= 2.0 ** (54 + shift * _CHUNK_BITS)
        x = skips.choose(x * 2.0 ** (-shift * _CHUNK_BITS), x)
        chunks = [skips.choose(later, chunk) for chunk, later in zip(chunks, chunks[shift:], strict=False)]
    products = [exact_product(x * 2.0 ** (-(n + 1) * _CHUNK_BITS), chunks[n]) for n in range(_WINDOW)]
    quarters = fraction = low = x.constant(0)
    for piece in (piece for product in products for piece in product):
        fraction, dropped = exact_sum(fraction, (piece * 0.25).apply("round").fma(-4, piece))
        whole = fraction.apply("round")
        quarters = quarters + whole
        fraction, low = exact_sum(fraction - whole, low + dropped)
    first, second = _pi_over(2, x.dtype)
    angle, rest = exact_product(fraction, x.constant(first))
    return [bits_of(quarters + layout_of(x).rounder), angle, low.fma(first, fraction.fma(second, rest))]


def _sine_and_cosine(angle: Register, low: Register) -> Pair:
    square = angle * angle
    sine = angle + square.fma(angle.fma(_SIN_TAIL(square), low * -0.5), low)
    return sine, square.fma(square.fma(_COS_TAIL(square), -0.5), -(angle * low)) + 1


def _is_odd(count: Register) -> Register:
    return count.apply("bitwise_and", 1).apply("ne", 0)


def _sine_after(quarters: Register, angle: Register, low: Register) -> Register:
    sine, cosine = _sine_and_cosine(angle, low)
    sign = shifted_left(shifted_right(quarters, 1), angle.dtype.bits - 1)
    return from_bits(bits_of(_is_odd(quarters).choose(cosine, sine)).apply("bitwise_xor", sign))


def sin(x: Register) -> Register:
    return x.equals(0).choose(x, _sine_after(*_reduced(x)))


def cos(x: Register) -> Register:
    quarters, angle, low = _reduced(x)
    return _sine_after(quarters + 1, angle, low)


def tan(x: Register) -> Register:
    quarters, angle, low = _reduced(x)
    (sine, cosine), is_odd = _sine_and_cosine(angle, low), _is_odd(quarters)
    return x.equals(0).choose(x, is_odd.choose(-cosine, sine) / is_odd.choose(sine, cosine))


def _eighth_turns_plus(count: Register, factor: Register, head: Register, tail: Register) -> Register:
    """count * π/4 + factor * (head + tail), where the factor is a power of two."""
    high, low = _pi_over(4, head.dtype)
    return count.fma(high, factor * head + count.fma(low, factor * tail))


def _in_first_quadrant(y: Register, x: Register) -> tuple[Register, Register, Register, Register]:
    """The angle of a point with finite coordinates, as `_eighth_turns_plus` takes it."""
    is_steep = y > x
    small, large = is_steep.choose(x, y), is_steep.choose(y, x)
    is_past_half = small * 2 > large
    t = is_past_half.choose(small - large, small) / is_past_half.choose(small + large, large)
    count, square = is_past_half.choose(x.constant(1), 0), t * t
    count, factor = is_steep.choose(2 - count, count), is_steep.choose(x.constant(-1), 1)
    return count, factor, t, t * square * _ATAN_TAIL(square)


def atan(x: Register) -> Register:
    return with_sign_of(x, _eighth_turns_plus(*_in_first_quadrant(abs(x), x.constant(1))))


def atan2(y: Register, x: Register) -> Register:
    height, width = abs(y), abs(x)
    scale = (height > 1).choose(x.constant(0.5), 1)  # The sum of the two must not overflow.
    # Two zeros lie on the axis, and two infinities on the diagonal.
    is_tied = height.equals(width)
    height = is_tied.choose(height.equals(0).choose(height, 1), height * scale)
    count, factor, head, tail = _in_first_quadrant(height, is_tied.choose(x.constant(1), width * scale))
    is_left = x.apply("signbit")
    count, factor = is_left.choose(4 - count, count), is_left.choose(-factor, factor)
    return with_sign_of(y, _eighth_turns_plus(count, factor, head, tail))


def _asin_up_to_half(size: Register) -> tuple[Register, Register, Register]:
    """Whether the size is past 1/2, and in two parts its asin, or in that case half of its acos."""
    is_past_half = size > 0.5
    square = is_past_half.choose(size.fma(-0.5, 0.5), size * size)
    head = is_past_half.choose(square.apply("sqrt"), size)
    return is_past_half, head, head * square * _ASIN_TAIL(square)


def asin(x: Register) -> Register:
    is_past_half, head, tail = _asin_up_to_half(abs(x))
    high, low = _pi_over(2, x.dtype)
    return with_sign_of(x, is_past_half.choose(head.fma(-2, high) + tail.fma(-2, low), head + tail))


def acos(x: Register) -> Register:
    is_past_half, head, tail = _asin_up_to_half(abs(x))
    sign = with_sign_of(x, x.constant(1))
    count, factor = is_past_half.choose(sign.fma(-2, 2), 2), is_past_half.choose(sign * 2, -sign)
    return _eighth_turns_plus(count, factor, head, tail)
