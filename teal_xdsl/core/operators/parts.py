"""The operators that take a number apart: its size and sign, its whole part, and its complex halves."""

import numpy as np

from teal_xdsl.core.operators.definition import Instruction, Lowering, Operator, Promotion, real_dtype
from teal_xdsl.core.operators.numbers import Register


def _length(number: Register) -> Register:
    real, imaginary = number.halves()
    return real.call("hypot", imaginary)[0]


ABS = Operator(
    name="abs",
    evaluate=np.abs,
    lowerings={"i": Instruction("math.absi"), "u": lambda a: a, "f": Instruction("math.absf"), "c": _length},
    derivative=lambda a, result: (a.apply("sign"),),
    is_reserved=True,
    promotion=Promotion.COMMON,
    gives=real_dtype,
    unchanged_on="bu",
    on_integer_constants=abs,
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


def _round_halves(number: Register) -> Register:
    real, imaginary = number.halves()
    return real.apply("round").join(imaginary.apply("round"), number.dtype)


def _rounding(name: str, lowerings: dict[str, Lowering]) -> Operator:
    return Operator(
        name=name,
        evaluate=getattr(np, name),
        lowerings=lowerings,
        is_reserved=True,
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
    SIGN,
    _rounding("floor", {"f": Instruction("math.floor")}),
    _rounding("ceil", {"f": Instruction("math.ceil")}),
    _rounding("round", {"f": Instruction("math.roundeven"), "c": _round_halves}),
    CONJ,
    REAL,
    IMAG,
)
