"""Decide how each sparse target receives its entries, from the order of the loops around its update.

    it starts as another tensor            search that one for each entry
    it shares an operand's index arrays    store each value at that operand's position
    the loops follow the levels            append them as they come
    all but the last level                 gather each fiber in a workspace, if the schedule names one
    otherwise                              collect them all, and sort by the levels that are out of order

So every loop order is legal for every format.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.core.assembly import fits_workspace, unsorted_levels
from teal_xdsl.dialects import loop, sparse_tensor
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import allocate, copy, update_entry
from teal_xdsl.ir.nests import loops_around
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.sparse.storage import trace


class BufferToAssembly(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.BufferOp, rewriter: PatternRewriter) -> None:
        type = tensor_type_of(op.result.type)
        if not type.is_sparse:
            return
        build, (update,) = Builder(rewriter), op.updates
        if op.start:
            rewriter.replace(op, [], [_within_pattern(build, op, op.start, update)])
            return
        if Mark.SHARED.on(op):
            rewriter.replace(op, [], [_with_shared_indices(build, op, update)])
            return
        loops = loops_around(update, op)
        # A tile loop directly around the loop over its tile leaves the order as it was.
        loops = [
            each
            for each, inner in zip(loops, [*loops[1:], None], strict=True)
            if not _is_tile_of(inner, each)
        ]
        order = [
            update.subscripts.index(each.counter) if each.counter in update.subscripts else None
            for each in loops
        ]
        is_parallel, depth = bool(find(op, loop.ParallelOp)), op.attributes.get(Mark.WORKSPACE)
        unsorted = unsorted_levels(type.format, order)
        target, subscripts = op.target, list(update.subscripts)
        if unsorted and isa(depth, IntegerAttr) and fits_workspace(type.format, order, is_parallel):
            *prefix, last = (subscripts[dimension] for dimension in type.format.dimensions)
            body = loops[len(prefix) - 1].body.block if prefix else op.body.block
            workspace = sparse_tensor.WorkspaceOp(op.target, prefix, depth.value.data)
            inner = body.find_ancestor_op_in_block(update)
            assert inner is not None
            with build.at(InsertPoint.before(inner)), build.inside(workspace) as (target,):
                inner.detach()
                build.insert(inner)
            unsorted, subscripts = 0, [last]
        with build.at(InsertPoint.before(update)), build.when(update.mask or build.all()):
            build.insert(sparse_tensor.AppendOp(target, subscripts, update.value))
        rewriter.erase(update)
        body = op.detach_region(op.body)
        rewriter.replace(
            op, sparse_tensor.AssembleOp(update.kind.data, op.extents, unsorted, op.result.type, body)
        )


def _with_shared_indices(build: Builder, op: loop.BufferOp, update: loop.UpdateOp) -> SSAValue:
    stored = update.mask and update.mask.owner
    if not isinstance(stored, sparse_tensor.StoredOp):
        raise error_at(op, "expected a shared buffer's update to be masked by a sparse_tensor.stored")
    return _on_pattern(build, op, trace(stored.position)[0], update, stored)


def _within_pattern(build: Builder, op: loop.BufferOp, start: SSAValue, update: loop.UpdateOp) -> SSAValue:
    position = start
    with build.at(InsertPoint.before(update)):
        for dimension in tensor_type_of(start.type).format.dimensions:
            position = build.value(sparse_tensor.LocateOp(position, update.subscripts[dimension], False))
        stored = build.insert(sparse_tensor.StoredOp(position))
    return _on_pattern(build, op, start, update, stored)


def _on_pattern(
    build: Builder, op: loop.BufferOp, source: SSAValue, update: loop.UpdateOp, stored: sparse_tensor.StoredOp
) -> SSAValue:
    """The target has the index arrays of `source`, and new values."""
    types = sparse_tensor.array_types(op.result.type)
    *indices, old = (build.value(sparse_tensor.ArrayOp(source, number)) for number in range(len(types)))
    values = allocate(build, types[-1].element_type, build.length(old), name="values")
    if op.start:
        copy(build, old, values, [build.length(old)])
    masks = dict.fromkeys([stored.result, update.mask or stored.result])
    with build.at(InsertPoint.before(update)), build.when(build.all(*masks)):
        at = build.value(sparse_tensor.OffsetOp(stored.position))
        update_entry(build, update.kind.data, values, [at], update.value).location = update.location
    build.erase(update)
    build.inline(op.body.block, [op.target])
    return build.value(sparse_tensor.PackOp(op.extents, [*indices, values], op.result.type))


def _is_tile_of(inner: loop.ForOp | None, outer: loop.ForOp) -> bool:
    return inner is not None and inner.attributes.get(Mark.TILE_OF) == outer.label


@dataclass(frozen=True)
class AssembleResults(ModulePass):
    name = "sparse-assemble"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, BufferToAssembly())
