"""Turn each access to a sparse tensor into a search through its levels.

    teal.access %A[%i, %j]   becomes   sparse_tensor.value(locate(locate(%A, %i), %j))

That is right under any order of the loops. `sparse-iterate` then replaces the searches that it can by walks.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import BlockArgument, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.dialects import sparse_tensor, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import is_inside
from teal_xdsl.ir.rewriting import apply_patterns


class AccessToSearch(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal.AccessOp, rewriter: PatternRewriter) -> None:
        type, build = tensor_type_of(op.tensor.type), Builder(rewriter)
        if not type.is_sparse:
            return
        position: SSAValue = op.tensor
        for dimension in type.format.dimensions:
            coordinate = op.subscripts[dimension]
            checked = op.outside is not None and not isinstance(coordinate, BlockArgument)
            search = build.insert(sparse_tensor.LocateOp(position, coordinate, checked))
            position = search.result
            if dimension == type.format.dimensions[-1]:
                search.attributes |= op.attributes
                if not type.format.levels[-1].kind.is_listed:
                    Mark.STAGED.take(search)
        for user in [use.operation for use in op.result.uses]:
            if isinstance(user, teal.PresentOp):
                rewriter.replace(user, [], [build.value(sparse_tensor.StoredOp(position))])
        value = build.value(sparse_tensor.ValueOp(position, op.result.type))
        if op.outside and not (
            isinstance(op.outside.owner, teal.ConstantOp) and op.outside.owner.value == type.fill
        ):
            extents = [build.value(teal.ExtentOp(op.tensor, dimension)) for dimension in range(type.order)]
            inside = is_inside(build, op.subscripts, extents)
            value = build.value(teal.ApplyOp("where", [inside, value, op.outside], value.type))
        rewriter.replace(op, [], [value])


@dataclass(frozen=True)
class LocateEntries(ModulePass):
    name = "sparse-locate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, AccessToSearch())
