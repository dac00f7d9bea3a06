"""Give every C entry point a twin of one fixed signature, so that one caller serves all kernels.

    int32_t _mlir_ciface_f(Descriptor *y, double alpha);

gets

    int32_t _teal_packed_f(void **arguments) { return _mlir_ciface_f(arguments[0], *(double *)arguments[1]); }

The twin returns 0 where the function returns anything but an `i32`. Runs after `convert-to-llvm`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from teal_xdsl.ir.llvm_builder import Builder, ModuleBuilder
from teal_xdsl.ir.llvm_types import POINTER
from teal_xdsl.passes.llvm.to_llvm.c_interface import C_PREFIX

PACKED_PREFIX = "_teal_packed_"


def _unpack(build: Builder, packed: SSAValue, types: Sequence[Attribute]) -> list[SSAValue]:
    addresses = [
        build.load(POINTER, build.offset(packed, position, POINTER)) for position in range(len(types))
    ]
    return [
        address if type == POINTER else build.load(type, address, alignment=1)
        for address, type in zip(addresses, types, strict=True)
    ]


def _add_twin(function: Operation, module: ModuleBuilder) -> None:
    if not (isinstance(function, llvm.FuncOp) and function.body.blocks):
        return
    name, signature = function.sym_name.data, function.function_type
    twin = PACKED_PREFIX + name.removeprefix(C_PREFIX)
    if not name.startswith(C_PREFIX) or twin in module.symbols:
        return
    with module.define(twin, [POINTER], i32, "external", function.location) as (build, (packed,)):
        arguments = _unpack(build, packed, signature.inputs.data)
        result = None if isinstance(signature.output, llvm.LLVMVoidType) else signature.output
        call = build.add(llvm.CallOp(name, *arguments, return_type=result))
        build.return_(call.results[0] if result == i32 else build.constant(0, i32))


@dataclass(frozen=True)
class AddPackedEntry(ModulePass):
    """Give every C entry point a twin that takes its arguments as an array of pointers."""

    name = "add-packed-entry"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        module = ModuleBuilder(op)
        for function in list(op.ops):
            _add_twin(function, module)
