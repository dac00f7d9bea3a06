"""Reading, writing and allocating the entries of memrefs, for the passes that lower tensors to them."""

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, ComplexType, MemRefType, StridedLayoutAttr, f64, i64
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.signature import Status
from teal_xdsl.dialects import arith, loop, memref, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import array_type, dtype_of, memory_type, scalar_type
from teal_xdsl.ir.analysis import enclosing, top_level
from teal_xdsl.ir.builder import Builder, Operand, constant_value, element_type
from teal_xdsl.ir.llvm_types import size_of

CACHE_LINE = 64
_COPY_LANES = 16
_MOST_ENTRIES = 2**56


def convert(build: Builder, value: SSAValue, type: Attribute) -> SSAValue:
    return value if value.type == type else build.value(teal.ApplyOp("cast", [value], type))


def to_memory(build: Builder, value: SSAValue) -> SSAValue:
    return convert(build, value, memory_type(dtype_of(value.type)))


def read_entry(
    build: Builder,
    array: SSAValue,
    subscripts: Sequence[SSAValue],
    dtype: DType,
    guard: tuple[SSAValue, SSAValue] | None = None,
) -> SSAValue:
    """`guard` is a condition, and the value to give without reading where it is false."""
    if guard is None or constant_value(guard[0]) == 1:
        return convert(build, build.load(array, *subscripts), scalar_type(dtype))
    stored = build.value(loop.ReadOp(array, subscripts, guard[0], to_memory(build, guard[1])))
    return convert(build, stored, scalar_type(dtype))


def update_entry(
    build: Builder, kind: str, array: SSAValue, subscripts: Sequence[SSAValue], value: SSAValue
) -> loop.UpdateOp:
    if kind not in loop.SIGNLESS_KINDS and dtype_of(value.type).kind == "u":
        kind += "_unsigned"
    return build.insert(loop.UpdateOp(kind, array, subscripts, to_memory(build, value)))


def fill(build: Builder, array: SSAValue, extents: Sequence[Operand], value: Operand) -> None:
    """`value` has the array's own element type."""
    with _over_entries(build, "fill", extents) as counters:
        build.insert(loop.UpdateOp("assign", array, counters, build.operand(value, element_type(array.type))))


def copy(build: Builder, source: SSAValue, target: SSAValue, extents: Sequence[SSAValue]) -> None:
    with _over_entries(build, "copy", extents) as counters:
        build.insert(loop.UpdateOp("assign", target, counters, build.load(source, *counters)))
        innermost = build.point.block.parent_op()
    if innermost and not isinstance(element_type(source.type), ComplexType):
        Mark.VECTORIZE.put(innermost, _COPY_LANES)


@contextmanager
def _over_entries(build: Builder, label: str, extents: Sequence[Operand]) -> Generator[list[SSAValue]]:
    with build.at(build.point):
        counters: list[SSAValue] = []
        for extent in extents:
            header = build.insert(loop.ForOp(label, build.constant(0), build.operand(extent)))
            counters.append(header.counter)
            build.point = InsertPoint.at_end(header.body.block)
        yield counters


def is_inside(build: Builder, subscripts: Sequence[SSAValue], extents: Sequence[SSAValue]) -> SSAValue:
    """A loop's counter spans its dimension, so only other subscripts need a test."""
    pairs = zip(subscripts, extents, strict=True)
    return build.all(
        *(build.compare("ult", *pair) for pair in pairs if not isinstance(pair[0], BlockArgument))
    )


def address_of(build: Builder, array: SSAValue, subscripts: Sequence[SSAValue]) -> SSAValue:
    """In bytes."""
    layout = build.insert(memref.ExtractStridedMetaDataOp(array))
    position: SSAValue = layout.offset
    for subscript, stride in zip(subscripts, layout.strides, strict=True):
        position = build.add(position, build.mul(subscript, stride))
    start = build.value(memref.ExtractAlignedPointerAsIndexOp(array))
    return build.add(start, build.mul(position, size_of(element_type(array.type))))


