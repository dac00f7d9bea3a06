"""Share out the loops marked `parallel` among a GPU's threads.

    for i {parallel} { for k {parallel} }   becomes   loop.parallel chunk { i = chunk / K; k = chunk % K }

A loop that walks stored coordinates is cut into ranges instead. A parallel reduction updates its target
atomically if it scatters, and otherwise gives each chunk a copy, so that its bits do not depend on timing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import takewhile

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.atomics import has_atomic
from teal_xdsl.core.target import WARP
from teal_xdsl.dialects import loop, sparse_tensor, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import dependents, enclosing, error_at, find, is_top_level, top_level
from teal_xdsl.ir.builder import Builder, Operand
from teal_xdsl.ir.hosting import FOR_GPU
from teal_xdsl.ir.nests import is_picked
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.scheduling.parallelize import split_into_chunks, tensor_stored_by
from teal_xdsl.passes.scheduling.private_copies import give_each_chunk_a_copy
from teal_xdsl.passes.sparse.storage import bisect

_MOST_WORKERS = 2**20
"""Several times what any device runs at once. Each takes further chunks if there are more."""
_MOST_RANGES = 2**24
_MOST_COPIES = 2048
_SPARE_ENTRIES = 2**26
"""What all workers' scratch memory, or all copies of a target, may hold together."""
_WORKERS_WITH_HASH_TABLES = 2048


def spread_flat(
    build: Builder, loops: Sequence[loop.ForOp], most: Operand = _MOST_WORKERS
) -> loop.ParallelOp:
    """Each loop keeps one iteration. Their bounds must be known outside them all."""
    outer = loops[0]
    with build.at(InsertPoint.before(top_level(outer))):
        counts = [build.max(build.ceildiv(build.sub(each.stop, each.start), each.step), 0) for each in loops]
        chunks = reduce(build.mul, counts)
        parallel = loop.ParallelOp(build.max(build.min(chunks, most), 1), chunks)
    with build.at(InsertPoint.before(outer)), build.inside(parallel):
        rest = parallel.chunk
        for each, count in reversed([*zip(loops, counts, strict=True)]):
            digit = rest if each is outer else build.rem(rest, count)
            rest = rest if each is outer else build.div(rest, count)
            start = build.add(each.start, build.mul(digit, each.step))
            each.operands = [start, build.add(start, 1)]
            for mark in (Mark.TO_END, Mark.VECTORIZE, Mark.UNROLL):
                mark.take(each)
        outer.detach()
        build.insert(outer)
    return parallel


def _sparse_accesses(op: loop.ForOp) -> list[teal.AccessOp]:
    return [each for each in find(op, teal.AccessOp) if tensor_type_of(each.tensor.type).is_sparse]


def _is_dense(op: loop.ForOp) -> bool:
    """Whether visiting each of its coordinates costs no more than the operands' own arrays do."""
    moving = dependents(op, op.counter)
    for access in _sparse_accesses(op):
        first = tensor_type_of(access.tensor.type).format.levels[0]
        for dimension, subscript in enumerate(access.subscripts):
            if subscript in moving and not (first.kind.is_full and first.dimension == dimension):
                return False
    return is_top_level(op.start) and is_top_level(op.stop) and not is_picked(op)


def _most_workers(build: Builder, op: loop.ForOp, buffer: loop.BufferOp) -> SSAValue:
    """Each worker has scratch memory of its own."""
    sizes = [reduce(build.mul, each.extents) for each in find(op, loop.BufferOp) if each.extents]
    for access in filter(Mark.STAGED.on, find(op, teal.AccessOp)):
        last = tensor_type_of(access.tensor.type).format.dimensions[-1]
        sizes.append(build.value(teal.ExtentOp(access.tensor, last)))
    if (depth := Mark.WORKSPACE.number(buffer)) == 0:
        return build.constant(_WORKERS_WITH_HASH_TABLES)
    if depth:
        sizes.append(buffer.extents[tensor_type_of(buffer.result.type).format.dimensions[-1]])
    known = [each for each in sizes if is_top_level(each)]
    if not known:
        return build.constant(_MOST_WORKERS)
    return build.min(build.div(_SPARE_ENTRIES, reduce(build.add, known, build.constant(64))), _MOST_WORKERS)


