"""Give every tensor its memory, and the function its C convention.

    func(%x: tensor<?xf64>) -> tensor<?xf64>   becomes   func(%y: memref<?xf64>, %x: memref<?xf64>) -> i32

A result lives in the caller's memory, a temporary in its own allocation, a buffer inside a loop in a worker's
scratch memory, and a scalar in a cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnrealizedConversionCastOp, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.backend.reports import REPORT
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.signature import Status
from teal_xdsl.dialects import loop, sparse_tensor, teal, teal_blocks
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import memory_type, tensor_type_of
from teal_xdsl.ir import entries
from teal_xdsl.ir.analysis import erase_unused, expect_lowered, find, is_top_level
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.functions import declare
from teal_xdsl.ir.hosting import is_hosted
from teal_xdsl.ir.ownership import BODY
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.memory.body_convention import BodyConvention, given_away, owned_types
from teal_xdsl.passes.memory.convention import NEST, CallingConvention, Memory, needs_convention
from teal_xdsl.passes.memory.nest_convention import NestConvention, passed_arrays, passed_values

_TOO_HIGH = (
    teal.ComputeOp,
    teal.UpdateOp,
    *teal_blocks.OPS,
    teal.ReduceOp,
    sparse_tensor.LocateOp,
    sparse_tensor.FiberOp,
    sparse_tensor.AssembleOp,
)


class BufferizeFunction(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        if needs_convention(op):
            expect_lowered(op, _TOO_HIGH, "loop-bufferize")
            _drop_unneeded_masks(op)
            convention = _convention_of(op)(op, rewriter)
            apply_patterns(op, _TensorsToMemory(convention.enter(), convention))
            convention.leave()


def _convention_of(function: func.FuncOp) -> type[CallingConvention]:
    if BODY in function.attributes:
        return BodyConvention
    return NestConvention if NEST in function.attributes else CallingConvention


def _drop_unneeded_masks(function: func.FuncOp) -> None:
    """Loops have skipped what they could. A mask now matters only to a buffer whose presence is asked for."""
    while idle := [
        update
        for buffer in find(function, loop.BufferOp)
        if not any(isinstance(use.operation, teal.PresentOp) for use in buffer.result.uses)
        for update in buffer.updates
        if update.mask
    ]:
        for update in idle:
            plain = loop.UpdateOp(update.kind.data, update.target, update.subscripts, update.value)
            plain.location, plain.attributes = update.location, update.attributes
            Rewriter.replace_op(update, plain)
        erase_unused(function)


class _TensorsToMemory(ByType):
    def __init__(self, memory: dict[SSAValue, Memory], convention: CallingConvention) -> None:
        self.memory, self.convention = memory, convention
        super().__init__(
            {
                teal.ExtentOp: self.lower_extent,
                teal.RequireOp: self.lower_require,
                teal.CheckOp: self.lower_check,
                teal.AccessOp: self.lower_access,
                loop.WhileOp: self.lower_run,
                loop.IfOp: self.lower_run,
                loop.BufferOp: self.lower_buffer,
                loop.CallOp: self.lower_call,
                sparse_tensor.ArrayOp: self.lower_array,
                sparse_tensor.PackOp: self.lower_pack,
                func.ReturnOp: self.lower_return,
            }
        )

    def lower_extent(self, op: teal.ExtentOp, rewriter: PatternRewriter) -> None:
        rewriter.replace(op, [], [self.memory[op.tensor].shape[op.dimension.data]])

    def lower_require(self, op: teal.RequireOp, rewriter: PatternRewriter) -> None:
        holds = Builder(rewriter).compare({"eq": "eq", "lt": "slt"}[op.relation.data], op.left, op.right)
        rewriter.replace(op, loop.CheckOp(holds, Status.EXTENTS_DISAGREE))

    def lower_check(self, op: teal.CheckOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        worst, extent = entries.convert(build, op.worst, i64), build.index_cast(op.extent, i64)
        holds = build.compare("ule", worst, extent)
        if is_hosted(op):
            declare(op, REPORT, [i64] * 3, [])
            with build.when(build.negate(holds)):
                build.insert(func.CallOp(REPORT, [build.constant(op.number.data, i64), worst, extent], []))
        rewriter.replace(op, loop.CheckOp(holds, Status.SUBSCRIPT_OUT_OF_RANGE))

    def lower_array(self, op: sparse_tensor.ArrayOp, rewriter: PatternRewriter) -> None:
        rewriter.replace(op, [], [self.memory[op.tensor].arrays[op.number.data]])

    def lower_pack(self, op: sparse_tensor.PackOp, rewriter: PatternRewriter) -> None:
        self.memory[op.result] = Memory(op.extents, op.arrays)

    def lower_access(self, op: teal.AccessOp, rewriter: PatternRewriter) -> None:
        build, type, memory = Builder(rewriter), tensor_type_of(op.tensor.type), self.memory[op.tensor]
        guard = op.outside and (entries.is_inside(build, op.subscripts, memory.shape), op.outside)
        subscripts = [op.subscripts[dimension] for dimension in type.format.dimensions]
        rewriter.replace(op, [], [entries.read_entry(build, memory.arrays[0], subscripts, type.dtype, guard)])

    def lower_buffer(self, op: loop.BufferOp, rewriter: PatternRewriter) -> None:
        build, type, updates = Builder(rewriter), tensor_type_of(op.result.type), op.updates
        self.lower_presence(op, rewriter)
        if op.result.uses:  # While a sparse result is counted, presence may be all that matters.
            array = self.initialized(build, op)
            for update in updates:
                with build.at(InsertPoint.before(update)):
                    subscripts = [update.subscripts[dimension] for dimension in type.format.dimensions]
                    lowered = entries.update_entry(build, update.kind.data, array, subscripts, update.value)
                    lowered.location = update.location
            self.memory[op.result] = Memory(op.extents, [array])
            for so_far in find(op, teal.SoFarOp):
                self.memory.setdefault(so_far.result, self.memory[op.result])
        for update in updates:
            rewriter.erase(update)
        build.inline(op.body.block, [op.target])
        if op.result.uses and not type.order:
            rewriter.replace(
                op, [], [entries.read_entry(build, self.memory[op.result].arrays[0], [], type.dtype)]
            )

    def initialized(self, build: Builder, op: loop.BufferOp) -> SSAValue:
        extents = [op.extents[dimension] for dimension in tensor_type_of(op.result.type).format.dimensions]
        if not op.start:
            array = self.place_for(build, op.result, op.extents)
            if not Mark.OVERWRITTEN.on(op):
                entries.fill(build, array, extents, entries.to_memory(build, op.initial))
            return array
        (source,) = self.memory[op.start].arrays
        if not (place := self.convention.place_of_result(build, op.result, op.extents)):
            return build.value(loop.CopyOp(source))
        entries.copy(build, source, place, extents)
        return place

    def lower_run(self, op: loop.RunOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        owned = given_away(build, op.owned, self.memory)
        shapes = [extent for value in op.owned if value in self.memory for extent in self.memory[value].shape]
        borrowed = [*shapes, *passed_values(build, op.borrowed, self.memory)]
        types = [each for result in op.result_types for each in owned_types(result)]
        lowered = build.insert(type(op)(op.callees, op.condition, [], owned, borrowed, types))
        parts, extents = iter(lowered.results), iter(op.extents)
        results: list[SSAValue] = []
        for result in op.result_types:
            own, order = list(islice(parts, len(owned_types(result)))), tensor_type_of(result).order
            if order:
                results.append(self.stand_in(build, result, Memory(list(islice(extents, order)), own)))
            else:
                results.append(entries.convert(build, own[0], result))
        rewriter.replace(op, [], results)

    def stand_in(self, build: Builder, type: Attribute, memory: Memory) -> SSAValue:
        """It keeps the IR whole until the ops that read the tensor are lowered too."""
        tensor = build.value(UnrealizedConversionCastOp.get([], [type]))
        self.memory[tensor] = memory
        return tensor

    def lower_call(self, op: loop.CallOp, rewriter: PatternRewriter) -> None:
        build, (result,) = Builder(rewriter), op.results
        type, arguments = tensor_type_of(result.type), passed_values(build, op.arguments, self.memory)
        if type.is_sparse:
            call = build.insert(loop.CallOp(op.callee, [], arguments, sparse_tensor.array_types(result.type)))
            arrays = call.results
        else:
            arrays = [self.place_for(build, result, op.extents)]
            build.insert(
                loop.CallOp(op.callee, [], [*passed_arrays(build, result.type, arrays), *arguments], [])
            )
        if type.order:
            rewriter.replace(op, [], [self.stand_in(build, result.type, Memory(op.extents, arrays))])
        else:
            rewriter.replace(op, [], [entries.read_entry(build, arrays[0], [], type.dtype)])

    def place_for(self, build: Builder, tensor: SSAValue, extents: Sequence[SSAValue]) -> SSAValue:
        type = tensor_type_of(tensor.type)
        stored = [extents[dimension] for dimension in type.format.dimensions]
        place = self.convention.place_of_result(build, tensor, extents)
        return place or _new_memory(build, tensor, type.dtype, stored)

    def lower_presence(self, op: loop.BufferOp, rewriter: PatternRewriter) -> None:
        """A flag records whether any update of a scalar was let through."""
        if not (
            askers := [use.operation for use in op.result.uses if isinstance(use.operation, teal.PresentOp)]
        ):
            return
        build = Builder(rewriter)
        flag = _new_memory(build, op.result, DType.BOOL, [])
        entries.fill(build, flag, [], 0)
        for update in op.updates:
            with build.at(InsertPoint.before(update)):
                entries.update_entry(build, "or", flag, [], update.mask or build.all())
        for asker in askers:
            with build.at(InsertPoint.before(asker)):
                rewriter.replace(asker, [], [entries.read_entry(build, flag, [], DType.BOOL)])

    def lower_return(self, op: func.ReturnOp, rewriter: PatternRewriter) -> None:
        self.convention.lower_return(op, rewriter)


def _new_memory(build: Builder, tensor: SSAValue, dtype: DType, extents: list[SSAValue]) -> SSAValue:
    element = memory_type(dtype)
    if not extents:
        array = build.cell(element)
    elif is_top_level(tensor):
        array = entries.allocate(build, element, *extents)
    else:
        array = entries.per_worker(build, element, extents)
    array.name_hint = tensor.name_hint
    return array


@dataclass(frozen=True)
class Bufferize(ModulePass):
    name = "loop-bufferize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, BufferizeFunction(), top_level_only=True)
