"""Passes for a function some of whose operands, named in `constants`, are the same at every call.

The rules are in `planner/weights/`. A model goes through the three in the order that they stand here.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from teal_xdsl.core.extents import Axis, Extent
from teal_xdsl.core.relabelling import Relabelling
from teal_xdsl.core.signature import Signature
from teal_xdsl.core.terms import Program
from teal_xdsl.dialects import teal
from teal_xdsl.errors import suggestion
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.from_terms import build_module, write_program
from teal_xdsl.ir.to_terms import read_program
from teal_xdsl.planner.weights.constants import split_constants
from teal_xdsl.planner.weights.layout import lay_out_weights
from teal_xdsl.planner.weights.scales import fold_scales


@dataclass(frozen=True)
class _OnWeights(ModulePass):
    constants: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in [
            each for each in op.ops if isinstance(each, func.FuncOp) and find(each, teal.StatementOp)
        ]:
            program, signature = read_program(function)
            operands = [operand.name for operand in program.operands]
            for name in self.constants:
                if name not in operands:
                    raise error_at(
                        function, f"the function has no operand {name}{suggestion(name, operands)}"
                    )
            self.rewrite(function, self._measured_by_constants(program), signature)

    def _measured_by_constants(self, program: Program) -> Program:
        """Of two equal extents, that of a constant is known early."""
        early: dict[Extent, Extent] = {}
        for each in program.requirements:
            for own, other in ((each.left, each.right), (each.right, each.left)) if each.is_equality else ():
                if isinstance(own, Axis) and own.tensor in self.constants:
                    early.setdefault(other, own)
        return Relabelling({}, lambda extent: early.get(extent, extent)).program(program)

    def rewrite(self, function: func.FuncOp, program: Program, signature: Signature) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class FoldScales(_OnWeights):
    """Fold a constant scale on the result of a layer into its weight."""

    name = "teal-fold-scales"

    def rewrite(self, function: func.FuncOp, program: Program, signature: Signature) -> None:
        write_program(function, fold_scales(program, self.constants), signature.given_axes)


@dataclass(frozen=True)
class LayOutWeights(_OnWeights):
    """Copy each layer's weight into the order that its loops read, or into a sparse format."""

    name = "teal-lay-out-weights"
    sparse: tuple[str, ...] = ()

    def rewrite(self, function: func.FuncOp, program: Program, signature: Signature) -> None:
        write_program(function, lay_out_weights(program, self.constants, self.sparse), signature.given_axes)


@dataclass(frozen=True)
class FoldConstants(_OnWeights):
    """Move what follows from the constants alone into `NAME.prepare`, whose results `NAME` then takes."""

    name = "teal-fold-constants"

    def rewrite(self, function: func.FuncOp, program: Program, signature: Signature) -> None:
        early, late = split_constants(program, self.constants)
        if not early.results:
            return
        if signature.given_axes:
            raise error_at(function, "folding constants needs the shapes of the results from the operands")
        name, results = function.sym_name.data, [each.name for each in signature.results]
        modules = (
            build_module(early, early.signature(), f"{name}.prepare"),
            build_module(late, late.signature(results), name),
        )
        Rewriter.replace_op(
            function, [module.body.block.detach_op(op) for module in modules for op in list(module.ops)]
        )