def allocate(build: Builder, element: Attribute, *extents: Operand, name: str | None = None) -> SSAValue:
    array = build.value(loop.AllocateOp([*map(build.operand, extents)], array_type(element, len(extents))))
    array.name_hint = name
    return array


def before_loops(build: Builder) -> AbstractContextManager[None]:
    """Build directly in the function, ahead of the loops that the builder is in."""
    parent = build.point.block.parent_op()
    assert parent is not None
    return build.at(build.point if isinstance(parent, func.FuncOp) else InsertPoint.before(top_level(parent)))


def per_worker(
    build: Builder, element: Attribute, extents: Sequence[Operand], initial: Operand | None = None
) -> SSAValue:
    """Scratch memory for use inside loops. It is allocated before them, with a slice for each worker.

    `initial` is written once, so the user of a slice must leave it as it was found, or not care.
    """
    parent = build.point.block.parent_op()
    assert parent is not None
    parallel = parent if isinstance(parent, loop.ParallelOp) else enclosing(parent, loop.ParallelOp)
    with before_loops(build):
        # Slices are padded to whole cache lines, which keeps them aligned and the workers apart.
        size = build.mul(build.ceildiv(checked_product(build, extents), CACHE_LINE), CACHE_LINE)
        total = checked_product(build, [parallel.workers if parallel else 1, size])
        memory = allocate(build, element, total, name="scratch")
        if initial is not None:
            fill(build, memory, [total], initial)
        strides: list[Operand] = [1]
        for extent in reversed(extents[1:]):
            strides.insert(0, build.mul(strides[0], extent))
    type = strided_type(element, len(extents))
    offset = build.mul(parallel.worker if parallel else 0, size)
    return build.value(
        memref.ReinterpretCastOp.from_dynamic(memory, [offset], [*map(build.operand, extents)], strides, type)
    )


@cache
def strided_type(element: Attribute, rank: int, unit_stride: bool = True) -> MemRefType:
    """With any offset and strides; `unit_stride` fixes the last stride at 1."""
    strides = [*[None] * (rank - 1), 1 if unit_stride else None][:rank]
    return MemRefType(element, [DYNAMIC_INDEX] * rank, StridedLayoutAttr(strides, None))


def with_unit_stride(build: Builder, array: SSAValue) -> tuple[SSAValue, list[SSAValue]]:
    """Check a caller's last stride, which vector loads rely on. Gives the array and its extents."""
    layout = build.insert(memref.ExtractStridedMetaDataOp(array))
    extents, strides = list[SSAValue](layout.sizes), list[SSAValue](layout.strides)
    is_unused = [build.compare("eq", extents[-1], 1), *(build.compare("eq", extent, 0) for extent in extents)]
    build.insert(
        loop.CheckOp(build.any(build.compare("eq", strides[-1], 1), *is_unused), Status.LAST_STRIDE_NOT_ONE)
    )
    type = strided_type(element_type(array.type), len(extents))
    view = memref.ReinterpretCastOp.from_dynamic(
        layout.base_buffer, [layout.offset], extents, [*strides[:-1], 1], type
    )
    return build.value(view), extents


def check_size(build: Builder, factors: Sequence[Operand]) -> None:
    """End the call if the product is too large to count bytes with. No machine has that much memory."""
    if len(factors) == 1:
        build.insert(loop.CheckOp(build.compare("ule", factors[0], _MOST_ENTRIES), Status.OUT_OF_MEMORY))
        return
    product = build.constant(1, f64)
    for factor in factors:
        real = build.value(arith.SIToFPOp(build.index_cast(build.operand(factor), i64), f64))
        product = build.value(arith.MulfOp(product, real))
    is_too_large = build.value(arith.CmpfOp(product, build.constant(_MOST_ENTRIES, f64), "ogt"))
    build.insert(loop.CheckOp(build.negate(is_too_large), Status.OUT_OF_MEMORY))


def checked_product(build: Builder, factors: Sequence[Operand]) -> SSAValue:
    if sum(constant_value(factor) != 1 for factor in factors) > 1:
        check_size(build, factors)
    product = build.constant(1)
    for factor in factors:
        product = build.mul(product, factor)
    return product
