"""Turns the adjoint of a read into a term over the coordinates of the tensor that is read.

x(j)      with g(i,j)   gives   d_x(n) = sum(i, g(i,n))
x(i + k)  with g(i,k)   gives   d_x(n) = sum(k, g(n - k, k))
x(p(i))   with g(i)     gives   d_x(n) = sum(i, where(picks(n, p(i)), g(i), 0))
"""

from collections.abc import Sequence

from teal_xdsl.calculus.chain_rule import Place
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.selecting import index_value
from teal_xdsl.core.terms import (
    Access,
    ExtentValue,
    Index,
    Literal,
    Reduce,
    Subscript,
    Term,
    apply,
    fresh_name,
    guarded,
    substitute,
)
from teal_xdsl.planner.naming import with_own_indices


def pulled_back(access: Access, place: Place, adjoint: Term, indices: Sequence[Index]) -> Term:
    """`indices` are the free ones of the result, one for each dimension."""
    taken, scope = {index.name for index in indices}, list[Index]()
    for index in place.scope:
        scope.append(Index(fresh_name(index.name, taken), index.extent))
        taken.add(scope[-1].name)
    names = dict(zip(place.scope, map(Subscript.of, scope), strict=True))
    parts = [with_own_indices(each, taken, names) for each in (access, adjoint, *place.conditions)]
    picked: list[int] = []
    for dimension in sorted(range(len(indices)), key=lambda n: access.subscripts[n].alone is None):
        subscript, coordinate = _subscripts(parts[0])[dimension], indices[dimension]
        if not (solved := _solvable_index(subscript, scope)):
            picked.append(dimension)
            continue
        scope.remove(solved)
        if subscript.alone:
            parts = [substitute(each, {solved: Subscript.of(coordinate)}) for each in parts]
        else:
            parts = _with_solution(parts, solved, _solution(subscript, solved, coordinate))
    read, value, *conditions = parts
    conditions += [apply("picks", index_value(indices[n]), _subscripts(read)[n].value) for n in picked]
    if conditions:
        value = apply("where", apply("and", *conditions), value, Literal(0, value.dtype))
    return Reduce("add", tuple(scope), value) if scope else value


def _subscripts(access: Term) -> tuple[Subscript, ...]:
    assert isinstance(access, Access)
    return access.subscripts


def _solvable_index(subscript: Subscript, scope: Sequence[Index]) -> Index | None:
    """The outermost, which is likely the longest. With a stride, the others would be left to search."""
    if subscript.computed_from or any(abs(factor) != 1 for _, factor in subscript.coefficients):
        return None
    return next((index for index in scope if index in subscript.indices), None)


def _solution(subscript: Subscript, index: Index, coordinate: Index) -> Subscript:
    factor = dict(subscript.coefficients)[index]
    rest = subscript.plus(Subscript.of(index), -factor)
    return Subscript(()).plus(Subscript.of(coordinate).plus(rest, -1), factor)


def _with_solution(parts: Sequence[Term], index: Index, solution: Subscript) -> list[Term]:
    """Adds the conditions that it lies in the index's range."""
    safe = (guarded(each, lambda access: index in access.indices) for each in parts)
    zero, value = Literal(0, DType.I64), solution.value
    bounds = apply("ge", value, zero), apply("lt", value, ExtentValue(index.extent))
    return [*(substitute(each, {index: solution}) for each in safe), *bounds]
