"""Keep a second version of a loop that probes a staged fiber, for when the fiber that it walks is far longer.

    for k in walked { probe staged }
    becomes   if walked is short { the same } else { for k in intersect(walked, staged) }

Probing costs the length of the walked fiber, and galloping that of the shorter. At a hub of a graph the
difference is a factor of n, and no statistic tells in advance which pairs of fibers will meet.
"""

from xdsl.dialects import scf
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop, sparse_tensor
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import find, is_defined_in
from teal_xdsl.ir.builder import Builder
from teal_xdsl.passes.sparse.storage import level_below

_PROBES_PER_GALLOP = 32


class GallopWhenLopsided(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        searches = [each for each in op.body.block.ops if isinstance(each, sparse_tensor.LocateOp)]
        searches = [
            each
            for each in searches
            if not is_defined_in(each.above, op) and level_below(each.above).kind.is_walked
        ]
        staged = [each for each in searches if Mark.STAGED.on(each)]
        if len(searches) != 2 or len(staged) != 1:
            return
        if any(tensor_type_of(each.target.type).is_sparse for each in find(op, loop.UpdateOp)):
            return
        build, (walked,) = Builder(rewriter), (each for each in searches if each not in staged)
        short, long = (build.value(sparse_tensor.LengthOp(each.above)) for each in (staged[0], walked))
        is_short = build.compare("sle", long, build.mul(short, _PROBES_PER_GALLOP))
        versions = build.insert(scf.IfOp(is_short, [], [scf.YieldOp()], [scf.YieldOp()]))
        galloping = op.clone()
        for mark in (Mark.VECTORIZE, Mark.UNROLL, Mark.PREFETCH):
            galloping.attributes.pop(mark, None)
        for search in galloping.body.block.ops:
            Mark.STAGED.take(search)
        op.detach()
        for version, region in zip((op, galloping), versions.regions, strict=True):
            rewriter.insert(version, InsertPoint.at_start(region.block))
