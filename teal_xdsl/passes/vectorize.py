"""Turn the loops marked `vectorize` into vector code, with a masked or scalar tail.

    for k {vectorize = 8} { y[k] = 2 * x[k] }   becomes   for k step 8 { y[k:k+8] = 2 * x[k:k+8] };  the tail

Loops inside stay as they are and work on vectors, so a scalar accumulator becomes a tile of registers.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ComplexType, FixedBitwidthType, ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from teal_xdsl.backend.target import Target, target_for
from teal_xdsl.dialects import loop
from teal_xdsl.ir.analysis import erase_unused, error_at
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes import lanes
from teal_xdsl.passes.vector_body import VectorBody


@dataclass
class VectorizeLoop(RewritePattern):
    target: Target

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        width = op.number("vectorize") or 1
        op.attributes.pop("vectorize", None)
        if width == 1:
            return
        build, varying = Builder(rewriter), lanes.varying_values(op)
        if reason := lanes.obstacle(op, varying) or _obstacle_to_vectors(op, varying):
            raise error_at(op, f"cannot apply the step vectorize({op.label.data}): {reason}")
        body = VectorBody(build, op, varying, width)
        marks = {mark: op.attributes.pop(mark) for mark in ("unroll", "prefetch") if op.has(mark)}
        if body.gathers and self.can_mask(body) and "unroll" not in marks:
            # A gather has a mask anyway, and short fibers are spared a second loop and its branches.
            with build.inside(loop.ForOp(op.label.data, op.start, op.stop, width, attributes=marks)) as (
                first,
            ):
                body.emit(first, is_masked=True)
            body.finish()
            rewriter.erase(op)
            return
        groups, rest = lanes.whole_groups(build, op, width)
        groups.attributes |= marks
        with build.inside(groups):
            body.emit(groups.counter, is_masked=False)
        if self.can_mask(body):
            with build.when(build.compare("slt", rest, op.stop)):
                body.emit(rest, is_masked=True)
            body.finish()
            rewriter.erase(op)
        else:
            body.finish()
            op.operands = [rest, op.stop]

    def can_mask(self, body: VectorBody) -> bool:
        """AVX has masked loads and stores, but only of whole words."""
        elements = [element_type(memory.type) for memory, _ in body.accesses]
        is_words = all(not isinstance(each, FixedBitwidthType) or each.bitwidth >= 32 for each in elements)
        if body.gathers:
            return self.target.has_masks and self.target.has_fast_gather
        return self.target.has_masks or (self.target.has("avx") and is_words)


def _obstacle_to_vectors(header: loop.ForOp, varying: set[SSAValue]) -> str | None:
    for op in header.body.walk():
        if isinstance(op, loop.ForOp) and (op.number("vectorize") or 1) > 1:
            return f"loop {op.label.data} inside it is vectorized too"
        if lanes.is_per_iteration(op, header, varying):
            if any(
                isinstance(element_type(value.type), ComplexType) for value in (*op.operands, *op.results)
            ):
                return "there are no vectors of complex numbers"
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
