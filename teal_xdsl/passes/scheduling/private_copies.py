"""Make a parallel reduction free of races: each chunk updates a copy, and the copies are merged in order.

parallel chunk { update add y[j], v }
becomes   copies = buffer { parallel chunk { copies[chunk, :] = 0; update add copies[chunk, j], v } }
          for j { y[j] = sum over the chunks of copies[chunk, j] }
"""

from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Format
from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import ir_type, tensor_type_of
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.nests import neutral, over_entries

_MERGE_LANES = 8


def give_each_chunk_a_copy(
    build: Builder, buffer: loop.BufferOp, parallel: loop.ParallelOp, chunk_loop: loop.ForOp
) -> loop.ForOp | None:
    """Gives the outermost loop of the merge, unless the target is a scalar."""
    type, kind = tensor_type_of(buffer.result.type), buffer.updates[0].kind.data
    format = Format.of("d" * (type.order + 1), (0, *(each + 1 for each in type.format.dimensions)))
    nothing = neutral(build, buffer)
    copies = loop.BufferOp(
        "copies", [parallel.chunks, *buffer.extents], nothing, ir_type(replace(type, format=format))
    )
    for each in [copies] if buffer.start else [copies, buffer]:
        Mark.OVERWRITTEN.put(each)
    with build.at(InsertPoint.before(parallel)), build.inside(copies):
        parallel.detach()
        build.insert(parallel)
    with build.at(InsertPoint.before(chunk_loop)):
        if type.order:
            _update_copies(build, buffer, copies, parallel.chunk)
        else:
            _accumulate_then_store(build, buffer, copies.target, parallel.chunk, chunk_loop)
    with build.at(InsertPoint.after(copies)), over_entries(build, buffer) as (loops, subscripts):
        merged = loop.BufferOp("merged", [], nothing, nothing.type)
        with (
            build.inside(merged),
            build.inside(loop.ForOp("copy", build.constant(0), parallel.chunks)) as (copy,),
        ):
            entry = build.value(teal.AccessOp(copies.result, [copy, *subscripts]))
            build.insert(loop.UpdateOp(kind, merged.target, [], entry))
        build.insert(
            loop.UpdateOp(kind if buffer.start else "assign", buffer.target, subscripts, merged.result)
        )
    if loops and (type.dtype.kind != "c" or kind == "add"):
        loops[-1].mark(Mark.VECTORIZE, _MERGE_LANES)
    return loops[0] if loops else None


def _update_copies(build: Builder, buffer: loop.BufferOp, copies: loop.BufferOp, chunk: SSAValue) -> None:
    with over_entries(build, buffer) as (_, subscripts):
        build.insert(loop.UpdateOp("assign", copies.target, [chunk, *subscripts], copies.initial))
    for update in buffer.updates:
        with build.at(InsertPoint.before(update)):
            build.insert(
                loop.UpdateOp(
                    update.kind.data, copies.target, [chunk, *update.subscripts], update.value, update.mask
                )
            )
        build.erase(update)


def _accumulate_then_store(
    build: Builder, buffer: loop.BufferOp, copies: SSAValue, chunk: SSAValue, chunk_loop: loop.ForOp
) -> None:
    """Neighbouring scalars share a cache line, so each chunk writes its own just once."""
    partial = build.insert(loop.BufferOp("partial", [], buffer.initial, buffer.initial.type))
    build.insert(loop.UpdateOp("assign", copies, [chunk], partial.result))
    chunk_loop.detach()
    partial.body.block.add_op(chunk_loop)
    buffer.target.replace_all_uses_with(partial.target)
