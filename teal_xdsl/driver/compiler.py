"""The driver: takes a request through the stages, for Python and the commands alike.

Each part of the compiler is imported when a stage first needs it, so that a cached kernel pays for none.
"""

from __future__ import annotations

import gc
import logging as logging
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from teal_xdsl.backend import binding as binding
from teal_xdsl.core.schedule import parse_schedule
from teal_xdsl.core.signature import Signature
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.driver.blame import blaming_plugins
from teal_xdsl.driver.request import STAGES, Request
from teal_xdsl.errors import TealError
from teal_xdsl.plumbing.progress import notice
from teal_xdsl.plumbing.recursion import deep_recursion
from teal_xdsl.plumbing.system import fork_safe_lock

if TYPE_CHECKING:
    from types import ModuleType

    from xdsl.dialects.builtin import ModuleOp

    from teal_xdsl.driver.placements import Pipeline
    from teal_xdsl.driver.programs import CheckedProgram, Specialization

# A fork waits for the compilation in progress, so that no child inherits half of one, or a held lock.
# It takes locks in the reverse order of their registration, so `logging` and `binding` are imported first.
_lock = fork_safe_lock()
_is_compiling = False


@contextmanager
def compiling() -> Generator[None]:
    """Lets one thread at a time into the compiler, with stack enough for the deepest legal program."""
    global _is_compiling
    with _lock:
        if _is_compiling:
            yield
            return
        _is_compiling = True
        try:
            with deep_recursion(), _rarely_collecting(), notice("TEAL is compiling"), blaming_plugins():
                yield
        finally:
            _is_compiling = False


@contextmanager
def _rarely_collecting() -> Generator[None]:
    """Nearly all that imports and passes allocate stays alive, so looking for garbage in it is wasted."""
    youngest, *older = gc.get_threshold()
    gc.set_threshold(youngest and max(youngest, 500_000), *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)


@compiling()
def check(request: Request) -> CheckedProgram:
    """Find the mistakes that do not depend on the operands."""
    use_plugins(request)
    program = request.program.check(request.formats)
    check_schedule(request.schedule)
    if request.extensions.files or request.extensions.placements:
        pipeline_for(request)
    return program


def use_plugins(request: Request) -> None:
    """Another kernel's plug-in may have given a name another meaning since."""
    if request.extensions.files or request.extensions.installed:
        from teal_xdsl.driver.definitions import define

        define(request.extensions)


def check_schedule(text: str | None) -> None:
    if steps := parse_schedule(text).steps:
        from teal_xdsl.passes.scheduling.steps import STEPS

        for step in steps:
            STEPS.kind_of(step)


