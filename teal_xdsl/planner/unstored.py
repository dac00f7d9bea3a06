"""Let a reduction count its unstored entries rather than visit them.

    sum(j, cos(A(i,j)))   becomes   sum(j, where(A(i,j) != 0, cos(A(i,j)), 0)) + (n - sum(j, A(i,j) != 0)) * 1

Both new reductions have the identity as their background, so their loops skip what is not stored.
"""

from dataclasses import replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.support import FALSE, Support, SupportAnalysis, differs, fill_of
from teal_xdsl.core.terms import (
    Access,
    ExtentValue,
    Index,
    Literal,
    Reduce,
    Term,
    apply,
    cast,
    identity,
    same_value,
)


class _AlongIndices(SupportAnalysis):
    """Only what varies with some indices counts as sparse. Masks test values, which no plan can change."""

    def __init__(self, indices: tuple[Index, ...]) -> None:
        super().__init__(has_sparse_operand=True)
        self.indices = frozenset(indices)

    def of_access(self, access: Access) -> Support:
        if not (access.variable.type.is_sparse and access.indices & self.indices):
            return Support(access, access)
        return Support(access, fill_of(access.variable), differs(access, fill_of(access.variable)), True)

    def of_stored(self, access: Access) -> Support:
        stored = apply("stored", access)
        if not (access.variable.type.is_sparse and access.indices & self.indices):
            return Support(stored, stored)
        return Support(stored, FALSE, stored, True)

    def of_reduction(self, reduction: Reduce) -> Support:
        return Support(reduction, reduction)

    def of_condition(self, support: Support) -> Support:
        return support


def count_unstored(term: Term, analysis: SupportAnalysis, *, only_if_needed: bool = False) -> Term:
    """`only_if_needed` leaves all reductions but those where an unstored entry annihilates the rest."""
    if not any(access.variable.type.is_sparse for access in term.accesses):
        return term

    def rule(part: Term) -> Term:
        if not isinstance(part, Reduce):
            return part
        nothing = identity(part.operator, part.dtype)
        if same_value(analysis.of(part.body).background, nothing):
            return part
        along = _AlongIndices(part.bound).of(part.body)
        background, stored = along.background, along.mask
        annihilates = (
            isinstance(background, Literal) and background.value in OPERATORS[part.operator].annihilators
        )
        if stored == FALSE or background.indices & set(part.bound) or (only_if_needed and not annihilates):
            return part
        if not (OPERATORS[part.operator].is_idempotent or part.operator in ("add", "mul")):
            return part  # Nothing says what repeating it gives.
        visited = replace(part, body=apply("where", stored, part.body, nothing))
        if annihilates and not part.dtype.is_exact:
            return apply("where", _is_any_left(part, stored), background, visited, location=part.location)
        rest = apply("where", _is_any_left(part, stored), _repeated(part, background, stored), nothing)
        return apply(part.operator, visited, rest, location=part.location)

    return term.rewrite(rule)


def _left(reduction: Reduce, stored: Term, dtype: DType) -> Term:
    """How many coordinates are not visited."""
    extents = [cast(ExtentValue(index.extent), dtype) for index in reduction.bound]
    visited = cast(Reduce("add", reduction.bound, cast(stored, DType.I64)), dtype)
    return apply("add", apply("mul", *extents), apply("neg", visited))


def _is_any_left(reduction: Reduce, stored: Term) -> Term:
    dtype = DType.I64 if len(reduction.bound) == 1 else DType.F64  # a product of extents may overflow
    return apply("gt", _left(reduction, stored, dtype), Literal(0, dtype))


def _repeated(reduction: Reduce, value: Term, stored: Term) -> Term:
    """The reduction of one value over all the coordinates that are left."""
    dtype = reduction.dtype
    if OPERATORS[reduction.operator].is_idempotent:
        return value
    wide = DType.U64 if dtype.is_exact else DType.F64
    count = cast(
        _left(reduction, stored, DType.I64 if dtype.is_exact or len(reduction.bound) == 1 else wide), wide
    )
    if reduction.operator == "add":
        return apply("mul", value, cast(count, dtype))
    if dtype.kind == "f":
        size = apply("pow", apply("abs", cast(value, wide)), count)
        return cast(apply("mul", _sign_of_power(value, _left(reduction, stored, DType.I64)), size), dtype)
    wide = DType.C128 if dtype.kind == "c" else wide
    return cast(apply("pow", cast(value, wide), cast(count, wide)), dtype)


def _sign_of_power(value: Term, count: Term) -> Term:
    """In integers, which keep a count's parity when they wrap. A float past 2^53 is always even."""
    is_negative = apply("lt", value, Literal(0, value.dtype))
    sign = apply("where", is_negative, Literal(-1, DType.I64), Literal(1, DType.I64))
    return cast(cast(apply("pow", cast(sign, DType.U64), cast(count, DType.U64)), DType.I64), DType.F64)
