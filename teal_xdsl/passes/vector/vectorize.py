"""Turn the loops marked `vectorize` into vector code, with a masked, overlapping or scalar tail.

    for k {vectorize = 8} { y[k] = 2 * x[k] }   becomes   for k step 8 { y[k:k+8] = 2 * x[k:k+8] };  the tail

Loops inside stay as they are and work on vectors, so a scalar accumulator becomes a tile of registers.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ComplexType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.dtypes import ONLY_COMPLEX_SUMS
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import ancestors, erase_unused, error_at, find, linear_form
from teal_xdsl.ir.builder import Builder, constant_value, element_type
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.vector import lanes
from teal_xdsl.passes.vector.groups import find_groups, rows_are_compact
from teal_xdsl.passes.vector.interior import Interior
from teal_xdsl.passes.vector.unroll import UnrollAndJam, is_unrolled_completely
from teal_xdsl.passes.vector.vector_body import VectorBody

Marks = dict[str, Attribute]


class UnrollFirst(UnrollAndJam):
    """Unroll the loops whose copies would make groups of accesses: short ones, and the sides of squares."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if isinstance(op, loop.ForOp) and op.has(Mark.UNROLL) and not op.has(Mark.VECTORIZE):
            around, inside = _vectorized(ancestors(op)), _vectorized(find(op, loop.ForOp))
            if (around and is_unrolled_completely(op)) or _makes_a_square(op, around + inside):
                super().match_and_rewrite(op, rewriter)


def _vectorized(ops: Iterable[Operation]) -> list[loop.ForOp]:
    return [op for op in ops if isinstance(op, loop.ForOp) and op.has(Mark.VECTORIZE)]


def _makes_a_square(unrolled: loop.ForOp, vectorized: list[loop.ForOp]) -> bool:
    rows = {op.counter for op in vectorized if op.number(Mark.VECTORIZE) == unrolled.number(Mark.UNROLL)}
    for load in find(unrolled, memref.LoadOp) if rows else ():
        forms = [linear_form(each).coefficients for each in load.indices]
        if any(map(rows.intersection, forms[:-1])) and unrolled.counter in forms[-1]:
            return True
    return False


@dataclass
class VectorizeLoop(RewritePattern):
    target: Target

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        width = op.number(Mark.VECTORIZE) or 1
        Mark.VECTORIZE.take(op)
        if width == 1:
            Mark.STREAM.take(op)
            return
        build, varying = Builder(rewriter), lanes.varying_values(op)
        if reason := lanes.obstacle(op, varying, has_masks=True) or _obstacle_to_vectors(op, varying):
            raise error_at(op, f"cannot apply the step vectorize({op.label.data}): {reason}")
        marks: Marks = {
            mark: op.attributes.pop(mark) for mark in (Mark.UNROLL, Mark.PREFETCH) if op.has(mark)
        }
        if any(group.assumes_compact for group in find_groups(walk(op), op.counter, varying, width).values()):
            _compact_rows_first(VectorBody(build, op, varying, width, self.target, guesses=True), marks)
            Mark.STREAM.take(op)
            if not any(each.name.startswith("math.") and each.name != "math.fma" for each in walk(op)):
                return  # Gathers would be no faster than the scalar loop.
        body = VectorBody(build, op, varying, width, self.target)
        Mark.STREAM.take(op)
        if body.can_mask():
            is_unrolled = "unroll" in marks
            aligned, interior = None if is_unrolled else body.aligned_start(), Interior.of(op)
            if not is_unrolled and (aligned or interior.reads):
                _mask_borders(body, marks, interior, aligned or op.start)
            elif not is_unrolled and body.gathers and not body.groups:
                _mask_every_vector(body, marks)
            else:
                _mask_tail(body, marks)
            rewriter.erase(op)
        elif op.has(Mark.SAFE_FROM_ZERO) and body.only_reduces and body.span == body.width:
            _overlap_tail(body, marks)
        else:
            rest = _whole_vectors(body, marks, op.stop)
            body.finish()
            op.operands = [rest, op.stop]


