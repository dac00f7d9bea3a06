"""Running several iterations of a loop in step, which vectorizing and unroll-and-jam both do.

What does not depend on the loop's counter is *uniform*, and is done once for all. The rest is *varying*.
"""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from teal_xdsl.dialects import loop, memref, vector
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import is_defined_in
from teal_xdsl.ir.builder import Builder


def access_of(op: Operation) -> tuple[SSAValue, Sequence[SSAValue]] | None:
    match op:
        case memref.LoadOp() | memref.StoreOp():
            return op.memref, op.indices
        case loop.ReadOp():
            return op.source, op.subscripts
        case loop.UpdateOp():
            return op.target, op.subscripts
        case _:
            return None


def written_memory(op: Operation) -> SSAValue | None:
    if isinstance(op, loop.UpdateOp | vector.ScatterOp):
        return op.operands[0]
    return op.memref if isinstance(op, memref.StoreOp) else None


def varying_values(header: loop.ForOp) -> set[SSAValue]:
    """A cell inside the loop is varying too once anything varying is written to it."""
    varying, size = {header.counter}, 0
    while size < (size := len(varying)):
        for op in header.body.walk():
            if not varying.isdisjoint(op.operands):
                varying.update(op.results)
                # Under a mask, even a uniform value reaches only some lanes.
                for writer in op.walk() if Mark.MASKABLE.on(op) else [op]:
                    if (memory := written_memory(writer)) and is_defined_in(memory, header):
                        varying.add(memory)
    return varying


def obstacle(header: loop.ForOp, varying: set[SSAValue], has_masks: bool = False) -> str | None:
    """Why the iterations cannot run in step, if they cannot."""
    for op in header.body.walk():
        decides = op.regions or isinstance(op, scf.ConditionOp | scf.YieldOp)
        if decides and not varying.isdisjoint(op.operands) and not (has_masks and Mark.MASKABLE.on(op)):
            return "the loops or tests inside it differ from one iteration to the next"
        if isinstance(op, vector.ScatterOp) and (
            header.has(Mark.REDUCTION) or varying.isdisjoint([*op.indices, op.offsets])
        ):
            return "its iterations scatter to the same entries"
        if isinstance(op, loop.ParallelOp):
            return "a loop inside it is parallel"
        memory = written_memory(op)
        if memory and memory in varying and not isinstance(memory.owner, memref.AllocaOp):
            return "each iteration fills scratch memory"
        if isinstance(op, memref.StoreOp) and not is_defined_in(op.memref, header):
            return "its iterations append to a sparse result, one after another"
    return None


def is_per_iteration(op: Operation, header: loop.ForOp, varying: set[SSAValue]) -> bool:
    """Adding a uniform value to memory outside the loop must still happen once for each iteration."""
    if (
        isinstance(op, loop.UpdateOp)
        and op.kind.data in ("add", "mul")
        and not is_defined_in(op.target, header)
    ):
        return True
    return not (varying.isdisjoint(op.operands) and varying.isdisjoint(op.results))


def whole_groups(
    build: Builder, header: loop.ForOp, size: int, stop: SSAValue | None = None
) -> tuple[loop.ForOp, SSAValue]:
    """An empty loop over the whole groups of `size` iterations, and where the iterations left over start."""
    span, stop = size * header.step, stop or header.stop
    groups = loop.ForOp(header.label.data, header.start, build.sub(stop, span - header.step), span)
    trips = build.ceildiv(build.max(build.sub(stop, header.start), 0), header.step)
    return groups, build.add(header.start, build.mul(build.div(trips, size), span))


def copy_header(build: Builder, op: Operation, copies: dict[SSAValue, SSAValue]) -> Operation:
    """A copy of an op with regions, whose blocks are empty."""
    copy = build.insert(op.clone_without_regions(copies))
    for old, new in zip(op.regions, copy.regions, strict=True):
        for block in old.blocks:
            new.add_block(Block(arg_types=block.arg_types))
            for argument, fresh in zip(block.args, new.block.args, strict=True):
                copies[argument], fresh.name_hint = fresh, argument.name_hint
    return copy
