"""Compute each value once, in the outermost loop where its operands are known.

    for i { for j { %row = locate %A[%i]; ... } }   becomes   for i { %row = locate %A[%i]; for j { ... } }

Equal ops merge, so accesses with a common prefix share their positions. Nothing leaves its nest.
"""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop
from teal_xdsl.ir.analysis import ancestors, inputs, is_pure
from teal_xdsl.ir.rewriting import apply_patterns


@dataclass
class HoistAndMerge(RewritePattern):
    seen: dict[tuple[object, ...], Operation] = field(default_factory=dict[tuple[object, ...], Operation])

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if not is_pure(op):
            return
        homes = {
            value.owner if isinstance(value.owner, Block) else value.owner.parent for value in inputs(op)
        }
        place = op
        for outer in ancestors(op):
            if place.parent in homes or not isinstance(
                outer.parent_op(), loop.ForOp | loop.BufferOp | loop.ParallelOp
            ):
                break
            place = outer
        key = (place.parent, op.name, *op.operands, *op.properties.items(), *op.attributes, *op.result_types)
        if not op.regions and (earlier := self.seen.setdefault(key, op)) is not op:
            rewriter.replace(op, [], earlier.results)
        elif place is not op:
            op.detach()
            rewriter.insert(op, InsertPoint.before(place))


@dataclass(frozen=True)
class HoistInvariants(ModulePass):
    name = "loop-hoist"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, HoistAndMerge(), inner_first=True)
