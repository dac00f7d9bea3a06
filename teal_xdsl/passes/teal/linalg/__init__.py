"""Exchange with upstream MLIR: the teal dialect to and from linalg on tensors."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter


def _functions_with(module: ModuleOp, dialect: str) -> list[func.FuncOp]:
    functions = (op for op in module.ops if isinstance(op, func.FuncOp))
    return [each for each in functions if any(op.dialect_name() == dialect for op in each.body.walk())]


@dataclass(frozen=True)
class LinalgToTeal(ModulePass):
    """Read functions of linalg ops on tensors into the teal dialect."""

    name = "linalg-to-teal"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in _functions_with(op, "linalg"):
            # Every compilation comes through here, and few should pay for importing linalg.
            from teal_xdsl.passes.teal.linalg.importer import import_function

            Rewriter.replace_op(function, import_function(function))


@dataclass(frozen=True)
class TealToLinalg(ModulePass):
    """Write each reduction scope as a linalg.generic that upstream's sparsifier compiles."""

    name = "teal-to-linalg"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        from teal_xdsl.passes.teal.linalg.exporter import export_function

        for function in _functions_with(op, "teal"):
            Rewriter.replace_op(function, export_function(function))