def _spread_ranges(
    build: Builder, op: loop.ForOp, most_chunks: Operand, most_workers: Operand
) -> loop.ParallelOp:
    guide = None if _is_dense(op) else tensor_stored_by(op)
    with build.at(InsertPoint.before(top_level(op))):
        chunks = build.operand(most_chunks)
        if is_top_level(op.start) and is_top_level(op.stop):
            unit = op.step * (op.number(Mark.VECTORIZE) or 1)
            chunks = build.min(build.ceildiv(build.sub(op.stop, op.start), unit), chunks)
        if not _is_dense(op):
            entries = build.constant(0)
            for tensor in dict.fromkeys(access.tensor for access in _sparse_accesses(op)):
                values = sparse_tensor.ArrayOp(tensor, len(tensor_type_of(tensor.type).arrays()) - 1)
                entries = build.add(entries, build.length(build.value(values)))
            chunks = build.min(chunks, build.max(entries, WARP))
        chunks = build.max(chunks, 1)
        workers = build.max(build.min(chunks, most_workers), 1)
    with build.at(InsertPoint.before(op)):
        return split_into_chunks(build, op, workers, chunks, guide)


def _spread_entries(build: Builder, op: loop.ForOp, length: int) -> loop.ParallelOp:
    """Entry p of row i is step p + i of a path, which is cut evenly. `gpu-balance` cuts the rows."""
    accesses = _sparse_accesses(op)
    format = tensor_type_of(accesses[0].tensor.type).format if len(accesses) == 1 else None
    if (
        not format
        or str(format) not in ("csr", "csc")
        or accesses[0].subscripts[format.dimensions[0]] != op.counter
    ):
        raise error_at(op, "cannot apply the step balance: expected one sparse operand, in csr or csc")
    with build.at(InsertPoint.before(top_level(op))):
        positions, values = (build.value(sparse_tensor.ArrayOp(accesses[0].tensor, n)) for n in (0, 2))
        chunks = build.ceildiv(build.add(build.length(values), op.stop), length)
        parallel = loop.ParallelOp(build.max(build.min(chunks, _MOST_WORKERS), 1), chunks)

    def first_row_from(chunk: SSAValue) -> SSAValue:
        step = build.mul(chunk, length)
        return bisect(
            build,
            0,
            op.stop,
            lambda row: build.compare("slt", build.add(build.load_index(positions, row), row), step),
        )

    with build.at(InsertPoint.before(op)), build.inside(parallel):
        start = build.max(build.sub(first_row_from(parallel.chunk), 1), 0)
        op.operands = [start, first_row_from(build.add(parallel.chunk, 1))]
        Mark.TO_END.take(op)
        op.detach()
        build.insert(op)
    return parallel


def _spread_with_copies(build: Builder, op: loop.ForOp, buffer: loop.BufferOp, most: SSAValue) -> None:
    with build.at(InsertPoint.before(top_level(op))):
        size = reduce(build.mul, buffer.extents, build.constant(1))
        chunks = build.min(build.div(_SPARE_ENTRIES // 16, build.max(size, 1)), _MOST_COPIES)
    parallel = _spread_ranges(build, op, chunks, most)
    merge = give_each_chunk_a_copy(build, buffer, parallel, op)
    loops = [each for each in find(buffer, loop.ForOp) if not parallel.is_ancestor(each)]
    for each in loops:
        if each.label.data == "copy":
            each.mark(Mark.VECTORIZE, WARP)
    if merge:
        spread_flat(build, [each for each in loops if each.label == merge.label])


def _spread(op: loop.ForOp) -> None:
    build, buffer = Builder(InsertPoint.before(op)), enclosing(op, loop.BufferOp)
    assert buffer is not None
    inner = [each for each in find(op, loop.ForOp) if Mark.PARALLEL.take(each) is not None]
    type = tensor_type_of(buffer.result.type)
    with build.at(InsertPoint.before(top_level(op))):
        most = _most_workers(build, op, buffer)
    scatters = bool(_sparse_accesses(op)) or any(map(is_picked, find(op, loop.ForOp)))
    is_atomic = op.has(Mark.REDUCTION) and scatters and type.order and not type.is_sparse
    is_atomic = is_atomic and has_atomic(buffer.updates[0].kind.data, type.dtype)
    if length := op.number(Mark.BALANCE):
        parallel, is_atomic = _spread_entries(build, op, length), True
    elif op.has(Mark.REDUCTION) and not (is_atomic or type.is_sparse):
        return _spread_with_copies(build, op, buffer, most)
    elif type.is_sparse or not _is_dense(op) or op.has(Mark.VECTORIZE) or op.step > 1:
        parallel = _spread_ranges(build, op, _MOST_RANGES, most)
    else:
        parallel = spread_flat(build, [op, *takewhile(_is_dense, inner)], most)
    if is_atomic:
        Mark.ATOMIC.put(parallel)


@dataclass(frozen=True)
class SpreadLoops(ModulePass):
    name = "gpu-spread-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        op.attributes[FOR_GPU] = UnitAttr()
        for each in find(op, loop.ForOp):
            if Mark.PARALLEL.take(each) is not None and not any(map(Mark.SIDE.on, walk(top_level(each)))):
                _spread(each)
