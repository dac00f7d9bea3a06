"""Hand the iterations of a parallel loop to the thread pool, as tasks.

    scf.parallel (%task) = (%c0) to (%tasks) step (%c1) { body, which uses %a and %n }

becomes

    %context = builtin.unrealized_conversion_cast %a, %n : memref<?xf64>, index to !llvm.ptr
    llvm.call @teal_parallel_run(@teal.f.task0, %context, %tasks)

and a function `@teal.f.task0(%context, %task)` that unpacks `%a` and `%n` and runs the body. The casts leave
the layout of the context to `convert-to-llvm`. Loops of any other form stay, and run serially.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, llvm, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp, UnrealizedConversionCastOp, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects.arith import IndexCastOp
from teal_xdsl.ir.analysis import enclosing
from teal_xdsl.ir.functions import set_inlined
from teal_xdsl.ir.llvm_builder import ModuleBuilder
from teal_xdsl.ir.llvm_types import POINTER
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.ir.walking import walk

Use = tuple[Operation, int]
"""An op, and the number of one of its operands."""


def _is_constant(value: SSAValue, expected: int) -> bool:
    return isinstance(value.owner, arith.ConstantOp) and value.owner.value == IntegerAttr(
        expected, IndexType()
    )


def _counts_tasks(op: scf.ParallelOp) -> bool:
    return (
        len(op.step) == 1
        and not op.results
        and _is_constant(op.lowerBound[0], 0)
        and _is_constant(op.step[0], 1)
    )


def _make_task(name: str, body: Block, outside: Sequence[Use]) -> tuple[llvm.FuncOp, list[SSAValue]]:
    """Moves the body's ops. Also gives the values that the task expects in its context."""
    block = Block(arg_types=[POINTER, i64])
    context, task = block.args
    used = list(dict.fromkeys(op.operands[place] for op, place in outside))
    inner: dict[SSAValue, SSAValue] = {}
    # Copying a constant, rather than passing it, lets LLVM fold it.
    copies = [value.owner.clone(inner) for value in used if isinstance(value.owner, arith.ConstantOp)]
    captured = [value for value in used if value not in inner]
    if captured:
        unpacked = UnrealizedConversionCastOp.get([context], [value.type for value in captured])
        block.add_op(unpacked)
        inner |= zip(captured, unpacked.results, strict=True)
    index = IndexCastOp(task, IndexType())
    block.add_ops([index, *copies])

    body.args[0].replace_all_uses_with(index.result)
    for op, place in outside:
        op.operands[place] = inner[op.operands[place]]
    for op in list(body.ops)[:-1]:
        block.add_op(body.detach_op(op))
    block.add_op(llvm.ReturnOp())
    return llvm.FuncOp(name, llvm.LLVMFunctionType([POINTER, i64]), body=Region(block)), captured


def _uses_of_outside(parallel: scf.ParallelOp) -> list[Use]:
    ops = walk(parallel.body.block)
    inside = {*ops, *(block for op in (parallel, *ops) for region in op.regions for block in region.blocks)}
    return [(op, place) for op in ops for place, value in enumerate(op.operands) if value.owner not in inside]


@dataclass
class _OutlineTasks:
    module: ModuleBuilder
    outlined: int = 0

    def __call__(self, op: scf.ParallelOp, rewriter: PatternRewriter) -> None:
        # A loop inside a task is in no `func.func` by now, and stays serial.
        if not (_counts_tasks(op) and (function := enclosing(op, func.FuncOp))):
            return
        name = f"teal.{function.sym_name.data}.task{self.outlined}"
        self.outlined += 1
        task, captured = _make_task(name, op.body.block, _uses_of_outside(op))
        set_inlined(task, False)
        rewriter.insert(task, InsertPoint.before(function))

        self.module.declare("teal_parallel_run", [POINTER, POINTER, i64])
        context = (
            UnrealizedConversionCastOp.get(captured, [POINTER])
            if captured
            else llvm.ZeroOp(result_types=[POINTER])
        )
        address, tasks = llvm.AddressOfOp(name, POINTER), IndexCastOp(op.upperBound[0], i64)
        call = llvm.CallOp("teal_parallel_run", address, context, tasks)
        rewriter.replace(op, [context, address, tasks, call], [])


@dataclass(frozen=True)
class OutlineParallel(ModulePass):
    """Hand the iterations of parallel loops to the thread pool."""

    name = "outline-parallel"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ByType({scf.ParallelOp: _OutlineTasks(ModuleBuilder(op))}))
