"""Give every allocation of a function with embedded weights a place in one static scratchpad.

    %a = loop.allocate [%c1000] ... last use of %a ... %b = loop.allocate [%c800]    both get the offset 0

The nests that it calls run one at a time, so they share the part after that of the function itself.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import prod

from xdsl.context import Context
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import FixedBitwidthType, IntegerAttr, MemRefType, ModuleOp, i8, i64
from xdsl.ir import Block, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import arith, loop
from teal_xdsl.ir.analysis import error_at, find, is_top_level
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.ownership import BODY, top_level_users
from teal_xdsl.ir.static_memory import (
    ALIGNMENT,
    EMBEDDED,
    SCRATCHPAD_BYTES,
    SYMBOL,
    aligned,
    embedded_in,
    put_at,
    weights_symbol,
)

MOST_WORKERS = 16
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add, "arith.subi": operator.sub, "arith.muli": operator.mul, "arith.minsi": min,
    "arith.maxsi": max, "arith.divui": int.__floordiv__, "arith.floordivsi": int.__floordiv__,
    "arith.ceildivsi": lambda a, b: -(-a // b), "arith.shli": int.__lshift__,
}  # fmt: skip

Known = Mapping[SSAValue, int | None]


def _largest(value: SSAValue, known: Known) -> int | None:
    """Sizes are constants, but for the number of workers, with which they grow."""
    op = value.owner
    if (number := known.get(value, constant_value(value))) is not None:
        return number
    if isinstance(op, Block):
        return None
    if op.name == "memref.dim" and isinstance(source := op.operands[0].owner, loop.AllocateOp):
        return _largest(source.extents[constant_value(op.operands[1]) or 0], known)
    if op.name == "arith.index_cast":
        return _largest(op.operands[0], known)
    if op.name == "arith.select":
        sides = [_largest(each, known) for each in op.operands[1:]]
        return None if None in sides else max(filter(None, sides), default=0)
    operands = [_largest(each, known) for each in op.operands] if op.name in _ARITHMETIC else [None]
    if op.name == "arith.minsi" and operands.count(None) == 1:
        return max(filter(None, operands), default=0)
    return None if None in operands else _ARITHMETIC[op.name](*(each or 0 for each in operands))


def _bytes_of(op: loop.AllocateOp, known: Known) -> int:
    extents, element = [_largest(each, known) for each in op.extents], op.result.type.element_type
    if None in extents:
        raise error_at(op, "the size of this intermediate depends on the data, so no scratchpad can hold it")
    return aligned(
        prod(each or 0 for each in extents) * (element.size if isinstance(element, FixedBitwidthType) else 8)
    )


class _Planner:
    def __init__(self, module: ModuleOp) -> None:
        self.functions = {each.sym_name.data: each for each in module.ops if isinstance(each, func.FuncOp)}
        self.sizes: dict[loop.AllocateOp, int] = defaultdict(int)

    def measure(self, function: func.FuncOp, known: Known) -> None:
        for op in function.body.ops:
            if isinstance(op, loop.AllocateOp) and SYMBOL not in op.attributes:
                self.sizes[op] = max(self.sizes[op], _bytes_of(op, known))
            elif isinstance(op, loop.WhileOp):
                raise error_at(op, "a loop cannot run in a scratchpad")
            elif isinstance(op, loop.CallOp | loop.IfOp):
                passed = op.arguments if isinstance(op, loop.CallOp) else [*op.owned, *op.borrowed]
                for name in [op.callee] if isinstance(op, loop.CallOp) else op.callees:
                    callee = self.functions[name.string_value()]
                    self.measure(
                        callee, {a: _largest(v, known) for a, v in zip(callee.args, passed, strict=True)}
                    )

    def lay_out(self, function: func.FuncOp, symbol: str, start: int) -> int:
        """Each allocation takes the first gap that holds it. Gives where the last one ends."""
        places = {op: place for place, op in enumerate(function.body.ops)}
        live: list[tuple[int, int, int]] = []
        end = start
        for op in (op for op in places if op in self.sizes):
            assert isinstance(op, loop.AllocateOp)
            live, offset = sorted(each for each in live if each[2] >= places[op]), start
            for begin, stop, _ in live:
                offset = offset if offset + self.sizes[op] <= begin else max(offset, stop)
            users = top_level_users(op.result)
            is_passed_on = any(isinstance(user, loop.IfOp) and op.result in user.owned for user in users)
            last = len(places) if is_passed_on else max(map(places.__getitem__, users), default=0)
            live.append((offset, offset + self.sizes[op], last))
            put_at(op, symbol, offset)
            end = max(end, offset + self.sizes[op])
        return end


def _limit_workers(module: ModuleOp) -> None:
    """Each has scratch memory of its own. Their number is the only integer that comes from a float."""
    for op in [each for each in find(module, arith.FPToSIOp) if is_top_level(each.result)]:
        for use in list(op.result.uses):
            if isinstance(user := use.operation, arith.IndexCastOp):
                build = Builder(InsertPoint.before(user))
                user.operands = [build.min(op.result, MOST_WORKERS)]


def _define(module: ModuleOp, symbol: str, size: int, linkage: str) -> None:
    type = llvm.LLVMArrayType(max(size, 1), i8)
    zero = llvm.ZeroOp.create(result_types=[type])
    body = Region(Block([zero, llvm.ReturnOp(zero.res)]))
    module.body.block.add_op(
        llvm.GlobalOp(type, symbol, linkage, constant=linkage == "weak", alignment=ALIGNMENT, body=body)
    )


@dataclass(frozen=True)
class ShareScratchpad(ModulePass):
    name = "loop-share-scratchpad"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        planner = _Planner(op)
        if not (
            main := next((each for each in planner.functions.values() if EMBEDDED in each.attributes), None)
        ):
            return
        _limit_workers(op)
        planner.measure(main, {})
        symbol, end = f"teal_scratchpad_{main.sym_name.data}", 0
        defined = [each for each in planner.functions.values() if not each.is_declaration]
        # What a body or a sparse nest returns outlives it, so those keep their parts to themselves.
        lasting = [
            f
            for f in defined
            if f is main
            or any(isinstance(t, MemRefType) for t in f.function_type.outputs)
            or BODY in f.attributes
        ]
        for function in lasting:
            end = planner.lay_out(function, symbol, end)
        end = max([end, *(planner.lay_out(each, symbol, end) for each in defined if each not in lasting)])
        _define(op, symbol, end, "internal")
        # The weights are zeros until they are copied into the object. Weak, so that LLVM does not trust them.
        _define(op, weights_symbol(main.sym_name.data), embedded_in(main)[0], "weak")
        del main.attributes[EMBEDDED]
        op.attributes[SCRATCHPAD_BYTES] = IntegerAttr(end, i64)
