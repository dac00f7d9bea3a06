"""Accumulate the innermost reduction loops in a scalar, and update the target once.

    for i { for j { update add y[i], v } }   becomes   for i { update assign y[i], buffer { for j { ... } } }

When loop i is then vectorized or unrolled, that scalar becomes a tile of registers.
"""

from itertools import takewhile

from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.nests import loops_around, neutral


def keep_in_register(build: Builder, nest: loop.BufferOp) -> None:
    (update,) = nest.updates
    chain = loops_around(update, nest)
    trailing = list(takewhile(lambda each: each.has(Mark.REDUCTION), reversed(chain)))
    is_tensorized = any(map(Mark.TENSORIZE.on, chain)) and not any(map(Mark.SIDE.on, chain))
    if not trailing or len(trailing) == len(chain) or is_tensorized:
        return
    first = trailing[-1]
    is_complete = not nest.start and not any(each.has(Mark.REDUCTION) for each in chain[: -len(trailing)])
    is_complete &= not any(map(Mark.BALANCE.on, chain))
    with build.at(InsertPoint.after(first)):
        partial = build.insert(loop.BufferOp("partial", [], neutral(build, nest), update.value.type))
        mask = update.mask and build.value(teal.PresentOp(partial.result))
        kind = "assign" if is_complete else update.kind.data
        build.insert(loop.UpdateOp(kind, nest.target, update.subscripts, partial.result, mask))
    first.detach()
    partial.body.block.add_op(first)
    with build.at(InsertPoint.before(update)):
        build.insert(loop.UpdateOp(update.kind.data, partial.target, [], update.value, update.mask))
    Rewriter.erase_op(update)
    if is_complete:
        Mark.OVERWRITTEN.put(nest)
