"""The operators that take a number apart: its size and sign, its whole part, and its complex halves."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import math

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.definition import Instruction, Lowering, Operator, Promotion, real_dtype, truth
from teal_xdsl.core.operators.numbers import Number, Register


def _hypot(a: Register, b: Register) -> Register:
    """Scaled by a power of two, so that no square overflows or underflows."""
    limit, factor = (2.0**60, 2.0**90) if a.dtype is DType.F32 else (2.0**500, 2.0**600)
    a, b = abs(a), abs(b)
    is_large, is_small = a + b > limit, a + b < 1 / limit

    def scaled(number: Register, if_small: float) -> Register:
        if_not_large = is_small.choose(number.constant(if_small), 1)
        return number * is_large.choose(number.constant(1 / if_small), if_not_large)

    x, y = scaled(a, factor), scaled(b, factor)
    length = scaled((x * x + y * y).apply("sqrt"), 1 / factor)
    return (a.equals(math.inf) | b.equals(math.inf)).choose(a.constant(math.inf), length)


def _hypot_derivative(a: Number, b: Number, length: Number) -> tuple[Number, Number]:
    divisor = length.equals(0).choose(length.constant(1), length)
    return a / divisor, b / divisor


HYPOT = Operator(
    name="hypot", arity=2, evaluate=np.hypot, lowerings={"f": _hypot}, derivative=_hypot_derivative, cost=3
)


def _length(number: Register) -> Register:
    return _hypot(*number.halves())


ABS = Operator(
    name="abs",
    evaluate=np.abs,
    lowerings={"i": Instruction("math.absi"), "u": lambda a: a, "f": Instruction("math.absf"), "c": _length},
    derivative=lambda a, result: (a.apply("sign"),),
    is_reserved=True,
    promotion=Promotion.COMMON,
    gives=real_dtype,
    unchanged_on="bu",
    on_integer_constants=int.__abs__,
)


def _direction(number: Register) -> Register:
    (real, imaginary), length = number.halves(), abs(number)
    return number.equals(0).choose(number.constant(0), (real / length).join(imaginary / length, number.dtype))


SIGN = Operator(
    name="sign",
    evaluate=np.sign,
    lowerings={
        "i": lambda a: a.apply("minimum", 1).apply("maximum", -1),
        "u": lambda a: a.apply("minimum", 1),
        "f": lambda a: (a > 0).choose(a.constant(1), (a < 0).choose(a.constant(-1), a)),
        "c": _direction,
    },
    is_reserved=True,
    promotion=Promotion.COMMON,
    unchanged_on="b",
)


COPYSIGN = Operator(
    name="copysign",
    arity=2,
    evaluate=np.copysign,
    lowerings={"f": Instruction("math.copysign")},
    derivative=lambda a, b, result: (a.apply("sign") * result.apply("sign"), 0),
)

SIGNBIT = Operator(
    name="signbit",
    evaluate=np.signbit,
    lowerings={"i": lambda a: a < 0, "f": lambda a: a.constant(1).apply("copysign", a) < 0},
    promotion=Promotion.COMMON,
    gives=truth,
    constant_on={"bu": False},
)


def _round_halves(number: Register) -> Register:
    real, imaginary = number.halves()
    return real.apply("round").join(imaginary.apply("round"), number.dtype)


def _rounding(name: str, lowerings: dict[str, Lowering], is_reserved: bool = True) -> Operator:
    return Operator(
        name=name,
        evaluate=getattr(np, name),
        lowerings=lowerings,
        is_reserved=is_reserved,
        promotion=Promotion.COMMON,
        unchanged_on="biu",
    )


def _conjugate(number: Register) -> Register:
    real, imaginary = number.halves()
    return real.join(-imaginary, number.dtype)


CONJ = Operator(
    name="conj",
    evaluate=np.conj,
    lowerings={"c": _conjugate},
    is_reserved=True,
    promotion=Promotion.COMMON,
    unchanged_on="biuf",
)

REAL = Operator(
    name="real",
    evaluate=np.real,
    lowerings={"c": lambda number: number.halves()[0]},
    is_reserved=True,
    promotion=Promotion.COMMON,
    gives=real_dtype,
    unchanged_on="biuf",
)

IMAG = Operator(
    name="imag",
    evaluate=np.imag,
    lowerings={"c": lambda number: number.halves()[1]},
    is_reserved=True,
    promotion=Promotion.COMMON,
    gives=real_dtype,
    constant_on={"biuf": 0},
)

OPERATORS = (
    ABS,
    HYPOT,
    SIGN,
    COPYSIGN,
    SIGNBIT,
    _rounding("trunc", {"f": Instruction("math.trunc")}, is_reserved=False),
    _rounding("floor", {"f": Instruction("math.floor")}),
    _rounding("ceil", {"f": Instruction("math.ceil")}),
    _rounding("round", {"f": Instruction("math.roundeven"), "c": _round_halves}),
    CONJ,
    REAL,
    IMAG,
)
