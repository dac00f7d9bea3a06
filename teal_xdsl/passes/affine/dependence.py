"""Whether two accesses can touch the same entry, in iterations that stand in a given order.

    for i { x[i + 1] = x[i] }

Here the store in iteration i meets the load in iteration i' if `i + 1 = i'`. That, the loops' bounds and the
order in question, such as `i < i'`, are linear constraints. There is no dependence if they cannot all hold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineExpr,
)

from teal_xdsl.dialects import affine
from teal_xdsl.ir.analysis import ancestors, is_defined_in, linear_form, location_of
from teal_xdsl.ir.builder import INDEX
from teal_xdsl.passes.affine import formulas
from teal_xdsl.passes.affine.inequalities import Sum, may_hold
from teal_xdsl.passes.affine.loops import counter_of, step_of
from teal_xdsl.passes.affine.memory import Access, accesses_in, is_private, may_conflict, repeats_entries


class Facts:
    """What is known of index values. One inside a scope is another unknown on each `side` of a meeting."""

    def __init__(self, *scopes: Operation) -> None:
        self.scopes = scopes
        self.zeros: list[Sum] = []
        self.nonnegatives: list[Sum] = []

    def allow(self, zeros: Sequence[Sum] = (), nonnegatives: Sequence[Sum] = ()) -> bool:
        return may_hold([*self.zeros, *zeros], [*self.nonnegatives, *nonnegatives])

    def varies(self, value: SSAValue) -> bool:
        return any(is_defined_in(value, scope) for scope in self.scopes)

    def value(self, value: SSAValue, side: int = 0) -> Sum:
        form = linear_form(value)
        total = Sum(constant=form.constant)
        for part, factor in form.coefficients.items():
            if isinstance(op := part.owner, affine.ApplyOp):
                total += self.formula(formulas.applied(op.map, op.operands)[0], side) * factor
            else:
                total += Sum.of((part, side * self.varies(part))) * factor
        return total

    def formula(self, formula: AffineExpr, side: int = 0) -> Sum:
        kinds = AffineBinaryOpKind
        match formula:
            case formulas.Leaf(value):
                return self.value(value, side)
            case AffineConstantExpr(constant):
                return Sum(constant=constant)
            case AffineBinaryOpExpr(kinds.Add, lhs, rhs):
                return self.formula(lhs, side) + self.formula(rhs, side)
            case AffineBinaryOpExpr(kinds.Mul, lhs, AffineConstantExpr(factor)):
                return self.formula(lhs, side) * factor
            case AffineBinaryOpExpr(kind, lhs, AffineConstantExpr(divisor)) if divisor > 0:
                dividend = self.formula(lhs, side) + (divisor - 1 if kind is kinds.CeilDiv else 0)
                quotient = Sum.of((frozenset(dividend.coefficients.items()), dividend.constant, divisor))
                remainder = dividend - quotient * divisor
                self.bound(remainder, divisor)
                return remainder if kind is kinds.Mod else quotient
            case _:
                return Sum.of(object())

    def bound(self, number: Sum, limit: int) -> None:
        self.nonnegatives += [number, Sum(constant=limit - 1) - number]

    def assume_reached(self, op: Operation, side: int = 0) -> None:
        """Learn from the loops and tests around an op."""
        for outer in ancestors(op):
            if isinstance(outer, affine.ForOp):
                self._assume_range(outer, formulas.starts(outer), formulas.stops(outer), step_of(outer), side)
            elif isinstance(outer, scf.ForOp) and outer.lb.type == INDEX:
                self._assume_range(outer, [formulas.Leaf(outer.lb)], [formulas.Leaf(outer.ub)], 1, side)
            elif isinstance(outer, affine.IfOp) and outer.then_region.is_ancestor(op):
                for test in (condition := outer.condition.data).constraints:
                    sides = formulas.bind([test.lhs, test.rhs], outer.args, condition.num_dims)
                    excess = self.formula(sides[0], side) - self.formula(sides[1], side)
                    known = self.zeros if test.kind is AffineConstraintKind.eq else self.nonnegatives
                    known.append(excess * (-1 if test.kind is AffineConstraintKind.le else 1))

    def _assume_range(
        self, loop: Operation, starts: list[AffineExpr], stops: list[AffineExpr], step: int, side: int
    ) -> None:
        counter = self.value(loop.regions[0].block.args[0], side)
        self.nonnegatives += [counter - self.formula(start, side) for start in starts]
        self.nonnegatives += [self.formula(stop, side) - counter - 1 for stop in stops]
        if step > 1 and len(starts) == 1:
            self.zeros.append(counter - self.formula(starts[0], side) - Sum.of(object()) * step)


@dataclass(frozen=True)
class Meeting:
    """Two accesses, one of them a write, and the conditions under which they touch the same entry."""

    first: Access
    second: Access
    facts: Facts

    def distance(self, first: affine.ForOp, second: affine.ForOp | None = None) -> Sum:
        """The counter at the second access, less that at the first."""
        return self.facts.value(counter_of(second or first), 1) - self.facts.value(counter_of(first), 0)

    def __str__(self) -> str:
        def describe(access: Access) -> str:
            return f"{access} (line {place.line})" if (place := location_of(access.op)) else str(access)

        if unknown := next((each for each in (self.first, self.second) if not each.memory), None):
            return f"{describe(unknown)} may touch any memory"
        hint = "" if self.first.memory is self.second.memory else ", since the two memrefs may overlap"
        return f"{describe(self.second)} may depend on {describe(self.first)}{hint}"


def meeting(first: Access, second: Access, *scopes: Operation) -> Meeting | None:
    """Within one run of the scopes. None if the accesses never meet."""
    if not may_conflict(first, second):
        return None
    facts, memory = Facts(*scopes), first.memory
    facts.assume_reached(first.op, 0)
    facts.assume_reached(second.op, 1)
    if memory and memory is second.memory and not facts.varies(memory) and not repeats_entries(memory):
        pairs = zip(first.subscripts or (), second.subscripts or (), strict=False)
        gaps = [facts.formula(left, 0) - facts.formula(right, 1) for left, right in pairs]
        if gaps:
            facts.bound(gaps.pop() + (first.lanes - 1), first.lanes + second.lanes - 1)
        facts.zeros += gaps
    return Meeting(first, second, facts) if facts.allow() else None


def meetings(first: Operation, second: Operation, *scopes: Operation) -> Iterator[Meeting]:
    """Between the iterations of two loops, or of one given twice. The scopes default to those loops."""
    earlier, later = accesses_in(first), accesses_in(second)
    memories = {access.memory for access in earlier}
    private = {each for each in memories if is_private(each, first) and is_private(each, second)}
    for source in (each for each in earlier if each.memory not in private):
        yield from filter(None, (meeting(source, sink, *(scopes or (first, second))) for sink in later))
