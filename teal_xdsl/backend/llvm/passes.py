"""Which of LLVM's passes run in the embedded back end. None vectorizes or unrolls: schedules decide that.

A kernel's loops are in their final shape, and each of its functions says whether it is to be inlined. What is
left to do is to keep cells in registers, to simplify, and to move invariants out of loops. One round of that
takes a third of the time of LLVM's whole pipeline, which any other module gets.
"""

from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.llvm import FuncOp

from teal_xdsl.backend.llvm.machine import OPTIMIZATION_LEVEL, target_machine
from teal_xdsl.backend.llvm.text import hints_of
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE
from teal_xdsl.core.target import Target

_ONE_ROUND = 1


def optimize(llvm: Any, code: Any, module: ModuleOp, target: Target) -> None:
    """`code` is `module` as LLVM has parsed it, and `llvm` is `llvmlite.binding`."""

    def run(passes_from: Callable[[Any], Any], level: int, unit: Any) -> None:
        """Each run needs a builder of its own, which keeps pointers into the run."""
        with llvm.create_pipeline_tuning_options(level) as options:
            options.loop_vectorization = options.loop_interleaving = False
            options.slp_vectorization = options.loop_unrolling = False
            with llvm.create_pass_builder(target_machine(target), options) as builder:
                passes = passes_from(builder)
                passes.run(unit, builder)
                # llvmlite's own `close` finds a `_dispose` that does nothing, and so leaks 80 kB of passes.
                llvm.NewPassManager._dispose(passes)
                passes.detach()

    def listed(*names: str) -> Any:
        passes = llvm.create_new_module_pass_manager()
        for name in names:
            getattr(passes, f"add_{name}_pass")()
        return passes

    if not _is_kernel(module):
        run(llvm.PassBuilder.getModulePassManager, OPTIMIZATION_LEVEL, code)
        return
    run(lambda _: listed("always_inliner", "dead_arg_elimination"), _ONE_ROUND, code)
    for function in code.functions:
        if not function.is_declaration:
            run(llvm.PassBuilder.getFunctionPassManager, _ONE_ROUND, function)


def _is_kernel(module: ModuleOp) -> bool:
    functions = [op for op in module.ops if isinstance(op, FuncOp)]
    internal = [each for each in functions if each.linkage.linkage.data == "internal"]
    has_signature = any(SIGNATURE_ATTRIBUTE in each.attributes for each in functions)
    return has_signature and all({"alwaysinline", "noinline"} & set(hints_of(each)) for each in internal)
