"""Share out the loops marked `parallel` among threads, in chunks of about equal work.

    for i = 0 to n {parallel}   becomes   loop.parallel chunk { for i = split(chunk) to split(chunk + 1) }

Chunks follow the entries of a sparse operand where one is stored by that index. The number of workers follows
the work, so that a small call stays serial. A parallel reduction gives each chunk its own copy of the target
and merges them in order, so that the bits of the answer do not depend on timing.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, f64, i32, i64
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.assembly import fits_buckets
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.dialects import arith, loop, sparse_tensor, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import dependents, enclosing, find, is_top_level, top_level
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.functions import declare
from teal_xdsl.ir.nests import is_picked, loops_around
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.scheduling.private_copies import give_each_chunk_a_copy

ENTRIES_PER_WORKER = 12_000
"""Below this many sparse entries, a thread saves less time than it takes to hand them over."""
CHUNKS_PER_WORKER = 8
"""Spare chunks even out what the split misjudges, and a core that something else is using."""
_DENSE_ITERATIONS_PER_ENTRY = 4
_TILED_ITERATIONS_PER_ENTRY = 24
_COST_OF_A_PASS = 5
_WORK_PER_MATCHED_ENTRY = 4


class ShareOutLoop(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        if Mark.PARALLEL.take(op) is None:
            return
        build, buffer = Builder(rewriter), enclosing(op, loop.BufferOp)
        assert buffer is not None
        needs_copies = op.has(Mark.REDUCTION) and not tensor_type_of(buffer.result.type).is_sparse
        copied = list(buffer.extents) if needs_copies else _rows_to_sort_into(op, buffer)
        with build.at(InsertPoint.before(top_level(op))):
            workers = _count_workers(build, op, copied)
            chunks = workers
            if not copied:
                chunks = build.select(
                    build.compare("eq", workers, 1), 1, build.mul(workers, CHUNKS_PER_WORKER)
                )
        parallel = split_into_chunks(build, op, workers, chunks, tensor_stored_by(op))
        if needs_copies and (merge := give_each_chunk_a_copy(build, buffer, parallel, op)):
            split_into_chunks(build, merge, workers, workers, None)


def _rows_to_sort_into(op: loop.ForOp, buffer: loop.BufferOp) -> list[SSAValue]:
    """Where a sparse target's rows come mixed, each chunk needs a cursor for each of them."""
    type = tensor_type_of(buffer.result.type)
    if not type.is_sparse or not fits_buckets(type.format):
        return []
    first = type.format.dimensions[0]
    return [] if buffer.updates[0].subscripts[first] in _coordinates_of(op) else [buffer.extents[first]]


def _coordinates_of(op: loop.ForOp) -> set[SSAValue]:
    """Its counter, and those of the loops over its tiles."""
    moving = dependents(op, op.counter)
    return {op.counter, *(each.counter for each in find(op, loop.ForOp) if each.start in moving)}


