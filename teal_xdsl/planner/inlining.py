"""Across statements: share what is computed twice, and inline an intermediate where that is cheaper.

Inlining is how a mask reaches into an earlier statement, and how a chain of products is ordered as a whole.
"""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace

from teal_xdsl.core.terms import Access, Reduce, Statement, Term, Variable, read
from teal_xdsl.planner.naming import canonical, free_indices, with_own_indices, with_parts
from teal_xdsl.planner.temporaries import UNNAMED, StatementPlanner

_LARGEST_BODY = 200
_DEEP = 3


def without_dead(statements: Sequence[Statement], results: Sequence[Variable]) -> list[Statement]:
    needed, kept = set(results), list[Statement]()
    for statement in reversed(statements):
        if statement.target in needed:
            needed |= {access.variable for access in statement.body.accesses}
            kept.append(statement)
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
            rewritten.append(planner.stored(f"{UNNAMED}shared{len(shared)}", free_indices(term), body))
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
    current = list(statements)
    for place in reversed(range(len(current))):
        producer = current[place]
        if producer.target in kept or producer.keeps_format:
            continue
        readers = {
            n: each
            for n, each in enumerate(current)
            if any(a.variable == producer.target for a in each.body.accesses)
        }
        if any(_is_too_deep(reader, producer, planner) for reader in readers.values()):
            continue
        inlined = {n: _inline(producer, reader) for n, reader in readers.items() if reader not in fixed}
        changed = {n: each for n, each in inlined.items() if each}
        if len(changed) == len(readers):
            stored = sum(planner.plan(each).cost for each in (producer, *readers.values()))
            # Estimates flatter merges, and each further read of the intermediate makes those wider.
            reads = sum(
                a.variable == producer.target for each in readers.values() for a in each.body.accesses
            )
            if sum(planner.plan(each).cost for each in changed.values()) * min(reads, 2) < stored:
                current = [changed.get(n, each) for n, each in enumerate(current) if n != place]
    return current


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
    bodies: dict[Term, Term] = {
        access: with_own_indices(
            producer.body, taken, dict(zip(producer.indices, access.subscripts, strict=True))
        )
        for access in reads
    }
    body = with_parts(reader.body, bodies)
    return replace(reader, body=body) if body.size <= _LARGEST_BODY else None


def _can_replace(access: Access, producer: Statement) -> bool:
    """A subscript that is an index alone must span its dimension, which substitution must not undo."""
    if access.outside is not None:
        return False
    is_renaming = len({subscript.alone for subscript in access.subscripts} - {None}) == len(access.subscripts)
    return is_renaming or all(each.alone for inner in producer.body.accesses for each in inner.subscripts)
