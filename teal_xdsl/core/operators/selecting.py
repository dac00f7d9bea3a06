"""The internal operators behind scatters, `stored`, `argmin` and `argmax`."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

from dataclasses import replace

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.definition import Operator, truth
from teal_xdsl.core.operators.numbers import Register

PICKS = Operator(
    name="picks",
    arity=2,
    evaluate=np.equal,
    lowerings={"i": lambda index, coordinate: index.equals(coordinate)},
    gives=truth,
    is_internal=True,
    is_opaque=True,
)
"""That an index equals a coordinate. A loop over the index goes straight there, which makes a scatter."""

STORED = Operator(
    name="stored",
    evaluate=lambda entry: True,
    lowerings={"biufc": lambda entry: entry.constant(True, DType.BOOL)},
    gives=truth,
    is_internal=True,
)
"""Of an access. `support.py` replaces it where the tensor is sparse."""


def _rank_dtype(dtype: DType) -> DType:
    return DType.U32 if dtype.bits <= 32 else DType.U64


def _bits(value: Register, dtype: DType) -> Register:
    return value.instruction("arith.bitcast", gives=dtype)


def _rank(name: str, is_reversed: bool) -> Operator:
    """An unsigned integer that is greater for a better value, and greatest for NaN."""

    def lower(value: Register) -> Register:
        dtype = _rank_dtype(value.dtype)
        top, ones = 1 << (dtype.bits - 1), (1 << dtype.bits) - 1
        if value.dtype.kind == "f":
            bits = _bits(value + 0.0, dtype)  # The sum has no negative zero.
            negative = bits.instruction("arith.shrsi", dtype.bits - 1)
            rank = bits.instruction("arith.xori", negative.instruction("arith.ori", top))
        else:
            rank = value.to(dtype).instruction("arith.xori", top if value.dtype.kind == "i" else 0)
        if is_reversed:
            rank = rank.instruction("arith.xori", ones)
        return rank if value.dtype.is_exact else value.apply("isnan").choose(rank.constant(ones), rank)

    def evaluate(value: np.generic) -> int:
        dtype = _rank_dtype(DType.from_numpy(value.dtype))
        top, ones = 1 << (dtype.bits - 1), (1 << dtype.bits) - 1
        if value != value:
            return ones
        if value.dtype.kind == "f":
            bits = int(np.add(value, 0).view(dtype.numpy))
            rank = bits ^ (ones if bits & top else top)
        else:
            rank = int(np.asarray(value)) + (top if value.dtype.kind == "i" else 0)
        return ones - rank if is_reversed else rank

    return Operator(
        name=name, evaluate=evaluate, lowerings={"biuf": lower}, gives=_rank_dtype, is_internal=True
    )


# A rank and its position travel together, as the bits of a double-double's two halves. The position is
# inverted, so that the first of equal ranks is the greatest, and all zeros lose to everything.


def _pair(rank: Register, position: Register) -> Register:
    inverted = position.instruction("arith.xori", -1)
    return _bits(rank, DType.F64).join(_bits(inverted, DType.F64), DType.DOUBLE_DOUBLE)


def _parts(pair: Register) -> list[Register]:
    return [_bits(half, DType.U64) for half in pair.halves()]


def _better(first: Register, second: Register) -> Register:
    (rank, order), (other_rank, other_order) = _parts(first), _parts(second)
    wins = (rank > other_rank) | (rank.equals(other_rank) & (order > other_order))
    halves = (_bits(wins.choose(*pair), DType.F64) for pair in ((rank, other_rank), (order, other_order)))
    return next(halves).join(next(halves), DType.DOUBLE_DOUBLE)


def _never_constant(*operands: np.generic) -> None:
    raise AssertionError("a position is no literal")


RANKED = Operator(
    name="ranked",
    arity=2,
    evaluate=_never_constant,
    lowerings={"u": _pair},
    gives=lambda dtype: DType.DOUBLE_DOUBLE,
    is_internal=True,
    is_opaque=True,
)
BEST = Operator(
    name="best",
    arity=2,
    evaluate=np.maximum,
    lowerings={"d": _better},
    reduction="best",
    is_internal=True,
    identity=lambda dtype: 0,
    is_idempotent=True,
    is_opaque=True,
)
POSITION = Operator(
    name="position",
    evaluate=_never_constant,
    lowerings={"d": lambda pair: _parts(pair)[1].instruction("arith.xori", -1).reread(DType.I64)},
    gives=lambda dtype: DType.I64,
    is_internal=True,
    is_opaque=True,
)

# A narrow rank leaves room for a small position in one integer, whose `max` is then the best.

POSITION_BITS = 31
_LAST = 2**POSITION_BITS - 1


def _packed(rank: Register, position: Register) -> Register:
    high = rank.instruction("arith.shli", POSITION_BITS)
    return high.instruction("arith.ori", position.instruction("arith.xori", _LAST))


PACKED = replace(RANKED, name="packed", lowerings={"i": _packed}, gives=lambda dtype: DType.I64)
UNPACKED = replace(
    POSITION,
    name="unpacked",
    lowerings={"i": lambda best: best.instruction("arith.andi", _LAST).instruction("arith.xori", _LAST)},
)

_RANKS = _rank("highest", False), _rank("lowest", True)
OPERATORS = (PICKS, STORED, *_RANKS, RANKED, BEST, POSITION, PACKED, UNPACKED)
