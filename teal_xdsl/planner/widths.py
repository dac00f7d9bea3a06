"""Keep each nest narrow, since the time to compile one grows faster than the number of tensors that it reads.

    C = A1 + ... + A256   becomes   T1 = A1 + ... + A16;  T2 = A17 + ... + A32;  ...;  C = T1 + ... + T16

The parts tend to be equal nests, which compile once. A part is stored only if it is not much larger than what
the statement reads or writes anyway.
"""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from math import ceil

from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.terms import Apply, Literal, Statement, Term, apply, read
from teal_xdsl.errors import TealError
from teal_xdsl.planner.naming import free_indices
from teal_xdsl.planner.temporaries import StatementPlanner

_SPARSE = 8
"""A sparse access takes as much code as this many dense ones."""
_MOST_PARTS = 16
WIDEST = _MOST_PARTS * _SPARSE
_WIDEST_AS_SCHEDULED = 4 * WIDEST
"""A user's steps are meant for the nest as it is written, so that is kept for longer."""
_MOST_SPARSE_ACCESSES = 160
_ALWAYS_STORED_UP_TO = 2**22
_GROWTH = 16


def width(term: Term) -> int:
    return sum(_SPARSE if access.variable.type.is_sparse else 1 for access in term.accesses)


def split_wide(
    statements: Sequence[Statement], planner: StatementPlanner, scheduled: Container[str]
) -> list[Statement]:
    narrow: list[Statement] = []
    for statement in statements:
        widest = _WIDEST_AS_SCHEDULED if statement.target.name in scheduled else WIDEST
        if width(statement.body) > widest and not statement.sweeps:
            statement = replace(
                statement, body=_Splitter(statement, planner, narrow).narrowed(statement.body)
            )
        narrow.append(statement)
    return narrow


def refuse_if_too_wide(statement: Statement) -> None:
    count = sum(access.variable.type.is_sparse for access in statement.body.accesses)
    if count > _MOST_SPARSE_ACCESSES:
        place = f"{statement.location}: error: " if statement.location else ""
        raise TealError(
            f"{place}one loop nest would have {count} sparse accesses, and may have at most "
            f"{_MOST_SPARSE_ACCESSES}; no part of it is small enough to store, so split it yourself"
        )


class _Splitter:
    """Appends the statements of the parts to `before`."""

    def __init__(self, statement: Statement, planner: StatementPlanner, before: list[Statement]) -> None:
        self.planner, self.before = planner, before
        tensors = {statement.target, *(access.variable for access in statement.body.accesses)}
        self.most_entries = max(_GROWTH * sum(map(planner.estimates.entries, tensors)), _ALWAYS_STORED_UP_TO)
        self.narrow: dict[Term, Term] = {}

    def narrowed(self, term: Term) -> Term:
        if width(term) <= WIDEST:
            return term
        if term not in self.narrow:
            if isinstance(term, Apply) and len(term.operands) > 2 and OPERATORS[term.operator].identity:
                narrow = self.regrouped(term)
            else:
                narrow = self.with_children_stored(term)
            self.narrow[term] = self.narrow[narrow] = narrow
        return self.narrow[term]

    def with_children_stored(self, term: Term) -> Term:
        term = term.with_children(map(self.narrowed, term.children))
        for widest in sorted(dict.fromkeys(term.children), key=width, reverse=True):
            if width(term) > WIDEST and len(term.children) > 1:
                stored = self.stored(widest)
                term = term.with_children(stored if child == widest else child for child in term.children)
        return term

    def regrouped(self, term: Apply) -> Term:
        """Operands go together if they have the same indices and are alike in being sparse."""
        groups: dict[object, list[Term]] = defaultdict(list)
        for operand in term.operands:
            is_sparse = isinstance(self.planner.estimates.support.of(operand).background, Literal)
            groups[operand.indices, is_sparse].append(operand)
        parts: list[Term] = []
        for group in groups.values():
            group.sort(key=_formats)
            count = max(min(ceil(sum(map(width, group)) / WIDEST), _MOST_PARTS, len(group)), 1)
            for number in range(count):
                operands = group[len(group) * number // count : len(group) * (number + 1) // count]
                part = apply(term.operator, *operands, location=term.location)
                parts.append(self.stored(self.narrowed(part)))
        return apply(term.operator, *parts, location=term.location)

    def stored(self, term: Term) -> Term:
        """A read of a new temporary, or else the term itself."""
        if len(term.accesses) < 2:
            return term
        statement = self.planner.stored(self.planner.new_name(), free_indices(term), term)
        if self.planner.estimates.entries(statement.target) > self.most_entries:
            return term
        self.before.append(statement)
        return read(statement.target, statement.indices)


def _formats(term: Term) -> list[str]:
    return [str(access.variable.type.format) for access in term.accesses]
