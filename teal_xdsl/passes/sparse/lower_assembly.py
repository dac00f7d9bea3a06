"""Lower `sparse_tensor.build` to two runs of its body: one counts the entries, one stores them.

assemble { append %C[i, j], v }   becomes   { length += 1 }  allocate  { coordinates[length] = j; ... }  pack
"""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.assembly import fits_buckets
from teal_xdsl.dialects import loop, sparse_tensor
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import erase, erase_unused, find
from teal_xdsl.ir.builder import INDEX, Builder, Operand
from teal_xdsl.ir.entries import allocate, fill
from teal_xdsl.ir.hosting import is_for_gpu
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.sparse.hashing import HashedWorkspace
from teal_xdsl.passes.sparse.in_order import assemble_in_order
from teal_xdsl.passes.sparse.sinks import OpenSink, Result, Sink, Source, check_fits
from teal_xdsl.passes.sparse.sorting import assemble_in_buckets, sort_entries
from teal_xdsl.passes.sparse.storage import level_coordinate, level_extent
from teal_xdsl.passes.sparse.union_count import stamp_where_small
from teal_xdsl.passes.sparse.workspaces import DenseWorkspace, StampCounter

_SORTING_THREADS = 8192
"""On a GPU. Each has a cursor for every bucket, so a bucket for each row would be too many."""


class CountThenFill(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: sparse_tensor.AssembleOp, rewriter: PatternRewriter) -> None:
        build, type = Builder(rewriter), tensor_type_of(op.result.type)
        levels, kind, unsorted = type.format.levels, op.kind.data, op.unsorted.data
        result = Result(type, [level_extent(build, level, op.extents) for level in levels], kind)
        for level, extent in zip(levels, result.extents, strict=True):
            if unsorted or level.kind.is_walked:
                check_fits(
                    build, extent if level.kind.may_overhang else build.sub(extent, 1), type.coordinate_bits
                )
        parallel = next(iter(find(op, loop.ParallelOp)), None)
        may_repeat = kind != "assign" and not find(op, sparse_tensor.WorkspaceOp)
        workers, chunks = parallel.operands if parallel else [build.constant(1)] * 2
        if unsorted and is_for_gpu(op):
            workers = build.min(workers, _SORTING_THREADS)
        source = Source(workers, chunks, _Body(build, op, result).run, may_repeat)
        if unsorted == 1 and fits_buckets(type.format) and not (may_repeat or is_for_gpu(op)):
            arrays = assemble_in_buckets(build, result, source)
        else:
            arrays = assemble_in_order(
                build, result, sort_entries(build, result, source, unsorted) if unsorted else source
            )
        ordered = [arrays[array.role, array.level] for array in type.arrays()]
        rewriter.replace(op, sparse_tensor.PackOp(op.extents, ordered, op.result.type))


class _Body:
    """Makes copies of an assembly's body that send its entries to a sink."""

    def __init__(self, build: Builder, op: sparse_tensor.AssembleOp, result: Result) -> None:
        self.build, self.op, self.result = build, op, result
        self.longest_fiber: SSAValue | None = None

    def copy(self) -> tuple[list[Operation], loop.ParallelOp | None]:
        copies: dict[SSAValue, SSAValue] = {}
        ops = [self.build.insert(op.clone(copies)) for op in self.op.body.block.ops]
        return ops, next((op for op in ops if isinstance(op, loop.ParallelOp)), None)

    def run(self, open_sink: OpenSink, with_values: bool) -> None:
        build = self.build
        if any(not each.depth.data for each in find(self.op, sparse_tensor.WorkspaceOp)):
            self.longest_fiber = self.longest_fiber or self.measure_fibers()
        ops, parallel = self.copy()
        # A sink opens where its chunk begins and closes where that ends: around the parallel body, if any.
        chunk, begin, end = build.constant(0), InsertPoint.before(ops[0]), build.point
        if parallel:
            block = parallel.body.block
            chunk, begin, end = parallel.chunk, InsertPoint.at_start(block), InsertPoint.at_end(block)
        with build.at(end), ExitStack() as closing:
            with build.at(begin):
                sink = closing.enter_context(open_sink(chunk))
            for op in [each for root in ops for each in root.walk()]:
                if isinstance(op, sparse_tensor.WorkspaceOp):
                    self.lower_workspace(op, sink, with_values)
                elif isinstance(op, sparse_tensor.AppendOp) and op.parent is not None:
                    if not (with_values or self.op.unsorted.data) and self.result.kind == "assign":
                        stamp_where_small(build, op, self.result, sink)
                    self.lower_append(op, sink, with_values)

    def lower_append(self, op: sparse_tensor.AppendOp, sink: Sink, with_values: bool) -> None:
        build, levels = self.build, self.result.type.format.levels
        with build.at(InsertPoint.before(op)):
            coordinates = [level_coordinate(build, level, op.subscripts[level.dimension]) for level in levels]
            sink(coordinates, op.value if with_values else None)
        erase(op)

    def lower_workspace(self, op: sparse_tensor.WorkspaceOp, sink: Sink, with_values: bool) -> None:
        build = self.build

        def emit(coordinate: SSAValue, value: SSAValue | None, count: Operand) -> None:
            sink([*op.prefix, coordinate], value, count)

        with build.at(InsertPoint.before(op)):
            if self.longest_fiber and not op.depth.data:
                workspace = HashedWorkspace(build, self.result, self.longest_fiber, with_values)
            else:
                workspace = (
                    DenseWorkspace(build, self.result, op.depth.data)
                    if with_values
                    else StampCounter(build, self.result)
                )
            self.inline(op, workspace.add)
            workspace.drain(emit)
        erase(op)

    def inline(self, op: sparse_tensor.WorkspaceOp, add: Callable[[SSAValue, SSAValue], None]) -> None:
        for append in find(op, sparse_tensor.AppendOp):
            with self.build.at(InsertPoint.before(append)):
                add(append.subscripts[0], append.value)
            erase(append)
        self.build.inline(op.body.block, op.body.block.args)

    def measure_fibers(self) -> SSAValue:
        """One more run, for the most entries that any fiber receives: that sizes a hash table."""
        build = self.build
        parallel = next(iter(find(self.op, loop.ParallelOp)), None)
        workers = parallel.workers if parallel else build.constant(1)
        longest = allocate(build, INDEX, workers, name="longest")
        fill(build, longest, [workers], 0)
        ops, parallel = self.copy()
        (op,) = [each for root in ops for each in root.walk() if isinstance(each, sparse_tensor.WorkspaceOp)]
        with build.at(InsertPoint.before(op)):
            count, worker = build.variable(0, "count"), parallel.worker if parallel else build.constant(0)
            self.inline(op, lambda coordinate, value: build.store(build.add(build.load(count), 1), count))
            with build.when(build.compare("sgt", build.load(count), build.load(longest, worker))):
                build.store(build.load(count), longest, worker)
        erase(op)
        overall = build.variable(1, "longest")
        with build.loop(0, workers) as worker:
            build.store(build.max(build.load(overall), build.load(longest, worker)), overall)
        return build.min(build.load(overall), build.max(self.result.extents[-1], 1))


@dataclass(frozen=True)
class LowerAssembly(ModulePass):
    name = "sparse-lower-assembly"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, CountThenFill())
        erase_unused(op)
