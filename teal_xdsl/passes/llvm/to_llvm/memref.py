"""memref to llvm. Views only make new descriptors, and cost no more than their index arithmetic."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import llvm
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    NoneAttr,
    StringAttr,
    UnitAttr,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.dialects import memref
from teal_xdsl.dialects.llvm import ATOMIC_OPERATIONS, AtomicRMWOp
from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_builder import Operand
from teal_xdsl.ir.llvm_types import POINTER, alignment_of, llvm_type, size_of
from teal_xdsl.ir.static_memory import OFFSET, SYMBOL
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Descriptor, Pattern, Translated

_ATOMICS = {
    **{"addi": "add", "addf": "fadd", "assign": "xchg", "andi": "and", "ori": "or", "xori": "xor"},
    **{
        "maxs": "max",
        "mins": "min",
        "maxu": "umax",
        "minu": "umin",
        "maximumf": "fmaximum",
        "minimumf": "fminimum",
    },
}
_ACQUIRE_RELEASE = IntegerAttr(6, i64)


def _result_type(op: Operation) -> MemRefType:
    return cast(MemRefType, op.results[0].type)


def _merge(static: Sequence[int] | DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue]) -> list[Operand]:
    values = iter(dynamic)
    numbers = static.get_values() if isinstance(static, DenseArrayBase) else static
    return [next(values) if number == DYNAMIC_INDEX else number for number in numbers]


# Allocation


def fresh(buffer: SSAValue, type: MemRefType, sizes: Sequence[Operand], build: Conversion) -> Descriptor:
    if not isinstance(type.layout, NoneAttr):
        raise TealError(f"expected the identity layout, found {type}")
    strides: list[Operand] = [1] if sizes else []
    for size in reversed(sizes[1:]):
        strides.insert(0, build.times(strides[0], size))
    return Descriptor(buffer, buffer, 0, sizes, strides)


def _allocate(function: str, arguments: Sequence[SSAValue], build: Conversion) -> SSAValue:
    if function not in build.module.symbols:
        # LLVM assumes that an allocation which it can remove succeeds. `nobuiltin` keeps failures visible.
        declaration = llvm.FuncOp(
            function,
            llvm.LLVMFunctionType([i64] * len(arguments), POINTER),
            llvm.LinkageAttr("external"),
            other_props={"res_attrs": ArrayAttr([DictionaryAttr({"llvm.noalias": UnitAttr()})])},
            extra_attrs={"passthrough": ArrayAttr([StringAttr("nobuiltin")])},
        )
        build.module.add(declaration)
    return build.call_for(POINTER, function, *arguments)


def sizes_and_bytes(
    type: MemRefType, dynamic: Sequence[SSAValue], build: Conversion
) -> tuple[list[Operand], SSAValue]:
    sizes = _merge(type.get_shape(), build.each(dynamic))
    # Saturating, so that a size that overflows fails rather than gets a small buffer.
    size = build.constant(size_of(type.element_type))
    for extent in sizes:
        size = build.intrinsic("umul.fix.sat", size, extent, build.constant(0, i32))
    # Asked for no bytes, malloc may return the null pointer that otherwise means failure.
    return sizes, build.intrinsic("umax", size, 1)


def _lower_alloc(op: memref.AllocOp, build: Conversion) -> Descriptor:
    type = _result_type(op)
    if isa(symbol := op.attributes.get(SYMBOL), StringAttr) and isa(
        offset := op.attributes[OFFSET], IntegerAttr
    ):
        sizes = _merge(type.get_shape(), build.each(op.dynamic_sizes))
        return fresh(build.offset(build.address_of(symbol.data), offset.value.data, i8), type, sizes, build)
    sizes, size = sizes_and_bytes(type, op.dynamic_sizes, build)
    if op.alignment is None:
        return fresh(_allocate("malloc", [size], build), type, sizes, build)
    alignment = max(op.alignment.value.data, 8)
    size = build.binary(llvm.AndOp, build.intrinsic("uadd.sat", size, alignment - 1), -alignment)
    return fresh(_allocate("aligned_alloc", [build.constant(alignment), size], build), type, sizes, build)


def _lower_alloca(op: memref.AllocaOp, build: Conversion) -> Descriptor:
    type = _result_type(op)
    if op.dynamic_sizes:
        raise TealError(f"expected static sizes, found {type}")
    alignment = max(min(size_of(type.element_type), 64), op.alignment.value.data if op.alignment else 1)
    slot = build.stack_slot(llvm_type(type.element_type), type.element_count(), alignment)
    return fresh(slot, type, type.get_shape(), build)


def _lower_dealloc(op: memref.DeallocOp, build: Conversion) -> None:
    build.call("free", build.memref(op.memref).allocated)


# Elements


def is_nontemporal(op: Operation) -> bool:
    flag: Attribute | None = op.properties.get("nontemporal")
    return flag is not None and isinstance(flag, IntegerAttr) and flag.value.data != 0


def _lower_load(op: memref.LoadOp, build: Conversion) -> SSAValue:
    type = op.res.type
    return build.load(llvm_type(type), build.address(op.memref, op.indices), alignment_of(type))


def _lower_store(op: memref.StoreOp, build: Conversion) -> None:
    address, alignment = build.address(op.memref, op.indices), alignment_of(op.value.type)
    build.store(build.value(op.value), address, alignment, nontemporal=is_nontemporal(op))


def lower_atomic(
    op: memref.AtomicRMWOp, build: Conversion, ordering: Attribute = _ACQUIRE_RELEASE
) -> SSAValue:
    if op.kind_name not in _ATOMICS:
        raise TealError(f"expected one of the kinds {', '.join(_ATOMICS)}, found {op.kind_name}")
    value, address = build.value(op.value), build.address(op.memref, op.indices)
    operation = IntegerAttr(ATOMIC_OPERATIONS.index(_ATOMICS[op.kind_name]), i64)
    return build.emit(AtomicRMWOp, value.type, address, value, bin_op=operation, ordering=ordering)


def _lower_prefetch(op: memref.PrefetchOp, build: Conversion) -> None:
    address = build.address(op.memref, op.indices, in_bounds=False)
    hints = [build.constant(abs(hint.value.data), i32) for hint in (op.is_write, op.locality, op.is_data)]
    build.add(llvm.CallIntrinsicOp("llvm.prefetch", [address, *hints], []))


# Views and queries


def _lower_dim(op: memref.DimOp, build: Conversion) -> SSAValue:
    """LLVM folds the chain of choices when the dimension is a constant."""
    dimension = build.value(op.index)
    result, *others = [build.constant(size) for size in build.memref(op.source).sizes or [0]]
    for position, size in enumerate(others, start=1):
        result = build.select(build.compare(dimension, "eq", position), size, result)
    return result


def _lower_cast(op: memref.CastOp, build: Conversion) -> Descriptor:
    return build.memref(op.source).typed(_result_type(op))


def _window(op: memref.SubviewOp | memref.ReinterpretCastOp, build: Conversion) -> list[list[Operand]]:
    """The offsets, sizes and strides of a view."""
    pairs = (op.static_offsets, op.offsets), (op.static_sizes, op.sizes), (op.static_strides, op.strides)
    return [_merge(static, build.each(dynamic)) for static, dynamic in pairs]


def _lower_reinterpret_cast(op: memref.ReinterpretCastOp, build: Conversion) -> Descriptor:
    source, (offsets, sizes, strides) = build.memref(op.source), _window(op, build)
    if len(offsets) != 1:
        raise TealError(f"expected one offset, found {len(offsets)}")
    return Descriptor(source.allocated, source.aligned, offsets[0], sizes, strides).typed(_result_type(op))


def _lower_subview(op: memref.SubviewOp, build: Conversion) -> Descriptor:
    source, (offsets, sizes, steps) = build.memref(op.source), _window(op, build)
    offset, shape = build.position(source, offsets), _result_type(op).get_shape()
    if not len(offsets) == len(sizes) == len(steps):
        raise TealError("expected as many sizes and strides as offsets")
    # The result may leave out dimensions of size 1.
    kept: list[int] = []
    for dimension, size in enumerate(sizes):
        if size != 1 or shape[len(kept) : len(kept) + 1] == (1,):
            kept.append(dimension)
    strides = [build.times(source.strides[dimension], steps[dimension]) for dimension in kept]
    view = Descriptor(
        source.allocated, source.aligned, offset, [sizes[dimension] for dimension in kept], strides
    )
    return view.typed(_result_type(op))


def _lower_metadata(op: memref.ExtractStridedMetaDataOp, build: Conversion) -> Sequence[Translated]:
    source = build.memref(op.source)
    numbers = map(build.constant, (source.offset, *source.sizes, *source.strides))
    return [Descriptor(source.allocated, source.aligned, 0, (), ()), *numbers]


def _lower_pointer(op: memref.ExtractAlignedPointerAsIndexOp, build: Conversion) -> SSAValue:
    return build.emit(llvm.PtrToIntOp, i64, build.memref(op.source).aligned)


PATTERNS: dict[str, Pattern] = {
    "memref.alloc": _lower_alloc,
    "memref.alloca": _lower_alloca,
    "memref.dealloc": _lower_dealloc,
    "memref.load": _lower_load,
    "memref.store": _lower_store,
    "memref.atomic_rmw": lower_atomic,
    "memref.prefetch": _lower_prefetch,
    "memref.dim": _lower_dim,
    "memref.cast": _lower_cast,
    "memref.reinterpret_cast": _lower_reinterpret_cast,
    "memref.subview": _lower_subview,
    "memref.extract_strided_metadata": _lower_metadata,
    "memref.extract_aligned_pointer_as_index": _lower_pointer,
}
