"""Define `teal_is_stopped`, and let the loops that may run long ask it at the end of each iteration.

    ^body: ...; br ^test   becomes   ^body: ...; cond_br teal_is_stopped(), ^exit, ^test

A loop leaves as the check before its nest would, and a task just returns. An innermost loop over an array is
left alone, since memory bounds its length. Runs after `convert-to-llvm`.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, SymbolRefAttr, i1, i64
from xdsl.ir import Block
from xdsl.passes import ModulePass

from teal_xdsl.backend.reports import STOP_FLAG
from teal_xdsl.ir.analysis import erase
from teal_xdsl.ir.functions import set_inlined
from teal_xdsl.ir.hosting import HOSTED, IS_STOPPED, POLLED
from teal_xdsl.ir.llvm_builder import Builder, Edge, ModuleBuilder

_MONOTONIC = 2


def _define_flag(module: ModuleBuilder, declaration: llvm.FuncOp) -> None:
    erase(declaration)
    module.add(llvm.GlobalOp(i64, STOP_FLAG, "external", value=IntegerAttr(0, i64), alignment=64))
    with module.define(IS_STOPPED, [], i1) as (build, _):
        flag = build.add(llvm.LoadOp(build.address_of(STOP_FLAG), i64, 8, _MONOTONIC)).results[0]
        build.return_(build.compare(flag, "ne", 0))
        set_inlined(build.function, True)


def _exit_of_check(block: Block) -> Edge | None:
    asks = any(isinstance(op, llvm.CallOp) and op.callee == SymbolRefAttr(IS_STOPPED) for op in block.ops)
    end = block.last_op
    return (end.else_block, end.else_arguments) if asks and isinstance(end, llvm.CondBrOp) else None


def _poll_in(module: ModuleBuilder, function: llvm.FuncOp) -> None:
    blocks, build = list(function.body.blocks), Builder(module, function)
    places = {block: place for place, block in enumerate(blocks)}
    exit: Edge | None = None
    if ".task" in function.sym_name.data:
        function.body.add_block(returning := Block([llvm.ReturnOp()]))
        exit = returning, []
    latest_end = -1
    for place, block in enumerate(blocks):
        exit, jump = _exit_of_check(block) or exit, block.last_op
        if not (exit and isinstance(jump, llvm.BrOp)) or (start := places[jump.successor]) > place:
            continue
        if not any(len(each.last_op.successors) > 1 for each in blocks[start : place + 1] if each.last_op):
            continue  # The blocks that free memory branch backwards too.
        ops = [op for each in blocks[start : place + 1] for op in each.ops]
        if latest_end >= start or not any(op.name == "llvm.getelementptr" for op in ops):
            build.block, again = block, (jump.successor, tuple(jump.operands))
            erase(jump)
            build.branch(build.call_for(i1, IS_STOPPED), exit, again)
        latest_end = place


@dataclass(frozen=True)
class PollInterrupts(ModulePass):
    name = "poll-interrupts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [each for each in op.ops if isinstance(each, llvm.FuncOp)]
        module = ModuleBuilder(op)
        for function in functions:
            if function.sym_name.data == IS_STOPPED and not function.body.blocks:
                _define_flag(module, function)
            elif function.body.blocks and POLLED in op.attributes and IS_STOPPED in module.symbols:
                _poll_in(module, function)
        for used in (HOSTED, POLLED):
            op.attributes.pop(used, None)
