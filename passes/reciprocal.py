"""Replace a division by a power of two with a multiplication, which is several times faster.

    teal.apply div(%a, 8.0)   becomes   teal.apply mul(%a, 0.125)

The reciprocal of a power of two is exact, so both round the same number. That of any other divisor is not.
"""

import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.dialects import teal
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import erase_unused
from teal_xdsl.ir.rewriting import apply_patterns


def is_power_of_two(number: float) -> bool:
    return abs(math.frexp(number)[0]) == 0.5


class MultiplyByReciprocal(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal.ApplyOp, rewriter: PatternRewriter) -> None:
        dtype = dtype_of(op.result.type)
        if op.operator.data != "div" or dtype.kind != "f":
            return
        dividend, divisor = op.arguments[0], op.arguments[1].owner
        if not isinstance(divisor, teal.ConstantOp) or not is_power_of_two(divisor.value.real):
            return
        reciprocal = dtype.cast(1 / divisor.value).real
        if math.isfinite(reciprocal):  # that of the smallest numbers overflows
            factor = teal.ConstantOp(reciprocal, dtype)
            rewriter.replace(op, [factor, teal.ApplyOp("mul", [dividend, factor.result], op.result.type)])


@dataclass(frozen=True)
class UseReciprocals(ModulePass):
    name = "use-reciprocals"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, MultiplyByReciprocal())
        erase_unused(op)
