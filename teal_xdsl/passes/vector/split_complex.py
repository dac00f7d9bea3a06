"""Write the complex numbers in the loops marked `vectorize` as their two halves, which vectors can hold.

    for k {vectorize} { y[k] = z[k] }   becomes   for k {vectorize} { y'[2k] = z'[2k]; y'[2k+1] = z'[2k+1] }

Here y' is the memory of y, seen as reals. A complex cell becomes two cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import complex
from xdsl.dialects.builtin import ComplexType, ModuleOp, UnrealizedConversionCastOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.dialects import arith, loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import erase, erase_unused, find
from teal_xdsl.ir.attributes import cell_type
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.entries import strided_type
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.vector.lanes import access_of

Place = tuple[SSAValue, list[SSAValue]]


class SplitInHalves(ByType):
    def __init__(self, chosen: set[Operation]) -> None:
        self.chosen = chosen
        self.views: dict[SSAValue, list[SSAValue]] = {}
        super().__init__(
            {
                memref.LoadOp: self.split_load,
                loop.ReadOp: self.split_read,
                loop.UpdateOp: self.split_update,
                arith.SelectOp: self.split_select,
                complex.ReOp: self.take_half,
                complex.ImOp: self.take_half,
            }
        )

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if op in self.chosen:
            super().match_and_rewrite(op, rewriter)

    def places(self, build: Builder, memory: SSAValue, subscripts: Sequence[SSAValue]) -> list[Place]:
        """Of the real half and of the imaginary."""
        if memory not in self.views:
            with build.at(_after_definition(memory)):
                self.views[memory] = _as_reals(build, memory)
        if len(views := self.views[memory]) == 2:
            return [(cell, []) for cell in views]
        twice = build.mul(subscripts[-1], 2) if subscripts else build.constant(0)
        return [(views[0], [*subscripts[:-1], build.add(twice, half)]) for half in (0, 1)]

    def split_load(self, op: memref.LoadOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        _join(rewriter, op, [build.load(view, *at) for view, at in self.places(build, op.memref, op.indices)])

    def split_read(self, op: loop.ReadOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        pairs = zip(self.places(build, op.source, op.subscripts), _halves(build, op.otherwise), strict=True)
        _join(rewriter, op, [build.value(loop.ReadOp(*place, op.condition, half)) for place, half in pairs])

    def split_select(self, op: arith.SelectOp, rewriter: PatternRewriter) -> None:
        build, (condition, *sides) = Builder(rewriter), op.operands
        pairs = zip(*(_halves(build, side) for side in sides), strict=True)
        _join(rewriter, op, [build.select(condition, *pair) for pair in pairs])

    def split_update(self, op: loop.UpdateOp, rewriter: PatternRewriter) -> None:
        build, kind = Builder(rewriter), op.kind.data
        if kind not in ("assign", "add"):
            return
        places = self.places(build, op.target, op.subscripts)
        for place, half in zip(places, _halves(build, op.value), strict=True):
            for term in _products(build, half) if kind == "add" and not op.subscripts else [half]:
                build.insert(loop.UpdateOp(kind, *place, term))
        rewriter.erase(op)

    def take_half(self, op: complex.ReOp | complex.ImOp, rewriter: PatternRewriter) -> None:
        if isinstance(source := op.operands[0].owner, complex.CreateOp):
            rewriter.replace(op, [], [source.imaginary if isinstance(op, complex.ImOp) else source.real])


def _after_definition(value: SSAValue) -> InsertPoint:
    if isinstance(value.owner, Operation):
        return InsertPoint.after(value.owner)
    return InsertPoint.before(next(op for op in value.owner.ops if not isinstance(op, arith.ConstantOp)))


def _halves(build: Builder, number: SSAValue) -> Sequence[SSAValue]:
    if isinstance(number.owner, complex.CreateOp):
        return number.owner.operands
    return [build.value(complex.ReOp(number)), build.value(complex.ImOp(number))]


def _join(rewriter: PatternRewriter, op: Operation, halves: Sequence[SSAValue]) -> None:
    type = op.results[0].type
    assert isa(type, ComplexType)
    rewriter.replace(op, complex.CreateOp(halves[0], halves[1], type))


def _products(build: Builder, half: SSAValue) -> list[SSAValue]:
    """The two terms in a half of a complex product, so that each fuses with the addition to a cell."""
    op = half.owner
    if isinstance(op, arith.AddfOp | arith.SubfOp):
        first, second = op.lhs.owner, op.rhs.owner
        if isinstance(first, arith.MulfOp) and isinstance(second, arith.MulfOp):
            if isinstance(op, arith.AddfOp):
                return [op.lhs, op.rhs]
            return [op.lhs, build.value(arith.NegfOp(op.rhs))]
    return [half]


def _is_plain_cell(memory: SSAValue) -> bool:
    return isinstance(memory.owner, memref.AllocaOp) and all(
        (isinstance(op, memref.LoadOp) and not op.indices)
        or (isinstance(op, loop.UpdateOp) and not op.subscripts and op.kind.data in ("assign", "add"))
        for op in (use.operation for use in memory.uses)
    )


def _as_reals(build: Builder, memory: SSAValue) -> list[SSAValue]:
    """Two cells, or one view."""
    entry = element_type(memory.type)
    assert isa(entry, ComplexType)
    if _is_plain_cell(memory):
        return [build.cell(entry.element_type) for _ in range(2)]
    layout = build.insert(memref.ExtractStridedMetaDataOp(memory))
    cell = build.value(UnrealizedConversionCastOp.get([layout.base_buffer], [cell_type(entry.element_type)]))
    sizes = [*layout.sizes[:-1], build.mul(layout.sizes[-1] if layout.sizes else 1, 2)]
    strides = [*(build.mul(stride, 2) for stride in layout.strides[:-1]), 1]
    type = strided_type(entry.element_type, len(sizes))
    offset = build.mul(layout.offset, 2)
    return [build.value(memref.ReinterpretCastOp.from_dynamic(cell, [offset], sizes, strides, type))]


def _is_complex(op: Operation) -> bool:
    return any(type(value.type) is ComplexType for value in (*op.operands, *op.results))


@dataclass(frozen=True)
class SplitComplex(ModulePass):
    name = "loop-split-complex"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        headers = [each for each in find(op, loop.ForOp) if (each.number(Mark.VECTORIZE) or 1) > 1]
        chosen = {each for header in headers for each in walk(header) if _is_complex(each)}
        if chosen:
            cells = {access[0] for each in chosen if (access := access_of(each))}
            chosen |= {use.operation for cell in filter(_is_plain_cell, cells) for use in cell.uses}
            patterns = SplitInHalves(chosen)
            apply_patterns(op, patterns)
            for cell in (memory for memory, views in patterns.views.items() if len(views) == 2):
                assert isinstance(cell.owner, Operation)
                erase(cell.owner)
            erase_unused(op)
