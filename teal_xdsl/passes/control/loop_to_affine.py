"""Lower what is left of the loop dialect to `affine` where that can express it, and otherwise to `scf`.

loop.for %i = %c0 to %n { loop.update add %y[%i], %v }
becomes   affine.for %i = 0 to %n { affine.store (affine.load %y[%i] + %v), %y[%i] }
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import AffineMapAttr, ModuleOp, VectorType, i64
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.backend.targets import target_for
from teal_xdsl.dialects import affine, arith, loop, memref, sparse_tensor, vector
from teal_xdsl.dialects.types import array_type
from teal_xdsl.ir import updates
from teal_xdsl.ir.analysis import (
    LinearForm,
    ancestors,
    erase_unused,
    expect_lowered,
    is_top_level,
    linear_form,
)
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.entries import before_loops
from teal_xdsl.ir.hosting import is_for_gpu
from teal_xdsl.ir.rewriting import ByType, Patterns, apply_patterns


def as_affine(values: Sequence[SSAValue]) -> tuple[list[SSAValue], AffineMapAttr] | None:
    """A map and its operands, if the values are linear in affine counters and values outside all loops."""
    forms = [linear_form(value) for value in values]
    used = list(dict.fromkeys(value for form in forms for value in form.coefficients))
    counters = [
        v for v in used if isinstance(v, BlockArgument) and isinstance(v.block.parent_op(), affine.ForOp)
    ]
    symbols = [value for value in used if is_top_level(value)]
    if len(counters) + len(symbols) < len(used):
        return None
    names = {value: AffineExpr.dimension(n) for n, value in enumerate(counters)}
    names |= {value: AffineExpr.symbol(n) for n, value in enumerate(symbols)}
    results: list[AffineExpr] = []
    for form in forms:
        terms = [
            names[value] if factor == 1 else names[value] * factor
            for value, factor in form.coefficients.items()
        ]
        terms += [AffineExpr.constant(form.constant)] if form.constant or not terms else []
        results.append(sum(terms[1:], terms[0]))
    return [*counters, *symbols], AffineMapAttr(AffineMap(len(counters), len(symbols), tuple(results)))


def _alternatives(bound: SSAValue, kind: type[arith.MinSIOp | arith.MaxSIOp]) -> list[SSAValue]:
    op = bound.owner
    return [*_alternatives(op.lhs, kind), *_alternatives(op.rhs, kind)] if isinstance(op, kind) else [bound]


def lower_for(op: loop.ForOp, rewriter: PatternRewriter) -> None:
    if linear_form(op.stop).plus(linear_form(op.start), -1) == LinearForm(constant=1):
        Builder(rewriter).inline(op.body.block, [op.start])
        rewriter.erase(op)
        return
    start, stop = (
        as_affine(_alternatives(op.start, arith.MaxSIOp)),
        as_affine(_alternatives(op.stop, arith.MinSIOp)),
    )
    body = op.detach_region(op.body)
    if start and stop:
        body.block.add_op(affine.YieldOp.get())
        rewriter.replace(
            op, affine.ForOp.from_region(start[0], stop[0], [], [], start[1], stop[1], body, op.step)
        )
    else:
        body.block.add_op(scf.YieldOp())
        rewriter.replace(op, scf.ForOp(op.start, op.stop, Builder(rewriter).constant(op.step), [], body))


def _affine_address(
    user: Operation, subscripts: Sequence[SSAValue]
) -> tuple[list[SSAValue], AffineMapAttr] | None:
    return as_affine(subscripts) if isinstance(user.parent_op(), affine.ForOp) else None


def lower_load(op: memref.LoadOp, rewriter: PatternRewriter) -> None:
    if address := _affine_address(op, op.indices):
        rewriter.replace(op, affine.LoadOp(op.memref, *address))


def lower_update(has_fma: bool, op: loop.UpdateOp, rewriter: PatternRewriter) -> None:
    if op.subscripts and isa(op.value.type, VectorType):
        _update_lanes(Builder(rewriter), op, op.value.type, has_fma)
        rewriter.erase(op)
        return
    build, value, address = Builder(rewriter), op.value, _affine_address(op, op.subscripts)
    if op.kind.data != "assign":
        old = (
            build.value(affine.LoadOp(op.target, *address))
            if address
            else build.load(op.target, *op.subscripts)
        )
        value = updates.combine(build, op.kind.data, old, value, has_fma)
    rewriter.replace(
        op,
        affine.StoreOp(value, op.target, *address)
        if address
        else memref.StoreOp.get(value, op.target, op.subscripts),
    )


def _update_lanes(build: Builder, op: loop.UpdateOp, type: VectorType, has_fma: bool) -> None:
    value, place = op.value, (op.target, op.subscripts)
    if op.kind.data != "assign":
        load = (
            vector.MaskedLoadOp(*place, op.mask, build.constant(0, type), type)
            if op.mask
            else vector.LoadOp(*place, type)
        )
        value = updates.combine(build, op.kind.data, build.value(load), value, has_fma)
    build.insert(vector.MaskedStoreOp(*place, op.mask, value) if op.mask else vector.StoreOp(value, *place))


def lower_read(op: loop.ReadOp, rewriter: PatternRewriter) -> None:
    """Whether a sparse operand has an entry is unpredictable, so select an address rather than branch."""
    build, source = Builder(rewriter), op.source
    if not is_top_level(op.otherwise) or source.type != array_type(op.result.type) or is_for_gpu(op):
        value = build.choose(op.condition, lambda: build.load(source, *op.subscripts), lambda: op.otherwise)
    else:
        with before_loops(build):
            cell = build.value(memref.AllocaOp.get(op.result.type, shape=[1]))
            build.store(op.otherwise, cell, 0)
            spare = build.value(memref.CastOp(cell, source.type))
        value = build.load(
            build.select(op.condition, source, spare), build.select(op.condition, op.subscripts[0], 0)
        )
    rewriter.replace(op, [], [value])


def lower_parallel(op: loop.ParallelOp, rewriter: PatternRewriter) -> None:
    """Each worker claims the next chunk until none is left."""
    build = Builder(rewriter)
    claimed = None if op.chunks is op.workers else build.variable(build.constant(0, i64), "claimed")
    body = Region(Block([scf.ReduceOp()], arg_types=[INDEX]))
    with build.inside(scf.ParallelOp([build.constant(0)], [op.workers], [build.constant(1)], body)) as (
        worker,
    ):
        if claimed is None:
            build.inline(op.body.block, [worker, worker])
        else:
            with build.repeat() as go_on_if:
                chunk = build.index_cast(
                    build.value(memref.AtomicRMWOp("addi", build.constant(1, i64), claimed, []))
                )
                is_left = build.compare("slt", chunk, op.chunks)
                with build.when(is_left):
                    build.inline(op.body.block, [worker, chunk])
                go_on_if(is_left)
    rewriter.erase(op)


def hoist_cell(op: memref.AllocaOp, rewriter: PatternRewriter) -> None:
    """An alloca inside a loop would grow the stack with each iteration."""
    scope = next(each for each in ancestors(op) if isinstance(each, func.FuncOp | scf.ParallelOp))
    if op.parent_op() is not scope:
        first = next(
            each for each in scope.regions[0].blocks[0].ops if not isinstance(each, arith.ConstantOp)
        )
        op.detach()
        rewriter.insert(op, InsertPoint.before(first))


@dataclass(frozen=True)
class LoopToAffine(ModulePass):
    name = "loop-to-affine"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        expect_lowered(op, (loop.BufferOp, sparse_tensor.FiberOp), self.name)
        patterns: Patterns = {
            loop.ForOp: lower_for,
            loop.UpdateOp: partial(lower_update, target_for(self.cpu).has_fma),
            loop.ReadOp: lower_read,
            loop.ParallelOp: lower_parallel,
            memref.LoadOp: lower_load,
            memref.AllocaOp: hoist_cell,
        }
        apply_patterns(op, ByType(patterns))
        erase_unused(op)
