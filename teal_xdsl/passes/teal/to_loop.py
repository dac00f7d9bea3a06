"""Turn each statement into a buffer and a perfect nest of loops that updates it.

    compute y (i) { reduce add (j) { v } }   becomes   buffer y = 0 { for i { for j { update add y[i], v } } }

A reduction that is the whole body joins the nest, so that steps may reorder all of its loops. Any other
becomes a scalar buffer where it stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.terms import identity
from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import erase_unused
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns


class ComputeToNest(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal.ComputeOp, rewriter: PatternRewriter) -> None:
        if reduction := _reduction_in_place(op):
            buffer = _nest(rewriter, op.label.data, [op, reduction], _identity(reduction))
        else:
            otherwise = op.yielded.otherwise and op.yielded.otherwise.owner
            initial = otherwise.value if isinstance(otherwise, teal.ConstantOp) else 0
            buffer = _nest(rewriter, op.label.data, [op], initial)
            Mark.OVERWRITTEN.put(buffer)
        if Mark.STEPS.on(op):
            buffer.attributes[Mark.STEPS] = op.attributes[Mark.STEPS]
        rewriter.replace(op, [], [buffer.result])


class ReduceToNest(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal.ReduceOp, rewriter: PatternRewriter) -> None:
        if op.result.uses:
            rewriter.replace(op, [], [_nest(rewriter, "partial", [op], _identity(op)).result])


def _identity(reduction: teal.ReduceOp) -> Scalar:
    return identity(reduction.label.data, dtype_of(reduction.result.type)).value


def _reduction_in_place(op: teal.ComputeOp) -> teal.ReduceOp | None:
    reduction, mask, type = op.yielded.value.owner, op.yielded.mask, tensor_type_of(op.result.type)
    if not isinstance(reduction, teal.ReduceOp) or reduction.parent_op() is not op:
        return None
    stores_what_it_meets = (
        mask and isinstance(mask.owner, teal.PresentOp) and mask.owner.of is reduction.result
    )
    return (
        reduction
        if not type.is_sparse or (stores_what_it_meets and type.fill == _identity(reduction))
        else None
    )


def _nest(
    rewriter: PatternRewriter, name: str, scopes: Sequence[teal.IndexedOp], initial: Scalar
) -> loop.BufferOp:
    """The loops of some scopes that lie one inside the other, around the ops of their bodies."""
    build, outer, inner = Builder(rewriter), scopes[0], scopes[-1]
    is_tensor = isinstance(outer, teal.ComputeOp)
    start = build.value(teal.ConstantOp(initial, dtype_of(outer.result.type)))
    buffer = build.insert(loop.BufferOp(name, outer.extents if is_tensor else [], start, outer.result.type))
    build.point = InsertPoint.at_end(buffer.body.block)
    subscripts: list[SSAValue] = []
    for scope in scopes:
        for index, argument, extent in zip(scope.indices, scope.body.block.args, scope.extents, strict=True):
            header = build.insert(loop.ForOp(index.data, build.constant(0), extent))
            header.mark(Mark.TO_END)
            if isinstance(scope, teal.ReduceOp):
                header.mark(Mark.REDUCTION)
            else:
                subscripts.append(header.counter)
            argument.replace_all_uses_with(header.counter)
            build.point = InsertPoint.at_end(header.body.block)
    for scope in scopes:
        for op in _ops_before(scope, inner):
            op.detach()
            build.insert(op)
    kind = inner.label.data if isinstance(inner, teal.ReduceOp) else "assign"
    build.insert(loop.UpdateOp(kind, buffer.target, subscripts, inner.yielded.value, inner.yielded.mask))
    return buffer


def _ops_before(scope: teal.IndexedOp, inner: teal.IndexedOp) -> list[Operation]:
    ops = list(scope.body.block.ops)
    return ops[: ops.index(scope.yielded if scope is inner else inner)]


@dataclass(frozen=True)
class TealToLoop(ModulePass):
    name = "teal-to-loop"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ComputeToNest(), ReduceToNest())
        erase_unused(op)
