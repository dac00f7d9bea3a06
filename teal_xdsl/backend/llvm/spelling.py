"""How LLVM IR spells types, literals and names."""

import re
import struct
from functools import lru_cache

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_types import llvm_type

_SIMPLE_TYPES = {"f16": "half", "f32": "float", "f64": "double", "llvm.ptr": "ptr", "llvm.void": "void"}
_PLAIN_NAME = re.compile(r"[A-Za-z_.][A-Za-z_.0-9]*")


def quoted(text: str) -> str:
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in text.encode()
    )
    return f'"{"".join(escaped)}"'


def symbol(name: str) -> str:
    return "@" + (name if _PLAIN_NAME.fullmatch(name) else quoted(name))


@lru_cache
def spell(type: Attribute) -> str:
    if isinstance(type, llvm.LLVMPointerType) and isinstance(type.addr_space, IntAttr):
        return f"ptr addrspace({type.addr_space.data})"
    if type.name in _SIMPLE_TYPES:
        return _SIMPLE_TYPES[type.name]
    if isinstance(type, IntegerType):
        return f"i{type.bitwidth}"
    if isinstance(type, llvm.LLVMStructType):
        return f"{{ {', '.join(map(spell, type.types))} }}"
    if isinstance(type, llvm.LLVMArrayType):
        return f"[{type.size.data} x {spell(type.type)}]"
    if isinstance(type, llvm.LLVMFunctionType):
        return f"{spell(type.output)} ({', '.join([*map(spell, type.inputs)] + ['...'] * type.is_variadic)})"
    if isa(type, VectorType) and type.get_num_dims() == 1:
        return f"<{type.element_count()} x {spell(type.element_type)}>"
    raise TealError(f"the type {type} has no counterpart in LLVM")


def _number(value: object) -> str:
    # LLVM writes a float of any width as the bits of the equal double.
    return f"0x{struct.pack('>d', value).hex().upper()}" if isinstance(value, float) else str(value).lower()


def literal(value: Attribute) -> str:
    if isinstance(value, IntegerAttr | FloatAttr):
        return _number(value.value.data)
    if isinstance(value, StringAttr):
        return f"c{quoted(value.data)}"
    if isa(value, DenseIntOrFPElementsAttr):
        element = spell(llvm_type(value.get_element_type()))
        lanes = [f"{element} {_number(lane)}" for lane in value.get_values()]
        return f"splat ({lanes[0]})" if len(set(lanes)) == 1 else f"<{', '.join(lanes)}>"
    raise TealError(f"the constant {value} has no counterpart in LLVM")
