"""A recurrence that overwrites its target, as one that keeps every step. The way back needs them all.

for t: h(i) = f(h(j))   becomes   for t: H(t,i) = f(where(t == 0, start(j), H(t-1,j)));  h(i) = H(last,i)
"""

from dataclasses import replace

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.recurrences import at_first
from teal_xdsl.core.selecting import index_value
from teal_xdsl.core.terms import (
    Access,
    ExtentValue,
    Literal,
    Statement,
    Subscript,
    Term,
    Variable,
    apply,
    read,
)
from teal_xdsl.errors import TealError


def with_every_step(statement: Statement, draft: Draft) -> tuple[Statement, Statement]:
    """The recurrence, and the statement that gives the target its last value."""
    (sweep, *others), target = statement.sweeps, statement.target
    if others:
        message = "a gradient passes through several sweeps only if the target has all their indices"
        raise TealError(f"{statement.location}: error: {message}" if statement.location else message)
    dtype, step, count = target.type.dtype, sweep.index, ExtentValue(sweep.index.extent)
    type = draft.type(dtype, Format.dense(1 + target.type.order))
    history = Variable(draft.like(target).name, type, (step.extent, *target.shape))
    ends = Subscript((), -1, count), Subscript((), 0, Literal(0, DType.I64))
    first, last = ends if sweep.is_descending else reversed(ends)

    def at_step(access: Access, subscript: Subscript, is_start: Term) -> Term:
        entry = Access(history, (subscript, *access.subscripts), access.outside or Literal(0, dtype))
        return apply("where", is_start, at_first(access, statement), entry)

    def rule(term: Term) -> Term:
        if not (isinstance(term, Access) and term.variable == target):
            return term
        previous = Subscript(((step, 1),), 1 if sweep.is_descending else -1)
        return at_step(term, previous, apply("eq", index_value(step), first.value))

    steps = replace(
        statement,
        target=history,
        indices=(step, *statement.indices),
        body=statement.body.rewrite(rule),
        start=None,
    )
    final = at_step(read(target, statement.indices), last, apply("eq", count, Literal(0, DType.I64)))
    return steps, replace(statement, body=final, start=None, sweeps=())
