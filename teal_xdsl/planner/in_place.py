"""Statements that change few entries of a dense tensor, written as updates of it.

    y(n) = x(n) + sum(e, where(picks(n, p(e)), w(e), 0))   becomes   y from x:  y(n) += sum(e, ...)

Inside a loop, where the old tensor is not needed again, a pass then costs what its entries cost.
"""

from dataclasses import replace
from typing import TypeGuard

from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.support import Present, without_identities
from teal_xdsl.core.terms import Access, Apply, Reduce, Statement, Term, read
from teal_xdsl.planner.estimates import EVERYWHERE, Estimates


def _is_own_entry(term: Term, statement: Statement) -> TypeGuard[Access]:
    """Whether it reads, from a tensor like the dense target, the entry that is being assigned."""
    type = statement.target.type
    is_alike = isinstance(term, Access) and term.variable.type == type and not type.is_sparse
    return is_alike and bool(statement.indices) and term == read(term.accesses[0].variable, statement.indices)


def as_accumulation(statement: Statement, estimates: Estimates) -> Statement | None:
    body = statement.body
    if not (statement.is_formula and isinstance(body, Apply) and len(body.operands) == 2):
        return None
    old, new = body.operands
    if not (isinstance(new, Reduce) and new.operator == body.operator and _is_own_entry(old, statement)):
        return None
    support = estimates.support.of(new)
    is_few = scatters(new) or (support.is_sparse and old.variable in (estimates.varying or ()))
    return (
        replace(statement, body=new, start=old.variable)
        if is_few and isinstance(support.mask, Present)
        else None
    )


def as_update(statement: Statement, estimates: Estimates) -> Statement:
    """Unchanged unless, inside a loop, it leaves most of a carried tensor as it was."""
    if not (estimates.varying and statement.is_formula) or estimates.pattern(statement.body) == EVERYWHERE:
        return statement
    old = without_identities(estimates.support.of(statement.body).background)
    is_carried = _is_own_entry(old, statement) and old.variable in estimates.varying
    return replace(statement, start=old.accesses[0].variable) if is_carried else statement
