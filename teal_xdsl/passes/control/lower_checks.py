"""Lower checks, allocations and calls of nests to branches, and free each allocation after its last use.

loop.check %ok else 1   becomes   cf.cond_br %ok, ^next, ^fail(1)   with   ^fail: free what is live; return
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects import cf, func, scf
from xdsl.dialects.builtin import FixedBitwidthType, IntegerAttr, MemRefType, ModuleOp, i1, i32, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.core.signature import Status
from teal_xdsl.dialects import loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.ir.builder import Builder, constant_value, element_type
from teal_xdsl.ir.entries import check_size
from teal_xdsl.ir.ownership import BODY, owned_arguments, top_level_users
from teal_xdsl.ir.registers import emit_constant
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.ir.static_memory import OFFSET, SCRATCHPAD_BYTES, SYMBOL
from teal_xdsl.passes.control.huge_pages import ask_for_huge_pages

_ALIGNMENT = 64


class _Lowering(ByType):
    """Of one function. Its patterns leave a `loop.check` wherever the call may end."""

    def __init__(self, function: func.FuncOp) -> None:
        self.function = function
        self.acquired: dict[Operation, Sequence[SSAValue]] = {}
        """The arrays that the function owns once a check has passed."""
        module = function.parent_op()
        self.frees = not (module and SCRATCHPAD_BYTES in module.attributes)
        self.arguments = _arrays(owned_arguments(function)) if self.frees else []
        self.temporaries: dict[SSAValue, Operation | None] = dict.fromkeys(self.arguments)
        """Those that do not escape, with that check."""
        self.given_away: dict[Operation, Sequence[SSAValue]] = {}
        """The arrays that a body has taken over by the time of a check."""
        self.statuses: dict[Operation, SSAValue] = {}
        """For the check after a call, what the callee returned."""
        super().__init__(
            {
                loop.AllocateOp: self.lower_allocate,
                loop.CallOp: self.lower_call,
                loop.WhileOp: self.lower_while,
                loop.IfOp: self.lower_if,
            }
        )

    def lower_allocate(self, op: loop.AllocateOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        if SYMBOL in op.attributes:
            placed = memref.AllocOp(op.extents, [], op.result.type)
            placed.attributes = {name: op.attributes[name] for name in (SYMBOL, OFFSET)}
            rewriter.replace(op, placed)
            return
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
        self.own(op, self.check_status(build, status), arrays, rewriter)

    def lower_while(self, op: loop.WhileOp, rewriter: PatternRewriter) -> None:
        """A body that fails returns false for its condition."""
        build, types = Builder(rewriter), [i32, i1, *op.result_types]
        test, body = Block(arg_types=types), Block(arg_types=types)
        test.add_op(scf.ConditionOp(test.args[1], *test.args))
        call = func.CallOp(op.callees.data[0], [*body.args[2:], *op.borrowed], types)
        body.add_ops([call, scf.YieldOp(*call.results)])
        state = [build.constant(Status.OK, i32), op.condition, *op.owned]
        status, _, *results = build.insert(scf.WhileOp(state, types, Region(test), Region(body))).results
        self.take_results(op, status, results, rewriter)

    def lower_if(self, op: loop.IfOp, rewriter: PatternRewriter) -> None:
        types = [i32, *op.result_types]
        calls = [func.CallOp(callee, [*op.owned, *op.borrowed], types) for callee in op.callees]
        first, second = ([call, scf.YieldOp(*call.results)] for call in calls)
        status, *results = Builder(rewriter).insert(scf.IfOp(op.condition, types, first, second)).results
        self.take_results(op, status, results, rewriter)

    def take_results(
        self, op: loop.RunOp, status: SSAValue, results: Sequence[SSAValue], rewriter: PatternRewriter
    ) -> None:
        check = self.check_status(Builder(rewriter), status)
        self.given_away[check] = _arrays(op.owned)
        for array in self.given_away[check]:
            self.temporaries.pop(array, None)
        self.own(op, check, results, rewriter)

    def check_status(self, build: Builder, status: SSAValue) -> Operation:
        check = build.insert(loop.CheckOp(build.compare("eq", status, Status.OK), Status.OK))
        self.statuses[check] = status
        return check

    def own(
        self, op: Operation, check: Operation, results: Sequence[SSAValue], rewriter: PatternRewriter
    ) -> None:
        self.acquired[check] = _arrays(results) if self.frees else []
        if not Mark.ESCAPES.on(op):
            self.temporaries |= dict.fromkeys(self.acquired[check], check)
        rewriter.replace(op, [], results)

    def free_after_last_use(self, build: Builder) -> None:
        entry = self.function.body.blocks[0]
        places = {op: place for place, op in enumerate(entry.ops)}
        for array, check in self.temporaries.items():
            last = max(
                [*filter(None, [check]), *top_level_users(array)], key=places.__getitem__, default=None
            )
            if not isinstance(last, func.ReturnOp):
                with build.at(InsertPoint.after(last) if last else InsertPoint.at_start(entry)):
                    build.insert(memref.DeallocOp.get(array))

    def branch_at_checks(self, build: Builder) -> None:
        exits, entry = _Exits(build, self.function), self.function.body.blocks[0]
        exits.live += self.arguments
        branches: list[tuple[loop.CheckOp, Block, SSAValue]] = []
        for op in list(entry.ops):
            if isinstance(op, memref.DeallocOp):
                exits.release(op.memref)
            elif isinstance(op, loop.CheckOp):
                for array in self.given_away.get(op, ()):
                    exits.release(array)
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
        if outputs[:1] != (i32,):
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
    """What a nest or a body that fails returns in place of a result."""
    if not isa(type, MemRefType):
        return emit_constant(build, 0, dtype_of(type))
    nothing = memref.AllocaOp.get(type.element_type, shape=[0] * type.get_num_dims())
    return build.value(memref.CastOp(build.value(nothing), type))


def _arrays(values: Sequence[SSAValue]) -> list[SSAValue]:
    return [value for value in values if isinstance(value.type, MemRefType)]


def _size_in_bytes(build: Builder, array: SSAValue, extents: Sequence[SSAValue]) -> SSAValue:
    element = element_type(array.type)
    return reduce(
        build.mul, extents, build.constant(element.size if isinstance(element, FixedBitwidthType) else 8)
    )


def lower_function(function: func.FuncOp, rewriter: PatternRewriter) -> None:
    if function.body.blocks:
        lowering = _Lowering(function)
        apply_patterns(function, lowering)
        rewriter.insertion_point = InsertPoint.at_start(function.body.blocks[0])
        lowering.free_after_last_use(Builder(rewriter))
        lowering.branch_at_checks(Builder(rewriter))
        function.attributes.pop(BODY, None)


@dataclass(frozen=True)
class LowerChecks(ModulePass):
    name = "loop-lower-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ByType({func.FuncOp: lower_function}), top_level_only=True)