class Compilation:
    """One request's way from source to machine code. `checked` saves checking its source again."""

    def __init__(self, request: Request, checked: CheckedProgram | None = None) -> None:
        self.request = request
        use_plugins(request)
        self.checked = checked or check(request)
        self._specialization: Specialization | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.checked.interface.warnings

    @property
    @compiling()
    def specialization(self) -> Specialization:
        request = self.request
        self._specialization = self._specialization or self.checked.specialize(
            request.operands,
            weak=request.weak,
            given=request.given,
            index_bits=request.index_bits,
            ahead_of_time=request.ahead_of_time,
        )
        return self._specialization

    @property
    def signature(self) -> Signature:
        return replace(self.specialization.signature, is_blocked=self.request.is_blocked)

    @compiling()
    def emit(self, stage: str, generic: bool = False) -> str:
        """The text of a stage, from `ast` to `asm`."""
        request = self.request
        if stage in ("mlir-gpu", "ptx") and not request.device:
            raise TealError(f"only a program for a GPU has the stage {stage}; name the device cuda")
        match stage:
            case "ast":
                return request.program.outline()
            case "mlir" | "mlir-affine" | "mlir-scf" | "mlir-gpu" | "mlir-llvm":
                from teal_xdsl.ir.text import print_module

                pipeline = pipeline_for(request)
                passes = [] if stage == "mlir" else pipeline.passes_to(stage)
                pipeline.warn_of_unreached(passes, f"the stage {stage} comes before that")
                return print_module(self.module_at(stage), generic=generic)
            case "llvm" if request.device:
                from teal_xdsl.backend.targets import target_for

                module = _linked(self.module_at("mlir"), request)
                return backend_for(request).device_code(module, target_for(request.cpu))[0]
            case "llvm":
                from teal_xdsl.backend.llvm.text import to_llvm_text
                from teal_xdsl.backend.targets import target_for

                return to_llvm_text(_linked(self.module_at("mlir"), request), target_for(request.cpu))
            case "asm" | "ptx":
                from teal_xdsl.backend.targets import target_for

                backend = backend_for(request)
                return backend.make_assembly(
                    _linked(self.module_at("mlir"), request), target_for(request.cpu)
                )
            case _:
                known = ", ".join(known for known in STAGES if known != "object")
                raise TealError(f"{stage!r} is not a stage with text; expected one of {known}")

    @compiling()
    def object_code(self) -> bytes:
        return object_code(self.module_at("mlir"), self.request)

    @compiling()
    def cached_object_code(self) -> tuple[bytes, Sequence[tuple[int, TensorType]]]:
        """And the copies of its operands that it takes too.

        Operands of other sizes often get the same plan, and planning is a small part of compiling.
        """
        from xdsl.dialects.func import FuncOp

        from teal_xdsl.backend.disk_cache import cached
        from teal_xdsl.ir.analysis import find
        from teal_xdsl.ir.from_terms import STATISTICS_ATTRIBUTE
        from teal_xdsl.ir.text import print_module
        from teal_xdsl.passes.teal.lift_copies import lift_copies

        request, module = self.request, self.module_at("mlir")
        copies: Sequence[tuple[int, TensorType]] = ()
        if not request.extensions.placements:  # A placed pass must see the stage that it was placed at.
            pipeline_for(request).plan(module)
            for function in module.ops:
                function.attributes.pop(STATISTICS_ATTRIBUTE, None)
            if not request.device:
                copies = lift_copies(find(module, FuncOp)[0], request.statistics)
        key = ("plan", print_module(module), replace(request, statistics={}).key)
        return cached(key, lambda: object_code(module, request)), copies

    @compiling()
    def explain(self) -> str:
        if self.request.schedule or self.request.is_ir:
            self.module_at("mlir-llvm")  # Only carrying out a user's steps shows that they are legal.
        return pipeline_for(self.request).explain(self.module_at("mlir"))

    def module_at(self, stage: str) -> ModuleOp:
        """A new module each time."""
        from teal_xdsl.ir.from_terms import build_module

        request = self.request
        module = build_module(
            self.specialization.program,
            self.signature,
            request.name,
            statistics=request.statistics,
            schedule=request.schedule,
            index_bits=request.index_bits,
        )
        if stage != "mlir":
            _lower(module, stage, request)
        return module


@compiling()
def object_code(module: ModuleOp, request: Request) -> bytes:
    """An object file from a module at any stage, which is lowered in place."""
    from teal_xdsl.backend.targets import target_for

    return backend_for(request).make_object(_linked(module, request), target_for(request.cpu))


def pipeline_for(request: Request) -> Pipeline:
    from teal_xdsl.driver.placements import Pipeline

    return Pipeline(request.extensions, request.cpu, request.threads, is_foreign=request.is_ir)


def _lower(module: ModuleOp, stage: str, request: Request) -> None:
    pipeline_for(request).lower(module, stage)


def _linked(module: ModuleOp, request: Request) -> ModuleOp:
    """The module in the llvm dialect, with what its caller needs: an entry for ctypes, or its own threads."""
    from xdsl.dialects.builtin import UnitAttr

    from teal_xdsl.ir.context import make_context
    from teal_xdsl.ir.hosting import HOSTED
    from teal_xdsl.passes.llvm.link_thread_pool import LinkThreadPool
    from teal_xdsl.passes.llvm.packed_entry import AddPackedEntry
    from teal_xdsl.passes.llvm.poll_interrupts import PollInterrupts

    if not request.ahead_of_time:
        module.attributes[HOSTED] = UnitAttr()
    _lower(module, "mlir-llvm", request)
    if not request.ahead_of_time:
        if not request.device:  # There the runtime answers.
            PollInterrupts().apply(make_context(), module)
        AddPackedEntry().apply(make_context(), module)
    elif request.threads and not request.device:
        LinkThreadPool(always=True).apply(make_context(), module)
    return module


def backend_for(request: Request) -> ModuleType:
    from teal_xdsl.backend.llvm import embedded, upstream

    if request.device:
        from teal_xdsl.backend.gpu import ptx

        return ptx
    if request.backend == "auto":
        return upstream if request.ahead_of_time and upstream.is_installed() else embedded
    return upstream if request.backend == "mlir" else embedded
