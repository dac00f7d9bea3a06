"""Compilation that starts from IR, at whatever stage it is."""

import json
from dataclasses import astuple, replace
from functools import cached_property

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ModuleOp, StringAttr, TensorType, UnitAttr

from teal_xdsl.backend.threads import POOL_SYMBOLS
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Signature
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.driver.compiler import Compilation, check_schedule, compiling, pipeline_for
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError
from teal_xdsl.ir import entry, plain_entry
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.from_terms import SCHEDULE_ATTRIBUTE, STATISTICS_ATTRIBUTE
from teal_xdsl.ir.text import parse_module
from teal_xdsl.ir.to_terms import read_program
from teal_xdsl.passes.memory.convention import C_INTERFACE
from teal_xdsl.passes.teal.plan import PlanProgram


class Resumption(Compilation):
    """The request's source is MLIR. An empty name in it keeps the function's own."""

    @compiling()
    def __init__(self, request: Request) -> None:  # pyright: ignore[reportMissingSuperCall]
        if request.formats or request.is_blocked or request.index_bits != 32:
            raise TealError(f"{request.filename}: error: IR states its own formats, layout and index widths")
        check_schedule(request.schedule)
        self._module = parse_module(request.text, request.filename, pipeline_for(request).context)
        function = entry.find_entry(self._module, request.name, request.filename)
        name = request.name or entry.name_of(function)
        self.is_planned = not _is_on_tensors(function) or any(Mark.STEPS.on(op) for op in function.walk())
        if request.schedule and self.is_planned:
            raise error_at(function, "this function has its loops already, so it cannot take a schedule")
        if signature := entry.stated_signature(function):
            if not _is_on_tensors(function):
                entry.check_convention(function, signature)
        elif isinstance(function, func.FuncOp) and not (_is_on_tensors(function) or request.ahead_of_time):
            entry.rename(self._module, entry.name_of(function), f"{name}.body")
            function.attributes.pop(C_INTERFACE, None)
            function = plain_entry.wrap(self._module, function, name)
        entry.rename(self._module, entry.name_of(function), name)
        if isinstance(function, func.FuncOp) and not _is_on_tensors(function):
            function.attributes[C_INTERFACE] = UnitAttr()
        self.request = replace(request, name=name, threads=request.threads or _uses_threads(self._module))

    @property
    def warnings(self) -> tuple[str, ...]:
        return ()

    @property
    def signature(self) -> Signature:
        return self._signature

    @cached_property
    @compiling()
    def _signature(self) -> Signature:
        function = self._entry(self._module)
        if stated := entry.stated_signature(function):
            return stated
        if not _is_on_tensors(function):
            raise error_at(function, f"the function has no {SIGNATURE_ATTRIBUTE} to tell what it takes")
        # Only the teal dialect tells the results' shapes, and earlier passes may have to make it first.
        module = self._module.clone()
        pipeline_for(self.request).run_until(module, lambda each: isinstance(each, PlanProgram))
        function = self._entry(module)
        assert isinstance(function, func.FuncOp)
        return read_program(function)[1]

    def explain(self) -> str:
        if not _is_on_tensors(function := self._entry(self._module)):
            raise error_at(function, "only a function in the teal dialect has a plan to explain")
        return super().explain()

    def emit(self, stage: str, generic: bool = False) -> str:
        if stage == "ast":
            raise TealError(f"{self.request.filename}: error: IR has no syntax tree to emit")
        return super().emit(stage, generic)

    def _entry(self, module: ModuleOp) -> entry.Function:
        return entry.find_entry(module, self.request.name, self.request.filename)

    def module_at(self, stage: str) -> ModuleOp:
        module, request = self._module.clone(), self.request
        attributes = self._entry(module).attributes
        if request.schedule:
            attributes[SCHEDULE_ATTRIBUTE] = StringAttr(request.schedule)
        if request.statistics and not self.is_planned:
            table = {name: astuple(each) for name, each in request.statistics.items()}
            attributes.setdefault(STATISTICS_ATTRIBUTE, StringAttr(json.dumps(table)))
        if stage != "mlir":
            pipeline_for(request).lower(module, stage)
        return module


def _is_on_tensors(function: entry.Function) -> bool:
    if isinstance(function, llvm.FuncOp):
        return False
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return any(isinstance(type, TensorType) for type in types) or any(
        op.dialect_name() in ("teal", "loop") for op in function.walk()
    )


def _uses_threads(module: ModuleOp) -> bool:
    """Then an object needs the pool, whatever the request says."""
    return any(op.name in ("scf.parallel", "affine.parallel") for op in module.walk()) or any(
        each.sym_name.data in POOL_SYMBOLS for each in find(module, llvm.FuncOp)
    )
