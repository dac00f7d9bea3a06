"""A file of rewrites in PDL, MLIR's pattern language, as a pass."""

from dataclasses import dataclass
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import pdl
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreters.pdl import PDLRewritePattern
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.errors import TealError
from teal_xdsl.ir.analysis import erase_unused, error_at, find
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.text import parse_module


class _Pattern(PDLRewritePattern):
    def match_and_rewrite(self, xdsl_op: Operation, rewriter: PatternRewriter) -> None:
        try:
            super().match_and_rewrite(xdsl_op, rewriter)
        except Exception as error:  # xDSL interprets only part of PDL, and asserts where it meets the rest
            reason = str(error).strip().partition("\n")[0] or "xDSL does not interpret all that it uses"
            raise error_at(self.pdl_rewrite_op, f"the rewrite failed on {xdsl_op.name}: {reason}") from None


def _benefit(rewrite: pdl.RewriteOp) -> int:
    pattern = rewrite.parent_op()
    assert isinstance(pattern, pdl.PatternOp)
    return pattern.benefit.value.data


def pass_from_pdl(text: str, path: str, context: Context) -> type[ModulePass]:
    """The pass is named after the file. It offers each op to the patterns once, so that it always ends."""
    rewrites = sorted(find(parse_module(text, path, context), pdl.RewriteOp), key=_benefit, reverse=True)
    if not rewrites:
        raise TealError(f"{path}: expected a plug-in in Python, or at least one pdl.pattern")

    @dataclass(frozen=True)
    class ApplyRewrites(ModulePass):
        name = Path(path).name.partition(".")[0].replace("_", "-")

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            apply_patterns(op, *(_Pattern(rewrite, ctx) for rewrite in rewrites))
            erase_unused(op)

    ApplyRewrites.__module__ = path
    ApplyRewrites.__doc__ = f"The rewrites in {path}."
    return ApplyRewrites
