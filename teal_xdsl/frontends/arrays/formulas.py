"""Entrywise functions that are no single operator, by the names of their ufuncs."""

import math
from collections.abc import Callable

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.terms import Literal


def expit(x: Entry) -> Entry:
    """Through exp(-|x|), so that neither it nor its slope overflows."""
    is_negative = x < 0
    small = is_negative.choose(x, -x).apply("exp")
    return is_negative.choose(small, 1) / (small + 1)


def logaddexp(a: Entry, b: Entry) -> Entry:
    is_larger = a > b
    gap = is_larger.choose(b - a, a - b)
    total = is_larger.choose(a, b) + gap.apply("exp").apply("log1p")
    return (a.equals(b) & a.apply("isinf")).choose(a, total)


def _power(base: Entry, exponent: Entry) -> Entry:
    is_root = isinstance(exponent.term, Literal) and exponent.term.value == 0.5
    return base.apply("sqrt") if is_root else base.apply("pow", exponent)


def _truth(x: Entry) -> Entry:
    return x.to(DType.BOOL)


def _on_bits(operator: str, on_bools: str) -> Callable[..., Entry]:
    def formula(x: Entry, *others: Entry) -> Entry:
        return x.apply(on_bools if x.dtype is DType.BOOL else operator, *others)

    return formula


def _ignoring_nan(operator: str) -> Callable[[Entry, Entry], Entry]:
    return lambda a, b: a.apply("isnan").choose(b, b.apply("isnan").choose(a, a.apply(operator, b)))


def _times_log(logarithm: str) -> Callable[[Entry, Entry], Entry]:
    return lambda x, y: (x.equals(0) & ~y.apply("isnan")).choose(x.constant(0), x * y.apply(logarithm))


def _entropy(x: Entry) -> Entry:
    return (x < 0).choose(x.constant(-math.inf), -_times_log("log")(x, x))


def _erfc(x: Entry) -> Entry:
    """From 1 on, `1 - erf(x)` would lose digits, and Laplace's continued fraction takes over from 2.5."""
    large, tail = x.apply("maximum", 2.5), x.constant(0)
    for n in range(40 if x.dtype is DType.F64 else 12, 0, -1):
        tail = (n / 2) / (large + tail)
    far = (-large * large).apply("exp") / (large + tail) / math.sqrt(math.pi)
    return (x > 2.5).choose(far, (1 - x.to(DType.F64).apply("erf")).to(x.dtype))


_UNARY: dict[str, Callable[[Entry], Entry]] = {
    "positive": lambda x: x,
    "square": lambda x: x.apply("pow", 2),
    "reciprocal": lambda x: (1 / x.to(DType.F64)).to(x.dtype) if x.dtype.is_exact else 1 / x,
    "logical_not": lambda x: ~_truth(x),
    "invert": _on_bits("bitwise_not", "not"),
    "deg2rad": lambda x: x * (math.pi / 180),
    "radians": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "degrees": lambda x: x * (180 / math.pi),
    "expit": expit,
    "logit": lambda x: (abs(x - 0.5) < 0.25).choose(
        (x * 2 - 1).apply("atanh") * 2, (x / (1 - x)).apply("log")
    ),
    "log_expit": lambda x: -logaddexp(x.constant(0), -x),
    "erfc": _erfc,
    "ndtr": lambda x: _erfc(x * -math.sqrt(0.5)) * 0.5,
    "entr": _entropy,
    "exp10": lambda x: x.constant(10).apply("pow", x),
}
_BINARY: dict[str, Callable[[Entry, Entry], Entry]] = {
    "subtract": lambda a, b: a - b,
    "power": _power,
    "float_power": _power,
    "logical_and": lambda a, b: _truth(a) & _truth(b),
    "logical_or": lambda a, b: _truth(a) | _truth(b),
    "logical_xor": lambda a, b: _truth(a).apply("ne", _truth(b)),
    "bitwise_and": _on_bits("bitwise_and", "and"),
    "bitwise_or": _on_bits("bitwise_or", "or"),
    "bitwise_xor": _on_bits("bitwise_xor", "ne"),
    "fmax": _ignoring_nan("maximum"),
    "fmin": _ignoring_nan("minimum"),
    "logaddexp": logaddexp,
    "heaviside": lambda x, at_zero: x.equals(0).choose(at_zero, x.apply("sign").apply("maximum", 0)),
    "xlogy": _times_log("log"),
    "xlog1py": _times_log("log1p"),
}
FORMULAS: dict[str, Callable[..., Entry]] = {**_UNARY, **_BINARY}

OPERATOR_NAMES = {
    "multiply": "mul", "divide": "div", "negative": "neg", "floor_divide": "floordiv", "remainder": "mod",
    "absolute": "abs", "fabs": "abs", "rint": "round", "conjugate": "conj", "less": "lt", "less_equal": "le",
    "greater": "gt", "greater_equal": "ge", "equal": "eq", "not_equal": "ne", "arcsin": "asin",
    "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "arcsinh": "asinh", "arccosh": "acosh",
    "arctanh": "atanh", "logical_and": "and", "logical_or": "or",
}  # fmt: skip
"""Of the ufuncs whose operators are named otherwise."""
