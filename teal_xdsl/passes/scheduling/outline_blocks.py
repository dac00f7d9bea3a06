"""Give the body of each loop and branch a function, so that later passes see only lists of nests.

    teal.while %go (%now = %x) { ... %A ... }   becomes   loop.while [@body0] %go (%x)(%A)

A body owns what a loop carries. The bodies of a branch own the tensors that they change in place or pass on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import IntAttr, ModuleOp, SymbolRefAttr, TensorType
from xdsl.ir import Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import arith, loop, teal, teal_blocks
from teal_xdsl.ir.analysis import is_defined_in
from teal_xdsl.ir.builder import enclosing_function
from teal_xdsl.ir.functions import copy_constants_into
from teal_xdsl.ir.ownership import BODY
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.walking import walk


class BodiesToFunctions(RewritePattern):
    def __init__(self) -> None:
        self.numbers = count()

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: teal_blocks.BlockOp, rewriter: PatternRewriter) -> None:
        ops = [each for body in op.bodies for each in walk(body.block)]
        used = dict.fromkeys(value for each in ops for value in each.operands if not is_defined_in(value, op))
        captured = [
            value for value in used if not isinstance(value.owner, arith.ConstantOp | teal.ConstantOp)
        ]
        is_loop = isinstance(op, teal_blocks.WhileOp)
        taken = [] if is_loop else [value for value in captured if _is_taken_in(value, op)]
        borrowed = [value for value in captured if value not in taken]
        caller, callees = enclosing_function(op), list[SymbolRefAttr]()
        for body in list(op.bodies):
            name = f"{caller.sym_name.data}.body{next(self.numbers)}"
            function = _as_function(name, op.detach_region(body), [*taken, *borrowed])
            function.attributes[BODY], function.location = IntAttr(len(op.initial) + len(taken)), op.location
            rewriter.insert(function, InsertPoint.before(caller))
            callees.append(SymbolRefAttr(name))
        kind = loop.WhileOp if is_loop else loop.IfOp
        owned = [*op.initial, *taken]
        rewriter.replace(op, kind(callees, op.condition, op.extents, owned, borrowed, op.result_types))


def _is_taken_in(value: SSAValue, branch: Operation) -> bool:
    def takes(user: Operation) -> bool:
        if isinstance(user, loop.RunOp):
            return value in user.owned
        return isinstance(user, teal_blocks.NextOp | loop.BufferOp)

    users = (use.operation for use in value.uses if branch.is_ancestor(use.operation))
    return isinstance(value.type, TensorType) and any(map(takes, users))


def _as_function(name: str, body: Region, captured: Sequence[SSAValue]) -> func.FuncOp:
    block, end = body.block, body.block.last_op
    assert end is not None
    arguments = {value: block.insert_arg(value.type, len(block.args)) for value in captured}
    for value, argument in arguments.items():
        argument.name_hint = value.name_hint
    for op in walk(block):
        op.operands = [arguments.get(value, value) for value in op.operands]
    function = func.FuncOp(name, (block.arg_types, end.operand_types), body, visibility="private")
    returned = func.ReturnOp(*end.operands)
    returned.location = end.location
    Rewriter.replace_op(end, returned)
    copy_constants_into(function)
    return function


@dataclass(frozen=True)
class OutlineBlocks(ModulePass):
    name = "loop-outline-blocks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, BodiesToFunctions(), inner_first=True)
