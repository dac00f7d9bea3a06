"""The step `fuse`: compute a temporary inside a loop of its only reader, one slice at a time.

    fuse(T, i):   T = buffer { for i, f { T[i, f] = ... } };  for i { ... T[i, f] ... }
    becomes       for i { T = buffer { for f { T[f] = ... } }; ... T[f] ... }

The temporary shrinks to a row, which stays in the cache. Where `i` runs over tiles, it shrinks to a tile.
"""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Format
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import ir_type, tensor_type_of
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.nests import NestRewriter, loops_around, name_of


class Fuse(StepKind):
    name = "fuse"
    usage = "fuse(TEMPORARY, LOOP)"
    form = "nn"
    phase = Phase.PLACE

    def loops(self, step: Step) -> Sequence[str]:
        return step.names[1:]

    def tensors(self, step: Step) -> Sequence[str]:
        return step.names[:1]

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        name, (_, at) = step.names[0], nest.named(step.names[1])[0]
        reads, producer = [read for read in nest.reads if read.tensor == name], nest.temporaries.get(name)
        if not producer or not any(at.index in read.around for read in reads):
            return f"expected a temporary that loop {at.name} reads, and that nothing else needs"
        if not all(at.index in read.around for read in reads):
            return f"{name} is also needed outside loop {at.name}"
        if producer.type.is_sparse or producer.type.order < 2:
            return "only a dense temporary of order 2 or more can shrink to a slice"
        if producer.is_update:
            return f"{name} is updated in place, so it is needed whole"
        outer = producer.chains[0].loops[0]
        is_plain = outer.step == 1 and "vectorize" not in outer.marks and not producer.is_copied
        if outer.dimension is None or not is_plain or any("parallelize" in e.marks for e in producer.loops):
            return f"the outermost loop of {name} must be a plain loop over one of its dimensions"
        picks_slices = at.step == 1 or any(each.tile_of == at.name and each.step == 1 for each in nest.loops)
        if not picks_slices or any(read.indices[outer.dimension] != at.index for read in reads):
            return f"loop {at.name} does not read {name} one slice at a time"
        return None

    def apply(self, step: Step, nest: NestRewriter) -> None:
        at = nest.loops_named(step.names[1])[0]
        reads = [access for access in find(at, teal.AccessOp) if name_of(access.tensor) == step.names[0]]
        producer = reads[0].tensor.owner
        assert isinstance(producer, loop.BufferOp)
        if producer.result.uses.get_length() != len(reads):
            raise step.error(f"{step.names[0]} is also needed outside loop {step.names[1]}")
        _compute_slices(nest.build, producer, at, reads)


def _compute_slices(
    build: Builder, producer: loop.BufferOp, at: loop.ForOp, reads: list[teal.AccessOp]
) -> None:
    name, type = producer.label.data, tensor_type_of(producer.result.type)
    outer = loops_around(producer.updates[0], producer)[0]
    dimension = producer.updates[0].subscripts.index(outer.counter)
    coordinate = reads[0].subscripts[dimension]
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
            del outer.attributes[Mark.TO_END]
            outer.detach()
            build.insert(outer)
    build.erase(producer)
