"""Checks one statement's indices, and spells out all that its notation leaves implicit.

    A(i,i) += B(i,j)   becomes   A(i,i') = where(i == i', A(i,i') + sum(j, B(i,j)), A(i,i'))

Afterwards there are no bare names, no implicit sums and no `+=`, and the target's subscripts are indices that
all differ. An index with primes has the extent of the one without.
"""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

from teal_xdsl.language import syntax, vocabulary
from teal_xdsl.language.diagnostics import Mistake
from teal_xdsl.language.implicit_sums import Warn, place_sums
from teal_xdsl.language.names import Names
from teal_xdsl.language.subscripts import to_expression


def make_explicit(statement: syntax.Assignment, computed: Container[str], warn: Warn) -> syntax.Assignment:
    """`computed` are the tensors that earlier statements assign."""
    names = Names([statement.target, statement.value], computed)
    target, value = names.resolve(statement.target), _counted(names.resolve(statement.value))
    assert isinstance(target, syntax.Access)
    swept = _swept_indices(statement, names)
    value = place_sums(value, value.indices.keys() - target.indices.keys() - swept, warn)
    statement = replace(statement, target=target, value=value)
    if all(subscript.alone for subscript in target.subscripts):
        return _as_formula(statement)
    return _as_scatter(statement, swept, names)


def explicit_condition(condition: syntax.Expression, computed: Container[str]) -> syntax.Expression:
    condition = _counted(Names([condition], computed).resolve(condition))
    for index in condition.indices:
        advice = f"reduce over it, as in any({index}, ...) or sum({index}, ...)"
        raise Mistake(
            condition.location, f"a condition is a scalar, but this one has index {index}; {advice}"
        )
    return condition


def _counted(value: syntax.Expression) -> syntax.Expression:
    reads = [part for part in value.walk() if isinstance(part, syntax.Access)]
    if len(reads) > vocabulary.MAX_ACCESSES:
        raise Mistake(reads[vocabulary.MAX_ACCESSES].location, vocabulary.TOO_MANY_ACCESSES)
    return value


def _swept_indices(statement: syntax.Assignment, names: Names) -> set[str]:
    swept: set[str] = set()
    for sweep in statement.sweeps:
        if sweep.index in swept:
            raise Mistake(sweep.location, f"for lists index {sweep.index} more than once")
        if sweep.index not in names.indices:
            message = f"index {sweep.index} has no extent, since it subscripts no tensor"
            raise Mistake(sweep.location, f"{message}; to repeat a statement, use while")
        swept.add(sweep.index)
    return swept


def _as_formula(statement: syntax.Assignment) -> syntax.Assignment:
    at, value, update = statement.location, statement.value, statement.update
    target, on_diagonal = _separate_repeats(statement.target)
    if update:
        subtracted = frozenset([1] if update == "-=" else [])
        value = syntax.Operation(at, syntax.UPDATES[update], (target, value), subtracted)
    if on_diagonal:
        # False is the zero that leaves every dtype as it is.
        elsewhere = target if update or statement.sweeps else syntax.Constant(at, False)
        value = syntax.Operation(at, "where", (on_diagonal, value, elsewhere))
    return replace(statement, target=target, value=value, update=None)


def _separate_repeats(target: syntax.Access) -> tuple[syntax.Access, syntax.Expression | None]:
    """The target with a new index for each repeat, and the condition that these equal their originals."""
    seen: Counter[str] = Counter()
    subscripts: list[syntax.Subscript] = []
    equalities: list[syntax.Expression] = []
    for subscript in target.subscripts:
        at, index = subscript.location, subscript.coefficients[0][0]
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


def _as_scatter(statement: syntax.Assignment, swept: set[str], names: Names) -> syntax.Assignment:
    written, indices = statement.target, list[str]()
    picked: list[tuple[str, syntax.Expression]] = []
    for subscript in written.subscripts:
        if subscript.alone and subscript.alone not in indices:
            indices.append(subscript.alone)
        else:
            indices.append(names.fresh_index("n"))
            picked.append((indices[-1], names.resolve(to_expression(subscript))))
    pairs = zip(written.subscripts, indices, strict=True)
    target = replace(written, subscripts=tuple(syntax.Subscript.of(old.location, new) for old, new in pairs))
    bound = tuple(index for index in written.indices if index not in {*indices, *swept})
    old = target if statement.update or swept else None
    value = syntax.Scatter(statement.location, statement.update, bound, tuple(picked), statement.value, old)
    return replace(statement, target=target, value=value, update=None)
