"""Upstream MLIR's sparsifier, on what `teal-to-linalg` writes, with and without its vectorizer.

It runs on one thread. Compiling is not counted, and neither is copying a sparse result for the check.
"""

import ctypes
import subprocess
import weakref
from functools import partial
from typing import Any

import numpy as np

import teal_xdsl as teal
from benchmarks.contenders import Way, Ways
from benchmarks.contenders.with_teal import as_tensors, export
from benchmarks.workloads import WORKLOADS
from teal_xdsl.backend.llvm import upstream
from teal_xdsl.backend.loader import load_object
from teal_xdsl.backend.targets import host_target
from teal_xdsl.core.extents import Axis, evaluate
from teal_xdsl.core.signature import Parameter
from teal_xdsl.dialects.types import ir_type, register_type
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.text import parse_module, print_module
from teal_xdsl.ir.to_terms import signature_of
from teal_xdsl.passes.teal.linalg import TealToLinalg
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.storage import Storage

DTYPES = ("f64", "f32")
_VECTORIZED = "vl=16 reassociate-fp-reductions=true enable-index-optimizations=true"
_free = ctypes.CDLL(None).free
_free.argtypes = [ctypes.c_void_p]


def _run(tool: str, source: bytes, *options: str) -> bytes:
    done = subprocess.run([upstream.find_tool(tool), *options, "-o", "-"], input=source, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{tool} failed: {done.stderr.decode()[:500]}")
    return done.stdout


def _tensor(dtype: Any, rank: int = 1, kind: str = "tensor") -> str:
    return f"{kind}<{'?x' * rank}{register_type(dtype)}>"


def _entry_point(operands: list[tuple[Parameter, tuple[int, ...]]], result: Parameter) -> str:
    """A function that takes and returns plain arrays, and calls the kernel on tensors made of them."""
    parameters, lines = [], []
    for n, (operand, shape) in enumerate(operands):
        type, dynamic = operand.type, str(ir_type(operand.type))
        if not type.order:
            parameters.append(f"%t{n}_0: {_tensor(type.dtype, 0)}")
            lines.append(f"%t{n} = tensor.extract %t{n}_0[] : {_tensor(type.dtype, 0)}")
        elif not type.is_sparse:
            parameters.append(f"%t{n}: {dynamic}")
        else:
            names, types = zip(
                *((f"%t{n}_{k}", _tensor(a.dtype)) for k, a in enumerate(type.arrays())), strict=True
            )
            static = dynamic.replace("?x" * type.order, "".join(f"{extent}x" for extent in shape), 1)
            parameters += map("{}: {}".format, names, types)
            lines.append(f"%s{n} = sparse_tensor.assemble ({', '.join(names[:-1])}), {names[-1]}")
            lines.append(f"  : ({', '.join(types[:-1])}), {types[-1]} to {static}")
            lines.append(f"%t{n} = tensor.cast %s{n} : {static} to {dynamic}")
    arguments, type = ", ".join(f"%t{n}" for n in range(len(operands))), ir_type(result.type)
    inputs = ", ".join(str(ir_type(operand.type)) for operand, _ in operands)
    lines.append(f"%r = func.call @kernel({arguments}) : ({inputs}) -> {type}")
    returned = {"%r": str(type)}
    if result.type.is_sparse:
        returned = {f"%r{k}": _tensor(a.dtype, kind="memref") for k, a in enumerate(result.type.arrays())}
        for (name, array_type), array in zip(returned.items(), result.type.arrays(), strict=True):
            level = f"{{level = {array.level} : index}}" * (array.role != "values")
            lines.append(f"{name} = sparse_tensor.{array.role} %r {level} : {type} to {array_type}")
    elif not result.type.order:
        returned = {"%r0": _tensor(result.type.dtype, 0)}
        lines.append(f"%r0 = tensor.from_elements %r : {returned['%r0']}")
    outputs = ", ".join(returned.values())
    lines.append(f"func.return {', '.join(returned)} : {outputs}")
    header = f"func.func @entry({', '.join(parameters)}) -> ({outputs}) attributes {{llvm.emit_c_interface}}"
    return "\n".join([header, "{", *lines, "}"])


def _descriptor(array: Any) -> Any:
    strides = [stride // array.itemsize for stride in array.strides]
    return np.array([array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides], np.int64)


def _adopt(descriptor: Any, dtype: Any) -> Any:
    """An array that frees the memory when it goes."""
    allocated, aligned, _, *rest = descriptor.tolist()
    shape = rest[: len(rest) // 2]
    memory = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(aligned)
    weakref.finalize(memory, _free, allocated)
    return np.frombuffer(memory, dtype).reshape(shape)


class Sparsified:
    """A program of one result, compiled for these operands. Calling it gives the result's arrays."""

    def __init__(self, program: str, operands: dict[str, Any], options: str = "") -> None:
        module = parse_module(teal.compile(program).emit("mlir", **operands))
        signature: Any = signature_of(next(iter(module.ops)))
        TealToLinalg().apply(make_context(), module)
        self.stored = [storage_of(operands[each.name]) for each in signature.operands]
        shapes = [(each, stored.shape) for each, stored in zip(signature.operands, self.stored, strict=True)]
        axes = {Axis(each.name, n): extent for each, shape in shapes for n, extent in enumerate(shape)}
        (self.result,) = signature.results
        self.shape = tuple(evaluate(extent, axes) for extent in self.result.shape)
        text = print_module(module).rstrip().removesuffix("}") + _entry_point(shapes, self.result) + "}"
        target = host_target()
        machine = "-O3", f"-mtriple={target.triple}", f"-mcpu={target.cpu}", f"-mattr={target.llvm_features}"
        code = _run("mlir-opt", text.encode(), f"--sparsifier=enable-runtime-library=false {options}")
        code = _run("opt", _run("mlir-translate", code, "--mlir-to-llvmir"), *machine, "-f")
        self.code = load_object(_run("llc", code, *machine, "-relocation-model=pic", "-filetype=obj"))
        self.descriptors = [_descriptor(array) for stored in self.stored for array in stored.arrays]
        self.addresses = [each.ctypes.data for each in self.descriptors]
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (1 + len(self.descriptors)))
        self.entry = prototype(self.code.address("_mlir_ciface_entry"))
        type = self.result.type
        self.dtypes = [each.dtype.numpy for each in type.arrays()] if type.is_sparse else [type.dtype.numpy]

    def __call__(self) -> list[Any]:
        rank = 1 if self.result.type.is_sparse else len(self.shape)
        returned = np.empty((len(self.dtypes), 3 + 2 * rank), np.int64)
        self.entry(returned.ctypes.data, *self.addresses)
        return list(map(_adopt, returned, self.dtypes))

    def export(self, arrays: list[Any]) -> Any:
        if not self.result.type.is_sparse:
            return arrays[0]
        return teal.Tensor(Storage(self.result.type, self.shape, tuple(arrays)))


def _ways(name: str, **operands: Any) -> Ways:
    workload = WORKLOADS[name]
    for options in ("", _VECTORIZED):
        kernel = Sparsified(workload.program, as_tensors(workload, operands), options)
        yield Way(kernel, lambda arrays, kernel=kernel: export(kernel.export(arrays)))


spmv = partial(_ways, "spmv")
spmv_transposed = partial(_ways, "spmv_transposed")
spmm = partial(_ways, "spmm")
sddmm = partial(_ways, "sddmm")
spgemm = partial(_ways, "spgemm")
sum3 = partial(_ways, "sum3")
triangles = partial(_ways, "triangles")
mttkrp = partial(_ways, "mttkrp")
ttv = partial(_ways, "ttv")
