"""C's fmod, which is exact."""

import math

from teal_xdsl.core.operators.formulas.floats import layout_of, with_sign_of
from teal_xdsl.core.operators.numbers import Register


def fmod(a: Register, b: Register) -> Register:
    return with_sign_of(a, _remainder(abs(a), abs(b))[0])


def _remainder(a: Register, b: Register) -> list[Register]:
    # A quotient with more digits than a float holds is shortened first, by a multiple of the divisor.
    multiple = b * 2.0 ** layout_of(a).fraction_bits
    (a,) = ((a > multiple) & (a < math.inf) & (b > 0)).seldom(_remainder, [a, multiple], [a])
    rest = (a / b).apply("trunc").fma(-b, a)
    return [(a < b).choose(a, (rest < 0).choose(rest + b, rest))]
