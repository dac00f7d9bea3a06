"""Vectorize the innermost affine loops that can be, by handing them to `loop-vectorize`.

    for k { s = 0;  for j { s += A[i, j] * B[j, k] };  C[i, k] = s }

Here j strides through B, so k is the loop: `s` becomes a vector. A loop qualifies if each access in it stays
put or moves to the next entry, and if running neighbouring iterations in step keeps every dependence.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    StridedLayoutAttr,
    i1,
)
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.utils.hints import isa

from teal_xdsl.backend.targets import target_for
from teal_xdsl.dialects import affine, loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import find, is_defined_in, linear_form
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.affine import formulas, loops, raising
from teal_xdsl.passes.affine.dependence import Meeting, meetings
from teal_xdsl.passes.affine.memory import Access, accesses_in, is_private
from teal_xdsl.passes.control.loop_to_affine import LoopToAffine
from teal_xdsl.passes.vector.vectorize import VectorizeLoop

_STRUCTURE = (affine.ForOp, affine.YieldOp, affine.ApplyOp)
_MEMORY = (affine.LoadOp, affine.StoreOp, memref.LoadOp, memref.StoreOp)


class _WithScalarTail(VectorizeLoop):
    def can_mask(self, body: object) -> bool:
        """A lane that is masked off still computes, and foreign code may divide by what it holds."""
        return False


def _stride(formula: AffineExpr, op: affine.ForOp) -> int | None:
    """By how much an index grows from one iteration to the next, if it does so evenly."""

    def of_value(value: SSAValue) -> int | None:
        if isinstance(source := value.owner, affine.ApplyOp):
            return _stride(formulas.applied(source.map, source.operands)[0], op)
        is_counter = any(value is loops.counter_of(each) for each in (op, *find(op, affine.ForOp)))
        return int(value is loops.counter_of(op)) if is_counter or not is_defined_in(value, op) else None

    total = 0
    for operand in {leaf.value for leaf in formulas.leaves_of(formula)}:
        for value, factor in linear_form(operand).coefficients.items():
            inner, outer = of_value(value), formulas.slope(formula, operand)
            if inner is None or (inner and outer is None):
                return None
            total += inner * factor * (outer or 0)
    return total


def _has_vector_form(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    if not all(isa(type, AnyFloat | IntegerType | IndexType | MemRefType) for type in types):
        return False
    if isinstance(op, _MEMORY):
        return i1 not in types  # a vector of i1 is packed in memory, and a memref is not
    is_arithmetic = op.dialect_name() in ("arith", "math") or isinstance(op, _STRUCTURE)
    return is_arithmetic and not any(isinstance(type, MemRefType) for type in types)


def _is_regular(access: Access, op: affine.ForOp) -> bool:
    strides = [_stride(each, op) for each in access.subscripts or ()]
    if all(stride == 0 for stride in strides):
        return True
    assert access.memory is not None
    layout = SSAValue.get(access.memory, type=MemRefType).type.layout
    is_spread = isinstance(layout, StridedLayoutAttr) and layout.get_strides()[-1] != 1
    return (
        strides == [0] * (len(strides) - 1) + [1] and not is_spread and not isinstance(layout, AffineMapAttr)
    )


def _reductions(op: affine.ForOp) -> dict[Operation, Operation]:
    """The stores that accumulate into one entry throughout the loop, and the load of each."""
    found: dict[Operation, Operation] = {}
    for access in accesses_in(op):
        leaves = [leaf for each in access.subscripts or () for leaf in formulas.leaves_of(each)]
        stays = not is_private(access.memory, op) and not any(
            is_defined_in(each.value, op) for each in leaves
        )
        if access.is_write and stays and (load := raising.accumulating_load(access.op)):
            found[access.op] = load
    return found


@dataclass(frozen=True)
class SuperVectorize(loops.AffinePass):
    name = "affine-super-vectorize"
    virtual_vector_size: int = 4
    vectorize_reductions: bool = False
    """Regroups floating-point sums and products."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.expect_range("a virtual-vector-size", self.virtual_vector_size, 1, 256)
        before = len(find(op, affine.ForOp))
        apply_patterns(op, ByType({affine.ForOp: self.mark}), inner_first=True)
        if len(find(op, affine.ForOp)) < before:
            apply_patterns(op, _WithScalarTail(target_for("native")))
            LoopToAffine().apply(ctx, op)

    def mark(self, op: affine.ForOp, rewriter: PatternRewriter) -> None:
        if find(op, loop.ForOp):
            return
        if reason := self.irregularity(op) or self.dependence(op):
            return self.decline(op, f"{loops.name_of(op)} stays scalar: {reason}")
        raising.raise_loop(op, [*_reductions(op)], rewriter).mark(Mark.VECTORIZE, self.virtual_vector_size)

    def irregularity(self, op: affine.ForOp) -> str | None:
        if loops.step_of(op) != 1:
            return "its step is not 1"
        for each in op.walk():
            if not _has_vector_form(each):
                return f"this {each.name} has no vector form"
        for inner in find(op, affine.ForOp):
            if any(_stride(bound, op) != 0 for bound in formulas.starts(inner) + formulas.stops(inner)):
                return f"the bounds of {loops.name_of(inner)} depend on it"
        for access in accesses_in(op):
            if not _is_regular(access, op):
                return f"{access} does not move from one entry to the next"
        return None

    def dependence(self, op: affine.ForOp) -> str | None:
        reductions = _reductions(op)
        if not all(map(raising.accumulates, op.body.block.args[1:], loops.yielded_by(op))):
            return "it carries a value that is not a reduction"
        if (reductions or op.inits) and not self.vectorize_reductions:
            return "it is a reduction, and vectorize-reductions is not set"
        owners = {part: store for store, load in reductions.items() for part in (store, load)}
        for meeting in meetings(op, op):
            first, second = owners.get(meeting.first.op), owners.get(meeting.second.op)
            # A reduction reaches memory only after the loop, so nothing else may touch its entry at all.
            if first is not second or (not first and self.is_broken_in_step(meeting, op)):
                return str(meeting)
        return None

    def is_broken_in_step(self, meeting: Meeting, op: affine.ForOp) -> bool:
        """Each op runs for all lanes before the next, so a later lane must come later in the text too."""
        order, source, sink = list(op.walk()), meeting.first.op, meeting.second.op
        if order.index(source) < order.index(sink) and not any(
            inner.is_ancestor(source) and inner.is_ancestor(sink) for inner in find(op, affine.ForOp)
        ):
            return False
        distance = meeting.distance(op)
        return meeting.facts.allow(
            nonnegatives=[distance - 1, distance * -1 + (self.virtual_vector_size - 1)]
        )
