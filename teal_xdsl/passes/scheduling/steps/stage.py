"""The step `stage`: copy what one iteration of a loop reads of a tensor into scratch memory.

    stage(B, ko):   for ko { for i, j, ki { B[j, ki] } }
    becomes         for ko { S = buffer { for j, ki { S[j, ki - ko] = B[j, ki] } }
                             for i, j, ki { S[j, ki - ko] } }

The copy has a dimension for each inner loop that moves the access, in their order but with a vectorized one
last. So it is read from start to end, and a transpose or a stride costs nothing more.
"""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.formats import Format
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import arith, loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, ir_type, tensor_type_of
from teal_xdsl.ir.analysis import dependents, find, is_defined_in, is_top_level, top_level
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.nests import NestRewriter, loops_around, name_of

_COPY_LANES = 16
_LONGEST_CONSTANT_TILE = 1024


class Stage(StepKind):
    name = "stage"
    usage = "stage(TENSOR, LOOP)"
    form = "nn"
    phase = Phase.PLACE

    def loops(self, step: Step) -> Sequence[str]:
        return step.names[1:]

    def tensors(self, step: Step) -> Sequence[str]:
        return step.names[:1]

    def apply(self, step: Step, nest: NestRewriter) -> None:
        for at in nest.loops_named(step.names[1]):
            _stage(nest.build, at, step)


def _stage(build: Builder, at: loop.ForOp, step: Step) -> None:
    """What a loop reads may have come in with a fused temporary, so only the IR can tell."""
    name, loop_name = step.names
    accesses = [access for access in find(at, teal.AccessOp) if name_of(access.tensor) == name]
    moving = [(access, loops) for access in accesses if (loops := _loops_that_move(access, at))]
    if accesses and not moving:
        raise step.error(f"no loop inside {loop_name} runs over {name}; stage it at a loop further out")
    if not moving:
        read = ", ".join(dict.fromkeys(name_of(access.tensor) or "?" for access in find(at, teal.AccessOp)))
        raise step.error(f"loop {loop_name} does not read {name}; the tensors read there are {read}")
    if not tensor_type_of(accesses[0].tensor.type).is_sparse:
        for access, loops in moving:
            _copy(build, access, loops, at, name)
    elif fixed := [access for access, _ in moving if _rereads_one_fiber(access, at)]:
        for access in fixed:
            Mark.STAGED.put(access)
    else:
        raise step.error(f"{name} is sparse, so {loop_name} must pick a fiber that is read repeatedly")


def _loops_that_move(access: teal.AccessOp, at: loop.ForOp) -> list[loop.ForOp]:
    inner = loops_around(access, at)
    return [each for each in inner if dependents(each, each.counter) & set(access.subscripts)]


def _rereads_one_fiber(access: teal.AccessOp, at: loop.ForOp) -> bool:
    format = tensor_type_of(access.tensor.type).format
    *above, last = (access.subscripts[dimension] for dimension in format.dimensions)
    is_picked_here = at.counter in above and not any(
        is_defined_in(each, at) for each in above if each is not at.counter
    )
    is_read_again = last in [each.counter for each in loops_around(access, at)[1:]]
    return is_picked_here and is_read_again and not format.stores_padding and access.outside is None


def _copy(build: Builder, access: teal.AccessOp, loops: list[loop.ForOp], at: loop.ForOp, name: str) -> None:
    dtype = dtype_of(access.result.type)
    layout = sorted(loops, key=lambda each: each.has(Mark.VECTORIZE))
    with build.at(InsertPoint.before(top_level(at))):
        extents = [build.ceildiv(_longest_range(build, each), each.step) for each in layout]
        zero = build.value(teal.ConstantOp(0, dtype))
    scratch = loop.BufferOp(
        f"{name}_staged", extents, zero, ir_type(TensorType(dtype, Format.dense(len(loops))))
    )
    Mark.OVERWRITTEN.put(scratch)
    copies: dict[SSAValue, SSAValue] = {}

    def copy_of(value: SSAValue) -> SSAValue:
        if value not in copies and isinstance(op := value.owner, Operation) and is_defined_in(value, at):
            for operand in op.operands:
                copy_of(operand)
            build.insert(op.clone(copies))
        return copies.get(value, value)

    with build.at(InsertPoint.at_start(at.body.block)), build.inside(scratch):
        headers: dict[loop.ForOp, loop.ForOp] = {}
        for each in _in_storage_order(loops, access):
            header = loop.ForOp(each.label.data, copy_of(each.start), copy_of(each.stop), each.step)
            headers[each], copies[each.counter] = build.insert(header), header.counter
            build.point = InsertPoint.at_end(header.body.block)
        last = access.subscripts[tensor_type_of(access.tensor.type).format.dimensions[-1]]
        if [*headers][-1] is layout[-1] and last is layout[-1].counter and dtype.has_vectors:
            headers[layout[-1]].mark(
                Mark.VECTORIZE, min(layout[-1].number(Mark.TILE) or _COPY_LANES, _COPY_LANES)
            )
        place = _trips(build, [headers[each] for each in layout])
        build.insert(loop.UpdateOp("assign", scratch.target, place, copy_of(access.result)))
    with build.at(InsertPoint.before(access)):
        staged = build.value(teal.AccessOp(scratch.result, _trips(build, layout)))
    access.result.replace_all_uses_with(staged)
    build.erase(access)


def _in_storage_order(loops: list[loop.ForOp], access: teal.AccessOp) -> list[loop.ForOp]:
    """The copy reads its source from start to end, since that is the one which is not in the cache."""
    subscripts = [access.subscripts[each] for each in tensor_type_of(access.tensor.type).format.dimensions]
    moved = {each: dependents(each, each.counter) for each in loops}
    return sorted(
        loops, key=lambda each: next(n for n, value in enumerate(subscripts) if value in moved[each])
    )


def _longest_range(build: Builder, header: loop.ForOp) -> SSAValue:
    """A short tile stays a constant, which tells later passes the strides of the copy."""
    tile, extent = header.number(Mark.TILE), header.stop
    while isinstance(extent.owner, arith.MinSIOp) and not is_top_level(extent):
        extent = extent.owner.rhs
    if tile is None:
        return extent
    return build.constant(tile) if tile <= _LONGEST_CONSTANT_TILE else build.min(tile, extent)


def _trips(build: Builder, loops: list[loop.ForOp]) -> list[SSAValue]:
    """How many iterations of each loop lie behind."""
    return [build.div(build.sub(each.counter, each.start), each.step) for each in loops]
