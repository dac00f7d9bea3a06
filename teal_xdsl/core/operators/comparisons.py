"""Comparisons and extrema. As in NumPy, complex numbers order by their real parts first."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators.definition import Instruction, Operator, Precedence, Promotion, truth
from teal_xdsl.core.operators.numbers import Number, Register


def _compare_integers(name: str, left: Register, right: Register) -> Register:
    if name in ("eq", "ne"):
        return left.compare(name, right)
    sign = "s" if left.dtype.kind == "i" else "u"
    return left.compare(sign + name, right)


def _compare_floats(name: str, left: Register, right: Register) -> Register:
    return left.compare("une" if name == "ne" else f"o{name}", right)


def _compare_halves(name: str, left: Register, right: Register) -> Register:
    (a, b), (c, d) = left.halves(), right.halves()
    if name == "eq":
        return a.equals(c) & b.equals(d)
    if name == "ne":
        return a.apply("ne", c) | b.apply("ne", d)
    strictly = a < c if name in ("lt", "le") else a > c
    return (strictly & b.equals(b) & d.equals(d)) | (a.equals(c) & b.apply(name, d))


def _comparison(name: str, symbol: str, evaluate: np.ufunc) -> Operator:
    return Operator(
        name=name,
        arity=2,
        evaluate=evaluate,
        lowerings={
            "biu": partial(_compare_integers, name),
            "f": partial(_compare_floats, name),
            "cd": partial(_compare_halves, name),
        },
        symbol=symbol,
        precedence=Precedence.COMPARISON,
        promotion=Promotion.COMPARISON,
        gives=truth,
        on_integer_constants=getattr(operator, name),
    )


def _share(wins: Number, ties: Number, dtype: DType) -> Number:
    return wins.to(dtype) + ties.to(dtype) * 0.5


def _extremum(
    name: str, relation: str, worst: float, evaluate: np.ufunc, exactly: Callable[..., int], on_bools: str
) -> Operator:
    """`relation` holds between the operand that wins and the other. NaN wins over all."""
    short = name[:3]

    def identity(dtype: DType) -> Scalar:
        return worst > 0 if dtype is DType.BOOL else dtype.cast(worst)

    def on_floats(a: Register, b: Register) -> Register:
        # One instruction on x86, which passes on a NaN in the second operand, and a test for the first.
        best = a.apply(relation, b).choose(a, b)
        # Given `a` in both, LLVM joins the choices into a masked store, which is slow on AMD.
        return a.apply("isnan").choose(a if b.known is not None else a.constant(math.nan), best)

    def on_complex(a: Register, b: Register) -> Register:
        return (a.apply("isnan") | a.apply(f"{relation[0]}e", b)).choose(a, b)

    def derivative(a: Number, b: Number, result: Number) -> tuple[Number, Number]:
        ties = a.equals(b)
        return _share(a.apply(relation, b), ties, a.dtype), _share(b.apply(relation, a), ties, a.dtype)

    return Operator(
        name=name,
        arity=2,
        evaluate=evaluate,
        lowerings={
            "i": Instruction(f"arith.{short}si"),
            "u": Instruction(f"arith.{short}ui"),
            "f": on_floats,
            "c": on_complex,
        },
        derivative=derivative,
        reduction=short,
        is_reserved=True,
        promotion=Promotion.COMMON,
        on_bools=on_bools,
        on_integer_constants=exactly,
        identity=identity,
        distributes_over={"maximum" if name == "minimum" else "minimum": "iufc"},
        is_idempotent=True,
        across_lanes={"i": f"{short}si", "u": f"{short}ui", "f": f"{name}f"},
    )


def _of_either_half(name: str, number: Register) -> Register:
    real, imaginary = number.halves()
    return real.apply(name) | imaginary.apply(name)


ISNAN = Operator(
    name="isnan",
    evaluate=np.isnan,
    lowerings={"f": lambda a: a.compare("uno", a), "cd": partial(_of_either_half, "isnan")},
    is_reserved=True,
    promotion=Promotion.COMMON,
    gives=truth,
    constant_on={"biu": False},
)

ISINF = Operator(
    name="isinf",
    evaluate=np.isinf,
    lowerings={"f": lambda a: abs(a).equals(math.inf), "c": partial(_of_either_half, "isinf")},
    promotion=Promotion.COMMON,
    gives=truth,
    constant_on={"biu": False},
)

ISFINITE = Operator(
    name="isfinite",
    evaluate=np.isfinite,
    lowerings={"f": lambda a: abs(a) < math.inf, "c": lambda a: ~(a.apply("isnan") | a.apply("isinf"))},
    promotion=Promotion.COMMON,
    gives=truth,
    constant_on={"biu": True},
)

OPERATORS = (
    _comparison("lt", "<", np.less),
    _comparison("le", "<=", np.less_equal),
    _comparison("gt", ">", np.greater),
    _comparison("ge", ">=", np.greater_equal),
    _comparison("eq", "==", np.equal),
    _comparison("ne", "!=", np.not_equal),
    _extremum("minimum", "lt", math.inf, np.minimum, min, on_bools="and"),
    _extremum("maximum", "gt", -math.inf, np.maximum, max, on_bools="or"),
    ISNAN,
    ISINF,
    ISFINITE,
)
