"""Renaming indices, and telling when two terms differ in their names alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from teal_xdsl.core.terms import (
    Access,
    Index,
    IndexValue,
    Reduce,
    Subscript,
    Term,
    fresh_name,
    substitute_own,
)


def with_own_indices(term: Term, taken: set[str], values: Mapping[Index, Subscript] | None = None) -> Term:
    """Substitute for free indices, and give each reduction indices whose names nothing else has."""
    values = values or {}
    if not isinstance(term, Reduce):
        term = term.with_children([with_own_indices(child, taken, values) for child in term.children])
        return substitute_own(term, values) if values else term
    renamed: dict[Index, Index] = {}
    for index in term.bound:
        renamed[index] = Index(fresh_name(index.name, taken), index.extent)
        taken.add(renamed[index].name)
    inner = {
        **values,
        **{old: Subscript.of(new) for old, new in renamed.items() if old != new or old in values},
    }
    return replace(term, bound=tuple(renamed.values()), body=with_own_indices(term.body, taken, inner))


def free_indices(term: Term) -> tuple[Index, ...]:
    """In order of first use."""
    parts = (
        part.subscripts if isinstance(part, Access) else (part.subscript,)
        for part in term.walk()
        if isinstance(part, Access | IndexValue)
    )
    used = (index for subscripts in parts for subscript in subscripts for index in subscript.indices)
    return tuple(index for index in dict.fromkeys(used) if index in term.indices)


def canonical(term: Term, indices: Sequence[Index]) -> Term:
    """The same for all terms that are equal but for the names of these free indices and of the bound ones."""
    numbers = count()

    def rename(part: Term, values: dict[Index, Subscript]) -> Term:
        if isinstance(part, Reduce):
            bound = tuple(Index(f"#{next(numbers)}", index.extent) for index in part.bound)
            inner = values | dict(zip(part.bound, map(Subscript.of, bound), strict=True))
            return replace(part, bound=bound, body=rename(part.body, inner))
        return substitute_own(part.with_children([rename(child, values) for child in part.children]), values)

    return rename(term, {index: Subscript.of(Index(f"#{next(numbers)}", index.extent)) for index in indices})


def with_parts(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """Replace subterms, the outermost first."""
    new = replacements.get(term, term)
    if term in replacements and not (isinstance(new, Access) and new.children == term.children):
        return new
    return new.with_children([with_parts(child, replacements) for child in new.children])


def outer_reductions(term: Term) -> list[Reduce]:
    """Those that lie in no other."""
    if isinstance(term, Reduce):
        return [term]
    return list(dict.fromkeys(reduction for child in term.children for reduction in outer_reductions(child)))
