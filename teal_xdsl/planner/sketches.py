"""The sketch of a statement's nest before any step has changed it, from which steps tell if they apply."""

from collections.abc import Iterator
from dataclasses import replace

from teal_xdsl.core.recurrences import batch_indices
from teal_xdsl.core.sketch import Chain, Loop, Read, Sketch
from teal_xdsl.core.support import SupportAnalysis
from teal_xdsl.core.terms import Access, Index, Reduce, Statement, Term
from teal_xdsl.planner.naming import outer_reductions


def widest_bits(statement: Statement) -> int:
    return max(term.dtype.real.bits for term in statement.body.walk())


def sketch_of(statement: Statement, support: SupportAnalysis) -> Sketch:
    indices, body, operator = statement.loop_indices, statement.body, None
    if isinstance(body, Reduce) and support.accumulates_in_place(statement):
        indices, body, operator = indices + body.bound, body.body, body.operator
    chains, reads = list[Chain](), list[Read]()

    def add_chain(
        indices: tuple[Index, ...], body: Term, operator: str | None, around: frozenset[str]
    ) -> None:
        loops = [_loop(index, () if chains else statement.indices) for index in indices]
        chains.append(Chain(tuple(loops), operator, body.dtype, around))
        around |= {index.name for index in indices}
        reads.extend(_read(access, around) for access in _own_accesses(body))
        for reduction in outer_reductions(body):
            add_chain(reduction.bound, reduction.body, reduction.operator, around)

    add_chain(indices, body, operator, frozenset())
    target = statement.target
    if statement.sweeps:
        chains[0] = replace(
            chains[0], loops=tuple(_in_recurrence(each, statement) for each in chains[0].loops)
        )
    is_update = bool(statement.start or statement.sweeps)
    return Sketch(
        target.name, target.type, tuple(chains), tuple(reads), widest_bits(statement), is_update=is_update
    )


def _in_recurrence(loop: Loop, statement: Statement) -> Loop:
    if any(sweep.index.name == loop.index for sweep in statement.sweeps):
        return replace(loop, is_sequential=True)
    return replace(loop, is_within_step=all(index.name != loop.index for index in batch_indices(statement)))


def _loop(index: Index, free: tuple[Index, ...]) -> Loop:
    return Loop(index.name, index.name, free.index(index) if index in free else None)


def _own_accesses(term: Term) -> Iterator[Access]:
    if isinstance(term, Access):
        yield term
    for child in () if isinstance(term, Reduce) else term.children:
        yield from _own_accesses(child)


def _read(access: Access, around: frozenset[str]) -> Read:
    alone = [None if access.outside else subscript.alone for subscript in access.subscripts]
    return Read(access.variable.name, tuple(index and index.name for index in alone), around)
