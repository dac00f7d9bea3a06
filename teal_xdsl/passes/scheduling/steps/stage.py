"""The step `stage`: copy what one iteration of a loop reads of a tensor into scratch memory.

    stage(B, ko):   for ko { for i, j, ki { B[j, ki] } }
    becomes         for ko { S = buffer { for j, ki { S[j, ki - ko] = B[j, ki] } }
                             for i, j, ki { S[j, ki - ko] } }

The copy has a dimension for each inner loop that moves the access, in their order but with a vectorized one
last. So it is read from start to end, and a transpose or a stride costs nothing more.
"""

from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import arith, loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, ir_type, tensor_type_of
from teal_xdsl.ir.analysis import (
    LinearForm,
    dependents,
    find,
    is_defined_in,
    is_top_level,
    linear_form,
    top_level,
)
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.nests import NestRewriter, loops_around, name_of

_COPY_BITS, _MOST_COPY_LANES = 512, 16
_ROWS_AHEAD = 24
_SIDE = 8
"""Of the squares that a copy transposes in registers."""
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
        # Of a tensor that is read in several ways, those that vectors need most.
        in_lanes = [each for each in moving if any(map(Mark.VECTORIZE.on, each[1]))]
        across = [(access, loops) for access, loops in in_lanes if not _runs_along_lanes(access, loops)]
        for access, loops in across or in_lanes or moving:
            _copy(build, access, loops, at, name)
    elif fixed := [access for access, _ in moving if _rereads_one_fiber(access, at)]:
        for access in fixed:
            Mark.STAGED.put(access)
    else:
        raise step.error(f"{name} is sparse, so {loop_name} must pick a fiber that is read repeatedly")


def _loops_that_move(access: teal.AccessOp, at: loop.ForOp) -> list[loop.ForOp]:
    inner = loops_around(access, at)
    return [each for each in inner if dependents(each, each.counter) & set(access.subscripts)]


def _last_subscript(access: teal.AccessOp) -> LinearForm:
    return linear_form(access.subscripts[tensor_type_of(access.tensor.type).format.dimensions[-1]])


def _runs_along_lanes(access: teal.AccessOp, loops: list[loop.ForOp]) -> bool:
    moving = _last_subscript(access).coefficients
    return access.outside is None and any(
        each.has(Mark.VECTORIZE) and each.counter in moving for each in loops
    )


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
    along = [
        each for each in loops if each.counter in _last_subscript(access).coefficients and each.step == 1
    ]
    layout = sorted(loops, key=lambda each: (each.has(Mark.VECTORIZE), each in along and _is_sliver(each)))
    with build.at(InsertPoint.before(top_level(at))):
        extents = [build.ceildiv(_longest_range(build, each), each.step) for each in layout]
        zero = build.value(teal.ConstantOp(0, dtype))
    scratch = loop.BufferOp(
        f"{name}_staged", extents, zero, ir_type(TensorType(dtype, Format.dense(len(loops))))
    )
    Mark.OVERWRITTEN.put(scratch)
    with build.at(InsertPoint.at_start(at.body.block)), build.inside(scratch):
        nest = _CopyNest(build, at)
        with nest.loops(_in_storage_order(loops, access)):
            place = _trips(build, [nest.headers[each] for each in layout])
            build.insert(loop.UpdateOp("assign", scratch.target, place, nest.copy_of(access.result)))
        _speed_up(nest.headers, layout[-1], along, dtype)
        if layout[-1] in along and (rows := _loop_over_rows(loops, access)):
            nest.headers[rows].mark(Mark.PREFETCH, _ROWS_AHEAD)
        lanes = nest.headers[layout[-1]].number(Mark.VECTORIZE)
        if layout[-1] in along and dtype.kind == "f" and lanes and lanes == constant_value(extents[-1]):
            Mark.FILLS.put(nest.headers[layout[-1]])
        elif layout[-1].has(Mark.VECTORIZE) and not dtype.is_exact:
            _pad(_CopyNest(build, at), scratch, layout)
    with build.at(InsertPoint.before(access)):
        staged = build.value(teal.AccessOp(scratch.result, _trips(build, layout)))
    access.result.replace_all_uses_with(staged)
    build.erase(access)


