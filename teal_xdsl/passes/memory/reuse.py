"""Drop each copy of an array that is not needed afterwards, and spell out the others.

    %x = loop.allocate; ...; %y = loop.copy %x; ... %y ...   becomes   %x = loop.allocate; ...; ... %x ...

That is how an update happens in place, and how a loop hands its tensors from one pass to the next.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.dialects import loop
from teal_xdsl.ir import entries
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.ownership import is_owned, top_level_users
from teal_xdsl.ir.rewriting import apply_patterns


class ReuseOrCopy(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.CopyOp, rewriter: PatternRewriter) -> None:
        source = op.source
        if source.type == op.result.type and is_owned(source) and not _is_used_after(source, op):
            rewriter.replace(op, [], [source])
            return
        build = Builder(rewriter)
        extents = [build.length(source, axis) for axis in range(op.result.type.get_num_dims())]
        array = entries.allocate(build, element_type(source.type), *extents, name="copy")
        entries.copy(build, source, array, extents)
        rewriter.replace(op, [], [array])


def _is_used_after(array: SSAValue, op: Operation) -> bool:
    users, later = top_level_users(array), op.next_op
    while later and later not in users:
        later = later.next_op
    return later is not None


@dataclass(frozen=True)
class ReuseMemory(ModulePass):
    name = "loop-reuse-memory"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ReuseOrCopy())
