"""Arithmetic on the sum of two doubles, the second below the last digit of the first: about 32 digits.

The error of a sum is relative to its operands, not to its result, as any bound on a long sum is.
"""

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.numbers import Register


def add(left: Register, right: Register) -> Register:
    (a, a_low), (b, b_low) = left.halves(), right.halves()
    total = a + b
    share_of_b = total - a
    rounding = (a - (total - share_of_b)) + (b - share_of_b)
    return _normalized(total, rounding + (a_low + b_low))


def multiply(left: Register, right: Register) -> Register:
    (a, a_low), (b, b_low) = left.halves(), right.halves()
    product = a * b
    rest = a.instruction("math.fma", b, -product)
    for high, low in ((a, b_low), (b, a_low)):
        if low.known != 0:
            rest = high.instruction("math.fma", low, rest)
    return product.join(rest, DType.DOUBLE_DOUBLE)


def _normalized(high: Register, low: Register) -> Register:
    total = high + low
    return total.join(low - (total - high), DType.DOUBLE_DOUBLE)
