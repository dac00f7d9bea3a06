"""State where each body matters, and make annihilation by unstored entries explicit.

    teal.yield mul(%a, %x)   becomes   teal.yield where(present(%a), mul(%a, %x), 0) if present(%a) else 0

After this pass no other needs the laws of arithmetic: they skip what the masks say may be skipped.
"""

from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.core.support import SupportAnalysis
from teal_xdsl.core.terms import Statement, with_statements
from teal_xdsl.dialects import teal
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.from_terms import write_program
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.to_terms import read_program


class AddMasks(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        yields = find(op, teal.YieldOp)
        if not yields or any(each.mask for each in yields) or find(op, teal.PresentOp):
            return
        program, signature = read_program(op)
        analysis = SupportAnalysis(any(operand.type.is_sparse for operand in program.operands))

        def with_masks(statement: Statement) -> list[Statement]:
            masked = replace(statement, body=analysis.masked_body(statement))
            analysis.record(statement)
            return [masked]

        lines = with_statements(program.lines, with_masks)
        write_program(op, replace(program, lines=lines), signature.given_axes)
        rewriter.notify_op_modified(op)


@dataclass(frozen=True)
class FindSupport(ModulePass):
    name = "teal-find-support"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, AddMasks(), top_level_only=True)
