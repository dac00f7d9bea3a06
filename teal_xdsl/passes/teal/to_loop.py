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
from teal_xdsl.ir.analysis import erase_unused, find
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


class UpdateToNest(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal.UpdateOp, rewriter: PatternRewriter) -> None:
        reduction = None if op.sweeps else _reduction_in_place(op)
        if not (op.sweeps or reduction):
            _read_in_place(Builder(rewriter), op)
        buffer = _nest(rewriter, op.label.data, [op, reduction] if reduction else [op], op.start)
        buffer.attributes |= {m: op.attributes[m] for m in (Mark.STEPS, Mark.OVERWRITTEN) if m.on(op)}
        rewriter.replace(op, [], [buffer.result])


def _read_in_place(build: Builder, op: teal.UpdateOp) -> None:
    """An entry is read before it is assigned, so the target can take over the memory of its start."""
    counters = op.body.block.args
    for access in find(op, teal.AccessOp):
        if access.tensor is op.start and tuple(access.subscripts) == counters:
            with build.at(InsertPoint.before(access)):
                access.operands[0] = build.value(teal.SoFarOp(counters, op.result.type))


class ReduceToNest(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal.ReduceOp, rewriter: PatternRewriter) -> None:
        if op.result.uses:
            rewriter.replace(op, [], [_nest(rewriter, "partial", [op], _identity(op)).result])


def _identity(reduction: teal.ReduceOp) -> Scalar:
    return identity(reduction.label.data, dtype_of(reduction.result.type)).value


def _reduction_in_place(op: teal.StatementOp) -> teal.ReduceOp | None:
    reduction, mask, type = op.yielded.value.owner, op.yielded.mask, tensor_type_of(op.result.type)
    if not isinstance(reduction, teal.ReduceOp) or reduction.parent_op() is not op:
        return None
    stores_what_it_meets = isinstance(op, teal.UpdateOp) or (
        mask and isinstance(mask.owner, teal.PresentOp) and mask.owner.of is reduction.result
    )
    return (
        reduction
        if not type.is_sparse or (stores_what_it_meets and type.fill == _identity(reduction))
        else None
    )


def _nest(
    rewriter: PatternRewriter, name: str, scopes: Sequence[teal.IndexedOp], initial: Scalar | SSAValue
) -> loop.BufferOp:
    """The loops of some scopes that lie one inside the other, around the ops of their bodies."""
    build, outer, inner = Builder(rewriter), scopes[0], scopes[-1]
    type = tensor_type_of(outer.result.type)
    if not isinstance(initial, SSAValue):
        initial = build.value(teal.ConstantOp(initial, type.dtype))
    buffer = build.insert(loop.BufferOp(name, outer.extents[: type.order], initial, outer.result.type))
    build.point = InsertPoint.at_end(buffer.body.block)
    subscripts = [coordinate for scope in scopes for coordinate in _open_loops(build, scope)][: type.order]
    for scope in scopes:
        for op in _ops_before(scope, inner):
            op.detach()
            build.insert(op)
    kind = inner.label.data if isinstance(inner, teal.ReduceOp) else "assign"
    build.insert(loop.UpdateOp(kind, buffer.target, subscripts, inner.yielded.value, inner.yielded.mask))
    return buffer


def _open_loops(build: Builder, scope: teal.IndexedOp) -> list[SSAValue]:
    """Leaves the builder inside them, with the sweeps outermost. Gives the coordinate of each index."""
    arguments = scope.body.block.args
    sweeps = dict(scope.sweeps) if isinstance(scope, teal.UpdateOp) else {}
    own_reads = [each for each in find(scope, teal.AccessOp) if isinstance(each.tensor.owner, teal.SoFarOp)]
    counters: dict[int, SSAValue] = {}
    for number in dict.fromkeys([*sweeps, *range(len(arguments))]):
        header = build.insert(
            loop.ForOp(scope.indices.data[number].data, build.constant(0), scope.extents[number])
        )
        header.mark(Mark.TO_END)
        if isinstance(scope, teal.ReduceOp):
            header.mark(Mark.REDUCTION)
        elif number in sweeps:
            header.mark(Mark.SEQUENTIAL)
        elif any(read.subscripts[number] is not arguments[number] for read in own_reads):
            header.mark(Mark.WITHIN_STEP)
        counters[number] = header.counter
        build.point = InsertPoint.at_end(header.body.block)
    for number, argument in enumerate(arguments):
        if sweeps.get(number):
            counters[number] = build.sub(build.sub(scope.extents[number], 1), counters[number])
        argument.replace_all_uses_with(counters[number])
    return [counters[number] for number in range(len(arguments))]


def _ops_before(scope: teal.IndexedOp, inner: teal.IndexedOp) -> list[Operation]:
    ops = list(scope.body.block.ops)
    return ops[: ops.index(scope.yielded if scope is inner else inner)]


@dataclass(frozen=True)
class TealToLoop(ModulePass):
    name = "teal-to-loop"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ComputeToNest(), UpdateToNest(), ReduceToNest())
        erase_unused(op)
