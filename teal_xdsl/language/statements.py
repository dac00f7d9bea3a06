"""Checks one statement's indices, and spells out all that its notation leaves implicit.

    A(i,i) += B(i,j)   becomes   A(i,i') = where(i == i', A(i,i') + sum(j, B(i,j)), A(i,i'))

Afterwards there are no bare names, no implicit sums and no `+=`, and the target's indices all differ.
An index with primes has the extent of the one without.
"""

from collections import Counter
from collections.abc import Set
from dataclasses import replace

from teal_xdsl.core.operators import REDUCTIONS
from teal_xdsl.language import syntax, vocabulary
from teal_xdsl.language.diagnostics import Mistake
from teal_xdsl.language.implicit_sums import Warn, place_sums
from teal_xdsl.language.printing import spell_subscript


def make_explicit(statement: syntax.Assignment, warn: Warn) -> syntax.Assignment:
    at, target = statement.location, statement.target
    parts = list(statement.value.walk())
    accesses = [target, *(part for part in parts if isinstance(part, syntax.Access))]
    for access in accesses:
        _check_subscripts(access)
    indices = {index for access in accesses for index in access.indices}
    for part in parts:
        if isinstance(part, syntax.Reduction):
            _check_bound(part, indices)

    value = _resolve_names(statement.value, indices)
    reads = [part for part in value.walk() if isinstance(part, syntax.Access)]
    if len(reads) > vocabulary.MAX_ACCESSES:
        raise Mistake(reads[vocabulary.MAX_ACCESSES].location, vocabulary.TOO_MANY_ACCESSES)
    value = place_sums(value, value.indices.keys() - target.indices.keys(), warn)

    target, on_diagonal = _separate_repeats(target)
    if statement.accumulates:
        value = syntax.Operation(at, "add", (target, value))
    if on_diagonal:
        # False is the zero that leaves every dtype as it is.
        elsewhere = target if statement.accumulates else syntax.Constant(at, False)
        value = syntax.Operation(at, "where", (on_diagonal, value, elsewhere))
    return syntax.Assignment(at, target, value)


def _check_subscripts(access: syntax.Access) -> None:
    if (order := len(access.subscripts)) > vocabulary.MAX_ORDER:
        message = f"{access.tensor} has order {order}, but the limit is {vocabulary.MAX_ORDER}"
        raise Mistake(access.location, message)
    for subscript in access.subscripts:
        if not subscript.coefficients and subscript.constant < 0:
            message = f"subscript {subscript.constant} is outside {access.tensor}: coordinates start at 0"
            raise Mistake(subscript.location, message)


def _check_bound(reduction: syntax.Reduction, subscripting: Set[str]) -> None:
    for index, count in Counter(reduction.bound).items():
        if index not in subscripting:
            message = f"index {index} of {reduction.name} has no extent, since it subscripts no tensor"
            if reduction.name in ("min", "max"):
                message += f"; to compare two values, write {REDUCTIONS[reduction.name].name}(a, b)"
            raise Mistake(reduction.location, message)
        if count > 1:
            raise Mistake(reduction.location, f"{reduction.name} lists index {index} more than once")


def _resolve_names(expression: syntax.Expression, indices: Set[str]) -> syntax.Expression:
    match expression:
        case syntax.Name(location=at, name=name):
            if name in indices:
                return syntax.IndexValue(at, name)
            if role := vocabulary.RESERVED.get(name):
                raise Mistake(at, f"expected '(' after {name}, which is reserved for {role}")
            return syntax.Access(at, name)
        case syntax.Operation(operands=operands):
            return replace(expression, operands=tuple(_resolve_names(each, indices) for each in operands))
        case syntax.Reduction(body=body):
            return replace(expression, body=_resolve_names(body, indices))
        case _:
            return expression


def _separate_repeats(target: syntax.Access) -> tuple[syntax.Access, syntax.Expression | None]:
    """The target with a new index for each repeat, and the condition that these equal their originals."""
    seen: Counter[str] = Counter()
    subscripts: list[syntax.Subscript] = []
    equalities: list[syntax.Expression] = []
    for subscript in target.subscripts:
        at, index = subscript.location, subscript.alone
        if index is None:
            message = f"expected an index name in the target, found {spell_subscript(subscript)}"
            raise Mistake(at, f"{message}; shift the subscripts on the right side, or choose with where")
        fresh = index + "'" * seen[index]
        subscripts.append(syntax.Subscript.of(at, fresh))
        if seen[index]:
            equalities.append(
                syntax.Operation(at, "eq", (syntax.IndexValue(at, index), syntax.IndexValue(at, fresh)))
            )
        seen[index] += 1
    if len(equalities) > 1:
        equalities = [syntax.Operation(target.location, "and", tuple(equalities))]
    return replace(target, subscripts=tuple(subscripts)), equalities[0] if equalities else None
