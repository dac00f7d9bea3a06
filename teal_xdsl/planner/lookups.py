"""Walk the fibers of a sparse tensor whose last subscript is computed, rather than search each many times.

A(i, c(j))   becomes   sum(m, where(S(m,j), A(i,m), 0))   with the sparse   S(m,j) = picks(m, c(j))
"""

from collections.abc import Callable
from dataclasses import replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.selecting import index_value
from teal_xdsl.core.support import fill_of
from teal_xdsl.core.terms import (
    Access,
    Index,
    Literal,
    Reduce,
    Subscript,
    Term,
    apply,
    fresh_name,
    is_applied,
)


def with_inverse_maps(term: Term, taken: set[str], store: Callable[[Term], Term]) -> Term:
    """`taken` are the names of indices, and `store` gives the read of a temporary for a term."""
    if is_applied(term, "stored"):
        return term
    if not isinstance(term, Access):
        return term.with_children([with_inverse_maps(child, taken, store) for child in term.children])
    type = term.variable.type
    if not (
        term.children and type.is_sparse and type.fill == 0 and term.outside in (None, fill_of(term.variable))
    ):
        return term
    dimension, subscripts = type.format.dimensions[-1], list(term.subscripts)
    last = subscripts.pop(dimension)
    others = {index for subscript in subscripts for index in subscript.indices}
    if not last.computed_from or not others or not others.isdisjoint(last.indices):
        return term
    coordinate = Index(fresh_name("m", taken), term.variable.shape[dimension])
    taken.add(coordinate.name)
    subscripts.insert(dimension, Subscript.of(coordinate))
    inverse = store(apply("picks", index_value(coordinate), last.value))
    entry = apply("where", inverse, replace(term, subscripts=tuple(subscripts)), Literal(0, term.dtype))
    return Reduce("or" if term.dtype is DType.BOOL else "add", (coordinate,), entry, location=term.location)
