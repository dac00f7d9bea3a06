"""The complex functions, from the real ones. Each takes and gives a real and an imaginary part.

Branch cuts, signed zeros and infinities are those of C. The inverse functions follow Kahan's "Branch cuts for
complex elementary functions".
"""

import math
from collections.abc import Callable

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.formulas.floats import Pair, layout_of, with_sign_of
from teal_xdsl.core.operators.numbers import Register

Function = Callable[[Register, Register], Pair]
_SQUARE_SWAMPS_ONE = 2.0**30


def _times(size: Register, factor: Register) -> Register:
    """A factor of 0 wins over an infinity or NaN."""
    return factor.equals(0).choose(with_sign_of(size, size.constant(1)), size) * factor


def _is_huge(x: Register, y: Register) -> Register:
    return (abs(x) > _SQUARE_SWAMPS_ONE) | (abs(y) > _SQUARE_SWAMPS_ONE)


def _rescaled(x: Register, y: Register) -> tuple[Register, Register]:
    """A power of two, and the number's length times its square, which is neither infinite nor subnormal."""
    layout, extent = layout_of(x), abs(x) + abs(y)
    upwards = (extent < math.sqrt(layout.least_normal)).choose(x.constant(2.0**layout.fraction_bits), 1)
    root = (extent > 2.0 ** (layout.bias - 2)).choose(x.constant(0.5), upwards)
    return root, (x * (root * root)).apply("hypot", y * (root * root))


def sqrt(x: Register, y: Register) -> Pair:
    root, length = _rescaled(x, y)
    large = ((abs(x) * (root * root) + length) * 0.5).apply("sqrt") / root
    small = large.equals(0).choose(large, abs(y) / (large * 2))
    real, imaginary = (x < 0).choose(small, large), (x < 0).choose(large, small)
    is_infinite = y.apply("isinf")
    return is_infinite.choose(abs(y), real), is_infinite.choose(y, with_sign_of(y, imaginary))


def _log_of_length(x: Register, y: Register) -> Register:
    root, length = _rescaled(x, y)
    steps = (root > 1).choose(x.constant(-2 * layout_of(x).fraction_bits), (root < 1).to(x.dtype) * 2)
    large, small = abs(x).apply("maximum", abs(y)), abs(x).apply("minimum", abs(y))
    near_one = ((large - 1) * (large + 1) + small * small).apply("log1p") * 0.5
    return (abs(large - 1) < 0.5).choose(near_one, length.apply("log") + steps * math.log(2))


def log(x: Register, y: Register) -> Pair:
    return _log_of_length(x, y), y.apply("atan2", x)


def log_to_base(base: float, x: Register, y: Register) -> Pair:
    real, imaginary = log(x, y)
    return real / math.log(base), imaginary / math.log(base)


def log1p(x: Register, y: Register) -> Pair:
    near_zero = (x * (x + 2) + y * y).apply("log1p") * 0.5
    real = (abs(x) + abs(y) < 0.5).choose(near_zero, (x + 1).apply("hypot", y).apply("log"))
    return real, y.apply("atan2", x + 1)


def _turned(x: Register, y: Register, first: Register, second: Register, boost: Register) -> Pair:
    """(first cos y, second sin y) * boost. Beside an infinite x, an angle without meaning does not count."""
    is_lost = x.apply("isinf") & ~y.apply("isfinite")
    real = is_lost.choose(first, first * y.apply("cos") * boost)
    imaginary = _times(boost, _times(second, y.apply("sin")))
    return real, (is_lost & second.equals(0)).choose(second, imaginary)


def _overflows(x: Register) -> Register:
    """Whether exp(x) might, although its product with a sine does not."""
    return x > layout_of(x).bias * math.log(2)


def exp(x: Register, y: Register) -> Pair:
    size = _overflows(x).choose(x * 0.5, x).apply("exp")
    return _turned(x, y, size, size, _overflows(x).choose(size, 1))


def exp2(x: Register, y: Register) -> Pair:
    size = x.apply("exp2")
    return _turned(x, y * math.log(2), size, size, x.constant(1))


def expm1(x: Register, y: Register) -> Pair:
    sine = (y * 0.5).apply("sin")
    return x.apply("expm1") * y.apply("cos") - sine * sine * 2, _times(x.apply("exp"), y.apply("sin"))


