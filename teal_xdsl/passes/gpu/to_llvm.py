"""Translate the host's functions and the kernels to the llvm dialect.

    gpu.thread_id x   becomes   llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"()
    gpu.launch_func   becomes   llvm.call @teal_gpu_launch(number, blocks, threads, parameters, count)

The host's calls are those of `backend/gpu/host_calls.py`.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects import func, gpu, llvm
from xdsl.dialects.builtin import IntAttr, IntegerAttr, MemRefType, ModuleOp, UnitAttr, i8, i32, i64
from xdsl.dialects.memref import GetGlobalOp, GlobalOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from teal_xdsl.backend.gpu import host_calls
from teal_xdsl.dialects import memref
from teal_xdsl.dialects.llvm import KERNEL, AddrSpaceCastOp
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.llvm_types import POINTER, size_of
from teal_xdsl.passes.gpu.contractions import SHARED
from teal_xdsl.passes.llvm.to_llvm import convert_functions
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Descriptor, Pattern
from teal_xdsl.passes.llvm.to_llvm.memref import fresh, lower_atomic, sizes_and_bytes

_MONOTONIC = IntegerAttr(2, i64)


def _lower_alloc(op: gpu.AllocOp, build: Conversion) -> Descriptor:
    type = op.result.type
    sizes, size = sizes_and_bytes(type, op.dynamicSizes, build)
    return fresh(build.call_for(POINTER, host_calls.ALLOCATE, size), type, sizes, build)


def _lower_dealloc(op: gpu.DeallocOp, build: Conversion) -> None:
    build.call(host_calls.FREE, build.memref(op.buffer).allocated)


def _lower_memcpy(op: gpu.MemcpyOp, build: Conversion) -> None:
    """Of one entry, to or from a cell of the host."""
    cast_op, size = op.dst.owner, size_of(cast(MemRefType, op.dst.type).element_type)
    is_read = isinstance(cast_op, memref.CastOp) and isinstance(cast_op.source.owner, memref.AllocaOp)
    addresses = build.address(op.dst, []), build.address(op.src, [])
    build.call(host_calls.READ if is_read else host_calls.WRITE, *addresses, build.constant(size))


def _lower_launch(op: gpu.LaunchFuncOp, build: Conversion) -> None:
    values, words = build.flatten(op.kernelOperands), host_calls.PARAMETER_BYTES // 8
    slots = build.stack_slot(i64, max(len(values), 1) * words, host_calls.PARAMETER_BYTES)
    for number, value in enumerate(values):
        build.store(value, build.offset(slots, number * words, i64))
    number = build.constant(int(op.kernel.nested_references.data[0].data.removeprefix("kernel")))
    sizes = build.value(op.gridSizeX), build.value(op.blockSizeX)
    build.call(host_calls.LAUNCH, number, *sizes, slots, build.constant(len(values)))


def _read_register(name: str, op: Any, build: Conversion) -> SSAValue:
    register = f"nvvm.read.ptx.sreg.{name}.{op.dimension.data.value}"
    return build.resize(build.call_intrinsic(register, i32, []), i64, signed=False)


def _lower_barrier(op: gpu.BarrierOp, build: Conversion) -> None:
    build.add(llvm.CallIntrinsicOp("llvm.nvvm.barrier.cta.sync.aligned.all", [build.constant(0, i32)], []))


def _lower_shared(op: GetGlobalOp, build: Conversion) -> Descriptor:
    shared = build.add(llvm.AddressOfOp(op.name_, llvm.LLVMPointerType(IntAttr(SHARED.value.data)))).results[
        0
    ]
    return fresh(
        build.emit(AddrSpaceCastOp, POINTER, shared), op.memref.type, op.memref.type.get_shape(), build
    )


_ON_HOST: dict[str, Pattern] = {
    "gpu.alloc": _lower_alloc,
    "gpu.dealloc": _lower_dealloc,
    "gpu.memcpy": _lower_memcpy,
    "gpu.launch_func": _lower_launch,
}
_ON_DEVICE: dict[str, Pattern] = {
    "gpu.thread_id": partial(_read_register, "tid"),
    "gpu.block_id": partial(_read_register, "ctaid"),
    "gpu.block_dim": partial(_read_register, "ntid"),
    "gpu.grid_dim": partial(_read_register, "nctaid"),
    "gpu.barrier": _lower_barrier,
    "memref.prefetch": lambda op, build: None,
    "memref.get_global": _lower_shared,
    "memref.atomic_rmw": partial(lower_atomic, ordering=_MONOTONIC),  # The kernel's end orders them.
}


def _as_plain(op: Operation) -> Operation:
    if isinstance(op, GlobalOp):
        array = llvm.LLVMArrayType(op.type.element_count() * size_of(op.type.element_type), i8)
        return llvm.GlobalOp(array, op.sym_name, "internal", SHARED.value.data, alignment=32)
    if not isinstance(op, gpu.FuncOp):
        return op
    for end in find(op, gpu.ReturnOp):
        Rewriter.replace_op(end, func.ReturnOp())
    function = func.FuncOp(op.sym_name.data, op.function_type, op.detach_region(0))
    function.attributes[KERNEL], function.location = UnitAttr(), op.location
    return function


@dataclass(frozen=True)
class ConvertGpuToLLVM(ModulePass):
    name = "convert-gpu-to-llvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernels in find(op, gpu.ModuleOp):
            block = kernels.body.block
            plain = ModuleOp([_as_plain(block.detach_op(each)) for each in list(block.ops)])
            convert_functions(plain, "sm_80", _ON_DEVICE)
            block.add_ops([plain.body.block.detach_op(each) for each in list(plain.ops)])
        convert_functions(op, "native", _ON_HOST)
