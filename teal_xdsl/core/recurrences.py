"""What the steps of a recurrence read of its own target."""

from collections.abc import Callable
from dataclasses import replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.selecting import index_value, scatters
from teal_xdsl.core.support import FALSE, all_of, any_of
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import (
    Access,
    Body,
    ExtentValue,
    Index,
    Line,
    Literal,
    Statement,
    Subscript,
    Term,
    Variable,
    While,
    apply,
    is_applied,
    read,
    substitute,
    with_variables,
)


def own_reads(statement: Statement) -> list[Access]:
    return [access for access in statement.body.accesses if access.variable == statement.target]


def batch_indices(statement: Statement) -> set[Index]:
    """Those along which nothing is read from a neighbour, so that their loops may stand anywhere."""
    swept, reads = {sweep.index for sweep in statement.sweeps}, own_reads(statement)
    return {
        index
        for dimension, index in enumerate(statement.indices)
        if index not in swept and all(each.subscripts[dimension].alone == index for each in reads)
    }


def steps_behind(access: Access, statement: Statement) -> int | None:
    """Positive if a read always meets an earlier step's entry, negative for a later one's, 0 for its own."""
    for sweep in statement.sweeps:
        if sweep.index not in statement.indices:
            return None
        subscript = access.subscripts[statement.indices.index(sweep.index)]
        offset = subscript.plus(Subscript.of(sweep.index), -1)
        if offset.coefficients or offset.computed:
            return None
        if offset.constant:
            return offset.constant if sweep.is_descending else -offset.constant
    return 0


def races(access: Access, statement: Statement) -> bool:
    """Whether a read may meet what its own step writes at another coordinate."""
    swept = {sweep.index for sweep in statement.sweeps}
    pairs = zip(statement.indices, access.subscripts, strict=True)
    strays = any(index not in swept and subscript.alone != index for index, subscript in pairs)
    return strays and not steps_behind(access, statement)


def at_first(access: Access, statement: Statement) -> Term:
    """What a read of the target gives before any step."""
    return replace(access, variable=statement.start) if statement.start else Literal(0, access.dtype)


def is_written_before(access: Access, statement: Statement) -> Term:
    """Whether an earlier step wrote the entry. The target has all the swept indices."""
    if (behind := steps_behind(access, statement)) is not None:
        return Literal(behind > 0, DType.BOOL)
    earlier: Term = FALSE
    for sweep in reversed(statement.sweeps):
        sides = access.subscripts[statement.indices.index(sweep.index)].value, index_value(sweep.index)
        is_ahead = apply("gt" if sweep.is_descending else "lt", *sides)
        earlier = any_of([is_ahead, all_of([apply("eq", *sides), earlier])])
    return earlier


def as_steps_saw_it(term: Term, statement: Statement, only_races: bool = False) -> Term:
    """A part of the body, so written that it has the same value once later steps have run as well."""

    def rule(part: Term) -> Term:
        if not isinstance(part, Access) or part.variable != statement.target:
            return part
        if only_races and not races(part, statement):
            return part
        is_written = is_written_before(part, statement)
        if isinstance(is_written, Literal):
            return part if is_written.value else at_first(part, statement)
        return apply("where", is_written, part, at_first(part, statement))

    return term.rewrite(rule)


def counted_loop(statement: Statement, fresh_name: Callable[[str], str]) -> list[Line]:
    """A recurrence as a loop over its first sweep, each pass of which makes a whole new tensor."""
    (sweep, *others), target = statement.sweeps, statement.target

    def like_target() -> Variable:
        return replace(target, name=fresh_name(target.name.partition("'")[0]))

    def scalar(name: str, body: Term) -> Statement:
        variable = Variable(fresh_name(name), TensorType(body.dtype, Format.dense(0)), ())
        return Statement(variable, (), body, statement.location)

    extent, old, first = ExtentValue(sweep.index.extent), like_target(), like_target()
    none_done = scalar("done", Literal(0, DType.I64))
    done = replace(none_done.target, name=fresh_name("done"))
    more_done = scalar("done", apply("add", Access(done), Literal(1, DType.I64)))
    tests = [scalar("while", apply("lt", Access(each.target), extent)) for each in (none_done, more_done)]
    now: Term = Access(done)
    if sweep.is_descending:
        now = apply("add", extent, apply("neg", now), Literal(-1, DType.I64))
    new = like_target()
    body = with_variables(statement.body, {target: new if others else old})
    body = substitute(body, {sweep.index: Subscript((), computed=now)})
    if sweep.index in statement.indices:
        kept = read(new if others else old, statement.indices)
        body = apply("where", apply("eq", index_value(sweep.index), now), body, kept)
    step = replace(statement, target=new, body=body, sweeps=tuple(others), start=old if others else None)
    steps = counted_loop(step, fresh_name) if overwrites(step) else legal_recurrence(step, fresh_name)
    initial = at_first(read(target, statement.indices), statement)
    passes = Body((*steps, more_done, tests[1]), (tests[1].target, more_done.target, new))
    last = like_target()
    results = (replace(done, name=fresh_name("done")), last)
    return [
        Statement(first, statement.indices, initial, statement.location, keeps_format=True),
        none_done,
        tests[0],
        While(
            tests[0].target, (passes,), results, (none_done.target, first), (done, old), statement.location
        ),
        replace(statement, body=read(last, statement.indices), sweeps=(), start=None),
    ]


def overwrites(statement: Statement) -> bool:
    """Whether several steps write each entry."""
    return any(sweep.index not in statement.indices for sweep in statement.sweeps)


def steers_its_reads(statement: Statement) -> bool:
    """Whether the target's own values decide which subscripts from data are used."""
    deciding: list[Term] = []
    for term in statement.body.walk():
        if isinstance(term, Access) or is_applied(term, "picks", "and", "or"):
            deciding += term.children
        elif is_applied(term, "where"):
            deciding.append(term.children[0])
    has_subscripts = scatters(statement.body) or any(each.children for each in statement.body.accesses)
    return has_subscripts and any(
        each.variable == statement.target for term in deciding for each in term.accesses
    )


def legal_recurrence(statement: Statement, fresh_name: Callable[[str], str]) -> list[Line]:
    """Lines in which no step reads what it writes elsewhere, so that the target can be updated in place."""
    if not statement.sweeps or statement.steps is not None:
        return [statement]
    if overwrites(statement) and (
        any(races(each, statement) for each in own_reads(statement)) or scatters(statement.body)
    ):
        return counted_loop(statement, fresh_name)
    return [replace(statement, body=as_steps_saw_it(statement.body, statement, only_races=True))]


def writes_before_reading(statement: Statement) -> bool:
    """Whether what the target of a recurrence starts as makes no difference to it."""
    is_behind = ((steps_behind(each, statement) or 0) > 0 for each in own_reads(statement))
    return not overwrites(statement) and all(is_behind)
