"""Which arrays a function owns, and where it uses each for the last time."""

from collections.abc import Sequence

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IntAttr, MemRefType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import top_level
from teal_xdsl.ir.builder import enclosing_function
from teal_xdsl.ir.static_memory import SYMBOL

BODY = "teal.body"
"""On the function of a block's body: how many of its arguments, from the first, it owns."""


def owned_arguments(function: func.FuncOp) -> Sequence[SSAValue]:
    count = function.attributes.get(BODY)
    return function.body.blocks[0].args[: count.data] if isa(count, IntAttr) else ()


def is_owned(array: SSAValue) -> bool:
    """Whether the function will free it, unless it passes it on."""
    if isinstance(array.owner, Block):
        return array in owned_arguments(enclosing_function(array.owner))
    if SYMBOL in array.owner.attributes:
        return False
    return isinstance(array.owner, loop.AllocateOp | loop.CallOp | loop.RunOp) and not Mark.ESCAPES.on(
        array.owner
    )


def top_level_users(array: SSAValue) -> set[Operation]:
    """Of the array itself, and of views of it."""
    users: set[Operation] = set()
    for use in array.uses:
        users.add(top_level(use.operation))
        if not isinstance(use.operation, func.CallOp | loop.CallOp | loop.RunOp | loop.CopyOp | scf.WhileOp):
            for view in use.operation.results:
                if isinstance(view.type, MemRefType):
                    users |= top_level_users(view)
    return users
