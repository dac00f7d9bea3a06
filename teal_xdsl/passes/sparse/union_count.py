"""Count the coordinates of a union without merging it, where a table over its extent is small.

    for j in union(%f, %g) { length += 1 }   becomes   for j in %f { stamp j };  for j in %g { stamp j }

Counting needs no order, and a stamp costs a fraction of a merging step.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from xdsl.dialects import scf
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop, sparse_tensor
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import before_loops
from teal_xdsl.passes.sparse.sinks import Result, Sink
from teal_xdsl.passes.sparse.storage import Storage, trace
from teal_xdsl.passes.sparse.workspaces import StampCounter

_LONGEST_CACHED_TABLE = 2**18


def stamp_where_small(build: Builder, append: sparse_tensor.AppendOp, result: Result, sink: Sink) -> None:
    """Put a stamping version beside the merge around `append`, if that makes a fiber of the result."""
    merge, format = append.parent_op(), result.type.format
    if not isinstance(merge, loop.ForOp) or not (fibers := _united_fibers(merge)):
        return
    *prefix, last = (append.subscripts[dimension] for dimension in format.dimensions)
    kind = format.levels[-1].kind
    if last is not merge.counter or not kind.is_counted or kind.is_branchless:
        return
    with build.at(InsertPoint.before(merge)):
        with before_loops(build):
            longest = build.min(_stored_entries(build, fibers), _LONGEST_CACHED_TABLE)
            is_small = build.compare("sle", result.extents[-1], longest)
            table = replace(result, extents=[build.select(is_small, result.extents[-1], 0)])
        versions = build.insert(scf.IfOp(is_small, [], [scf.YieldOp()], [scf.YieldOp()]))
    with build.at(InsertPoint.at_start(versions.true_region.block)):
        stamps = StampCounter(build, table)
        for fiber in fibers:
            with build.inside(_walk_along(merge, fiber.result)) as (coordinate, _):
                stamps.add(coordinate, append.value)
        stamps.drain(lambda coordinate, value, count: sink([*prefix, coordinate], value, count))
    merge.detach()
    build.inserter.insert(merge, InsertPoint.at_start(versions.false_region.block))


def _united_fibers(merge: loop.ForOp) -> list[sparse_tensor.FiberOp]:
    union = merge.space and merge.space.owner
    parts = union.spaces if isinstance(union, sparse_tensor.UnionOp) else ()
    fibers = [part.owner for part in parts if isinstance(part.owner, sparse_tensor.FiberOp)]
    return fibers if len(fibers) == len(parts) else []


def _stored_entries(build: Builder, fibers: Sequence[sparse_tensor.FiberOp]) -> SSAValue:
    tensors = dict.fromkeys(trace(fiber.above)[0] for fiber in fibers)
    return reduce(build.add, [build.length(Storage.of(build, tensor).values) for tensor in tensors])


def _walk_along(merge: loop.ForOp, fiber: SSAValue) -> loop.ForOp:
    walk = loop.ForOp(merge.label.data, merge.start, merge.stop, space=fiber, fibers=[fiber])
    walk.body.block.insert_arg(sparse_tensor.PositionType(), 1)
    if merge.has(Mark.TO_END):
        walk.mark(Mark.TO_END)
    return walk
