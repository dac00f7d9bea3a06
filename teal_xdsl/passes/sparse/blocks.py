"""Give the whole blocks of a blocked tensor loops of constant length, which unroll into a tile of registers.

for i { ... i / 2 ... i % 2 ... }
becomes   for b { if b is whole { for t < 2 {unroll} { ... b ... t ... } } else { for i in b ... } }
"""

from xdsl.dialects import func, scf
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import arith, loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import find, is_defined_in
from teal_xdsl.ir.builder import Builder, constant_value

_LONGEST_UNROLLED = 8
_ENTRIES_AHEAD = 256
_MOST_LANES = 192
"""In all the copies together. More would not stay in registers."""
_HARMLESS_MARKS = {Mark.REDUCTION, Mark.TO_END, Mark.BLOCK}


class UnrollBlockRows(RewritePattern):
    """The rows of a block share their fiber, so their copies of the loops inside are jammed."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        sizes = {
            constant_value(each.rhs) for each in _users(op.counter) if isinstance(each, arith.FloorDivSIOp)
        }
        inner = find(op, loop.ForOp)
        if len(sizes) != 1 or not (size := sizes.pop()) or not any(map(Mark.BLOCK.on, inner)):
            return
        lanes = max(each.number(Mark.VECTORIZE) or 1 for each in inner)
        if not _can_unroll(op, size) or lanes * size > _MOST_LANES:
            return
        build = Builder(rewriter)
        blocks = loop.ForOp(op.label.data, build.div(op.start, size), build.ceildiv(op.stop, size))
        with build.inside(blocks) as (block,):
            first = build.mul(block, size)
            op.operands = [build.max(first, op.start), build.min(build.add(first, size), op.stop)]
            Mark.TO_END.take(op)
            _add_whole_version(build, op, size, block)
        for each in inner:
            Mark.BLOCK.take(each)


class UnrollBlockColumns(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        size = op.number(Mark.BLOCK)
        Mark.BLOCK.take(op)
        build = Builder(rewriter)
        if size and _can_unroll(op, size):
            _prefetch_values(build, _add_whole_version(build, op, size, None))
        elif size and op.has(Mark.VECTORIZE):
            _prefetch_values(build, op)


def _users(value: SSAValue) -> list[Operation]:
    return [use.operation for use in value.uses if use.index == 0]


def _can_unroll(op: loop.ForOp, size: int) -> bool:
    """Not a loop that has steps of its own, that searches or appends, or whose order decides an entry."""
    if size > _LONGEST_UNROLLED or op.step != 1 or not _HARMLESS_MARKS.issuperset(op.attributes):
        return False
    if any(
        isinstance(each, func.CallOp | scf.WhileOp | memref.StoreOp | loop.ParallelOp)
        for each in op.body.walk()
    ):
        return False
    outer = [each for each in find(op, loop.UpdateOp) if not is_defined_in(each.target, op)]
    return all(each.kind.data != "assign" or op.counter in each.subscripts for each in outer)


def _add_whole_version(build: Builder, op: loop.ForOp, size: int, block: SSAValue | None) -> loop.ForOp:
    """Of a loop that stays inside one block. It remains, for a block that its bounds cut."""
    is_whole = build.compare("eq", build.sub(op.stop, op.start), size)
    versions = build.insert(scf.IfOp(is_whole, [], [scf.YieldOp()], [scf.YieldOp()]))
    whole = loop.ForOp(op.label.data, build.constant(0), build.constant(size))
    if op.has(Mark.REDUCTION):
        whole.mark(Mark.REDUCTION)
    whole.mark(Mark.UNROLL, size)
    with build.at(InsertPoint.at_start(versions.true_region.block)), build.inside(whole):
        counter = build.add(op.start, whole.counter)
        copies = {op.counter: counter}
        for each in op.body.block.ops:
            build.insert(each.clone(copies))
    for each in _users(counter):
        if isinstance(each, arith.RemUIOp | arith.FloorDivSIOp) and constant_value(each.rhs) == size:
            if isinstance(each, arith.RemUIOp):
                each.result.replace_all_uses_with(whole.counter)
            elif block:
                each.result.replace_all_uses_with(block)
    op.detach()
    build.inserter.insert(op, InsertPoint.at_start(versions.false_region.block))
    return whole


def _prefetch_values(build: Builder, whole: loop.ForOp) -> None:
    """Once for each row of a block. Short fibers keep the processor from running far enough ahead."""
    for load in find(whole, memref.LoadOp):
        at = load.indices[0].owner if len(load.indices) == 1 else None
        if isinstance(at, arith.AddiOp) and at.rhs is whole.counter:
            with build.at(InsertPoint.before(load)):
                build.insert(memref.PrefetchOp(load.memref, [build.add(at.lhs, _ENTRIES_AHEAD)]))
