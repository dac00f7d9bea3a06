"""A float sum that has been multiplied out, with what keeps it as accurate as the sum that was written.

    sum(j, (A(i,j) - m(j))**2)   as   sum(j, A(i,j)**2) - 2 * sum(j, A(i,j) * m(j)) + sum(j, m(j)**2)

The three terms may be far larger than their total. So they are computed with twice the digits, and beside
them their magnitude, the same sums over absolute values. Where that shows that even those digits have
cancelled, the entry is computed again as it was written.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.terms import Literal, Reduce, Term, apply, identity

_SPARE_DIGITS = {DType.F32: 2.0**24, DType.C64: 2.0**24, DType.F64: 2.0**46, DType.C128: 2.0**5}
"""By how much the magnitude may exceed the sum. c128 has no wider type, so it may lose these few bits."""


@dataclass(frozen=True, eq=False)
class Recomputation(Reduce):
    """A reduction that runs only for the entries that fail their check. It stays where it is."""


@dataclass(frozen=True, eq=False)
class Checked(Term):
    value: Term
    magnitude: Term
    sample: Term
    """The size of one term of the sum as written, whose own error would be relative to at least that."""
    written: Term

    @property
    def dtype(self) -> DType:
        return self.value.dtype

    @property
    def children(self) -> tuple[Term, ...]:
        return self.value, self.magnitude, self.sample, self.written

    def with_children(self, children: Iterable[Term]) -> Term:
        return Checked(*children, location=self.location)

    def key(self) -> tuple[object, ...]:
        return self.children


def as_recomputation(term: Term) -> Term:
    if isinstance(term, Reduce):
        return Recomputation(term.operator, term.bound, term.body, location=term.location)
    return term.with_children(map(as_recomputation, term.children))


def spell_out_checks(term: Term) -> Term:
    """In terms of the teal dialect: a choice, and a mask that skips the loops of the side not taken."""
    if not any(isinstance(part, Checked) for part in term.walk()):
        return term
    return term.rewrite(lambda part: _as_choice(part) if isinstance(part, Checked) else part)


def _as_choice(term: Checked) -> Term:
    rounding = apply("mul", term.magnitude, Literal(1 / _SPARE_DIGITS[term.dtype], term.magnitude.dtype))
    is_accurate = apply("le", rounding, apply("maximum", apply("abs", term.value), term.sample))
    # A NaN among the operands is one in the result, either way.
    fails = apply("rarely", apply("not", apply("or", is_accurate, apply("isnan", term.magnitude))))

    def masked(part: Term) -> Term:
        if not isinstance(part, Recomputation):
            return part.with_children(map(masked, part.children))
        body = apply("where", fails, part.body, identity(part.operator, part.dtype))
        return Reduce(part.operator, part.bound, body, location=part.location)

    return replace(apply("where", fails, masked(term.written), term.value), location=term.location)
