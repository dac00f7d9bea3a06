"""Lower the operators of the operator table to `arith`, `math` and calls to libm.

teal.apply lt(%a, %b) on ui8   becomes   arith.cmpi ult, %a, %b on i8
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import teal
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import erase_unused, find
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.model.dtypes import DType
from teal_xdsl.model.operators import OPERATORS
from teal_xdsl.passes.operators import casts, complex_numbers, reals

_LONGEST_PRODUCT = 4


def emit_operator(build: Builder, name: str, dtype: DType, operands: Sequence[SSAValue]) -> SSAValue:
    """On scalars, or on vectors of reals. `dtype` is that of the operands, whose own types carry no sign."""
    if name == "where":
        return build.select(*operands)
    emit = complex_numbers.emit if dtype.kind == "c" else reals.emit
    if OPERATORS[name].identity:
        return reduce(lambda left, right: emit(build, name, dtype, [left, right]), operands)
    return emit(build, name, dtype, operands)


class OperatorsToArith(ByType):
    def __init__(self, module: ModuleOp) -> None:
        # Read beforehand, since an operand has lost its sign and its value once it is lowered.
        applied = find(module, teal.ApplyOp)
        self.dtypes = {op: dtype_of(op.arguments[-1].type) for op in applied}
        self.exponents = {
            op: source.value
            for op in applied
            if isinstance(source := op.arguments[-1].owner, teal.ConstantOp)
        }
        super().__init__(
            {teal.ConstantOp: self.lower_constant, teal.ApplyOp: self.lower_apply, scf.IfOp: self.fold_if}
        )

    def lower_constant(self, op: teal.ConstantOp, rewriter: PatternRewriter) -> None:
        rewriter.replace(op, [], [casts.constant(Builder(rewriter), op.value, dtype_of(op.result.type))])

    def lower_apply(self, op: teal.ApplyOp, rewriter: PatternRewriter) -> None:
        build, name, dtype, operands = (
            Builder(rewriter),
            op.operator.data,
            self.dtypes[op],
            list(op.arguments),
        )
        if name == "pow" and (exponent := self.exponents.get(op, 0)) in range(1, _LONGEST_PRODUCT + 1):
            name, operands = "mul", operands[:1] * int(exponent.real)
        if name == "cast":
            result = casts.cast(build, operands[0], dtype, dtype_of(op.result.type))
        else:
            result = emit_operator(build, name, dtype, operands)
        rewriter.replace(op, [], [result])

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
