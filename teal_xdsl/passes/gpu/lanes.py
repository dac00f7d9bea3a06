"""Turn each `loop.parallel` into a launch, in which a group of lanes takes each chunk.

    loop.parallel chunk { for j {vectorize = 8} { sum += v };  y[chunk] = sum }
    becomes   gpu.launch { for j = lane step 8 { part += v };  sum += shuffled(part);  if lane == 0 { y... } }

The lanes of a group run everything outside the marked loops together, and only the first of them writes
there. Where that could change the answer, a group is one thread. Filling and copying get threads too.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu
from xdsl.dialects.builtin import AnyFloat, IntegerType, MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.core.atomics import atomic_kind
from teal_xdsl.core.target import WARP
from teal_xdsl.dialects import loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir import updates
from teal_xdsl.ir.analysis import ancestors, erase, find, is_defined_in, is_top_level, linear_form
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.gpu.spread import spread_flat
from teal_xdsl.passes.gpu.threads import BLOCK, Group, launch

Write = loop.UpdateOp | memref.StoreOp


def _target(write: Write) -> SSAValue:
    return write.target if isinstance(write, loop.UpdateOp) else write.memref


def _allocation(array: SSAValue) -> SSAValue:
    """Of which it may be a view."""
    op = array.owner
    is_view = isinstance(op, memref.CastOp | memref.ReinterpretCastOp | memref.ExtractStridedMetaDataOp)
    return _allocation(op.operands[0]) if is_view else array


def _is_private(array: SSAValue, scope: Operation) -> bool:
    return isinstance(array.owner, memref.AllocaOp) and is_defined_in(array, scope)


def _writes_in(scope: Operation) -> list[Write]:
    """To memory that outlives it."""
    return [op for op in walk(scope) if isinstance(op, Write) and not _is_private(_target(op), scope)]


def _read_in(scope: Operation) -> set[SSAValue]:
    readers = [op for op in walk(scope) if isinstance(op, memref.LoadOp | loop.ReadOp | func.CallOp)]
    return {_allocation(each) for op in readers for each in op.operands if isinstance(each.type, MemRefType)}


def _is_sum(write: Write) -> bool:
    return isinstance(write, loop.UpdateOp) and write.kind.data != "assign" and not write.subscripts


def _can_have_lanes(op: loop.ForOp, is_atomic: bool) -> bool:
    writes = _writes_in(op)
    if _read_in(op) & {_allocation(_target(each)) for each in writes}:
        return False
    kinds: dict[SSAValue, str] = {}
    for write in writes:
        if not isinstance(write, loop.UpdateOp):
            return False
        if not write.subscripts:
            is_one_kind = kinds.setdefault(write.target, write.kind.data) == write.kind.data
            if not (_is_sum(write) and is_one_kind and isa(write.value.type, IntegerType | AnyFloat)):
                return False
        elif not (is_atomic or any(_moves_with(each, op) for each in write.subscripts)):
            return False
    return True


def _moves_with(subscript: SSAValue, op: loop.ForOp) -> bool:
    """Whether each iteration gives it another value."""
    factor, rest = linear_form(subscript).split(op.counter)
    return factor != 0 and not any(is_defined_in(value, op) for value in rest.coefficients)


def _loops_with_lanes(kernel: loop.ParallelOp, writers: set[str]) -> list[loop.ForOp]:
    written = {_allocation(_target(each)) for each in _writes_in(kernel)}
    if written & _read_in(kernel) or any(
        call.callee.string_value() in writers for call in find(kernel, func.CallOp)
    ):
        return []
    chosen: list[loop.ForOp] = []
    for each in find(kernel, loop.ForOp):
        is_marked = (each.number(Mark.VECTORIZE) or 1) > 1 and not set(chosen).intersection(ancestors(each))
        if is_marked and _can_have_lanes(each, Mark.ATOMIC.on(kernel)):
            chosen.append(each)
    return chosen


def _give_lanes(build: Builder, op: loop.ForOp, group: Group, must_wait: bool) -> None:
    parts: dict[SSAValue, tuple[str, SSAValue]] = {}
    with build.at(InsertPoint.before(op)):
        for write in filter(_is_sum, _writes_in(op)):
            assert isinstance(write, loop.UpdateOp)
            if write.target not in parts:
                start = updates.identity(build, write.kind.data, write.value.type)
                parts[write.target] = write.kind.data, build.variable(start, "part")
            write.operands[0] = parts[write.target][1]
        if must_wait:
            group.wait()
        start = build.add(op.start, build.mul(group.lane, op.step))
        spaced = build.insert(
            loop.ForOp(op.label.data, start, op.stop, op.step * group.size, body=op.detach_region(0))
        )
        Mark.VECTORIZE.put(spaced, group.size)
        if must_wait:
            group.wait()
        for total, (kind, part) in parts.items():
            for distance in (2**bit for bit in range(group.size.bit_length() - 1)):
                build.insert(loop.UpdateOp(kind, part, [], group.exchange(build.load(part), distance)))
            build.insert(loop.UpdateOp(kind, total, [], build.load(part)))
    erase(op)


def _make_atomic(build: Builder, write: Write) -> Operation:
    if not isinstance(write, loop.UpdateOp) or not is_top_level(write.target):
        return write
    if not (kind := atomic_kind(write.kind.data, dtype_of(write.value.type))):
        return write
    with build.at(InsertPoint.before(write)):
        atomic = build.insert(memref.AtomicRMWOp(kind, write.value, write.target, write.subscripts))
    erase(write)
    return atomic


def _launch(kernel: loop.ParallelOp, writers: set[str]) -> None:
    build, loops = Builder(InsertPoint.before(kernel)), _loops_with_lanes(kernel, writers)
    size = min(
        2 ** (max((each.number(Mark.VECTORIZE) or 1 for each in loops), default=1).bit_length() - 1), WARP
    )
    for each in find(kernel, loop.ForOp):
        Mark.VECTORIZE.take(each)
    # Lanes may update entries that other lanes have written, or are about to.
    arrays = [_target(each) for each in _writes_in(kernel)]
    must_wait = len(set(arrays)) < len(arrays) or any(
        isinstance(each, loop.UpdateOp) and each.kind.data != "assign" for each in _writes_in(kernel)
    )
    must_wait &= not Mark.ATOMIC.on(kernel)
    with launch(build, build.ceildiv(build.mul(kernel.workers, size), BLOCK)):
        group = Group(build, size)
        for each in loops:
            _give_lanes(build, each, group, must_wait)
        for write in _writes_in(kernel):
            op = _make_atomic(build, write) if Mark.ATOMIC.on(kernel) else write
            if size > 1 and not any(map(Mark.VECTORIZE.on, ancestors(op))):
                with build.at(InsertPoint.before(op)), build.when(build.compare("eq", group.lane, 0)):
                    op.detach()
                    build.insert(op)
        with (
            build.when(build.compare("slt", group.number, kernel.workers)),
            build.loop(group.number, kernel.chunks, kernel.workers) as chunk,
        ):
            build.inline(kernel.body.block, [group.number, chunk])
    erase(kernel)


def _prepare(op: Operation) -> None:
    """An op of the host's, to which no step has given threads."""
    if isinstance(op, loop.ParallelOp | gpu.LaunchOp):
        return
    if isinstance(op, func.FuncOp) or find(op, loop.ParallelOp) or find(op, gpu.LaunchOp):
        for inner in [inner for region in op.regions for block in region.blocks for inner in block.ops]:
            _prepare(inner)
        return
    if not isinstance(op, loop.ForOp):
        return
    build, loops = Builder(InsertPoint.before(op)), [op, *find(op, loop.ForOp)]
    if op.label.data in ("fill", "copy") and not any(map(_is_sum, _writes_in(op))):
        if all(each.label == op.label and is_top_level(each.stop) for each in loops):
            spread_flat(build, loops)
    elif any(each.has(Mark.VECTORIZE) for each in loops):
        with build.inside(loop.ParallelOp(build.constant(1), build.constant(1))):
            op.detach()
            build.insert(op)


@dataclass(frozen=True)
class MapLanes(ModulePass):
    name = "gpu-map-lanes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [each for each in op.ops if isinstance(each, func.FuncOp)]
        writers = {each.sym_name.data for each in functions if _writes_in(each)}
        for function in functions:
            _prepare(function)
        for kernel in find(op, loop.ParallelOp):
            _launch(kernel, writers)
