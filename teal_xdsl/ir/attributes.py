"""Attributes that builders need again and again. xDSL verifies each new one, which costs more than an op."""

from functools import cache, lru_cache

from xdsl.dialects.builtin import (
    AnyFloat,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    VectorType,
    i64,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from teal_xdsl.dialects.creating import segments as segments

Number = IntegerAttr | FloatAttr | DenseIntOrFPElementsAttr
_KEPT = 1024


@lru_cache(_KEPT)
def integer(value: int, bits: int = 64) -> IntegerAttr[IntegerType]:
    return IntegerAttr(value, bits)


def number(value: float, type: Attribute) -> Number:
    """Of a scalar type, or in every lane of a vector type. An integer wraps around."""
    return _number(value, repr(value), type)  # The text tells 0.0 from -0.0.


@lru_cache(_KEPT)
def _number(value: float, text: str, type: Attribute) -> Number:
    if isinstance(type, IndexType):
        return IntegerAttr((int(value) + 2**63) % 2**64 - 2**63, type)
    if isa(type, IntegerType):
        return IntegerAttr(int(value), type, truncate_bits=True)
    if isa(type, AnyFloat):
        return FloatAttr(float(value), type)
    if isa(type, VectorType[AnyFloat]):
        return DenseIntOrFPElementsAttr.from_list(type, [float(value)])
    assert isa(type, VectorType[IntegerType | IndexType])
    lane = IntegerAttr(int(value), type.element_type, truncate_bits=True)
    return DenseIntOrFPElementsAttr.from_list(type, [lane.value.data])


@lru_cache(_KEPT)
def field_position(position: int) -> DenseArrayBase[IntegerType]:
    return DenseArrayBase.from_list(i64, [position])


@cache
def cell_type(element: Attribute) -> MemRefType:
    return MemRefType(element, [])