def _loop_over_rows(loops: list[loop.ForOp], access: teal.AccessOp) -> loop.ForOp | None:
    """The processor does not foresee where the short run in the next row starts."""
    dimensions = tensor_type_of(access.tensor.type).format.dimensions
    rows = [access.subscripts[each] for each in dimensions[-2:-1] if access.outside is None]
    return next((each for each in loops if each.counter in rows), None)


def _is_sliver(header: loop.ForOp) -> bool:
    return header.has(Mark.TILE) and header.number(Mark.TILE) == header.number(Mark.UNROLL)


@dataclass
class _CopyNest:
    """Loops like some of those inside `at`."""

    build: Builder
    at: loop.ForOp
    headers: dict[loop.ForOp, loop.ForOp] = field(default_factory=dict[loop.ForOp, loop.ForOp])
    copies: dict[SSAValue, SSAValue] = field(default_factory=dict[SSAValue, SSAValue])

    def copy_of(self, value: SSAValue) -> SSAValue:
        if (
            value not in self.copies
            and isinstance(op := value.owner, Operation)
            and is_defined_in(value, self.at)
        ):
            for operand in op.operands:
                self.copy_of(operand)
            self.build.insert(op.clone(self.copies))
        return self.copies.get(value, value)

    @contextmanager
    def loops(self, originals: Sequence[loop.ForOp]) -> Generator[None]:
        with ExitStack() as nest:
            for each in originals:
                header = loop.ForOp(
                    each.label.data, self.copy_of(each.start), self.copy_of(each.stop), each.step
                )
                self.headers[each], self.copies[each.counter] = header, header.counter
                nest.enter_context(self.build.inside(header))
            yield


def _speed_up(
    headers: dict[loop.ForOp, loop.ForOp], last: loop.ForOp, along: list[loop.ForOp], dtype: DType
) -> None:
    """Vectorize the copy along its `last` dimension. The source is contiguous `along` some loops."""
    tile = last.number(Mark.TILE)
    lanes = min(
        _COPY_BITS // dtype.real.bits, _MOST_COPY_LANES, 1 << ((tile or _MOST_COPY_LANES) - 1).bit_length()
    )
    if last.step != 1:
        return
    if last in along:
        headers[last].mark(Mark.VECTORIZE, lanes)
    elif last.has(Mark.VECTORIZE):
        if tile == last.number(Mark.VECTORIZE) or not tile:
            lanes = min(lanes, _SIDE)
        headers[last].mark(Mark.VECTORIZE, lanes)
        is_long = (constant_value(along[-1].stop) or lanes) >= lanes if along else False
        if is_long and dtype.kind != "c":
            headers[along[-1]].mark(Mark.UNROLL, lanes)


def _pad(nest: _CopyNest, scratch: loop.BufferOp, layout: list[loop.ForOp]) -> None:
    """Fill up the last tile with zeros. It is read in whole vectors, and stray subnormals are slow."""
    build, (*others, lanes) = nest.build, layout
    if constant_value(scratch.extents[-1]) != lanes.number(Mark.VECTORIZE):
        return
    first = [each for each in others if each.is_ancestor(lanes)]
    with nest.loops(first):
        filled = build.sub(nest.copy_of(lanes.stop), nest.copy_of(lanes.start))
        padding = loop.ForOp("padding", filled, scratch.extents[-1])
        padding.mark(
            Mark.VECTORIZE, min(_MOST_COPY_LANES, _COPY_BITS // dtype_of(scratch.initial.type).real.bits)
        )
        with build.inside(padding), nest.loops(others[len(first) :]):
            place = [*_trips(build, [nest.headers[each] for each in others]), padding.counter]
            build.insert(loop.UpdateOp("assign", scratch.target, place, scratch.initial))


def _in_storage_order(loops: list[loop.ForOp], access: teal.AccessOp) -> list[loop.ForOp]:
    """The copy reads its source from start to end, since that is the one which is not in the cache."""
    subscripts = [access.subscripts[each] for each in tensor_type_of(access.tensor.type).format.dimensions]
    moved = {each: dependents(each, each.counter) for each in loops}
    places = {each: next(n for n, value in enumerate(subscripts) if value in moved[each]) for each in loops}
    # Of a window and the loop that slides it, the longer is better inside.
    return sorted(loops, key=lambda each: (places[each], each.has(Mark.VECTORIZE)))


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
