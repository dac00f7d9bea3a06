"""The operator table.

Fill values, the entries that a loop may skip, and factorization all follow from the laws stated here.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from teal_xdsl.model.dtypes import DType, Scalar


def _lowest(dtype: DType) -> Scalar:
    return dtype.cast(-math.inf) if dtype is not DType.BOOL else False


def _highest(dtype: DType) -> Scalar:
    return dtype.cast(math.inf)


@dataclass(frozen=True)
class Operator:
    name: str
    arity: int
    evaluate: Callable[..., Any]
    """Its meaning, on NumPy scalars. Used on constants alone."""
    symbol: str | None = None
    """How it is written between or before its operands; any other operator is called by name."""
    identity: Callable[[DType], Scalar] | None = None
    """Set for the associative and commutative operators, which take any number of operands."""
    reduction: str | None = None
    annihilators: tuple[Scalar, ...] = ()
    """Values that decide the result alone, as any operand; for a quotient, as the numerator."""
    distributes_over: tuple[str, ...] = ()
    is_idempotent: bool = False
    is_predicate: bool = False

    def accepts(self, dtype: DType) -> bool:
        """Whether a term may apply it to this dtype. Front ends cast any other operand."""
        return dtype.kind in next((kinds for kinds, names in _DOMAINS.items() if self.name in names), "fc")


_DOMAINS = {
    "b": ("and", "or", "not"),
    "biufc": ("lt", "le", "gt", "ge", "eq", "ne", "where", "cast"),
    "iufc": ("add", "mul", "neg", "pow", "minimum", "maximum", "abs", "sign"),
    "iuf": ("fmod",),
    "f": ("atan2", "cbrt", "floor", "ceil"),
    "c": ("conj", "real", "imag"),
}


_TABLE = [
    Operator(
        "add", 2, np.add, "+", lambda _: 0, "sum",
        annihilators=(math.inf, -math.inf), distributes_over=("minimum", "maximum"),
    ),
    Operator("mul", 2, np.multiply, "*", lambda _: 1, "prod", annihilators=(0,), distributes_over=("add",)),
    Operator(
        "minimum", 2, np.minimum, None, _highest, "min", distributes_over=("maximum",), is_idempotent=True,
    ),
    Operator(
        "maximum", 2, np.maximum, None, _lowest, "max", distributes_over=("minimum",), is_idempotent=True,
    ),
    Operator(
        "and", 2, np.logical_and, "and", lambda _: True, "all",
        annihilators=(False,), distributes_over=("or",), is_idempotent=True, is_predicate=True,
    ),
    Operator(
        "or", 2, np.logical_or, "or", lambda _: False, "any",
        annihilators=(True,), distributes_over=("and",), is_idempotent=True, is_predicate=True,
    ),
    Operator("div", 2, np.divide, "/", annihilators=(0,)),
    Operator("pow", 2, np.power, "**"),
    Operator("neg", 1, np.negative, "-"),
    Operator("not", 1, np.logical_not, "not", is_predicate=True),
    Operator("lt", 2, np.less, "<", is_predicate=True),
    Operator("le", 2, np.less_equal, "<=", is_predicate=True),
    Operator("gt", 2, np.greater, ">", is_predicate=True),
    Operator("ge", 2, np.greater_equal, ">=", is_predicate=True),
    Operator("eq", 2, np.equal, "==", is_predicate=True),
    Operator("ne", 2, np.not_equal, "!=", is_predicate=True),
    Operator("isnan", 1, np.isnan, is_predicate=True),
    Operator("where", 3, np.where),
    Operator("cast", 1, np.asarray),
    Operator("atan2", 2, np.atan2),
    Operator("fmod", 2, np.fmod),
    *(
        Operator(name, 1, getattr(np, name))
        for name in (
            "abs", "sign", "sqrt", "cbrt", "exp", "log", "log10", "sin", "cos", "tan", "asin", "acos", "atan",
            "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
            "floor", "ceil", "round", "conj", "real", "imag",
        )
    ),
]  # fmt: skip

OPERATORS = {operator.name: operator for operator in _TABLE}
REDUCTIONS = {operator.reduction: operator for operator in _TABLE if operator.reduction}


def distributes(outer: str, inner: str, dtype: DType) -> bool:
    """Whether `outer(a, inner(b, c))` is `inner(outer(a, b), outer(a, c))`."""
    if outer == "add" and dtype.kind != "f":
        return False  # integer sums wrap, which breaks their order
    return inner in OPERATORS[outer].distributes_over


def fold(name: str, operands: Sequence[tuple[Scalar, DType]], result: DType) -> Scalar:
    """The value that a kernel computes from these constants."""
    values = [dtype.numpy.type(value) for value, dtype in operands]
    if name == "pow" and result.is_integer:
        base, exponent = (int(value) for value in values)
        if exponent < 0:
            return base ** (exponent % 2) if abs(base) == 1 else 0
        return result.cast(pow(base, exponent, 2**64))
    with np.errstate(all="ignore"):
        return result.cast(np.asarray(OPERATORS[name].evaluate(*values)).item())
