"""The memory through which a task gets its values: a row of words on the stack of the function that runs it.

What a memref's type fixes, such as a stride of 1, is left out.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.ir.llvm_types import POINTER, llvm_type, size_of
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Descriptor, Translated, static_fields

_WORD = 8


def _words_in(type: Attribute) -> int:
    return -(-size_of(type) // _WORD)


def store_context(old: Sequence[SSAValue], build: Conversion) -> SSAValue:
    words, places = 0, dict[int, SSAValue]()
    for value in old:
        for field in _fields_of(value, build):
            places[words] = field
            words += 1 if isa(value.type, MemRefType) else _words_in(value.type)
    context = build.stack_slot(i64, words)
    for place, field in places.items():
        build.store(field, build.offset(context, place, i64))
    return context


def _fields_of(old: SSAValue, build: Conversion) -> list[SSAValue]:
    if not isa(old.type, MemRefType):
        return [build.value(old)]
    memref = build.memref(old)
    numbers = zip((memref.offset, *memref.sizes, *memref.strides), static_fields(old.type), strict=True)
    return [
        memref.allocated,
        memref.aligned,
        *(build.constant(each) for each, known in numbers if known is None),
    ]


def load_context(context: SSAValue, old: Sequence[SSAValue], build: Conversion) -> list[Translated]:
    place = 0

    def take(type: Attribute, words: int = 1) -> SSAValue:
        nonlocal place
        value = build.load(type, build.offset(context, place, i64))
        place += words
        return value

    def take_memref(type: MemRefType) -> Descriptor:
        allocated, aligned, rank = take(POINTER), take(POINTER), type.get_num_dims()
        offset, *others = [take(i64) if known is None else known for known in static_fields(type)]
        return Descriptor(allocated, aligned, offset, others[:rank], others[rank:])

    return [
        take_memref(value.type)
        if isa(value.type, MemRefType)
        else take(llvm_type(value.type), _words_in(value.type))
        for value in old
    ]
