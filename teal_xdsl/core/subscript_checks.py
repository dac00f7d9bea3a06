"""Check the subscripts that come from data, each in a statement of its own.

    y(e) = x(p(e))   becomes   worst = max(e, code(p(e)));  check worst <= extent(x);  y(e) = x(p(e))

So the statement itself needs no tests, and may be reordered, vectorized and shared among threads freely.
A subscript's code is one more than it, or, if it is negative, its bits: far above any extent.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import Extent
from teal_xdsl.core.formats import Format
from teal_xdsl.core.recurrences import as_steps_saw_it
from teal_xdsl.core.selecting import picked_index, scatters
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import (
    Access,
    Check,
    Literal,
    Reduce,
    Statement,
    Term,
    Variable,
    apply,
    cast,
    is_applied,
)
from teal_xdsl.errors import Location


@dataclass(frozen=True)
class _Use:
    """Where a subscript is used."""

    conditions: tuple[Term, ...] = ()
    """The branches that lead there."""
    factors: tuple[Access, ...] = ()
    """Sparse ones, which decide the result wherever they store nothing."""


class SubscriptChecker:
    def __init__(self, fresh_name: Callable[[str], str], fresh_number: Callable[[], int]) -> None:
        self._fresh_name, self._fresh_number = fresh_name, fresh_number

    def checked(self, statement: Statement, with_fill: Container[Variable] = ()) -> list[Statement]:
        """The statement among its checks. Reads of the tensors `with_fill` need none."""
        if not any(_data_subscripts(term, statement) for term in statement.body.walk()):
            return [statement]
        found: dict[tuple[Term, Extent], Statement] = {}

        def visit(term: Term, use: _Use) -> Term:
            term = term.with_children(_visit_children(term, use, visit))
            if isinstance(term, Access) and term.variable in with_fill:
                return term
            for variable, dimension, subscript in _data_subscripts(term, statement):
                term, worst = _worst_code(term, subscript, use, statement)
                if (key := (worst, variable.shape[dimension])) not in found:
                    found[key] = self._check(worst, variable, dimension, term.location or statement.location)
            return term

        statement = replace(statement, body=visit(statement.body, _Use()))
        # What a recurrence computes its own subscripts from is known only afterwards.
        late = [each for each in found.values() if statement.target in each.reads]
        return [*(each for each in found.values() if each not in late), statement, *late]

    def _check(self, worst: Term, variable: Variable, dimension: int, location: Location | None) -> Statement:
        check = Check(
            self._fresh_number(), variable.name.partition("'")[0], dimension, variable.shape[dimension]
        )
        target = Variable(self._fresh_name("worst"), TensorType(DType.U64, Format.dense(0)), ())
        return Statement(target, (), worst, location, check=check)


def _data_subscripts(term: Term, statement: Statement) -> list[tuple[Variable, int, Term]]:
    if isinstance(term, Access):
        computed = [(n, each) for n, each in enumerate(term.subscripts) if each.computed]
        return [(term.variable, n, each.value) for n, each in computed if each.value.accesses]
    if (index := picked_index(term)) in statement.indices and term.accesses:
        return [(statement.target, statement.indices.index(index), term.children[1])]
    return []


def _visit_children(term: Term, use: _Use, visit: Callable[[Term, _Use], Term]) -> Iterator[Term]:
    def given(*conditions: Term) -> _Use:
        return replace(
            use, conditions=use.conditions + tuple(each for each in conditions if not scatters(each))
        )

    if is_applied(term, "where"):
        yield (condition := visit(term.children[0], use))
        yield visit(term.children[1], given(condition))
        yield visit(term.children[2], given(apply("not", condition)))
    elif is_applied(term, "and", "or"):
        passed: list[Term] = []
        for child in term.children:
            yield (child := visit(child, given(*passed)))
            passed.append(child if is_applied(term, "and") else apply("not", child))
    else:
        if is_applied(term, "mul"):
            use = replace(use, factors=use.factors + tuple(filter(None, map(_sparse_factor, term.children))))
        yield from (visit(child, use) for child in term.children)


def _sparse_factor(term: Term) -> Access | None:
    if not isinstance(term, Access) or term.children or term.outside is not None:
        return None
    return term if term.variable.type.is_sparse and term.variable.type.fill == 0 else None


def _worst_code(user: Term, subscript: Term, use: _Use, statement: Statement) -> tuple[Term, Term]:
    """Also gives the term that has the subscript, made safe wherever the check does not cover it."""
    indices = subscript.indices.union(*(each.indices for each in use.conditions))
    # A check over several indices must not visit more than the statement does.
    factors = [each for each in use.factors if len(indices) > 1 and each.indices <= indices]
    conditions = [*use.conditions, *(apply("stored", each) for each in factors)]
    is_counted = cast(apply("ge", subscript, Literal(0, DType.I64)), DType.U64)
    code = apply("add", cast(subscript, DType.U64), is_counted)
    if conditions:
        code = apply("where", apply("and", *conditions), code, Literal(0, DType.U64))
    is_late = any(access.variable == statement.target for access in code.accesses)
    if is_late:
        code = as_steps_saw_it(code, statement)
    if (conditions or is_late) and isinstance(user, Access) and user.outside is None:
        user = replace(user, outside=Literal(user.variable.type.fill, user.dtype))
    bound = tuple(sorted(code.indices, key=lambda index: index.name))
    return user, Reduce("maximum", bound, code) if bound else code
