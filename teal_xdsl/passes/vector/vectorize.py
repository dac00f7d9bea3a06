"""Turn the loops marked `vectorize` into vector code, with a masked, overlapping or scalar tail.

    for k {vectorize = 8} { y[k] = 2 * x[k] }   becomes   for k step 8 { y[k:k+8] = 2 * x[k:k+8] };  the tail

Loops inside stay as they are and work on vectors, so a scalar accumulator becomes a tile of registers.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ComplexType, ModuleOp
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.dtypes import NO_COMPLEX_VECTORS
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import erase_unused, error_at
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.vector import lanes
from teal_xdsl.passes.vector.interior import Interior
from teal_xdsl.passes.vector.vector_body import VectorBody

Marks = dict[str, Attribute]


@dataclass
class VectorizeLoop(RewritePattern):
    target: Target

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        width = op.number(Mark.VECTORIZE) or 1
        Mark.VECTORIZE.take(op)
        if width == 1:
            return
        build, varying = Builder(rewriter), lanes.varying_values(op)
        if reason := lanes.obstacle(op, varying) or _obstacle_to_vectors(op, varying):
            raise error_at(op, f"cannot apply the step vectorize({op.label.data}): {reason}")
        body = VectorBody(build, op, varying, width, self.target)
        marks = {mark: op.attributes.pop(mark) for mark in (Mark.UNROLL, Mark.PREFETCH) if op.has(mark)}
        if self.can_mask(body):
            is_unrolled = "unroll" in marks
            if not is_unrolled and (interior := Interior.of(op)):
                _mask_borders(body, marks, interior)
            elif not is_unrolled and body.gathers:
                _mask_every_vector(body, marks)
            else:
                _mask_tail(body, marks)
            rewriter.erase(op)
        elif op.has(Mark.SAFE_FROM_ZERO) and body.only_reduces:
            _overlap_tail(body, marks)
        else:
            rest = _whole_vectors(body, marks, op.stop)
            body.finish()
            op.operands = [rest, op.stop]

    def can_mask(self, body: VectorBody) -> bool:
        if body.gathers and not (self.target.has_masks and self.target.has_fast_gather):
            return False
        return all(map(self.target.can_mask, body.access_bits or [32]))


def _whole_vectors(body: VectorBody, marks: Marks, stop: SSAValue) -> SSAValue:
    """Gives the first iteration that is left over."""
    groups, rest = lanes.whole_groups(body.build, body.header, body.width, stop)
    groups.attributes |= marks
    with body.build.inside(groups):
        body.emit(groups.counter, is_masked=False)
    return rest


def _mask_every_vector(body: VectorBody, marks: Marks) -> None:
    """A gather has a mask anyway, and short fibers are spared a second loop and its branches."""
    op = body.header
    vectors = loop.ForOp(op.label.data, op.start, op.stop, body.width, attributes=marks)
    with body.build.inside(vectors):
        body.emit(vectors.counter, is_masked=True)
    body.finish()


def _mask_borders(body: VectorBody, marks: Marks, interior: Interior) -> None:
    build, op = body.build, body.header
    start, stop = interior.bounds(build)
    room = build.max(build.sub(build.sub(stop, start), body.width - 1), 0)
    vectors = loop.ForOp(op.label.data, op.start, op.stop, body.width, attributes=marks)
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
    with build.when(build.compare("slt", rest, stop)):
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
                return NO_COMPLEX_VECTORS
            if isinstance(op, func.CallOp):
                return "each iteration searches a sparse tensor"
    return None if header.step == 1 else "it runs over tiles; vectorize the loop inside a tile"


@dataclass(frozen=True)
class VectorizeLoops(ModulePass):
    name = "loop-vectorize"
    cpu: str = "native"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, VectorizeLoop(target_for(self.cpu)))
        erase_unused(op)
