"""Ask for memory some iterations before the loops marked `prefetch` need it.

    for p {prefetch = 8} { X[coordinates[p], k:k+8] }   also gets   prefetch X[coordinates[p + 8], k]

The processor foresees reads that run along an array, but not a row that a coordinate picks. A loop that picks
no rows prefetches its own arrays instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import FixedBitwidthType, ModuleOp, VectorType
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.dialects import arith, loop, memref, vector
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import (
    ancestors,
    defining_op,
    dependents,
    enclosing,
    is_defined_in,
    is_pure,
    linear_form,
)
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns

_CACHE_LINE_BITS = 512
_SECOND_LEVEL = 2
_READS = (memref.LoadOp, vector.LoadOp, vector.MaskedLoadOp)


class PrefetchAhead(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        distance = op.number(Mark.PREFETCH)
        if distance is None:
            return
        del op.attributes[Mark.PREFETCH]
        build, moving = Builder(rewriter), dependents(op, op.counter)
        reads = [each for each in op.body.walk() if isinstance(each, _READS) and moving & set(each.indices)]
        reads = [each for each in reads if not is_defined_in(each.operands[0], op)]
        if op.step > 1 and (walked := _rows_walked_together(op, reads)):
            _prefetch_next_rows(build, op, distance, walked)
            return
        streams = [each for each in reads if each.indices[-1] is op.counter]
        rows = [each for each in reads if each not in streams and _reads_a_row(each, op)]
        vectors = [each for each in rows if isinstance(each.results[0].type, VectorType)]
        for read in vectors or rows or streams:
            # Of an inner loop over a fiber, only the start is unforeseen.
            inner = [each for each in ancestors(read) if op.is_ancestor(each) and each is not op]
            place = next((each for each in reversed(inner) if moving & set(each.operands)), read)
            with build.at(InsertPoint.before(place)):
                if subscripts := _Ahead(build, op, distance, moving).of_all(read.indices):
                    _prefetch(build, read, subscripts, is_row=bool(rows) and not _runs_on(read, op))


def _rows_walked_together(header: loop.ForOp, reads: Sequence[Operation]) -> list[memref.LoadOp]:
    """In a loop that was unrolled and jammed, the reads along the first of its rows."""
    return [
        each
        for each in reads
        if isinstance(each, memref.LoadOp) and header.counter in each.indices[:-1]
        if isinstance(inner := each.parent_op(), loop.ForOp) and inner is not header
        if inner.counter in (last := linear_form(each.indices[-1])).coefficients and not last.constant
    ]


def _prefetch_next_rows(
    build: Builder, header: loop.ForOp, distance: int, reads: list[memref.LoadOp]
) -> None:
    """A cache line lasts for several steps, so each step asks for just one row's, in turn."""
    for read in reads:
        with build.at(InsertPoint.before(read)):
            inner = enclosing(read, loop.ForOp) or header
            turn = build.rem(inner.counter, 1 << (header.step - 1).bit_length())
            row = build.add(build.add(header.counter, distance), turn)
            subscripts = [row if each is header.counter else each for each in read.indices]
            build.insert(memref.PrefetchOp(read.memref, subscripts, locality=_SECOND_LEVEL))


def _runs_on(read: Operation, header: loop.ForOp) -> bool:
    """Whether the loop's own counter picks the row, as in a packed panel, where rows share lines."""
    return any(header.counter in linear_form(each).coefficients for each in read.operands[1:])


def _reads_a_row(read: Operation, header: loop.ForOp) -> bool:
    return isinstance(read.results[0].type, VectorType) or read.parent_op() is not header


def _prefetch(build: Builder, read: Operation, subscripts: Sequence[SSAValue], is_row: bool) -> None:
    type, offsets = read.results[0].type, [0]
    if isa(type, VectorType[FixedBitwidthType]):
        offsets = [*range(0, type.element_count(), _CACHE_LINE_BITS // type.element_type.bitwidth)]
        offsets += [type.element_count() - 1] if is_row else []  # A row need not start on a cache line.
    for offset in offsets:
        build.insert(
            memref.PrefetchOp(read.operands[0], [*subscripts[:-1], build.add(subscripts[-1], offset)])
        )


class _Ahead:
    """Computes values as a later iteration will, where that needs only arithmetic and safe loads."""

    def __init__(self, build: Builder, header: loop.ForOp, distance: int, moving: set[SSAValue]) -> None:
        self.build, self.moving = build, moving
        self.copies = {header.counter: build.add(header.counter, distance)}

    def of_all(self, values: Sequence[SSAValue]) -> list[SSAValue] | None:
        later = [copy for value in values if (copy := self.of(value))]
        return later if len(later) == len(values) else None

    def of(self, value: SSAValue) -> SSAValue | None:
        build, op = self.build, defining_op(value)
        if value in self.copies or value not in self.moving or op is None:
            return self.copies.get(value, value if self.is_visible(value) else None)
        if isinstance(op, loop.ForOp):
            if start := self.of(op.start):
                self.copies[value] = start
            return start
        if (operands := self.of_all(op.operands)) is None:
            return None
        if isinstance(op, memref.LoadOp) and op.indices and self.is_visible(value):
            array, *places = operands  # This iteration loads from the array too, so it has a last entry.
            lasts = (build.sub(build.length(array, axis), 1) for axis in range(len(places)))
            inside = (build.value(arith.MinUIOp(*pair)) for pair in zip(places, lasts, strict=True))
            self.copies[value] = build.load(array, *inside)
        elif is_pure(op):
            build.insert(op.clone(self.copies))
        return self.copies.get(value)

    def is_visible(self, value: SSAValue) -> bool:
        block = value.owner if isinstance(value.owner, Block) else value.owner.parent
        return block is not None and block.is_ancestor(self.build.point.block)


@dataclass(frozen=True)
class PrefetchReads(ModulePass):
    name = "loop-prefetch"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, PrefetchAhead())
