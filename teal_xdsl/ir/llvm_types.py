"""How the types of plain MLIR are represented in the llvm dialect."""

from collections.abc import Iterable
from functools import cache

from xdsl.dialects.builtin import (
    ComplexType,
    FixedBitwidthType,
    IndexType,
    MemRefType,
    VectorType,
    i64,
)
from xdsl.dialects.llvm import LLVMPointerType, LLVMStructType, is_compatible_type
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from teal_xdsl.errors import TealError

POINTER = LLVMPointerType()


@cache
def llvm_type(type: Attribute) -> Attribute:
    """The type of a value that is not a memref."""
    if isinstance(type, IndexType):
        return i64
    if isa(type, ComplexType):
        return LLVMStructType.from_type_list([type.element_type] * 2)
    if isa(type, VectorType) and isinstance(type.element_type, IndexType):
        type = VectorType(i64, type.shape)
    if not is_compatible_type(type):
        raise TealError(f"the type {type} has no counterpart in LLVM")
    return type


def flat_types(types: Iterable[Attribute]) -> list[Attribute]:
    """The types of these values, where a memref counts as the fields of its descriptor."""
    flat: list[Attribute] = []
    for type in types:
        if isinstance(type, MemRefType):
            flat += [POINTER, POINTER, *[i64] * (1 + 2 * type.get_num_dims())]
        else:
            flat.append(llvm_type(type))
    return flat


def packed_type(types: Iterable[Attribute]) -> LLVMStructType:
    """One struct that holds all these values. For a single memref, its layout is that of the C descriptor."""
    return LLVMStructType.from_type_list(flat_types(types))


def element_of(type: Attribute) -> Attribute:
    return type.element_type if isa(type, VectorType) else type


def lanes_of(type: Attribute) -> int:
    return type.element_count() if isa(type, VectorType) else 1


@cache
def width_of(type: Attribute) -> int:
    """The bits in a scalar, or in each lane or part of a vector or a complex number."""
    scalar = type.element_type if isa(type, ComplexType) else element_of(type)
    return scalar.bitwidth if isinstance(scalar, FixedBitwidthType) else 64


def _whole_bytes(bits: int) -> int:
    return 1 << ((bits + 7) // 8 - 1).bit_length()


def alignment_of(type: Attribute) -> int:
    """What an access may assume. NumPy aligns no more than one scalar, so neither do vectors."""
    return _whole_bytes(width_of(type))


def size_of(type: Attribute) -> int:
    """The bytes from one element of a memref to the next. LLVM rounds vectors up to a power of two."""
    return _whole_bytes(width_of(type) * (2 if isinstance(type, ComplexType) else lanes_of(type)))
