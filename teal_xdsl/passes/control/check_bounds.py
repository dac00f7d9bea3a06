"""Test each load and store against its memref's extents, for trying a pass that may be wrong.

    memref.load %x[%i]   becomes   if %i >= dim(%x) { teal_out_of_bounds(...) };  memref.load %x[%i]

It belongs after `lower-affine`. `teal try` and `teal check` define that function, which must not return.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc, ModuleOp, VectorType, i1, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.utils.hints import isa

from teal_xdsl.dialects import memref, vector
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.functions import declare
from teal_xdsl.ir.rewriting import apply_patterns

HANDLER = "teal_out_of_bounds"
"""Takes the line and column of the source, whether the access writes, the subscript and the extent."""
_WRITES = (memref.StoreOp, vector.StoreOp, vector.MaskedStoreOp, vector.ScatterOp)


class CheckAccess(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        match op:
            case memref.LoadOp() | memref.StoreOp():
                _check_entry(build, op, op.memref, op.indices)
            case vector.LoadOp() | vector.StoreOp():
                _check_lanes(build, op, op.base, op.indices, None)
            case vector.MaskedLoadOp() | vector.MaskedStoreOp() | vector.GatherOp() | vector.ScatterOp():
                _check_lanes(build, op, op.base, op.indices, op.mask)
            case _:
                pass


def _check_entry(build: Builder, op: Operation, array: SSAValue, subscripts: Sequence[SSAValue]) -> None:
    for axis, subscript in enumerate(subscripts):
        _check(build, op, subscript, build.length(array, axis))


def _check(build: Builder, op: Operation, subscript: SSAValue, extent: SSAValue) -> None:
    place = op.location
    where = (place.line.data, place.column.data) if isinstance(place, FileLineColLoc) else (0, 0)
    declare(op, HANDLER, [i64] * 5, [])
    with build.when(build.compare("uge", subscript, extent)):
        facts = [*map(build.constant, where), build.constant(int(isinstance(op, _WRITES))), subscript, extent]
        build.insert(func.CallOp(HANDLER, [build.index_cast(each, i64) for each in facts], []))


def _check_lanes(
    build: Builder, op: Operation, array: SSAValue, subscripts: Sequence[SSAValue], mask: SSAValue | None
) -> None:
    values = (*op.results, *op.operands)
    width = next(value.type.get_shape()[-1] for value in values if isa(value.type, VectorType))
    with build.loop(0, width) as lane:
        is_active = build.value(vector.ExtractOp(mask, [lane], i1)) if mask else build.all()
        with build.when(is_active):
            if isinstance(op, vector.GatherOp | vector.ScatterOp):
                offset = build.value(vector.ExtractOp(op.offsets, [lane], element_type(op.offsets.type)))
                _check_offset(build, op, array, subscripts, build.index_cast(offset))
            elif subscripts:
                _check_entry(build, op, array, [*subscripts[:-1], build.add(subscripts[-1], lane)])


def _check_offset(
    build: Builder, op: Operation, array: SSAValue, subscripts: Sequence[SSAValue], offset: SSAValue
) -> None:
    """A gather's offsets may cross rows, so they need only lie between the array's first and last entry."""
    layout = build.insert(memref.ExtractStridedMetaDataOp(array))
    span = build.constant(1)
    for subscript, extent, stride in zip(subscripts, layout.sizes, layout.strides, strict=True):
        reach = build.mul(build.sub(extent, 1), stride)
        offset = build.sub(build.add(offset, build.mul(subscript, stride)), build.min(reach, 0))
        span = build.add(span, build.max(reach, build.sub(0, reach)))
    _check(build, op, offset, span)


@dataclass(frozen=True)
class CheckBounds(ModulePass):
    name = "check-bounds"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, CheckAccess())
