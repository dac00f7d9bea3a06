"""The step `fuse`: compute a temporary inside a loop of its only reader, one slice at a time.

    fuse(T, i):   T = buffer { for i, f { T[i, f] = ... } };  for i { ... T[i, f] ... }
    becomes       for i { T = buffer { for f { T[f] = ... } }; ... T[f] ... }

The temporary shrinks to a row, which stays in the cache. Where `i` runs over tiles, it shrinks to a tile.
"""

from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.types import ir_type, tensor_type_of
from teal_xdsl.ir.analysis import find, is_top_level
from teal_xdsl.ir.builder import Builder
from teal_xdsl.model.formats import Format
from teal_xdsl.model.schedule import Step
from teal_xdsl.passes.steps.nest import loops_around, loops_named, name_of, own_loops


def fuse(build: Builder, nest: loop.BufferOp, step: Step) -> None:
    name, loop_name = step.names
    at = loops_named(nest, loop_name, step)[0]
    reads = [access for access in find(at, teal.AccessOp) if name_of(access.tensor) == name]
    producer = reads[0].tensor.owner if reads else None
    if not isinstance(producer, loop.BufferOp) or not is_top_level(producer.result):
        raise step.error(f"expected a temporary that loop {loop_name} reads")
    if producer.result.uses.get_length() != len(reads):
        raise step.error(f"{name} is also needed outside loop {loop_name}")
    type = tensor_type_of(producer.result.type)
    if type.is_sparse or type.order < 2:
        raise step.error("only a dense temporary of order 2 or more can shrink to a slice")
    outer = loops_around(producer.updates[0], producer)[0]
    dimension = next(
        (n for n, each in enumerate(producer.updates[0].subscripts) if each is outer.counter), None
    )
    if (
        dimension is None
        or any(each.has("parallel") for each in own_loops(producer))
        or outer.has("vectorize")
    ):
        raise step.error(f"the outermost loop of {name} must be a plain loop over one of its dimensions")
    coordinate = _coordinate_read(reads, dimension, at, step)
    kept = [each for each in type.format.dimensions if each != dimension]
    extents = [producer.extents[each] for each in kept]
    with build.at(InsertPoint.at_start(at.body.block)):
        if coordinate is not at.counter:
            extents.insert(0, build.constant(at.step))
        sliced = ir_type(replace(type, format=Format.dense(len(extents))))
        slice_op = build.insert(loop.BufferOp(name, extents, producer.initial, sliced))
    slice_op.attributes |= producer.attributes

    def subscripts(op: teal.AccessOp | loop.UpdateOp) -> list[SSAValue]:
        in_tile = [] if coordinate is at.counter else [build.sub(op.subscripts[dimension], at.counter)]
        return [*in_tile, *(op.subscripts[each] for each in kept)]

    for op in [*producer.updates, *reads]:
        with build.at(InsertPoint.before(op)):
            if isinstance(op, loop.UpdateOp):
                build.insert(loop.UpdateOp(op.kind.data, slice_op.target, subscripts(op), op.value, op.mask))
            else:
                op.result.replace_all_uses_with(
                    build.value(teal.AccessOp(slice_op.result, subscripts(op), op.outside))
                )
        build.erase(op)
    with build.at(InsertPoint.at_end(slice_op.body.block)):
        if coordinate is at.counter:
            build.inline(outer.body.block, [at.counter])
        else:
            outer.operands = [at.counter, build.min(build.add(at.counter, at.step), outer.stop)]
            del outer.attributes["to_end"]
            outer.detach()
            build.insert(outer)
    build.erase(producer)


def _coordinate_read(reads: list[teal.AccessOp], dimension: int, at: loop.ForOp, step: Step) -> SSAValue:
    """The counter of the loop, or of the loop over its tile."""
    tiles = [each.counter for each in find(at, loop.ForOp) if each.start is at.counter and each.step == 1]
    coordinate, *others = {read.subscripts[dimension] for read in reads}
    if others or coordinate not in (at.counter, *tiles) or any(read.outside for read in reads):
        raise step.error(f"loop {at.label.data} does not read {step.names[0]} one slice at a time")
    return coordinate