def _compact_rows_first(body: VectorBody, marks: Marks) -> None:
    """Leaves the loop the iterations that are left over, or all of them if the rows have gaps."""
    build, op = body.build, body.header
    is_compact = build.all(*rows_are_compact(build, body.groups))
    rest = _whole_vectors(body, marks, build.select(is_compact, op.stop, op.start))
    body.finish()
    op.operands = [rest, op.stop]


def _whole_vectors(body: VectorBody, marks: Marks, stop: SSAValue) -> SSAValue:
    """Gives the first iteration that is left over."""
    groups, rest = lanes.whole_groups(body.build, body.header, body.span, stop)
    if (end := constant_value(groups.stop)) is not None and end <= 0:
        return rest
    groups.attributes |= marks
    with body.build.inside(groups):
        body.emit(groups.counter, is_masked=False)
    return rest


def _mask_every_vector(body: VectorBody, marks: Marks) -> None:
    """A gather has a mask anyway, and short fibers are spared a second loop and its branches."""
    op = body.header
    vectors = loop.ForOp(op.label.data, op.start, op.stop, body.span, attributes=marks)
    with body.build.inside(vectors):
        body.emit(vectors.counter, is_masked=True)
    body.finish()


def _mask_borders(body: VectorBody, marks: Marks, interior: Interior, first: SSAValue) -> None:
    build, op = body.build, body.header
    start, stop = interior.bounds(build)
    room = build.max(build.sub(build.sub(stop, start), body.span - 1), 0)
    vectors = loop.ForOp(op.label.data, first, op.stop, body.span, attributes=marks)
    with build.inside(vectors):
        is_interior = build.compare("ult", build.sub(vectors.counter, start), room)
        with build.when(is_interior):
            body.emit(vectors.counter, is_masked=False, unguarded=interior.reads)
        with build.when(build.negate(is_interior)):
            body.emit(vectors.counter, is_masked=True)
    body.finish()


def _mask_tail(body: VectorBody, marks: Marks) -> None:
    build, stop = body.build, body.header.stop
    rest = _whole_vectors(body, marks, stop)
    if constant_value(is_left := build.compare("slt", rest, stop)) != 0:
        with build.when(is_left):
            body.emit(rest, is_masked=True)
    body.finish()


def _overlap_tail(body: VectorBody, marks: Marks) -> None:
    """A scalar tail costs each fiber a second mispredicted branch, so only the first few keep it."""
    build, op = body.build, body.header
    has_room = build.compare("sge", op.stop, body.width)
    with build.when(has_room):
        body.emit_overlapping(_whole_vectors(body, marks, build.sub(op.stop, 1)))
        body.finish()
    op.operands = [op.start, build.select(has_room, 0, op.stop)]


def _obstacle_to_vectors(header: loop.ForOp, varying: set[SSAValue]) -> str | None:
    for op in header.body.walk():
        if isinstance(op, loop.ForOp) and (op.number(Mark.VECTORIZE) or 1) > 1:
            return f"loop {op.label.data} inside it is vectorized too"
        if lanes.is_per_iteration(op, header, varying):
            types = [element_type(value.type) for value in (*op.operands, *op.results)]
            if any(isinstance(type, ComplexType) for type in types):
                return ONLY_COMPLEX_SUMS
            if isinstance(op, func.CallOp):
                return "each iteration searches a sparse tensor"
    return None if header.step == 1 else "it runs over tiles; vectorize the loop inside a tile"


@dataclass(frozen=True)
class VectorizeLoops(ModulePass):
    name = "loop-vectorize"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, UnrollFirst(), inner_first=True)
        apply_patterns(op, VectorizeLoop(target_for(self.cpu)))
        erase_unused(op)
