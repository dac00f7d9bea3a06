"""Count references: release each box after its last use, and retain one that must outlive its lender.

    %x = load %a; store %x, %b            becomes   %x = load %a; retain %x; store %x, %b
    %y = apply "'"(%x); apply "sum"(%y)   becomes   %y = apply "'"(%x); apply "sum"(%y); release %y

A function borrows its arguments, gives a reference to its result, and clears its variables as it returns.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import cf, func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.frontends.tenlab.dialect import (
    BoxType,
    CastOp,
    ClearOp,
    LoadOp,
    ReleaseOp,
    RetainOp,
    StoreOp,
    VariableOp,
    content_of,
)
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.rewriting import apply_patterns

COUNTED_ATTRIBUTE = "tenlab.counted"
_TAKERS = (StoreOp, cf.BranchOp, func.ReturnOp)


def _is_alias(op: Operation | Block) -> bool:
    return isinstance(op, CastOp) and all(
        isinstance(each.type, BoxType) for each in (op.result, *op.arguments)
    )


def _users(box: SSAValue) -> Iterator[Operation]:
    for use in box.uses:
        yield use.operation
        if _is_alias(use.operation):
            yield from _users(use.operation.results[0])


class CountInFunction(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        if COUNTED_ATTRIBUTE in op.attributes or op.is_declaration:
            return
        op.attributes[COUNTED_ATTRIBUTE] = UnitAttr()
        for block in op.body.blocks:
            self.count_in(block, rewriter, is_entry=block is op.body.first_block)
        owned = [each.result for each in find(op, VariableOp) if each.storage.data != "outer"]
        for end in find(op, func.ReturnOp):
            clears = [ClearOp(cell) for cell in owned if isinstance(content_of(cell), BoxType)]
            rewriter.insert(clears, InsertPoint.before(end))

    def count_in(self, block: Block, rewriter: PatternRewriter, *, is_entry: bool) -> None:
        ops = list(block.ops)
        places = {op: place for place, op in enumerate(ops)}
        for box in (*block.args, *(result for op in ops if not _is_alias(op) for result in op.results)):
            if not isinstance(box.type, BoxType):
                continue
            maker = box.owner if isinstance(box.owner, Operation) else None
            if stranger := next((user for user in _users(box) if user not in places), None):
                raise error_at(stranger, "expected each box to be used only in the block that makes it")
            users = sorted(_users(box), key=places.__getitem__)
            after_maker = InsertPoint.after(maker) if maker else InsertPoint.at_start(block)
            is_owned = not isinstance(maker, LoadOp) if maker else not is_entry
            if (
                isinstance(maker, LoadOp)
                and users
                and _may_change(maker, ops[places[maker] : places[users[-1]] + 1])
            ):
                rewriter.insert(RetainOp(box), after_maker)
                is_owned = True
            is_handed_over = is_owned and bool(users) and isinstance(users[-1], _TAKERS)
            for user in users[: -1 if is_handed_over else None]:
                if isinstance(user, _TAKERS):
                    rewriter.insert(RetainOp(box), InsertPoint.before(user))
            if is_owned and not is_handed_over:
                rewriter.insert(ReleaseOp(box), InsertPoint.after(users[-1]) if users else after_maker)


def _may_change(load: LoadOp, during: list[Operation]) -> bool:
    """Whether the variable might drop the box while these ops run."""
    is_local = isinstance(variable := load.cell.owner, VariableOp) and variable.storage.data == "local"
    return any(
        (isinstance(op, func.CallOp) and not is_local)
        or (isinstance(op, StoreOp | ClearOp) and op.cell is load.cell)
        for op in during
    )


@dataclass(frozen=True)
class CountReferences(ModulePass):
    """Retain and release boxes."""

    name = "tenlab-count-references"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if any(each.name.startswith("tenlab.") for each in op.walk()):
            apply_patterns(op, CountInFunction(), top_level_only=True)
