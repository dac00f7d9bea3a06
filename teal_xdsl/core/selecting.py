"""Scatters and the positions of extremes, as ordinary reductions. Every front end builds them here.

h(b(i)) = w(i)      is   h(n) = sum(i, where(picks(n, b(i)), w(i), 0))
argmax(j, x(j))     is   position(best(j, ranked(highest(x(j)), j)))
"""

from collections.abc import Mapping, Sequence

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.terms import (
    Access,
    Apply,
    ExtentValue,
    Index,
    IndexValue,
    Literal,
    Reduce,
    Subscript,
    Term,
    apply,
    cast,
    identity,
    is_applied,
)


def scatter(operator: str, bound: Sequence[Index], picked: Mapping[Index, Term], value: Term) -> Term:
    """The values, over the `bound` indices, for which each picked index equals its coordinate."""
    conditions = [apply("picks", index_value(index), coordinate) for index, coordinate in picked.items()]
    if conditions and value == Literal(True, DType.BOOL) and operator == "or":
        value = apply("and", *conditions)
    elif conditions:
        value = apply("where", apply("and", *conditions), value, identity(operator, value.dtype))
    return Reduce(operator, tuple(bound), value) if bound else value


def scatter_parts(body: Term) -> tuple[list[Term], Term]:
    """The conditions that `scatter` put on a value, and that value."""
    if isinstance(body, Apply) and body.operator == "where":
        condition, value, _ = body.operands
        conditions = condition.children if is_applied(condition, "and") else (condition,)
        if any(is_applied(each, "picks") for each in conditions):
            return list(conditions), value
    return [], body


def scatters(term: Term) -> bool:
    return any(is_applied(part, "picks") for part in term.walk())


def picked_index(condition: Term) -> Index | None:
    """The index that a `picks` leaves one value, once the indices of its coordinate have theirs."""
    match condition:
        case Apply("picks", (IndexValue(subscript), coordinate)) if subscript.alone not in coordinate.indices:
            return subscript.alone
        case _:
            return None


def index_value(index: Index) -> Term:
    return IndexValue(Subscript.of(index))


def position_of_extreme(rank: str, index: Index, value: Term) -> Term:
    """`rank` is `highest` or `lowest`."""
    pair = ranked(apply(rank, value), index_value(index))
    return apply("position", Reduce("best", (index,), pair))


def ranked(rank: Term, position: Term) -> Term:
    return apply("ranked", cast(rank, DType.U64), cast(position, DType.U64))


def overwritten(old: Term, bound: Sequence[Index], picked: Mapping[Index, Term], value: Term) -> Term:
    """The sum of the values that meet at an entry, or its old one where there are none."""
    is_met = scatter("or", bound, picked, Literal(True, DType.BOOL))
    total = scatter("or" if value.dtype is DType.BOOL else "add", bound, picked, value)
    return apply("where", is_met, total if bound else value, old)


def is_stored(access: Access) -> Term:
    if access.variable.type.is_sparse:
        return apply("stored", access)
    pairs = zip(access.subscripts, access.variable.shape, strict=True)
    sides = [(each.value, ExtentValue(extent)) for each, extent in pairs if access.outside and not each.alone]
    is_inside = [apply("lt", *(cast(side, DType.U64) for side in pair)) for pair in sides]
    return apply("and", *is_inside) if is_inside else Literal(True, DType.BOOL)
