"""In code that Python runs, end the call between nests and between passes, once it is told to stop.

    for ...   becomes   loop.check (not teal_is_stopped()) else 6;  for ...

`poll-interrupts` later lets the loops inside a nest leave through the check before it.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr, i1, i32
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Status
from teal_xdsl.dialects import affine, arith, loop
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.functions import declare
from teal_xdsl.ir.hosting import BRIEF, HOSTED, IS_STOPPED, POLLED
from teal_xdsl.ir.ownership import BODY
from teal_xdsl.ir.walking import walk

_LOOPS = affine.ForOp, scf.ForOp, scf.WhileOp, scf.ParallelOp


def _check(point: InsertPoint) -> None:
    build = Builder(point)
    declare(point.block, IS_STOPPED, [], [i1])
    is_stopped = build.value(func.CallOp(IS_STOPPED, [], [i1]))
    build.insert(loop.CheckOp(build.negate(is_stopped), Status.INTERRUPTED))


def _check_around_nests(function: func.FuncOp) -> None:
    for op in list(function.body.blocks[0].ops):
        kinds = {type(each) for each in walk(op)}
        if kinds.intersection(_LOOPS):
            _check(InsertPoint.before(op))
        if scf.ParallelOp in kinds:  # Its workers may have left their tasks unfinished.
            _check(InsertPoint.after(op))


@dataclass(frozen=True)
class CheckForInterrupts(ModulePass):
    name = "loop-check-interrupts"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [each for each in op.ops if isinstance(each, func.FuncOp) and not each.is_declaration]
        is_brief = any(BRIEF in each.attributes for each in functions)
        for function in functions:
            function.attributes.pop(BRIEF, None)
        if HOSTED not in op.attributes:
            return
        for function in (each for each in functions if _returns_status(each)):
            if BODY in function.attributes:
                first = next(op for op in function.body.ops if not isinstance(op, arith.ConstantOp))
                _check(InsertPoint.before(first))
            if not is_brief:
                _check_around_nests(function)
                op.attributes[POLLED] = UnitAttr()


def _returns_status(function: func.FuncOp) -> bool:
    """Kernels, nests and bodies do. Helpers such as a search return numbers of their own."""
    name = function.sym_name.data
    is_kernel = SIGNATURE_ATTRIBUTE in function.attributes or ".nest" in name or BODY in function.attributes
    return is_kernel and len(function.body.blocks) == 1 and function.function_type.outputs.data[:1] == (i32,)