def _hyperbolic(first: str, second: str, x: Register, y: Register) -> Pair:
    is_halved = _overflows(abs(x))
    part = is_halved.choose(x * 0.5, x)
    sizes = {name: part.apply(name) for name in (first, second)}
    real, imaginary = _turned(x, y, sizes[first], sizes[second], is_halved.choose(sizes["cosh"] * 2, 1))
    # On the imaginary axis, the part that has sinh(x) in it is 0 whatever y is.
    is_zero = x.equals(0) & ~y.apply("isfinite")
    if first == "sinh":
        return is_zero.choose(x, real), imaginary
    return real, is_zero.choose(x, imaginary)


def sinh(x: Register, y: Register) -> Pair:
    return _hyperbolic("sinh", "cosh", x, y)


def cosh(x: Register, y: Register) -> Pair:
    return _hyperbolic("cosh", "sinh", x, y)


def tanh(x: Register, y: Register) -> Pair:
    sine, cosine, odd = y.apply("sin"), y.apply("cos"), x.apply("sinh")
    divisor, is_saturated = odd * odd + cosine * cosine, abs(x) > 22
    is_saturated = is_saturated & (y.apply("isfinite") | x.apply("isinf"))
    real = is_saturated.choose(with_sign_of(x, x.constant(1)), odd * (odd * odd + 1).apply("sqrt") / divisor)
    imaginary = is_saturated.choose(sine * cosine / odd / odd, sine * cosine / divisor)
    is_zero = y.equals(0) | (x.apply("isinf") & ~y.apply("isfinite"))
    return x.equals(0).choose(x, real), is_zero.choose(with_sign_of(y, x.constant(0)), imaginary)


def _inverse_parts(x: Register, y: Register) -> tuple[Register, Pair, Pair, Register]:
    """Whether the number is huge, the roots of 1 - z and 1 + z, and the imaginary part of asin(z)."""
    is_huge, (a, b), (c, d) = _is_huge(x, y), sqrt(1 - x, -y), sqrt(x + 1, y)
    size = is_huge.choose((x * 0.5).apply("hypot", y * 0.5), abs(a * d - b * c)).apply("asinh")
    return is_huge, (a, b), (c, d), with_sign_of(y, is_huge.choose(size + math.log(2), size))


def asin(x: Register, y: Register) -> Pair:
    is_huge, (a, b), (c, d), imaginary = _inverse_parts(x, y)
    return x.equals(0).choose(x, x.apply("atan2", is_huge.choose(abs(y), a * c - b * d))), imaginary


def acos(x: Register, y: Register) -> Pair:
    is_huge, (a, _), (c, _), imaginary = _inverse_parts(x, y)
    angle = is_huge.choose(abs(y), a).apply("atan2", is_huge.choose(x, c))
    return x.equals(0).choose(x.constant(math.pi / 2), is_huge.choose(angle, angle * 2)), -imaginary


def acosh(x: Register, y: Register) -> Pair:
    angle, size = acos(x, y)
    return abs(size), with_sign_of(y, angle)


def atanh(x: Register, y: Register) -> Pair:
    size, is_huge = abs(x), _is_huge(x, y)
    to_pole = ((1 - size) * 0.5).apply("hypot", y * 0.5)
    real = (size / to_pole / to_pole).apply("log1p") * 0.25
    at_pole = (math.log(2) - abs(y).apply("log")) * 0.5
    real = (size.equals(1) & (abs(y) < 1 / _SQUARE_SWAMPS_ONE)).choose(at_pole, real)
    real = (to_pole.apply("isinf") | x.equals(0)).choose(x.constant(0), real)
    angle = (y * 2).apply("atan2", (1 - size) * (size + 1) - y * y) * 0.5
    is_upright = is_huge & (to_pole > 2.0 ** layout_of(x).fraction_bits * 4) & ~y.apply("isnan")
    return with_sign_of(x, real), is_upright.choose(with_sign_of(y, x.constant(math.pi / 2)), angle)


def circular(hyperbolic: Function) -> Function:
    """An odd function, such as sin(z) = -i sinh(iz)."""

    def function(x: Register, y: Register) -> Pair:
        real, imaginary = hyperbolic(-y, x)
        return imaginary, -real

    return function


def cos(x: Register, y: Register) -> Pair:
    return cosh(-y, x)


def power(base: Register, exponent: Register) -> Register:
    """exp(w log z) magnifies the error of its argument, so c64 takes that in double precision."""
    wide = exponent.to(DType.C128)
    size, angle = log(*base.to(DType.C128).halves())
    real, imaginary = exp(*(wide * size.join(angle, DType.C128)).halves())
    result = real.join(imaginary, DType.C128).to(base.dtype)
    of_zero = (exponent.halves()[0] > 0).choose(base.constant(0), complex(math.nan, math.nan))
    return exponent.equals(0).choose(base.constant(1), base.equals(0).choose(of_zero, result))
