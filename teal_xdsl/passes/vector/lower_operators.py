"""Lower each operator as the operator table says: to `arith` and `math`.

teal.apply lt(%a, %b) on ui8   becomes   arith.cmpi ult, %a, %b on i8
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import teal
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import erase_unused, find
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.registers import emit_constant, emit_operator
from teal_xdsl.ir.rewriting import ByType, apply_patterns


class OperatorsToArith(ByType):
    def __init__(self, module: ModuleOp) -> None:
        # Read beforehand, since an operand has lost its sign once it is lowered.
        self.dtypes = {op: dtype_of(op.arguments[-1].type) for op in find(module, teal.ApplyOp)}
        super().__init__(
            {teal.ConstantOp: self.lower_constant, teal.ApplyOp: self.lower_apply, scf.IfOp: self.fold_if}
        )

    def lower_constant(self, op: teal.ConstantOp, rewriter: PatternRewriter) -> None:
        rewriter.replace(op, [], [emit_constant(Builder(rewriter), op.value, dtype_of(op.result.type))])

    def lower_apply(self, op: teal.ApplyOp, rewriter: PatternRewriter) -> None:
        build, result = Builder(rewriter), dtype_of(op.result.type)
        rewriter.replace(
            op, [], [emit_operator(build, op.operator.data, self.dtypes[op], op.arguments, result)]
        )

    def fold_if(self, op: scf.IfOp, rewriter: PatternRewriter) -> None:
        """A mask often turns out true, because the loops visit nothing else."""
        if constant_value(op.cond) == 1 and not op.results and (end := op.true_region.block.last_op):
            rewriter.erase(end)
            Builder(rewriter).inline(op.true_region.block, [])
            rewriter.erase(op)


@dataclass(frozen=True)
class LowerOperators(ModulePass):
    name = "teal-lower-operators"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, OperatorsToArith(op))
        erase_unused(op)
