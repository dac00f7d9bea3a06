"""Making, placing and listing ops without xDSL's checks and generators, which dominate the time of passes.

This file alone knows the private fields of xDSL's IR. The verifier still checks what it makes.
"""

# pyright: reportPrivateUsage=false

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeVar

from xdsl.dialects.builtin import UNKNOWN_LOC, DenseArrayBase, IntegerType, i32
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl import IRDLOperation, OptionalDef

OpT = TypeVar("OpT", bound=Operation)
_VALUES = OpResult, BlockArgument


@cache
def segments(*sizes: int) -> DenseArrayBase[IntegerType]:
    """For the property `operandSegmentSizes`: how many operands each group has."""
    return DenseArrayBase.from_list(i32, sizes)


@cache
def _defaults(kind: type[Operation]) -> dict[str, Attribute]:
    fields = kind.get_irdl_definition().properties if issubclass(kind, IRDLOperation) else {}
    return {
        name: field.default_value
        for name, field in fields.items()
        if field.default_value is not None and not isinstance(field, OptionalDef)
    }


def initialize(
    op: OpT, operands: Sequence[SSAValue], types: Sequence[Attribute], properties: Mapping[str, Attribute]
) -> OpT:
    """In place of the constructor of an op without regions or successors."""
    operands = [each if each.__class__ in _VALUES else SSAValue.get(each) for each in operands]
    uses: list[Use] = []
    for index, operand in enumerate(operands):
        uses.append(use := Use(op, index, None, operand.first_use))
        if operand.first_use is not None:
            operand.first_use._prev_use = use
        operand.first_use = use
    op._operands, op._operand_uses = SSAValues(operands), tuple(uses)
    op.results = SSAValues([OpResult(type, op, index) for index, type in enumerate(types)])
    op.properties, op.attributes, op.location, op.regions = dict(properties), {}, UNKNOWN_LOC, ()
    for name, value in _defaults(op.__class__).items():
        op.properties.setdefault(name, value)
    return op


def create(
    kind: type[OpT],
    operands: Sequence[SSAValue],
    types: Sequence[Attribute],
    properties: Mapping[str, Attribute],
) -> OpT:
    return initialize(kind.__new__(kind), operands, types, properties)


def link(op: Operation, block: Block, before: Operation | None) -> None:
    """Put a new op before another, or else at the end of the block."""
    assert op.parent is None and (before is None or before.parent is block)
    after = before._prev_op if before else block._last_op
    op.parent, op._prev_op, op._next_op = block, after, before
    if after:
        after._next_op = op
    else:
        block._first_op = op
    if before:
        before._prev_op = op
    else:
        block._last_op = op


def add_ops_of(regions: Sequence[Region], ops: list[Operation], inner_first: bool) -> None:
    for region in regions:
        block = region._first_block
        while block is not None:
            add_ops_in(block, ops, inner_first)
            block = block._next_block


def add_ops_in(block: Block, ops: list[Operation], inner_first: bool) -> None:
    op = block._first_op
    while op is not None:
        if not inner_first:
            ops.append(op)
        if op.regions:
            add_ops_of(op.regions, ops, inner_first)
        if inner_first:
            ops.append(op)
        op = op._next_op
