"""Unroll the loops marked `unroll`, and jam the copies of the loops inside them together.

    for i {unroll = 2} { for j { A[i, j] * x[j] } }
    becomes   for i step 2 { for j { A[i, j] * x[j]; A[i + 1, j] * x[j] } }

What the copies share, here `x[j]`, is read once. Where the inner loops differ, the copies follow one another.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes import lanes


class UnrollAndJam(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        factor = op.number("unroll") or 1
        op.attributes.pop("unroll", None)
        if factor == 1:
            return
        build, varying = Builder(rewriter), lanes.varying_values(op)
        groups, rest = lanes.whole_groups(build, op, factor)
        if op.has("prefetch"):
            groups.attributes["prefetch"] = op.attributes.pop("prefetch")

        def jam(block: Block, copies: list[dict[SSAValue, SSAValue]]) -> None:
            for each in block.ops:
                if lanes.is_per_iteration(each, op, varying):
                    for copy in copies:
                        build.insert(each.clone(copy))
                    continue
                shared = lanes.copy_header(build, each, copies[0])
                for value in (
                    *each.results,
                    *(a for region in each.regions for b in region.blocks for a in b.args),
                ):
                    for copy in copies[1:]:
                        copy[value] = copies[0][value]
                for old, new in zip(each.regions, shared.regions, strict=True):
                    for inner in old.blocks:
                        with build.at(InsertPoint.at_end(new.block)):
                            jam(inner, copies)

        with build.inside(groups):
            copies = [{op.counter: build.add(groups.counter, n * op.step)} for n in range(factor)]
            if lanes.obstacle(op, varying):
                for copy in copies:
                    for each in op.body.block.ops:
                        build.insert(each.clone(copy))
            else:
                jam(op.body.block, copies)
        op.operands = [rest, op.stop]


@dataclass(frozen=True)
class UnrollLoops(ModulePass):
    name = "loop-unroll"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, UnrollAndJam(), inner_first=True)
