"""Where an expression can differ from its background, the value that it has on unstored entries.

    A(i,j) * x(j) + B(i,j)   has the background 0 and the mask   present(A(i,j)) or present(B(i,j))

Wherever the mask is false the expression equals its background, so loops may skip those coordinates. All of
it follows from the operator table; nothing here knows about 0, + or *.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.terms import (
    Access,
    Apply,
    Literal,
    Reduce,
    Statement,
    Term,
    Variable,
    apply,
    identity,
    read,
    same_value,
)

TRUE, FALSE = Literal(True, DType.BOOL), Literal(False, DType.BOOL)


@dataclass(frozen=True, eq=False)
class Present(Term):
    """Whether an access finds a stored entry, or a reduction meets anything that its mask lets through."""

    of: Term

    @property
    def dtype(self) -> DType:
        return DType.BOOL

    @property
    def children(self) -> tuple[Term, ...]:
        return (self.of,)

    def with_children(self, children: Iterable[Term]) -> Term:
        return Present(*children)

    def key(self) -> tuple[object, ...]:
        return (self.of,)


@dataclass(frozen=True, eq=False)
class Masked(Term):
    """The body of a statement or reduction, with a promise: where `mask` is false, `value` is `otherwise`."""

    value: Term
    mask: Term
    otherwise: Term

    @property
    def dtype(self) -> DType:
        return self.value.dtype

    @property
    def children(self) -> tuple[Term, ...]:
        return self.value, self.mask, self.otherwise

    def with_children(self, children: Iterable[Term]) -> Term:
        return Masked(*children)

    def key(self) -> tuple[object, ...]:
        return self.children


def all_of(conditions: Iterable[Term]) -> Term:
    return _junction("and", conditions, TRUE, FALSE)


def any_of(conditions: Iterable[Term]) -> Term:
    return _junction("or", conditions, FALSE, TRUE)


def _junction(operator: str, conditions: Iterable[Term], unit: Term, zero: Term) -> Term:
    parts: dict[Term, None] = {}
    for condition in conditions:
        is_nested = isinstance(condition, Apply) and condition.operator == operator
        parts |= dict.fromkeys(condition.children if is_nested else (condition,))
    parts.pop(unit, None)
    return zero if zero in parts else apply(operator, *parts) if parts else unit


def differs(term: Term, constant: Literal) -> Term:
    if constant.value != constant.value:
        return apply("not", apply("isnan", term))
    return term if constant == FALSE else apply("ne", term, constant)


def fill_of(variable: Variable) -> Literal:
    return Literal(variable.type.fill, variable.type.dtype)


def has_structure(term: Term) -> bool:
    """Whether something other than its values tells which entries a sparse result should store."""
    return any(access.variable.type.is_sparse for access in term.accesses) or scatters(term)


def without_identities(term: Term) -> Term:
    """`x + 0` as `x`."""
    if not isinstance(term, Apply) or not OPERATORS[term.operator].identity:
        return term
    rest = [each for each in term.operands if not same_value(each, identity(term.operator, term.dtype))]
    return without_identities(rest[0]) if len(rest) == 1 else term


@dataclass(frozen=True)
class Support:
    value: Term
    """The expression, with annihilation made explicit and a mask on each reduction."""
    background: Term
    mask: Term = FALSE
    is_sparse: bool = False
    """Whether the background comes from unstored entries, which lets it annihilate inf and NaN."""


class SupportAnalysis:
    """Analyses the statements of a program in order."""

    def __init__(self, has_sparse_operand: bool) -> None:
        self.has_sparse_operand = has_sparse_operand
        # A dense temporary has no unstored entries, but a value computed from them alone still annihilates.
        self.backgrounds: dict[Variable, Literal] = {}
        self._known: dict[Term, Support] = {}

    def of(self, term: Term) -> Support:
        if term not in self._known:
            self._known[term] = self._analyse(term)
        return self._known[term]

    def record(self, statement: Statement) -> None:
        support = self.of(statement.body)
        if statement.is_formula and support.is_sparse and not support.background.accesses:
            background = support.background
            known = background if isinstance(background, Literal) else Literal(0, background.dtype)
            self.backgrounds[statement.target] = known

    def masked_body(self, statement: Statement) -> Term:
        """The body, with the mask of the entries that the target must receive."""
        support, target = self.of(statement.body), statement.target
        value, background, mask = support.value, support.background, support.mask
        if statement.sweeps or (statement.start and isinstance(statement.body, Reduce)):
            return value
        if statement.start:
            old = read(statement.start, statement.indices)
            return Masked(value, mask, old) if without_identities(background) == old else value
        if not target.type.is_sparse:
            is_useful = statement.indices and isinstance(background, Literal) and mask not in (TRUE, FALSE)
            return Masked(value, mask, background) if is_useful else value
        fill = fill_of(target)
        if not self._keeps_structure(statement):
            mask = all_of([any_of([mask, differs(background, fill)]), differs(value, fill)])
        return Masked(value, mask, fill)

    def accumulates_in_place(self, statement: Statement) -> bool:
        """Whether the body is a reduction that can update the target directly, so that all loops may mix."""
        if not isinstance(statement.body, Reduce) or statement.sweeps:
            return False
        if statement.start:
            return True
        stores_what_it_meets = isinstance(self.of(statement.body).mask, Present)
        return not statement.target.type.is_sparse or (
            stores_what_it_meets and self._keeps_structure(statement)
        )

    def _keeps_structure(self, statement: Statement) -> bool:
        """Whether the stored entries of the operands tell what a sparse target stores."""
        background = self.of(statement.body).background
        return has_structure(statement.body) and same_value(background, fill_of(statement.target))

    def _analyse(self, term: Term) -> Support:
        match term:
            case Access():
                return self.of_access(self._with_subscripts_analysed(term))
            case Apply("stored", (Access() as access,)):
                return self.of_stored(self._with_subscripts_analysed(access))
            case Reduce():
                return self.of_reduction(term)
            case Apply():
                support = self._of_operator(term)
                return self.of_condition(support) if term.dtype is DType.BOOL else support
            case _:
                return Support(term, term)

    def _with_subscripts_analysed(self, access: Access) -> Access:
        analysed = access.with_children(self.of(child).value for child in access.children)
        assert isinstance(analysed, Access)
        return analysed

    def of_stored(self, access: Access) -> Support:
        if not access.variable.type.is_sparse:  # The planner has chosen to store it so.
            return Support(TRUE, TRUE)
        return Support(Present(access), FALSE, Present(access), True)

    def of_access(self, access: Access) -> Support:
        type, fill = access.variable.type, fill_of(access.variable)
        if not type.is_sparse:
            if (background := self.backgrounds.get(access.variable)) is None:
                return Support(access, access)
            return Support(access, background, differs(access, background), True)
        if access.outside is not None and not same_value(access.outside, fill):
            return Support(access, fill, differs(access, fill), True)
        is_padding = differs(access, fill) if type.format.stores_padding else TRUE
        return Support(access, fill, all_of([Present(access), is_padding]), True)

    def of_reduction(self, reduction: Reduce) -> Support:
        body, nothing = self.of(reduction.body), identity(reduction.operator, reduction.dtype)
        if not same_value(body.background, nothing) or body.mask == TRUE:
            value = replace(reduction, body=body.value)
            if body.is_sparse and not body.background.accesses and not value.dtype.is_exact:
                zero = Literal(0, value.dtype)
                return Support(value, zero, differs(value, zero), True)
            return Support(value, value)
        value = replace(reduction, body=Masked(body.value, body.mask, nothing))
        return Support(value, nothing, Present(value), body.is_sparse)

    def of_condition(self, support: Support) -> Support:
        """A condition is its own mask, which is how `i > j` can become a loop bound."""
        value, background = support.value, support.background
        is_junction = isinstance(value, Apply) and value.operator in ("and", "or")
        is_of_extents = support.is_sparse and not (
            isinstance(background, Literal) or background.accesses or background.indices
        )
        if background == TRUE or is_of_extents or (background == FALSE and is_junction):
            return support
        mask = all_of([any_of([support.mask, background]), value])
        return Support(value, FALSE, mask, support.is_sparse)

    def _of_operator(self, term: Apply) -> Support:
        parts = [self.of(operand) for operand in term.operands]
        value = term.with_children(part.value for part in parts)
        is_sparse = any(part.is_sparse for part in parts)
        if OPERATORS[term.operator].is_opaque:
            return Support(value, value)
        if term.operator == "where" and isinstance(parts[0].background, Literal):
            condition, taken, other = parts if parts[0].background.value else (parts[0], parts[2], parts[1])
            switched = other.mask if same_value(taken.background, other.background) else TRUE
            return Support(
                value, taken.background, any_of([all_of([condition.mask, switched]), taken.mask]), is_sparse
            )
        for annihilator in self._annihilators(term):
            candidates = parts if OPERATORS[term.operator].identity else parts[:1]
            if masks := [mask for part in candidates if (mask := self._unless(part, annihilator))]:
                mask = all_of(masks)
                if not term.dtype.is_exact:
                    value = apply("where", mask, value, annihilator, location=term.location)
                return Support(value, annihilator, mask, is_sparse)
        if all(part.mask == FALSE and part.background is part.value for part in parts):
            return Support(value, value)
        background = apply(term.operator, *(part.background for part in parts), dtype=term.dtype)
        return Support(value, background, any_of(part.mask for part in parts), is_sparse)

    def _annihilators(self, term: Apply) -> Sequence[Literal]:
        literals = [(value, Literal(value, term.dtype)) for value in OPERATORS[term.operator].annihilators]
        return [literal for value, literal in literals if literal.value == value]  # integers have no infinity

    def _unless(self, part: Support, annihilator: Literal) -> Term | None:
        """A mask outside which this operand annihilates, if there is one."""
        may_annihilate = part.is_sparse or annihilator.dtype.is_exact or self.has_sparse_operand
        if may_annihilate and part.mask != FALSE and same_value(part.background, annihilator):
            return part.mask
        is_unknown = not isinstance(part.background, Literal) and not part.background.accesses
        if part.is_sparse and is_unknown and not annihilator.value:
            return differs(part.value, annihilator)  # the background depends on extents
        return None
