"""xDSL's common subexpression elimination, extended to functions of several blocks, which it would skip."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region
from xdsl.passes import ModulePass
from xdsl.transforms.common_subexpression_elimination import CSEDriver, KnownOps


class _AcrossBlocks(CSEDriver):
    def _simplify_region(self, region: Region) -> None:
        """A block knows the ops of its only predecessor, or else those of the entry. Both dominate it."""
        outer = self._known_ops
        known: dict[Block, KnownOps] = {}
        for block in region.blocks:
            sources = set(block.predecessors())
            inherited = known.get(region.blocks[0], outer)
            if len(sources) == 1:
                inherited = known.get(sources.pop(), inherited)
            self._known_ops = known[block] = KnownOps(inherited)
            self._simplify_block(block)
        self._known_ops = outer


@dataclass(frozen=True)
class EliminateCommonSubexpressions(ModulePass):
    name = "cse"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _AcrossBlocks().simplify(op)
