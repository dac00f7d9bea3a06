"""The step `fuse`: compute a temporary inside a loop that holds all its readers, one slice at a time.

    fuse(T, i):   T = buffer { for i, f { T[i, f] = ... } };  for i { ... T[i, f] ... }
    becomes       for i { T = buffer { for f { T[f] = ... } }; ... T[f] ... }

The temporary shrinks to a row, which stays in the cache. Where `i` runs over tiles, it shrinks to a tile. Its
loops outside the one that `i` replaces are replaced too, by loops around `i`. Its operands can follow it.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Format
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Loop, Read, Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import ir_type, tensor_type_of
from teal_xdsl.ir.analysis import dependents, find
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
        name, (chain, at) = step.names[0], nest.named(step.names[1])[0]
        reads, producer = _reads_of(name, nest), nest.temporaries.get(name)
        if not producer or not any(at.index in read.around for read in reads):
            return f"expected a temporary that loop {at.name} reads, and that nothing else needs"
        place = chain.loops.index(at)
        outer_names = {each.name for each in chain.loops[:place]}
        if not all(at.index in read.around and read.fused_at not in outer_names for read in reads):
            return f"{name} is also needed outside loop {at.name}"
        if producer.type.is_sparse or not producer.type.order:
            return "only a dense tensor can shrink to a slice"
        if producer.is_update:
            return f"{name} is updated in place, so it is needed whole"
        first = producer.chains[0].loops[0]
        if (
            not _is_plain(first)
            or producer.is_copied
            or any("parallelize" in e.marks for e in producer.loops)
        ):
            return f"the outermost loop of {name} must be a plain loop over one of its dimensions"
        picks_slices = at.step == 1 or any(each.tile_of == at.name and each.step == 1 for each in nest.loops)
        *outer, last = _replaced_indices(producer, reads, at).values()
        whole = chain.around | {each.index for each in chain.loops[:place] if each.step == 1}
        if not picks_slices or last != at.index or len(whole.intersection(outer)) < len(outer):
            return f"loop {at.name} does not read {name} one slice at a time"
        return None

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        """The nest now reads what the temporary does."""
        name, (chain, at) = step.names[0], nest.named(step.names[1])[0]
        producer = nest.temporaries[name]
        renamed = _replaced_indices(producer, _reads_of(name, nest), at)
        around = chain.around | {each.index for each in chain.loops[: chain.loops.index(at) + 1]}
        moved = [
            Read(each.tensor, tuple(renamed.get(index or "") for index in each.indices), around, at.name)
            for each in producer.reads
        ]
        return replace(nest, reads=(*nest.reads, *moved))

    def apply(self, step: Step, nest: NestRewriter) -> None:
        at = nest.loops_named(step.names[1])[0]
        reads = [access for access in find(at, teal.AccessOp) if name_of(access.tensor) == step.names[0]]
        producer = reads[0].tensor.owner
        if not isinstance(producer, loop.BufferOp) or producer.result.uses.get_length() != len(reads):
            raise step.error(f"{step.names[0]} is also needed outside loop {step.names[1]}")
        _compute_slices(nest.build, producer, at, reads)


def _reads_of(name: str, nest: Sketch) -> list[Read]:
    return [read for read in nest.reads if read.tensor == name]


def _is_plain(each: Loop) -> bool:
    return each.dimension is not None and each.step == 1 and "vectorize" not in each.marks


def _replaced_indices(producer: Sketch, reads: list[Read], at: Loop) -> dict[str, str | None]:
    """For each of the producer's loops down to the one that `at` replaces, the index that reads it."""
    replaced: dict[str, str | None] = {}
    for each in takewhile(_is_plain, producer.chains[0].loops):
        index, *others = {read.indices[each.dimension or 0] for read in reads}
        replaced[each.index] = None if others else index
        if replaced[each.index] == at.index:
            break
    return replaced


def _compute_slices(
    build: Builder, producer: loop.BufferOp, at: loop.ForOp, reads: list[teal.AccessOp]
) -> None:
    name, type = producer.label.data, tensor_type_of(producer.result.type)
    written, kept, moving = (
        producer.updates[0].subscripts,
        [*type.format.dimensions],
        dependents(at, at.counter),
    )
    for outer in loops_around(producer.updates[0], producer):
        dimension = written.index(outer.counter)
        coordinate = reads[0].subscripts[dimension]
        kept.remove(dimension)
        if coordinate in moving:
            break
        with build.at(InsertPoint.before(outer)):
            build.inline(outer.body.block, [coordinate])
        build.erase(outer)
    else:
        raise AssertionError("the step's obstacle rules this out")
    extents = [producer.extents[each] for each in kept]
    with build.at(InsertPoint.at_start(at.body.block)):
        if coordinate is not at.counter:
            extents.insert(0, build.constant(at.step))
        extents = extents or [build.constant(1)]  # A buffer without extents would count as part of the nest.
        sliced = ir_type(replace(type, format=Format.dense(len(extents))))
        slice_op = build.insert(loop.BufferOp(name, extents, producer.initial, sliced))
    slice_op.attributes |= producer.attributes

    def subscripts(op: teal.AccessOp | loop.UpdateOp) -> list[SSAValue]:
        in_tile = [] if coordinate is at.counter else [build.sub(op.subscripts[dimension], at.counter)]
        return [*in_tile, *(op.subscripts[each] for each in kept)] or [build.constant(0)]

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
        for op in [*takewhile(lambda each: each is not outer, producer.body.block.ops)]:
            op.detach()
            build.insert(op)
        if coordinate is at.counter:
            build.inline(outer.body.block, [at.counter])
        else:
            outer.operands = [at.counter, build.min(build.add(at.counter, at.step), outer.stop)]
            del outer.attributes[Mark.TO_END]
            outer.detach()
            build.insert(outer)
    build.erase(producer)
