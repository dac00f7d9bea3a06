"""Whole quotients and their remainders, with NumPy's meaning. An integer divided by 0 gives 0."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import numpy as np

from teal_xdsl.core.operators.definition import Instruction, Operator, Precedence, Promotion
from teal_xdsl.core.operators.formulas.remainder import fmod
from teal_xdsl.core.operators.numbers import Register


def _safe_divisor(divisor: Register) -> Register:
    """Dividing by 0, or the least integer by -1, would trap. Their remainder is 0, as that by 1 is."""
    traps = (divisor + 1).compare("ule", 1) if divisor.dtype.kind == "i" else divisor.equals(0)
    return traps.choose(divisor.constant(1), divisor)


FMOD = Operator(
    name="fmod",
    arity=2,
    evaluate=np.fmod,
    lowerings={
        "i": lambda a, b: a.instruction("arith.remsi", _safe_divisor(b)),
        "u": lambda a, b: a.instruction("arith.remui", _safe_divisor(b)),
        "f": Instruction("arith.remf"),
    },
    expansions={"arith.remf": fmod},
    derivative=lambda a, b, result: (1, ((result - a) / b).apply("round")),
    cost=10,
    is_reserved=True,
    promotion=Promotion.SMALL_COUNTING,
)
"""The remainder with the dividend's sign, as in C."""


def _has_wrong_sign(remainder: Register, divisor: Register) -> Register:
    """Whether C's quotient, which rounds towards zero, is one more than the floor."""
    return remainder.apply("ne", 0) & (remainder < 0).apply("ne", divisor < 0)


def _modulo(a: Register, b: Register) -> Register:
    remainder = a.apply("fmod", b)
    if a.dtype.kind == "u":
        return remainder
    remainder = _has_wrong_sign(remainder, b).choose(remainder + b, remainder)
    return remainder.apply("copysign", b) if a.dtype.kind == "f" else remainder


MOD = Operator(
    name="mod",
    arity=2,
    evaluate=np.mod,
    lowerings={"iuf": _modulo},
    derivative=lambda a, b, result: (1, -a.apply("floordiv", b)),
    cost=10,
    symbol="%",
    precedence=Precedence.PRODUCT,
    promotion=Promotion.SMALL_COUNTING,
    on_integer_constants=lambda a, b: a % b if b else 0,
)


def _floor_divide_signed(a: Register, b: Register) -> Register:
    quotient = a.instruction("arith.divsi", _safe_divisor(b))
    floor = quotient - _has_wrong_sign(a.apply("fmod", b), b).to(a.dtype)
    return (b + 1).compare("ule", 1).choose(a * b, floor)  # By 0 and by -1, the product is the answer.


def _floor_divide_unsigned(a: Register, b: Register) -> Register:
    return b.apply("ne", 0).choose(a.instruction("arith.divui", _safe_divisor(b)), 0)


def _floor_divide_floats(a: Register, b: Register) -> Register:
    """`floor(a / b)` would be one too many where the quotient rounds up to a whole number."""
    remainder = a.apply("fmod", b)
    nearly_whole = (a - remainder) / b - _has_wrong_sign(remainder, b).to(a.dtype)
    floor = nearly_whole.apply("floor")
    whole = floor + (nearly_whole - floor > 0.5).to(a.dtype)
    return b.equals(0).choose(a / b, whole.apply("copysign", a / b))


FLOORDIV = Operator(
    name="floordiv",
    arity=2,
    evaluate=np.floor_divide,
    lowerings={"i": _floor_divide_signed, "u": _floor_divide_unsigned, "f": _floor_divide_floats},
    cost=10,
    symbol="//",
    precedence=Precedence.PRODUCT,
    promotion=Promotion.SMALL_COUNTING,
    on_integer_constants=lambda a, b: a // b if b else 0,
)

OPERATORS = (FMOD, MOD, FLOORDIV)
