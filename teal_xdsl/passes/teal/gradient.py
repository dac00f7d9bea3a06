"""Replace a function by its gradient for some of its operands.

    y(i) = sum(j, A(i,j) * x(j))   with of=x   becomes   d_x(j) = sum(i, d_y(i) * A(i,j))

It runs before the planner, so a gradient is planned like any program. The rules are in `calculus/`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.calculus.gradient import gradient_of, seeded_results
from teal_xdsl.dialects import teal
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.from_terms import INDEX_WIDTH_ATTRIBUTE, build_module
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.to_terms import read_program


@dataclass
class ToGradient(RewritePattern):
    names: Sequence[str]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        if not find(op, teal.StatementOp):
            return
        program, signature = read_program(op)
        if signature.given_axes:
            raise error_at(op, "a gradient needs the shapes of the results from the operands; declare them")
        names = self.names or [each.name for each in program.operands if each.type.dtype.kind == "f"]
        seeds = dict.fromkeys(each.name for each in seeded_results(signature))
        index_bits = 64 if INDEX_WIDTH_ATTRIBUTE in op.attributes else 32
        module = build_module(
            *gradient_of(program, signature, names, seeds, index_bits),
            op.sym_name.data,
            index_bits=index_bits,
        )
        (gradient,) = module.ops
        rewriter.replace(op, module.body.block.detach_op(gradient))


@dataclass(frozen=True)
class Differentiate(ModulePass):
    name = "teal-gradient"
    of: tuple[str, ...] = ()
    """The operands. By default, all that are real."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ToGradient(self.of), top_level_only=True)
