"""Hand the iterations of a parallel loop to the thread pool, as tasks.

    scf.parallel (%task) = (%c0) to (%tasks) step (%c1) { body, which uses %a and %n }

becomes

    %packed = builtin.unrealized_conversion_cast %a, %n : memref<?xf64>, index to !llvm.struct<(...)>
    llvm.store %packed, %context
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
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects.arith import IndexCastOp
from teal_xdsl.ir.llvm_builder import ModuleBuilder
from teal_xdsl.ir.llvm_types import POINTER, packed_type
from teal_xdsl.ir.rewriting import apply_patterns

_ALIGNMENT = 8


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


def _enclosing_function(op: Operation) -> func.FuncOp | None:
    while (parent := op.parent_op()) is not None and not isinstance(parent, func.FuncOp):
        op = parent
    return parent


def _free_values(body: Block) -> list[SSAValue]:
    """What `body` uses from outside, in order of first use."""
    ops = list(body.walk())
    inside = {body, *ops, *(block for op in ops for region in op.regions for block in region.blocks)}
    return list({value: None for op in ops for value in op.operands if value.owner not in inside})


def _make_task(
    name: str, body: Block, captured: Sequence[SSAValue], constants: Sequence[SSAValue]
) -> llvm.FuncOp:
    block = Block(arg_types=[POINTER, i64])
    context, task = block.args
    types = [value.type for value in captured]
    packed = llvm.LoadOp(context, packed_type(types), _ALIGNMENT)
    unpacked = UnrealizedConversionCastOp.get([packed], types)
    index = IndexCastOp(task, IndexType())
    # Copying a constant, rather than passing it, lets LLVM fold it.
    copies = [value.owner.clone() for value in constants if isinstance(value.owner, Operation)]
    block.add_ops([*([packed, unpacked] if captured else []), index, *copies])

    inner = [index.result, *unpacked.results, *(copy.results[0] for copy in copies)]
    renamed: dict[SSAValue, SSAValue] = dict(zip([*body.args, *captured, *constants], inner, strict=True))
    for op in list(body.ops)[:-1]:
        block.add_op(op.clone(renamed))
    block.add_op(llvm.ReturnOp())
    return llvm.FuncOp(name, llvm.LLVMFunctionType([POINTER, i64]), body=Region(block))


@dataclass
class _OutlineTasks(RewritePattern):
    module: ModuleBuilder
    outlined: int = 0

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if not (
            isinstance(op, scf.ParallelOp) and _counts_tasks(op) and (function := _enclosing_function(op))
        ):
            return
        used = _free_values(op.body.block)
        constants = [value for value in used if isinstance(value.owner, arith.ConstantOp)]
        captured = [value for value in used if not isinstance(value.owner, arith.ConstantOp)]
        name = f"teal.{function.sym_name.data}.task{self.outlined}"
        self.outlined += 1
        rewriter.insert(_make_task(name, op.body.block, captured, constants), InsertPoint.before(function))

        # In the entry block, so that a serial loop around this one does not grow the stack.
        context_type = packed_type([value.type for value in captured])
        one = llvm.ConstantOp(IntegerAttr(1, i64), i64)
        context = llvm.AllocaOp(one, context_type, _ALIGNMENT)
        rewriter.insert([one, context], InsertPoint.at_start(function.body.blocks[0]))
        if captured:
            packed = UnrealizedConversionCastOp.get(captured, [context_type])
            rewriter.insert([packed, llvm.StoreOp(packed, context, _ALIGNMENT)])

        self.module.declare("teal_parallel_run", [POINTER, POINTER, i64])
        task, tasks = llvm.AddressOfOp(name, POINTER), IndexCastOp(op.upperBound[0], i64)
        rewriter.replace(op, [task, tasks, llvm.CallOp("teal_parallel_run", task, context, tasks)], [])


@dataclass(frozen=True)
class OutlineParallel(ModulePass):
    """Hand the iterations of parallel loops to the thread pool."""

    name = "outline-parallel"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, _OutlineTasks(ModuleBuilder(op)))
