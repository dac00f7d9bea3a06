"""Lower checks and allocations to branches, and free each allocation after its last use.

loop.check %ok else 1   becomes   cf.cond_br %ok, ^next, ^fail   with   ^fail: free what is live; return 1
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import cf, func
from xdsl.dialects.builtin import FixedBitwidthType, IntegerAttr, MemRefType, ModuleOp, i32, i64
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop, memref
from teal_xdsl.ir.analysis import error_at, top_level
from teal_xdsl.ir.builder import Builder, constant_value, element_type
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.model.signature import Status
from teal_xdsl.passes.entries import check_size
from teal_xdsl.passes.huge_pages import ask_for_huge_pages

_ALIGNMENT = 64


class AllocateAndFree(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.AllocateOp, rewriter: PatternRewriter) -> None:
        build, escapes = Builder(rewriter), "escapes" in op.attributes
        check_size(build, op.extents)
        # Upstream aligns by moving the pointer, which the caller could then not pass to `free`.
        alignment = None if escapes else IntegerAttr(_ALIGNMENT, i64)
        array = build.value(memref.AllocOp(op.extents, [], op.result.type, alignment))
        address = build.value(memref.ExtractAlignedPointerAsIndexOp(array))
        is_allocated = build.compare("ne", address, 0)
        is_empty = (build.compare("eq", extent, 0) for extent in op.extents)
        check = build.insert(loop.CheckOp(build.any(is_allocated, *is_empty), Status.OUT_OF_MEMORY))
        ask_for_huge_pages(build, address, _size_in_bytes(build, array, op.extents))
        rewriter.replace(op, [], [array])
        if not escapes:
            users = {check, *_top_level_users(array)}
            last = next(each for each in reversed(build.point.block.ops) if each in users)
            rewriter.insert(memref.DeallocOp.get(array), InsertPoint.after(last))


def _size_in_bytes(build: Builder, array: SSAValue, extents: Sequence[SSAValue]) -> SSAValue:
    element = element_type(array.type)
    return reduce(
        build.mul, extents, build.constant(element.size if isinstance(element, FixedBitwidthType) else 8)
    )


def _top_level_users(array: SSAValue) -> set[Operation]:
    users: set[Operation] = set()
    for use in array.uses:
        users.add(top_level(use.operation))
        for view in use.operation.results:
            if isinstance(view.type, MemRefType):
                users |= _top_level_users(view)
    return users


class ChecksToBranches(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        live: list[SSAValue] = []
        exits: dict[tuple[object, ...], Block] = {}
        for each in list(op.body.blocks[0].ops) if op.body.blocks else ():
            if isinstance(each, memref.AllocOp):
                live.append(each.memref)
            elif isinstance(each, memref.DeallocOp) and each.memref in live:
                live.remove(each.memref)
            elif isinstance(each, loop.CheckOp):
                assert each.parent is not None and each.next_op is not None
                if constant_value(each.condition) != 1:
                    if (key := (each.status, *live)) not in exits:
                        exits[key] = _exit_block(build, op, each, live)
                    rest = each.parent.split_before(each.next_op)
                    branch = cf.ConditionalBranchOp(each.condition, rest, [], exits[key], [])
                    rewriter.insert(branch, InsertPoint.before(each))
                rewriter.erase(each)


def _exit_block(build: Builder, function: func.FuncOp, check: loop.CheckOp, live: list[SSAValue]) -> Block:
    if list(function.function_type.outputs) != [i32]:
        raise error_at(check, "expected a function that returns an i32, for the status of a failed check")
    function.body.add_block(block := Block())
    with build.at(InsertPoint.at_end(block)):
        for array in live:
            build.insert(memref.DeallocOp.get(array))
        build.insert(func.ReturnOp(build.constant(check.status.data, i32)))
    return block


@dataclass(frozen=True)
class LowerChecks(ModulePass):
    name = "loop-lower-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, AllocateAndFree())
        apply_patterns(op, ChecksToBranches(), top_level_only=True)
