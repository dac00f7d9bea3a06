"""Scatter into a sparse tensor by searching its pattern, unless an entry is new.

K' = K + sum(e, where(picks(n, p(e)), w(e), 0))   becomes

fits = all(e, stored(K(p(e))));  if fits { K'' from K: K''(n) += sum(e, ...) } else { as before }
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.selecting import picked_index, scatter_parts
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import (
    Access,
    Apply,
    Body,
    Branch,
    ExtentValue,
    Index,
    Line,
    Literal,
    Reduce,
    Statement,
    Subscript,
    Term,
    Variable,
    apply,
    cast,
    read,
)


def with_search(
    statement: Statement, computed: Container[Variable], fresh: Callable[[str], str]
) -> list[Line]:
    """A tensor that the program has just `computed` is unlikely to hold the entries already."""
    target, indices, at = statement.target, statement.indices, statement.location
    match statement.body:
        case Apply("add", (Access(variable=old) as own, Reduce("add", bound, body) as scattered)):
            conditions, _ = scatter_parts(body)
        case _:
            return [statement]
    type = target.type
    picked = {index: each.children[-1] for each in conditions if (index := picked_index(each))}
    is_listed = type.is_sparse and type.format.levels[-1].kind.is_listed and not type.format.stores_padding
    is_update = (
        statement.is_formula and own == read(old, indices) and old.type == type and old not in computed
    )
    # Only a subscript that reads a tensor is sure to be inside.
    is_checked = picked.keys() <= set(indices) and all(each.accesses for each in picked.values())
    if not (is_listed and is_update and is_checked and 0 < len(picked) == len(conditions)):
        return [statement]

    entry = Access(
        old, tuple(Subscript.of_value(picked[i]) if i in picked else Subscript.of(i) for i in indices)
    )
    fits = Variable(fresh("fits"), TensorType(DType.BOOL, Format.dense(0)), ())
    within, beyond = (replace(target, name=fresh(target.name.partition("'")[0])) for _ in range(2))
    bodies = (
        Body((Statement(within, indices, scattered, at, keeps_format=True, start=old),), (within,)),
        Body((replace(statement, target=beyond),), (beyond,)),
    )
    test = Statement(fits, (), _is_all_stored(entry, (*indices, *bound)), at)
    return [test, Branch(fits, bodies, (target,), location=at)]


def _is_all_stored(entry: Access, indices: Sequence[Index]) -> Term:
    """By a count, which takes one pass where `all` would take another to count what is not stored."""
    bound, found = tuple(each for each in indices if each in entry.indices), apply("stored", entry)
    if not bound:
        return found
    size = apply("mul", Literal(1, DType.I64), *(ExtentValue(each.extent) for each in bound))
    return apply("eq", Reduce("add", bound, cast(found, DType.I64)), size)
