"""Unroll the innermost affine loops. The order of the iterations stays, so that is always legal.

    for i = 0 to n { f(i) }
    becomes   for i = 0 to n - n mod 2 step 2 { f(i); f(i + 1) };  a loop for the rest

Where a bound is a `min` or a `max`, no affine map can tell where the rest starts. Each group then tests
whether it is whole.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import affine
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.affine import loops
from teal_xdsl.passes.affine.dependence import Facts
from teal_xdsl.passes.affine.formulas import Leaf, as_map, starts, stops
from teal_xdsl.passes.affine.loops import Values

_MOST_COPIES = 1024


def _trip_count(op: affine.ForOp) -> int | None:
    facts = Facts()
    lengths = [facts.formula(stop - start) for start in starts(op) for stop in stops(op)]
    if any(length.coefficients for length in lengths):
        return None
    return max(0, -(-min(length.constant for length in lengths) // loops.step_of(op)))


class _Copier:
    def __init__(self, build: Builder, op: affine.ForOp) -> None:
        self.build, self.op = build, op
        self.name, self.step = loops.counter_of(op).name_hint, loops.step_of(op)

    def once(self, counter: SSAValue, carried: Values) -> Values:
        copies: dict[SSAValue, SSAValue] = dict(
            zip(self.op.body.block.args, [counter, *carried], strict=True)
        )
        for each in loops.body_of(self.op):
            self.build.insert(each.clone(copies))
        return [copies.get(value, value) for value in loops.yielded_by(self.op)]

    def repeated(self, first: AffineExpr, count: int, carried: Values) -> Values:
        for n in range(count):
            if n == 0 and isinstance(first, Leaf):
                counter = first.value
            else:
                counter = self.build.value(affine.ApplyOp(*as_map([first + n * self.step])))
            carried = self.once(counter, carried)
        return carried

    def rest(self, first: list[AffineExpr], carried: Values) -> Values:
        return loops.build_for(self.build, self.name, (first, stops(self.op), self.step), carried, self.once)

    def in_groups(self, size: int) -> Values:
        build, low, high, span = self.build, starts(self.op), stops(self.op), size * self.step

        def whole(counter: SSAValue, carried: Values) -> Values:
            return self.repeated(Leaf(counter), size, carried)

        def tested(counter: SSAValue, carried: Values) -> Values:
            room = [stop - Leaf(counter) - (span - self.step + 1) for stop in high]
            return loops.build_if(
                build,
                room,
                carried,
                lambda: whole(counter, carried),
                lambda: self.rest([Leaf(counter)], carried),
            )

        if len(low) + len(high) > 2:
            return loops.build_for(build, self.name, (low, high, span), self.op.inits, tested)
        end = low[0] + (high[0] - low[0] + (self.step - 1)) // span * span
        carried = loops.build_for(build, self.name, (low, [end], span), self.op.inits, whole)
        trips = _trip_count(self.op)
        # A loop that stops before its start has its `end` there too.
        return carried if trips is not None and trips % size == 0 else self.rest([end, *low], carried)


@dataclass(frozen=True)
class UnrollAffineLoops(loops.AffinePass):
    name = "affine-loop-unroll"
    unroll_factor: int = 4
    """-1 unrolls a loop in full, if its trip count is constant."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.unroll_factor != -1:
            self.expect_range("an unroll-factor of -1, or", self.unroll_factor, 1, _MOST_COPIES)
        if self.unroll_factor != 1:
            apply_patterns(op, ByType({affine.ForOp: self.unroll}))

    def unroll(self, op: affine.ForOp, rewriter: PatternRewriter) -> None:
        if find(op, affine.ForOp):
            return
        copier, trips = _Copier(Builder(rewriter), op), _trip_count(op)
        if self.unroll_factor != -1:
            rewriter.replace(op, [], copier.in_groups(self.unroll_factor))
        elif trips is not None and trips <= _MOST_COPIES and len(starts(op)) == 1:
            rewriter.replace(op, [], copier.repeated(starts(op)[0], trips, op.inits))
        else:
            self.decline(op, f"{loops.name_of(op)} has no constant trip count of at most {_MOST_COPIES}")
