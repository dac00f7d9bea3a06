"""The vector dialect: xDSL's, plus `step`, `constant_mask`, `from_elements`, `gather` and `scatter`."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import vector
from xdsl.dialects.builtin import I64, DenseArrayBase, IndexType, IntegerType, MemRefType, VectorType, i1
from xdsl.dialects.vector import (
    BitcastOp,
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
    ShuffleOp,
    StoreOp,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from teal_xdsl.dialects.amend import amend
from teal_xdsl.dialects.syntax import show

__all__ = [
    "BitcastOp",
    "BroadcastOp",
    "ConstantMaskOp",
    "CreateMaskOp",
    "ExtractOp",
    "FMAOp",
    "FromElementsOp",
    "GatherOp",
    "InsertOp",
    "LoadOp",
    "MaskedLoadOp",
    "MaskedStoreOp",
    "ReductionOp",
    "ScatterOp",
    "ShuffleOp",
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
class ConstantMaskOp(IRDLOperation):
    """True in so many leading lanes. Upstream folds `create_mask` of a constant to this.

    %three = vector.constant_mask [3] : vector<8xi1>
    """

    name = "vector.constant_mask"
    mask_dim_sizes = prop_def(DenseArrayBase[I64])
    result = result_def(VectorType.constr(i1))
    traits = traits_def(Pure())
    assembly_format = "$mask_dim_sizes attr-dict `:` type($result)"

    def verify_(self) -> None:
        if len(self.mask_dim_sizes) != 1:
            raise VerifyException("expected one number of lanes")


@irdl_op_definition
class FromElementsOp(IRDLOperation):
    """A vector with one scalar in each lane.

    %pair = vector.from_elements %a, %a : vector<2xf64>
    """

    name = "vector.from_elements"
    elements = var_operand_def()
    result = result_def(VectorType)
    traits = traits_def(Pure())

    def __init__(self, elements: Sequence[SSAValue], type: Attribute):
        super().__init__(operands=[elements], result_types=[type])

    def verify_(self) -> None:
        type = self.result.type
        if type.get_shape() != (len(self.elements),) or {*self.operand_types} != {type.element_type}:
            raise VerifyException(f"expected a scalar for each lane of {type}")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.elements, " : ", self.result.type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        elements = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        if not isa(type := parser.parse_type(), VectorType):
            parser.raise_error("expected a vector type")
        return cls([parser.resolve_operand(each, type.element_type) for each in elements], type)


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


Vector = amend(vector.Vector, StepOp, ConstantMaskOp, FromElementsOp, GatherOp, ScatterOp)
