"""Lower checks, allocations and calls of nests to branches, and free each allocation after its last use.

loop.check %ok else 1   becomes   cf.cond_br %ok, ^next, ^fail(1)   with   ^fail: free what is live; return
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import cf, func
from xdsl.dialects.builtin import FixedBitwidthType, IntegerAttr, MemRefType, ModuleOp, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.signature import Status
from teal_xdsl.dialects import loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import error_at, top_level
from teal_xdsl.ir.builder import Builder, constant_value, element_type
from teal_xdsl.ir.entries import check_size
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.control.huge_pages import ask_for_huge_pages

_ALIGNMENT = 64


class _Lowering(ByType):
    """Of one function. Its patterns leave a `loop.check` wherever the call may end."""

    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self.acquired: dict[Operation, Sequence[SSAValue]] = {}
        """The arrays that the function owns once a check has passed."""
        self.temporaries: dict[SSAValue, Operation] = {}
        """Those that do not escape, with that check."""
        self.statuses: dict[Operation, SSAValue] = {}
        """For the check after a call, what the callee returned."""
        super().__init__({loop.AllocateOp: self.lower_allocate, loop.CallOp: self.lower_call})

    def lower_allocate(self, op: loop.AllocateOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        check_size(build, op.extents)
        # Upstream aligns by moving the pointer, which the caller could then not pass to `free`.
        alignment = None if Mark.ESCAPES.on(op) else IntegerAttr(_ALIGNMENT, i64)
        array = build.value(memref.AllocOp(op.extents, [], op.result.type, alignment))
        address = build.value(memref.ExtractAlignedPointerAsIndexOp(array))
        is_allocated = build.compare("ne", address, 0)
        is_empty = (build.compare("eq", extent, 0) for extent in op.extents)
        check = build.insert(loop.CheckOp(build.any(is_allocated, *is_empty), Status.OUT_OF_MEMORY))
        ask_for_huge_pages(build, address, _size_in_bytes(build, array, op.extents))
        self.own(op, check, [array], rewriter)

    def lower_call(self, op: loop.CallOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        status, *arrays = build.insert(func.CallOp(op.callee, op.arguments, [i32, *op.result_types])).results
        check = build.insert(loop.CheckOp(build.compare("eq", status, Status.OK), Status.OK))
        self.statuses[check] = status
        self.own(op, check, arrays, rewriter)

    def own(
        self, op: Operation, check: Operation, arrays: Sequence[SSAValue], rewriter: PatternRewriter
    ) -> None:
        self.acquired[check] = arrays
        if not Mark.ESCAPES.on(op):
            self.temporaries |= dict.fromkeys(arrays, check)
        rewriter.replace(op, [], arrays)

    def free_after_last_use(self, build: Builder) -> None:
        places = {op: place for place, op in enumerate(self.function.body.blocks[0].ops)}
        for array, check in self.temporaries.items():
            last = max([check, *_top_level_users(array)], key=places.__getitem__)
            with build.at(InsertPoint.after(last)):
                build.insert(memref.DeallocOp.get(array))

    def branch_at_checks(self, build: Builder) -> None:
        exits, entry = _Exits(build, self.function), self.function.body.blocks[0]
        branches: list[tuple[loop.CheckOp, Block, SSAValue]] = []
        for op in list(entry.ops):
            if isinstance(op, memref.DeallocOp):
                exits.release(op.memref)
            elif isinstance(op, loop.CheckOp):
                if constant_value(op.condition) == 1:
                    build.erase(op)
                else:
                    status = self.statuses.get(op) or build.constant(op.status.data, i32)
                    branches.append((op, exits.current(op), status))
                exits.live += self.acquired.get(op, ())
        for check, exit, status in reversed(branches):  # From the back, so that no op is moved twice.
            assert check.next_op is not None
            rest = entry.split_before(check.next_op)
            branch = cf.ConditionalBranchOp(check.condition, rest, [], exit, [status])
            branch.location = check.location
            entry.add_op(branch)
            build.erase(check)


class _Exits:
    """A chain of blocks that take a status. Each frees one live array, and the first returns."""

    def __init__(self, build: Builder, function: func.FuncOp) -> None:
        self.build, self.function = build, function
        self.live: list[SSAValue] = []
        self.chain: list[Block] = []

    def release(self, array: SSAValue) -> None:
        if array in self.live:
            place = self.live.index(array)
            del self.live[place], self.chain[place + 1 :]

    def current(self, check: loop.CheckOp) -> Block:
        """The block that frees all that is live."""
        build, outputs = self.build, self.function.function_type.outputs.data
        if outputs[:1] != (i32,) or not all(isinstance(type, MemRefType) for type in outputs[1:]):
            raise error_at(check, "expected a function that returns an i32, for the status of a failed check")
        while len(self.chain) <= len(self.live):
            self.function.body.add_block(block := Block(arg_types=[i32]))
            with build.at(InsertPoint.at_end(block)):
                if self.chain:
                    build.insert(memref.DeallocOp.get(self.live[len(self.chain) - 1]))
                    build.insert(cf.BranchOp(self.chain[-1], *block.args))
                else:
                    build.insert(func.ReturnOp(*block.args, *(_empty(build, type) for type in outputs[1:])))
            self.chain.append(block)
        return self.chain[-1]


def _empty(build: Builder, type: Attribute) -> SSAValue:
    """What a nest that fails returns in place of an array."""
    return build.value(memref.CastOp(build.value(memref.AllocaOp.get(element_type(type), shape=[0])), type))


def _size_in_bytes(build: Builder, array: SSAValue, extents: Sequence[SSAValue]) -> SSAValue:
    element = element_type(array.type)
    return reduce(
        build.mul, extents, build.constant(element.size if isinstance(element, FixedBitwidthType) else 8)
    )


def _top_level_users(array: SSAValue) -> set[Operation]:
    users: set[Operation] = set()
    for use in array.uses:
        users.add(top_level(use.operation))
        if not isinstance(use.operation, func.CallOp):
            for view in use.operation.results:
                if isinstance(view.type, MemRefType):
                    users |= _top_level_users(view)
    return users


def lower_function(function: func.FuncOp, rewriter: PatternRewriter) -> None:
    if function.body.blocks:
        lowering = _Lowering(function)
        apply_patterns(function, lowering)
        rewriter.insertion_point = InsertPoint.at_start(function.body.blocks[0])
        lowering.free_after_last_use(Builder(rewriter))
        lowering.branch_at_checks(Builder(rewriter))


@dataclass(frozen=True)
class LowerChecks(ModulePass):
    name = "loop-lower-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ByType({func.FuncOp: lower_function}), top_level_only=True)
