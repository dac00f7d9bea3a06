"""Fuse affine loops that have the same range and use the same memory, and then the loops inside them.

    for i { t[i] = a[i] };  for i { y[i] = t[i] }   becomes   for i { t[i] = a[i];  y[i] = t[i] }

That is legal if no iteration of the second loop depends on a later one of the first. The fused loop takes the
second's place, so what stands between them and depends on the first is put off until afterwards.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from xdsl.context import Context
from xdsl.dialects import cf, func
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import affine, memref
from teal_xdsl.ir.analysis import find, inputs
from teal_xdsl.ir.builder import Builder
from teal_xdsl.passes.affine import loops
from teal_xdsl.passes.affine.dependence import Facts, meetings
from teal_xdsl.passes.affine.formulas import starts, stops
from teal_xdsl.passes.affine.memory import accesses_in, is_allocation, is_private, may_conflict, origins


def _only_gives_up(block: Block, seen: frozenset[Block] = frozenset()) -> bool:
    *cleanup, end = block.ops
    returns_no_memory = not any(isinstance(type, MemRefType) for type in end.operand_types)
    only_frees = all(isinstance(op, memref.DeallocOp) for op in cleanup)
    if isinstance(end, cf.BranchOp) and end.successor not in seen:
        return only_frees and _only_gives_up(end.successor, seen | {block})
    return isinstance(end, func.ReturnOp) and returns_no_memory and only_frees


def _later_ops(first: affine.ForOp) -> Iterator[Operation]:
    """The ops that follow a loop. One that only fills allocations need not run if a check after it fails."""
    written = [each.memory for each in accesses_in(first) if each.is_write]
    is_unseen = not first.results and all(each and all(map(is_allocation, origins(each))) for each in written)
    op = first.next_op
    while op:
        yield op
        if isinstance(op, cf.ConditionalBranchOp) and is_unseen and _only_gives_up(op.else_block):
            op = op.then_block.first_op if op.then_block.has_one_use() else None
        else:
            op = op.next_op


def _depends_on(later: Operation, earlier: Sequence[Operation]) -> bool:
    if any(value.owner in earlier for value in inputs(later)):
        return True
    accesses = accesses_in(later)
    return any(may_conflict(a, b) for op in earlier for a in accesses_in(op) for b in accesses)


def _have_same_range(first: affine.ForOp, second: affine.ForOp) -> bool:
    facts = Facts()
    left, right = (
        ([*map(facts.formula, starts(op))], [*map(facts.formula, stops(op))], loops.step_of(op))
        for op in (first, second)
    )
    return left == right


def _obstacle(first: affine.ForOp, second: affine.ForOp, put_off: Sequence[Operation]) -> str | None:
    if not _have_same_range(first, second):
        return "their ranges differ"
    if any(value.owner is first for value in inputs(second)):
        return "the second uses a result of the first"
    if _depends_on(second, put_off) or any(op.parent is not second.parent or op.successors for op in put_off):
        return "something that must stay between them is in the way"
    for meeting in meetings(first, second):
        if meeting.facts.allow(nonnegatives=[meeting.distance(first, second) * -1 - 1]):
            return f"{meeting}, in a later iteration"
    return None


def _fuse(first: affine.ForOp, second: affine.ForOp, put_off: Sequence[Operation]) -> Operation:
    build, split = Builder(PatternRewriter(InsertPoint.before(second))), len(first.inits)

    def body(counter: SSAValue, carried: loops.Values) -> loops.Values:
        yielded = loops.move_body(build, first, [counter, *carried[:split]])
        return [*yielded, *loops.move_body(build, second, [counter, *carried[split:]])]

    bounds = starts(first), stops(first), loops.step_of(first)
    results = loops.build_for(
        build, loops.counter_of(first).name_hint, bounds, [*first.inits, *second.inits], body
    )
    fused = second.prev_op
    assert fused is not None
    fused.location = first.location
    for op in put_off:
        op.detach()
        Rewriter.insert_op(op, InsertPoint.before(second))
    Rewriter.replace_op(first, [], results[:split])
    Rewriter.replace_op(second, [], results[split:])
    return fused


@dataclass(frozen=True)
class FuseLoops(loops.AffinePass):
    name = "affine-loop-fusion"
    mode: Literal["greedy", "producer", "sibling"] = "greedy"
    """Fuse a loop with one that uses what it writes, with one that reads what it reads, or with either."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pending = find(op, affine.ForOp)[::-1]
        while pending:
            first = pending.pop()
            if first.parent and (fused := self.fuse_with_later(first)):
                again = [each for each in fused.walk() if isinstance(each, affine.ForOp)]
                pending = [each for each in pending if each not in again] + again[::-1]

    def fuse_with_later(self, first: affine.ForOp) -> Operation | None:
        put_off: list[Operation] = []
        for op in _later_ops(first):
            if isinstance(op, affine.ForOp) and self.share_memory(first, op):
                if not (reason := _obstacle(first, op, put_off)):
                    return _fuse(first, op, put_off)
                self.decline(first, f"cannot fuse {loops.name_of(first)} with {loops.name_of(op)}: {reason}")
            if _depends_on(op, [first, *put_off]):
                put_off.append(op)
        return None

    def share_memory(self, first: affine.ForOp, second: affine.ForOp) -> bool:
        used = {access.memory for access in accesses_in(second)}
        return any(
            self.mode in ("greedy", "producer" if access.is_write else "sibling")
            for access in accesses_in(first)
            if access.memory in used and not is_private(access.memory, first)
        )
