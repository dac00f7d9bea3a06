"""Arithmetic on the sum of two doubles, the second below the last digit of the first: about 32 digits.

The error of a sum is relative to its operands, not to its result, as any bound on a long sum is.
"""

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.formulas.floats import exact_ordered_sum, exact_product, exact_sum
from teal_xdsl.core.operators.numbers import Register


def add(left: Register, right: Register) -> Register:
    (a, a_low), (b, b_low) = left.halves(), right.halves()
    total, rounding = exact_sum(a, b)
    high, low = exact_ordered_sum(total, rounding + (a_low + b_low))
    return high.join(low, DType.DOUBLE_DOUBLE)


def multiply(left: Register, right: Register) -> Register:
    (a, a_low), (b, b_low) = left.halves(), right.halves()
    product, rest = exact_product(a, b)
    for high, low in ((a, b_low), (b, a_low)):
        if low.known != 0:
            rest = high.fma(low, rest)
    return product.join(rest, DType.DOUBLE_DOUBLE)
