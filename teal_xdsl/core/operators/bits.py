"""The operators on the bits of integers, with NumPy's meaning."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import operator
from collections.abc import Callable

import numpy as np

from teal_xdsl.core.operators.definition import Instruction, Lowering, Operator, Promotion
from teal_xdsl.core.operators.numbers import Register


def _bitwise(name: str, instruction: str, exactly: Callable[..., int], on_bools: str) -> Operator:
    return Operator(
        name=name,
        arity=2,
        evaluate=getattr(np, name),
        lowerings={"iu": Instruction(instruction)},
        promotion=Promotion.COMMON,
        on_bools=on_bools,
        on_integer_constants=exactly,
    )


NOT = Operator(
    name="bitwise_not",
    evaluate=np.invert,
    lowerings={"iu": lambda a: a.instruction("arith.xori", -1)},
    promotion=Promotion.COMMON,
    on_bools="not",
)


def _shift_in_zeros(instruction: str) -> Lowering:
    """A count that is negative or too large shifts every bit out."""

    def lower(value: Register, count: Register) -> Register:
        return count.compare("ult", value.dtype.bits).choose(value.instruction(instruction, count), 0)

    return lower


def _shift_in_signs(value: Register, count: Register) -> Register:
    return value.instruction("arith.shrsi", count.instruction("arith.minui", value.dtype.bits - 1))


def _shift(name: str, lowerings: dict[str, Lowering]) -> Operator:
    return Operator(
        name=name,
        arity=2,
        evaluate=getattr(np, name),
        lowerings=lowerings,
        promotion=Promotion.SMALL_COUNTING,
        annihilators=(0,),
    )


OPERATORS = (
    _bitwise("bitwise_and", "arith.andi", operator.and_, on_bools="and"),
    _bitwise("bitwise_or", "arith.ori", operator.or_, on_bools="or"),
    _bitwise("bitwise_xor", "arith.xori", operator.xor, on_bools="ne"),
    NOT,
    _shift("left_shift", {"iu": _shift_in_zeros("arith.shli")}),
    _shift("right_shift", {"i": _shift_in_signs, "u": _shift_in_zeros("arith.shrui")}),
)
