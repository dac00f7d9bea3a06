"""Sums, products, quotients and powers, with NumPy's meaning. None of them can trap."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import math
import operator
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import double_double
from teal_xdsl.core.operators.definition import Instruction, Operator, Precedence, Promotion
from teal_xdsl.core.operators.formulas import complex_plane, logarithms
from teal_xdsl.core.operators.numbers import Number, Register

_LONGEST_PRODUCT = 4


def _add_complex(left: Register, right: Register) -> Register:
    (a, b), (c, d) = left.halves(), right.halves()
    return (a + c).join(b + d, left.dtype)


ADD = Operator(
    name="add",
    arity=2,
    evaluate=np.add,
    lowerings={
        "iu": Instruction("arith.addi"),
        "f": Instruction("arith.addf"),
        "c": _add_complex,
        "d": double_double.add,
    },
    derivative=lambda a, b, result: (1, 1),
    symbol="+",
    precedence=Precedence.SUM,
    reduction="sum",
    promotion=Promotion.COUNTING,
    on_integer_constants=operator.add,
    identity=lambda dtype: 0,
    annihilators=(math.inf, -math.inf),
    distributes_over={"minimum": "f", "maximum": "f"},  # Integer sums wrap, which breaks their order.
    across_lanes={"iuf": "add"},
)


def _negate_halves(number: Register) -> Register:
    first, second = number.halves()
    return (-first).join(-second, number.dtype)


NEG = Operator(
    name="neg",
    evaluate=np.negative,
    lowerings={
        "iu": lambda a: a.constant(0).instruction("arith.subi", a),
        "f": Instruction("arith.negf"),
        "cd": _negate_halves,
    },
    derivative=lambda a, result: (-1,),
    symbol="-",
    precedence=Precedence.NEGATION,
    promotion=Promotion.COUNTING,
    on_integer_constants=int.__neg__,
)


def _multiply_complex(left: Register, right: Register) -> Register:
    (a, b), (c, d) = left.halves(), right.halves()
    return (a * c - b * d).join(a * d + b * c, left.dtype)


MUL = Operator(
    name="mul",
    arity=2,
    evaluate=np.multiply,
    lowerings={
        "iu": Instruction("arith.muli"),
        "f": Instruction("arith.mulf"),
        "c": _multiply_complex,
        "d": double_double.multiply,
    },
    derivative=lambda a, b, result: (b, a),
    symbol="*",
    precedence=Precedence.PRODUCT,
    reduction="prod",
    promotion=Promotion.COUNTING,
    on_integer_constants=operator.mul,
    identity=lambda dtype: 1,
    annihilators=(0,),
    distributes_over={"add": "iufcd"},
    across_lanes={"iuf": "mul"},
)


def _divide_complex(top: Register, bottom: Register) -> Register:
    """Smith's method: scale by the divisor's larger half, so that no square overflows."""
    (a, b), (c, d) = top.halves(), bottom.halves()
    swaps = abs(c) < abs(d)  # Multiplying both numbers by -i swaps the halves.
    a, b, c, d = swaps.choose(b, a), swaps.choose(-a, b), swaps.choose(d, c), swaps.choose(-c, d)
    ratio = d.equals(0).choose(d.constant(0), d / c)
    scale = c + d * ratio
    return ((a + b * ratio) / scale).join((b - a * ratio) / scale, top.dtype)


DIV = Operator(
    name="div",
    arity=2,
    evaluate=np.divide,
    lowerings={"f": Instruction("arith.divf"), "c": _divide_complex},
    derivative=lambda a, b, result: (1 / b, -result / b),
    cost=1.5,
    symbol="/",
    precedence=Precedence.PRODUCT,
    promotion=Promotion.DIVISION,
    annihilators=(0,),
)


def _power(base: Any, exponent: Any) -> Any:
    """NumPy refuses negative powers of integers, which are 0 here unless the base is 1 or -1."""
    if base.dtype.kind not in "iu":
        return np.power(base, exponent)
    if exponent < 0:
        return int(base) ** int(exponent % 2) if abs(int(base)) == 1 else 0
    return pow(int(base), int(exponent), 2**64)


def _lower_power(base: Register, exponent: Register) -> Register:
    count = exponent.known
    if count and count in range(1, _LONGEST_PRODUCT + 1):
        return base.apply("mul", *[base] * (int(count.real) - 1))
    match base.dtype.kind:
        case "f" if count == -1:
            return 1 / base
        case "f" if count == 0.5:  # Unlike the root, the power of -0.0 and of minus infinity is positive.
            return base.equals(-math.inf).choose(-base, abs(base.apply("sqrt")))
        case "f":
            return base.instruction("math.powf", exponent)
        case "i":
            return base.instruction("math.ipowi", exponent)
        case "u":
            return _unsigned_power(base, exponent)
        case _:
            return complex_plane.power(base, exponent)


def _unsigned_power(base: Register, exponent: Register) -> Register:
    """`math.ipowi` would take the exponent's top bit for a sign."""
    if base.dtype.bits < 64:
        return base.to(DType.I64).instruction("math.ipowi", exponent.to(DType.I64)).to(base.dtype)
    # Modulo 2^64, powers repeat with the period 2^62.
    reduced = exponent.instruction("arith.remui", 2**62) + 2**62
    return base.instruction("math.ipowi", exponent.compare("slt", 0).choose(reduced, exponent))


def _power_derivative(base: Number, exponent: Number, result: Number) -> tuple[Number, Number]:
    by_base = exponent.apply("ne", 0).choose(exponent * base.apply("pow", exponent - 1), 0)
    return by_base, base.apply("ne", 0).choose(result * base.apply("log"), 0)


POW = Operator(
    name="pow",
    arity=2,
    evaluate=_power,
    lowerings={"iufc": _lower_power},
    expansions={"math.powf": logarithms.power},
    derivative=_power_derivative,
    cost=10,
    symbol="**",
    precedence=Precedence.POWER,
    promotion=Promotion.COUNTING,
    on_integer_constants=pow,
)

OPERATORS = (ADD, NEG, MUL, DIV, POW)
