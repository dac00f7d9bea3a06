"""Reductions by the arith ops for which TEAL has no reducing operator, in terms of those that it has."""

import math
from collections.abc import Callable
from functools import partial

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.selecting import index_value
from teal_xdsl.core.terms import Index, Literal, Reduce, Term, apply, cast

Bound = tuple[Index, ...]


def _unsigned(operator: str, bound: Bound, value: Term) -> Term:
    return cast(Reduce(operator, bound, cast(value, DType(f"u{value.dtype.bits}"))), value.dtype)


def _bit_by_bit(operator: str, bound: Bound, value: Term) -> Term:
    bits = cast(value, DType(f"u{value.dtype.bits}"))
    bit, one = Index("bit", bits.dtype.bits), Literal(1, bits.dtype)
    place = cast(index_value(bit), bits.dtype)
    total = Reduce(operator, bound, apply("bitwise_and", apply("right_shift", bits, place), one))
    return cast(
        Reduce("add", (bit,), apply("left_shift", apply("bitwise_and", total, one), place)), value.dtype
    )


def _ignoring_nan(operator: str, worst: float, bound: Bound, value: Term) -> Term:
    is_nan = apply("isnan", value)
    best = Reduce(operator, bound, apply("where", is_nan, Literal(worst, value.dtype), value))
    return apply("where", Reduce("and", bound, is_nan), Literal(math.nan, value.dtype), best)


TOTALS: dict[str, Callable[[Bound, Term], Term]] = {
    "arith.xori": partial(_bit_by_bit, "add"),
    "arith.ori": partial(_bit_by_bit, "maximum"),
    "arith.andi": partial(_bit_by_bit, "minimum"),
    "arith.minui": partial(_unsigned, "minimum"),
    "arith.maxui": partial(_unsigned, "maximum"),
    "arith.minnumf": partial(_ignoring_nan, "minimum", math.inf),
    "arith.maxnumf": partial(_ignoring_nan, "maximum", -math.inf),
}
