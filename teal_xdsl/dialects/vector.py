"""The vector dialect: xDSL's, plus `step`, `gather` and `scatter`."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import vector
from xdsl.dialects.builtin import IndexType, IntegerType, MemRefType, VectorType, i1
from xdsl.dialects.vector import (
    BroadcastOp,
    CombiningKindAttr,
    CombiningKindFlag,
    CreateMaskOp,
    ExtractOp,
    FMAOp,
    InsertOp,
    LoadOp,
    MaskedLoadOp,
    MaskedStoreOp,
    ReductionOp,
    StoreOp,
)
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

from teal_xdsl.dialects.amend import amend

__all__ = [
    "BroadcastOp",
    "CreateMaskOp",
    "ExtractOp",
    "FMAOp",
    "GatherOp",
    "InsertOp",
    "LoadOp",
    "MaskedLoadOp",
    "MaskedStoreOp",
    "ReductionOp",
    "ScatterOp",
    "StepOp",
    "StoreOp",
    "Vector",
    "reduction",
]


def reduction(kind: str, source: SSAValue, accumulator: SSAValue | None = None) -> ReductionOp:
    """A `vector.reduction`. xDSL's own constructor gives the result the vector's type, not the element's."""
    return ReductionOp.create(
        operands=[source] if accumulator is None else [source, accumulator],
        result_types=[SSAValue.get(source, type=VectorType).type.element_type],
        properties={"kind": CombiningKindAttr(CombiningKindFlag(kind))},
    )


@irdl_op_definition
class StepOp(IRDLOperation):
    """The lane numbers 0, 1, 2, ...

    %lanes = vector.step : vector<8xindex>
    """

    name = "vector.step"
    result = result_def(VectorType[IndexType])
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, lanes: int):
        super().__init__(result_types=[VectorType(IndexType(), [lanes])])


def _verify_lanes(base: SSAValue, indices: Sequence[SSAValue], *vectors: SSAValue) -> None:
    if len(indices) != SSAValue.get(base, type=MemRefType).type.get_num_dims():
        raise VerifyException("expected an index for each dimension of the memref")
    if len({SSAValue.get(value, type=VectorType).type.get_shape() for value in vectors}) != 1:
        raise VerifyException("expected offsets, mask and values of one shape")


@irdl_op_definition
class GatherOp(IRDLOperation):
    """Load the elements that lie `offsets` after `base[indices]`. Masked-off lanes take `pass_thru`.

    %v = vector.gather %x[%c0] [%columns], %mask, %zeros
        : memref<?xf64>, vector<8xi32>, vector<8xi1>, vector<8xf64> into vector<8xf64>
    """

    name = "vector.gather"
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())
    VALUES: ClassVar = VarConstraint("VALUES", VectorType.constr(ELEMENT))

    base = operand_def(MemRefType.constr(ELEMENT))
    indices = var_operand_def(IndexType)
    offsets = operand_def(VectorType[IntegerType | IndexType])
    mask = operand_def(VectorType.constr(i1))
    pass_thru = operand_def(VALUES)
    result = result_def(VALUES)
    traits = traits_def(MemoryReadEffect())
    assembly_format = (
        "$base `[` $indices `]` ` ` `[` $offsets `]` `,` $mask `,` $pass_thru attr-dict `:` "
        "type($base) `,` type($offsets) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def __init__(
        self,
        base: SSAValue,
        indices: Sequence[SSAValue],
        offsets: SSAValue,
        mask: SSAValue,
        pass_thru: SSAValue,
    ):
        super().__init__(operands=[base, indices, offsets, mask, pass_thru], result_types=[pass_thru.type])

    def verify_(self) -> None:
        _verify_lanes(self.base, self.indices, self.offsets, self.mask, self.pass_thru)


@irdl_op_definition
class ScatterOp(IRDLOperation):
    """Store the lanes that the mask selects, `offsets` after `base[indices]`.

    vector.scatter %y[%c0] [%rows], %mask, %v : memref<?xf64>, vector<8xi32>, vector<8xi1>, vector<8xf64>
    """

    name = "vector.scatter"
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())

    base = operand_def(MemRefType.constr(ELEMENT))
    indices = var_operand_def(IndexType)
    offsets = operand_def(VectorType[IntegerType | IndexType])
    mask = operand_def(VectorType.constr(i1))
    value = operand_def(VectorType.constr(ELEMENT))
    traits = traits_def(MemoryWriteEffect())
    assembly_format = (
        "$base `[` $indices `]` ` ` `[` $offsets `]` `,` $mask `,` $value attr-dict `:` "
        "type($base) `,` type($offsets) `,` type($mask) `,` type($value)"
    )

    def __init__(
        self, base: SSAValue, indices: Sequence[SSAValue], offsets: SSAValue, mask: SSAValue, value: SSAValue
    ):
        super().__init__(operands=[base, indices, offsets, mask, value])

    def verify_(self) -> None:
        _verify_lanes(self.base, self.indices, self.offsets, self.mask, self.value)


Vector = amend(vector.Vector, StepOp, GatherOp, ScatterOp)
