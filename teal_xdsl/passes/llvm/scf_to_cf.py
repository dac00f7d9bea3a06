"""Turn structured control flow into blocks and branches.

    scf.for %i = %start to %stop step %step { body }

becomes

      cf.br ^test(%start : index)
    ^test(%i : index):
      %more = arith.cmpi slt, %i, %stop : index
      cf.cond_br %more, ^body, ^after
    ^body:
      body
      %next = arith.addi %i, %step overflow<nsw> : index
      cf.br ^test(%next : index)
    ^after:

An `scf.parallel` that `outline-parallel` has not taken becomes serial loops. Outer ops are lowered first, so
each pattern finds its regions as single blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects.arith import CmpiOp
from teal_xdsl.ir.attributes import segments
from teal_xdsl.ir.llvm_builder import Edge
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.ir.unsupported import unsupported

# Lets LLVM count a loop's trips, whatever its step.
_NO_OVERFLOW = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


def _split(op: Operation) -> tuple[Block, Block]:
    """The blocks before and after `op`. The second starts with `op`, and takes its results as arguments."""
    before = op.parent
    assert before is not None
    return before, before.split_before(op, arg_types=op.result_types)


def _place(block: Block, after: Block) -> Block:
    assert after.parent is not None
    after.parent.insert_block_before(block, after)
    return block


def _inline(region: Region, after: Block, rewriter: PatternRewriter) -> tuple[Block, Sequence[SSAValue]]:
    """Move a region's block out, without its terminator. Gives the block and the terminator's operands."""
    block = _place(region.detach_block(region.block), after)
    terminator = block.last_op
    assert terminator is not None
    operands = tuple(terminator.operands)
    rewriter.erase(terminator)
    return block, operands


def _append(block: Block, rewriter: PatternRewriter, *ops: Operation) -> None:
    rewriter.insert(ops, InsertPoint.at_end(block))


def _jump(target: Block, *arguments: SSAValue) -> Operation:
    return cf.BranchOp.create(operands=arguments, successors=[target])


def _branch(condition: SSAValue, then: Edge, otherwise: Edge) -> Operation:
    return cf.ConditionalBranchOp.create(
        operands=[condition, *then[1], *otherwise[1]],
        successors=[then[0], otherwise[0]],
        properties={"operandSegmentSizes": segments(1, len(then[1]), len(otherwise[1]))},
    )


def _lower_if(op: scf.IfOp, rewriter: PatternRewriter) -> None:
    before, after = _split(op)
    targets = [after, after]
    for side, region in enumerate(op.regions):
        if region.blocks:
            targets[side], results = _inline(region, after, rewriter)
            _append(targets[side], rewriter, _jump(after, *results))
    _append(before, rewriter, _branch(op.cond, (targets[0], []), (targets[1], [])))
    rewriter.replace(op, [], after.args)


def _lower_for(op: scf.ForOp, rewriter: PatternRewriter) -> None:
    before, after = _split(op)
    test = _place(Block(arg_types=op.body.block.arg_types), after)
    for old, new in zip(op.body.block.args, test.args, strict=True):
        new.name_hint = old.name_hint
        old.replace_all_uses_with(new)
    body, yielded = _inline(op.body, after, rewriter)
    for argument in reversed(body.args):
        body.erase_arg(argument)

    index, *carried = test.args
    more, following = CmpiOp(index, op.ub, "slt"), arith.AddiOp(index, op.step, overflow=_NO_OVERFLOW)
    _append(before, rewriter, _jump(test, op.lb, *op.iter_args))
    _append(test, rewriter, more, _branch(more.result, (body, []), (after, carried)))
    _append(body, rewriter, following, _jump(test, following.result, *yielded))
    rewriter.replace(op, [], after.args)


def _lower_while(op: scf.WhileOp, rewriter: PatternRewriter) -> None:
    before, after = _split(op)
    test, (more, *forwarded) = _inline(op.before_region, after, rewriter)
    body, yielded = _inline(op.after_region, after, rewriter)
    _append(before, rewriter, _jump(test, *op.arguments))
    _append(test, rewriter, _branch(more, (body, forwarded), (after, forwarded)))
    _append(body, rewriter, _jump(test, *yielded))
    rewriter.replace(op, [], after.args)


def _lower_parallel(op: scf.ParallelOp, rewriter: PatternRewriter) -> None:
    if op.results:
        raise unsupported(op, "it has reductions")
    body, loops = op.body.block, list[scf.ForOp]()
    assert body.last_op is not None
    rewriter.erase(body.last_op)
    inside = InsertPoint.before(op)
    for start, stop, step in zip(op.lowerBound, op.upperBound, op.step, strict=True):
        end = scf.YieldOp()
        loops.append(
            rewriter.insert(scf.ForOp(start, stop, step, [], Block([end], arg_types=[start.type])), inside)
        )
        inside = InsertPoint.before(end)
    rewriter.inline_block(body, inside, [loop.body.block.args[0] for loop in loops])
    rewriter.erase(op)
    for loop in loops:
        _lower_for(loop, rewriter)


@dataclass(frozen=True)
class ConvertScfToCf(ModulePass):
    """Turn structured control flow into blocks and branches."""

    name = "convert-scf-to-cf"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        patterns = ByType(
            {
                scf.IfOp: _lower_if,
                scf.ForOp: _lower_for,
                scf.WhileOp: _lower_while,
                scf.ParallelOp: _lower_parallel,
            }
        )
        apply_patterns(op, patterns)
