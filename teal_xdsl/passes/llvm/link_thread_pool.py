"""Add the thread pool to a module that refers to it, so that its object file needs nothing but libc.

    llvm.func @teal_parallel_run(!llvm.ptr, !llvm.ptr, i64)

becomes

    llvm.func weak_odr @teal_parallel_run(%function: !llvm.ptr, %context: !llvm.ptr, %tasks: i64) { ... }

The pool's symbols are weak: a program that links several such objects gets one pool.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from teal_xdsl.backend.native.thread_pool import define_pool
from teal_xdsl.backend.threads import POOL_SYMBOLS
from teal_xdsl.ir.llvm_builder import ModuleBuilder


@dataclass(frozen=True)
class LinkThreadPool(ModulePass):
    """Add the thread pool to a module that refers to it."""

    name = "link-thread-pool"
    always: bool = False
    """Also to a module that does not refer to it, since a header for threads declares its functions."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        declarations = [
            function
            for function in op.ops
            if isinstance(function, llvm.FuncOp)
            and function.sym_name.data in POOL_SYMBOLS
            and not function.body.blocks
        ]
        for declaration in declarations:
            op.body.block.erase_op(declaration)
        if declarations or (self.always and POOL_SYMBOLS[0] not in ModuleBuilder(op).symbols):
            define_pool(ModuleBuilder(op))
