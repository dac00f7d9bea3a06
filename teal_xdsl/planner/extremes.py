"""Find the position of an extreme by an ordinary `max`, where a rank and a position fit in one integer.

position(best(j, ranked(r(j), j)))   becomes   unpacked(max(j, packed(r(j), j)))
"""

from dataclasses import replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.selecting import POSITION_BITS
from teal_xdsl.core.selecting import index_value
from teal_xdsl.core.terms import Apply, Reduce, Statement, Term, apply, cast
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.naming import with_parts


def with_packed_ranks(statement: Statement, estimates: Estimates) -> Statement:
    packed = {term: new for term in statement.body.walk() if (new := _packed(term, estimates))}
    return replace(statement, body=with_parts(statement.body, packed)) if packed else statement


def _packed(term: Term, estimates: Estimates) -> Term | None:
    match term:
        case Apply("position", (Reduce(_, (index,), Apply("ranked", (Apply("cast", (rank,)), position))),)):
            is_own = position == cast(index_value(index), DType.U64)
            fits = rank.dtype is DType.U32 and estimates.most(index.extent) <= 2**POSITION_BITS
            if is_own and fits and not any(each.variable.type.is_sparse for each in rank.accesses):
                pair = apply("packed", cast(rank, DType.I64), index_value(index))
                return apply("unpacked", Reduce("maximum", (index,), pair))
        case _:
            pass
    return None
