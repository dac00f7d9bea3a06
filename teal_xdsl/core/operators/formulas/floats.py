"""The layout of a float's bits, and sums and products that keep what rounding drops."""

from dataclasses import dataclass
from decimal import Decimal

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.formulas.polynomials import PRECISE
from teal_xdsl.core.operators.numbers import Register

Pair = tuple[Register, Register]
"""An unevaluated sum, of which the second part is by far the smaller."""


@dataclass(frozen=True)
class Layout:
    integer: DType
    fraction_bits: int
    bias: int

    @property
    def rounder(self) -> float:
        """Adding it rounds a small number to a whole one, which then stands in the lowest bits."""
        return 1.5 * 2.0**self.fraction_bits

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.bias)


def layout_of(x: Register) -> Layout:
    return Layout(DType.U32, 23, 127) if x.dtype is DType.F32 else Layout(DType.U64, 52, 1023)


def bits_of(x: Register) -> Register:
    return x.instruction("arith.bitcast", gives=layout_of(x).integer)


def from_bits(bits: Register) -> Register:
    return bits.instruction("arith.bitcast", gives=DType(f"f{bits.dtype.bits}"))


def shifted_left(bits: Register, count: int) -> Register:
    return bits.instruction("arith.shli", count)


def shifted_right(bits: Register, count: int) -> Register:
    return bits.instruction("arith.shrui", count)


def with_sign_of(x: Register, size: Register) -> Register:
    return size.apply("copysign", x)


def at_most(x: Register, limit: float) -> Register:
    """NaN stays."""
    return (x > limit).choose(x.constant(limit), x)


def at_least(x: Register, limit: float) -> Register:
    """NaN stays."""
    return (x < limit).choose(x.constant(limit), x)


def parts(number: Decimal, dtype: DType, count: int = 2) -> list[float]:
    """Floats that add up to a constant, from the largest."""
    found: list[float] = []
    for _ in range(count):
        found.append(dtype.cast(float(number)).real)
        number = PRECISE.subtract(number, Decimal(found[-1]))
    return found


def short_parts(number: Decimal, x: Register) -> tuple[float, float]:
    """For a constant below 1. The first has so few digits that its product with any exponent is exact."""
    layout = layout_of(x)
    scale = 2 ** (layout.fraction_bits - layout.bias.bit_length())
    high = round(float(number) * scale) / scale
    return high, float(PRECISE.subtract(number, Decimal(high)))


def exact_product(a: Register, b: Register) -> Pair:
    product = a * b
    return product, a.fma(b, -product)


def exact_sum(a: Register, b: Register) -> Pair:
    total = a + b
    share_of_b = total - a
    return total, (a - (total - share_of_b)) + (b - share_of_b)


def exact_ordered_sum(large: Register, small: Register) -> Pair:
    total = large + small
    return total, small - (total - large)
