"""The back end that needs nothing installed: LLVM, inside this process, through llvmlite."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from teal_xdsl.backend.binding import using_llvm
from teal_xdsl.backend.llvm.machine import target_machine
from teal_xdsl.backend.llvm.passes import optimize
from teal_xdsl.backend.llvm.text import to_llvm_text
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError


@contextmanager
def optimized(module: ModuleOp, target: Target) -> Generator[Any]:
    text = to_llvm_text(module, target)
    with using_llvm() as llvm, ExitStack() as stack:
        own = stack.enter_context
        try:
            # In a context of its own, as LLVM frees types and constants only with their context.
            code = own(llvm.parse_assembly(text, own(llvm.create_context())))
            code.verify()
        except RuntimeError as error:
            raise TealError(f"LLVM rejects this module: {error}") from None

        optimize(llvm, code, module, target)
        yield code


def make_object(module: ModuleOp, target: Target) -> bytes:
    """A position-independent object file, from a module of the llvm dialect."""
    with optimized(module, target) as code:
        return target_machine(target).emit_object(code)


def make_assembly(module: ModuleOp, target: Target) -> str:
    with optimized(module, target) as code:
        return target_machine(target).emit_assembly(code)