def _count_workers(build: Builder, op: loop.ForOp, copied: list[SSAValue]) -> SSAValue:
    def real(count: SSAValue) -> SSAValue:
        return build.value(arith.SIToFPOp(build.index_cast(count, i64), f64))

    def product(factors: list[SSAValue], start: SSAValue) -> SSAValue:
        for factor in factors:
            start = build.value(arith.MulfOp(start, real(factor)))
        return start

    sparse = [access for access in find(op, teal.AccessOp) if tensor_type_of(access.tensor.type).is_sparse]
    entries = build.constant(0 if sparse else 1)
    for tensor in dict.fromkeys(access.tensor for access in sparse):
        values = sparse_tensor.ArrayOp(tensor, len(tensor_type_of(tensor.type).arrays()) - 1)
        entries = build.add(entries, build.length(build.value(values)))
    deepest = max((loops_around(update, op) for update in find(op, loop.UpdateOp)), key=len)
    stored = {subscript for access in sparse for subscript in access.subscripts}
    dense = [
        each.stop
        for each in (op, *deepest)
        if _is_whole(each) and not is_picked(each) and not dependents(each, each.counter) & stored
    ]
    labels = [each.label for each in (op, *deepest)]
    tiles = [
        each.number(Mark.TILE) for each in (op, *deepest) if each.attributes.get(Mark.TILE_OF) not in labels
    ]
    dense += [build.constant(tile) for tile in tiles if tile]
    weight = _WORK_PER_MATCHED_ENTRY if len(sparse) > 1 else 1
    if dense:
        weight *= 1 / _DENSE_ITERATIONS_PER_ENTRY if sparse else _cost_of_dense_iteration(op, deepest)
    work = product([entries, *dense], build.constant(weight, f64))
    # A private copy must be worth filling and merging.
    share = build.value(
        arith.AddfOp(product(copied, build.constant(0.5, f64)), build.constant(ENTRIES_PER_WORKER, f64))
    )
    declare(op, "teal_get_num_threads", [], [i32])
    threads = build.value(arith.SIToFPOp(build.value(func.CallOp("teal_get_num_threads", [], [i32])), f64))
    wanted = build.value(arith.MinnumfOp(build.value(arith.DivfOp(work, share)), threads))
    workers = build.max(build.index_cast(build.value(arith.FPToSIOp(wanted, i32))), 1)
    workers.name_hint = "workers"
    return workers


def _cost_of_dense_iteration(op: loop.ForOp, deepest: list[loop.ForOp]) -> float:
    """In sparse entries. A tile of registers is quicker than a pass over memory, and a function slower."""
    is_tiled = any(each.has(Mark.VECTORIZE) and each.has(Mark.TILE) for each in deepest[:-1])
    if is_tiled and deepest[-1].has(Mark.REDUCTION):
        return 1 / _TILED_ITERATIONS_PER_ENTRY
    costs = sum(OPERATORS[each.operator.data].cost for each in find(op, teal.ApplyOp))
    return (1 + costs / _COST_OF_A_PASS) / _DENSE_ITERATIONS_PER_ENTRY


def _is_whole(op: loop.ForOp) -> bool:
    return constant_value(op.start) == 0 and is_top_level(op.stop)


def split_into_chunks(
    build: Builder, op: loop.ForOp, workers: SSAValue, chunks: SSAValue, guide: SSAValue | None
) -> loop.ParallelOp:
    """The chunks have equal numbers of the guide's entries, or else of coordinates."""
    unit = op.step * (op.number(Mark.VECTORIZE) or 1) * (op.number(Mark.UNROLL) or 1)

    def boundary(chunk: SSAValue) -> SSAValue:
        if guide:
            units = build.ceildiv(build.value(sparse_tensor.SplitOp(guide, chunk, chunks)), unit)
        else:
            total = build.ceildiv(build.sub(op.stop, op.start), unit)
            even, spare = build.div(total, chunks), build.rem(total, chunks)
            units = build.add(build.mul(even, chunk), build.div(build.mul(spare, chunk), chunks))
        return build.min(build.add(op.start, build.mul(units, unit)), op.stop)

    parallel = loop.ParallelOp(workers, chunks)
    with build.at(InsertPoint.before(op)), build.inside(parallel):
        op.operands = [boundary(parallel.chunk), boundary(build.add(parallel.chunk, 1))]
        Mark.TO_END.take(op)
        op.detach()
        build.insert(op)
    return parallel


def tensor_stored_by(op: loop.ForOp) -> SSAValue | None:
    """A sparse tensor whose first level holds the loop's coordinates."""
    if _is_whole(op):
        coordinates = _coordinates_of(op)
        for access in find(op, teal.AccessOp):
            type = tensor_type_of(access.tensor.type)
            if type.is_sparse and access.subscripts[type.format.dimensions[0]] in coordinates:
                return access.tensor
    return None


class KeepSerial(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        Mark.PARALLEL.take(op)


@dataclass(frozen=True)
class ParallelizeLoops(ModulePass):
    name = "loop-parallelize"
    threads: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ShareOutLoop() if self.threads else KeepSerial())
