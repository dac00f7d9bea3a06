"""Lower positions, fibers and spaces to loads from a tensor's arrays.

for j in %row with (%a = %row) { value %a }
becomes   for p = positions[i] to positions[i + 1] { j = coordinates[p]; values[p] }
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop, sparse_tensor, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import erase_unused, find, top_level
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import read_entry
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.sparse.blocks import UnrollBlockColumns, UnrollBlockRows
from teal_xdsl.passes.sparse.positions import Position, PositionTable
from teal_xdsl.passes.sparse.splitting import split
from teal_xdsl.passes.sparse.storage import Storage
from teal_xdsl.passes.sparse.walks import Fiber, walk


class LowerPositions(ByType):
    """A position has no value of its own in the lowered IR, so the patterns share a table of them."""

    def __init__(self) -> None:
        self.positions: dict[SSAValue, Position] = {}
        super().__init__(
            {
                sparse_tensor.LocateOp: self.lower_locate,
                sparse_tensor.StoredOp: self.lower_stored,
                sparse_tensor.ValueOp: self.lower_value,
                sparse_tensor.OffsetOp: self.lower_offset,
                sparse_tensor.LengthOp: self.lower_length,
                sparse_tensor.SplitOp: self.lower_split,
                loop.ForOp: self.lower_walk,
            }
        )

    def position(self, build: Builder, value: SSAValue, user: Operation) -> Position:
        if value not in self.positions:
            with build.at(InsertPoint.before(top_level(user))):
                self.positions[value] = Position.root(build, Storage.of(build, value))
        return self.positions[value]

    def lower_locate(self, op: sparse_tensor.LocateOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        above, is_inside = self.position(build, op.above, op), build.all()
        if Mark.STAGED.on(op):
            at, present = PositionTable(build, above).find(op.coordinate)
            self.positions[op.result] = Position.of(build, above.storage, above.depth + 1, at, present)
            return
        if op.checked and not above.level.kind.is_listed:
            is_inside = build.compare("ult", op.coordinate, above.storage.shape[above.level.dimension])
        self.positions[op.result] = above.locate(build, op.coordinate, is_inside)

    def lower_stored(self, op: sparse_tensor.StoredOp, rewriter: PatternRewriter) -> None:
        rewriter.replace(op, [], [self.positions[op.position].present])

    def lower_value(self, op: sparse_tensor.ValueOp, rewriter: PatternRewriter) -> None:
        build, entry = Builder(rewriter), self.positions[op.position]
        type = entry.storage.type
        guard = entry.present, build.value(teal.ConstantOp(type.fill, type.dtype))
        rewriter.replace(op, [], [read_entry(build, entry.storage.values, [entry.at], type.dtype, guard)])

    def lower_offset(self, op: sparse_tensor.OffsetOp, rewriter: PatternRewriter) -> None:
        rewriter.replace(op, [], [self.positions[op.position].at])

    def lower_length(self, op: sparse_tensor.LengthOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        begin, end = self.position(build, op.above, op).fiber
        rewriter.replace(op, [], [build.sub(end, begin)])

    def lower_walk(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        if not op.fibers:
            return
        build = Builder(rewriter)
        sources = [fiber.owner for fiber in op.fibers if isinstance(fiber.owner, sparse_tensor.FiberOp)]
        fibers = [
            Fiber(
                self.position(build, each.above, op),
                each.scale.data,
                each.offset,
                Mark.STAGED.on(each),
            )
            for each in sources
        ]

        def body(counter: SSAValue, positions: Sequence[Position]) -> None:
            # Stand-ins keep the IR whole until the ops that use the positions are lowered too.
            stand_ins = [build.value(sparse_tensor.LocateOp(each.above, counter)) for each in sources]
            self.positions |= zip(stand_ins, positions, strict=True)
            build.inline(op.body.block, [counter, *stand_ins])

        walk(build, op, fibers, body)
        rewriter.erase(op)

    def lower_split(self, op: sparse_tensor.SplitOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        storage = self.position(build, op.tensor, op).storage
        rewriter.replace(op, [], [split(build, storage, op.part, op.parts)])


@dataclass(frozen=True)
class LowerIteration(ModulePass):
    name = "sparse-lower-iteration"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, LowerPositions())
        if any(map(Mark.BLOCK.on, find(op, loop.ForOp))):
            apply_patterns(op, UnrollBlockRows())
            apply_patterns(op, UnrollBlockColumns())
        erase_unused(op)
