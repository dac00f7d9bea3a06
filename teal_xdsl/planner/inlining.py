"""Across statements: share what is computed twice, and inline an intermediate where that is cheaper.

Inlining is how a mask reaches into an earlier statement, and how a chain of products is ordered as a whole.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from teal_xdsl.core.terms import Access, Line, Reduce, Statement, Term, Variable, read
from teal_xdsl.planner.likeness import likeness
from teal_xdsl.planner.naming import canonical, free_indices, outer_reductions, with_own_indices
from teal_xdsl.planner.temporaries import StatementPlanner
from teal_xdsl.planner.widths import WIDEST, width

_LARGEST_BODY = 200
_DEEP = 3


LineT = TypeVar("LineT", bound=Line)


def without_dead(lines: Sequence[LineT], results: Iterable[Variable]) -> list[LineT]:
    needed, kept = set(results), list[LineT]()
    for line in reversed(lines):
        if not needed.isdisjoint(line.defines) or (isinstance(line, Statement) and line.check):
            needed |= line.reads
            kept.append(line)
    return kept[::-1]


def share_reductions(
    statements: Sequence[Statement], planner: StatementPlanner, fixed: Container[Statement]
) -> list[Statement]:
    """Give a reduction that occurs more than once a statement of its own, which may yet be inlined again."""
    open_bodies = [statement.body for statement in statements if statement not in fixed]
    reductions = [part for body in open_bodies for part in body.walk() if isinstance(part, Reduce)]
    if len(reductions) < 2:
        return list(statements)
    keys = {part: canonical(part, free_indices(part)) for part in reductions}
    counts, shared = Counter(keys[part] for part in reductions), dict[Term, Variable]()
    rewritten: list[Statement] = []

    def share(term: Term) -> Term:
        if not isinstance(term, Reduce) or counts[keys[term]] < 2:
            return term.with_children([share(child) for child in term.children])
        if keys[term] not in shared:
            body = term.with_children([share(term.body)])
            rewritten.append(planner.stored(planner.new_name(), free_indices(term), body))
            shared[keys[term]] = rewritten[-1].target
        return read(shared[keys[term]], free_indices(term))

    for statement in statements:
        body = statement.body if statement in fixed else share(statement.body)
        rewritten.append(replace(statement, body=body))
    return rewritten


def inline_where_cheaper(
    statements: Sequence[Statement],
    planner: StatementPlanner,
    kept: Container[Variable],
    fixed: Container[Statement],
) -> list[Statement]:
    """From the last statement back, so that a mask reaches a statement before its inputs are judged."""
    current = dict(enumerate(statements))
    places_of_readers = readers_by_variable(statements)
    decisions: dict[Hashable, bool] = {}
    for place in reversed(range(len(statements))):
        producer = current[place]
        if producer.target in kept or producer.keeps_format or not producer.is_formula:
            continue
        readers = {n: current[n] for n in sorted(places_of_readers[producer.target]) if n in current}
        if any(reader in fixed for reader in readers.values()):
            continue
        key = likeness([producer, *readers.values()], planner.estimates)
        if decisions.get(key) is False:
            continue
        changed = {n: inlined for n, reader in readers.items() if (inlined := _inline(producer, reader))}
        if len(changed) < len(readers):
            continue
        if key not in decisions:
            decisions[key] = _is_cheaper([*changed.values()], producer, [*readers.values()], planner)
        if decisions[key]:
            del current[place]
            current |= changed
            for access in producer.body.accesses:
                places_of_readers[access.variable] |= changed.keys()
    return list(current.values())


def _is_cheaper(
    inlined: Sequence[Statement], producer: Statement, readers: Sequence[Statement], planner: StatementPlanner
) -> bool:
    if any(_is_too_deep(reader, producer, planner) for reader in readers):
        return False
    stored = sum(planner.plan(each).cost for each in (producer, *readers))
    # Estimates flatter merges, and each further read of the intermediate makes those wider.
    reads = sum(access.variable == producer.target for each in readers for access in each.body.accesses)
    return sum(planner.plan(each).cost for each in inlined) * min(reads, 2) < stored


def readers_by_variable(statements: Sequence[Statement]) -> dict[Variable, set[int]]:
    """The places of the statements that read each."""
    places: dict[Variable, set[int]] = defaultdict(set)
    for place, statement in enumerate(statements):
        for variable in statement.reads:
            places[variable].add(place)
    return places


def _is_too_deep(reader: Statement, producer: Statement, planner: StatementPlanner) -> bool:
    """Nested reductions are slow to plan, so they take in another only if it is most of the work."""
    is_deep = _depth(reader.body) >= _DEEP and _depth(producer.body) > 0
    return is_deep and planner.plan(producer).cost < planner.plan(reader).cost


def _depth(term: Term) -> int:
    return isinstance(term, Reduce) + max(map(_depth, term.children), default=0)


def _inline(producer: Statement, reader: Statement) -> Statement | None:
    reads = [access for access in reader.body.accesses if access.variable == producer.target]
    if reader.body.size > _LARGEST_BODY or not all(_can_replace(access, producer) for access in reads):
        return None
    taken = {index.name for part in reader.body.walk() if isinstance(part, Reduce) for index in part.bound}
    taken |= {index.name for index in reader.indices}
    bodies: dict[Term, Term] = {}

    def inlined(part: Term) -> Term:
        if not (isinstance(part, Access) and part.variable == producer.target):
            return part
        if part not in bodies:
            values = dict(zip(producer.indices, part.subscripts, strict=True))
            bodies[part] = with_own_indices(producer.body, taken, values)
        return bodies[part]

    if any(inner.variable == producer.target for each in reads for inner in each.accesses[1:]):
        return None
    body = reader.body.rewrite(inlined)
    fits = body.size <= _LARGEST_BODY and width(body) <= max(WIDEST, width(reader.body))
    return replace(reader, body=body) if fits else None


def _can_replace(access: Access, producer: Statement) -> bool:
    """A subscript that is an index alone must span its dimension, which substitution must not undo."""
    if access.outside is not None or outer_reductions(access):
        return False
    is_renaming = len({subscript.alone for subscript in access.subscripts} - {None}) == len(access.subscripts)
    return is_renaming or all(each.alone for inner in producer.body.accesses for each in inner.subscripts)
