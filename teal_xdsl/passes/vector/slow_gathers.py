"""A gather as one scalar load for each lane, for processors whose own gather is slow.

LLVM would do the same by taking a vector of offsets apart. It is quicker never to make that vector.
"""

from collections.abc import Mapping

from xdsl.dialects.builtin import VectorType
from xdsl.ir import Operation, SSAValue

from teal_xdsl.dialects import arith, memref, vector
from teal_xdsl.ir.builder import Builder

MOST_LANES = 8
_PLAIN = (memref.LoadOp, arith.IndexCastOp, arith.AddiOp, arith.SubiOp, arith.MuliOp)


def follows_from_counter(value: SSAValue, counter: SSAValue, varying: set[SSAValue]) -> bool:
    """Whether one lane of a value takes only loads and arithmetic on indices."""
    if value is counter or value not in varying:
        return True
    op = value.owner
    return isinstance(op, _PLAIN) and all(
        follows_from_counter(each, counter, varying) for each in op.operands
    )


def lane_by_lane(
    build: Builder,
    value: SSAValue,
    counter: SSAValue,
    varying: set[SSAValue],
    copies: Mapping[SSAValue, SSAValue],
    width: int,
) -> SSAValue:
    """`copies` has the counter of the first lane, and the uniform values."""

    def scalar(part: SSAValue, at: SSAValue) -> SSAValue:
        if part in varying and isinstance(op := part.owner, Operation):
            return build.value(op.clone({each: scalar(each, at) for each in op.operands}))
        return at if part is counter else copies.get(part, part)

    lanes = [scalar(value, build.add(copies[counter], lane)) for lane in range(width)]
    return build.value(vector.FromElementsOp(lanes, VectorType(value.type, [width])))
