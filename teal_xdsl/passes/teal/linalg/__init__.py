"""Exchange with upstream MLIR: the teal dialect to and from linalg on tensors."""

from collections.abc import Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, TensorType
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.walking import walk

_UPSTREAM = "linalg.", "tensor.", "sparse_tensor.convert", "sparse_tensor.concatenate"


def _functions_with(module: ModuleOp, *prefixes: str) -> list[func.FuncOp]:
    functions = (op for op in module.ops if isinstance(op, func.FuncOp))
    return [each for each in functions if any(op.name.startswith(prefixes) for op in walk(each))]


def _returns_tensors(function: func.FuncOp) -> bool:
    return any(isinstance(type, TensorType) for type in function.function_type.outputs)


def _inline_calls(function: func.FuncOp, callees: Mapping[str, func.FuncOp]) -> None:
    """A callee's own calls are inlined already if it is defined before its callers."""
    for call in find(function, func.CallOp):
        if (callee := callees.get(call.callee.string_value())) and len(callee.body.blocks) == 1:
            values: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.arguments, strict=True))
            *ops, end = (op.clone(values) for op in list(callee.body.ops))
            Rewriter.replace_op(call, ops, list(end.operands))
            end.erase()


@dataclass(frozen=True)
class LinalgToTeal(ModulePass):
    """Read functions of linalg ops on tensors into the teal dialect."""

    name = "linalg-to-teal"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = _functions_with(op, *_UPSTREAM)
        if not functions:
            return
        callees = {each.sym_name.data: each for each in functions}
        callers = [each for each in _functions_with(op, "func.call") if _returns_tensors(each)]
        inlined = callees.keys() & {call.callee.string_value() for call in find(op, func.CallOp)}
        for function in callers:
            _inline_calls(function, callees)
        called = {call.callee.string_value() for call in find(op, func.CallOp)}
        for name in inlined - called:
            if callees[name].sym_visibility == StringAttr("private"):
                Rewriter.erase_op(callees[name])
        for function in _functions_with(op, *_UPSTREAM):
            # Every compilation comes through here, and few should pay for importing linalg.
            from teal_xdsl.passes.teal.linalg.importer import import_function

            Rewriter.replace_op(function, import_function(function))


@dataclass(frozen=True)
class TealToLinalg(ModulePass):
    """Write each reduction scope as a linalg.generic that upstream's sparsifier compiles."""

    name = "teal-to-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        from teal_xdsl.passes.teal.linalg.exporter import export_function

        for function in _functions_with(op, "teal."):
            Rewriter.replace_op(function, export_function(function))
