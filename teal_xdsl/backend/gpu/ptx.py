"""From a module of the llvm dialect with kernels to PTX, and to an object for the host that holds it."""

import re

from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import ModuleOp, StringAttr, i8

from teal_xdsl.backend.gpu import host_calls
from teal_xdsl.backend.llvm import embedded
from teal_xdsl.backend.llvm.machine import target_machine
from teal_xdsl.backend.targets import host_target
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError
from teal_xdsl.ir.analysis import erase, find

# LLVM would end the process at a function that needs a library, since a device has none.
_NEEDS_A_LIBRARY = re.compile(r"^declare .*?@((?!llvm\.)[\w.]+|llvm\.(a?(sin|cos|tan)|exp|log|pow)\w*)", re.M)


def device_code(module: ModuleOp, target: Target) -> tuple[str, str]:
    """The optimized LLVM IR and the PTX of the kernels, which leave the module."""
    (kernels,) = find(module, gpu.ModuleOp)
    device = ModuleOp(kernels.detach_region(0))
    erase(kernels)
    with embedded.optimized(device, target) as code:
        text = str(code)
        if missing := _NEEDS_A_LIBRARY.search(text):
            raise TealError(f"the program needs the function {missing[1]}, which a GPU does not have")
        return text, target_machine(target).emit_assembly(code)


def make_object(module: ModuleOp, target: Target) -> bytes:
    for name, text in zip((host_calls.LLVM_IR, host_calls.PTX), device_code(module, target), strict=True):
        type, value = llvm.LLVMArrayType(len(text.encode()) + 1, i8), StringAttr(text + "\0")
        module.body.block.add_op(llvm.GlobalOp(type, name, "external", constant=True, value=value))
    return embedded.make_object(module, host_target())


def make_assembly(module: ModuleOp, target: Target) -> str:
    return device_code(module, target)[1]
