"""Tells what each bare name in a statement stands for: an index, a scalar, or an extent."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from teal_xdsl.core.operators import REDUCTIONS
from teal_xdsl.core.terms import fresh_name
from teal_xdsl.language import syntax, vocabulary
from teal_xdsl.language.diagnostics import Mistake
from teal_xdsl.language.subscripts import to_expression


class Names:
    def __init__(self, parts: Sequence[syntax.Expression], computed: Container[str]) -> None:
        """`parts` make up the statement. `computed` are the tensors that earlier statements assign."""
        self._computed = computed
        walked = [each for part in parts for each in part.walk()]
        reductions = [each for each in walked if isinstance(each, syntax.Reduction)]
        self.indices = {name for each in walked if isinstance(each, syntax.Access) for name in _used_in(each)}
        self.indices |= {_limited(limit) for each in reductions for limit in each.limits}
        for reduction in reductions:
            _check_bound(reduction, self.indices)
        # Indices of one name share their extent, so one with an extent of its own may need another name.
        self._taken = {name for part in parts for name in _without_limits(part)}

    def fresh_index(self, stem: str) -> str:
        self.indices.add(name := fresh_name(stem, self.indices))
        return name

    def resolve(self, part: syntax.Expression, own: Mapping[str, str] | None = None) -> syntax.Expression:
        """`own` has the new name of each index in scope whose extent is its own."""
        own = own or {}
        match part:
            case syntax.Name(location=at, name=name):
                if name in self.indices:
                    return syntax.IndexValue(at, own.get(name, name))
                if role := vocabulary.RESERVED.get(name):
                    raise Mistake(at, f"expected '(' after {name}, which is reserved for {role}")
                return syntax.Access(at, name)
            case syntax.ExtentOf(index=index):
                return replace(part, index=own.get(index, index))
            case syntax.Access(subscripts=subscripts):
                _check_subscripts(part)
                return replace(part, subscripts=tuple(self._subscript(each, own) for each in subscripts))
            case syntax.Operation(operands=operands):
                return replace(part, operands=tuple(self.resolve(each, own) for each in operands))
            case syntax.Reduction():
                return self._reduction(part, own)
            case _:
                return part

    def _subscript(self, subscript: syntax.Subscript, own: Mapping[str, str]) -> syntax.Subscript:
        if subscript.alone in own:  # It need not span this dimension.
            return syntax.Subscript(
                subscript.location, (), computed=self.resolve(to_expression(subscript), own)
            )
        coefficients = tuple((own.get(index, index), factor) for index, factor in subscript.coefficients)
        computed = subscript.computed and self.resolve(subscript.computed, own)
        return replace(subscript, coefficients=coefficients, computed=computed)

    def _reduction(self, reduction: syntax.Reduction, outer: Mapping[str, str]) -> syntax.Reduction:
        own = {index: new for index, new in outer.items() if index not in reduction.bound}
        stating = [limit for limit in reduction.limits if self._is_extent(limit.operands[1])]
        for index in map(_limited, stating):
            own[index] = self.fresh_index(index) if index in self._taken else index
            self._taken.add(index)
        conditions = [self.resolve(limit, own) for limit in reduction.limits if limit not in stating]
        return replace(
            reduction,
            bound=tuple(own.get(index, index) for index in reduction.bound),
            body=self.resolve(reduction.body, own),
            limits=tuple(each for each in conditions if isinstance(each, syntax.Operation)),
            extents=tuple((own[_limited(limit)], limit.operands[1]) for limit in stating),
        )

    def _is_extent(self, limit: syntax.Expression) -> bool:
        """Whether it is known before the call."""
        return not any(
            isinstance(part, syntax.Access | syntax.Reduction)
            or (isinstance(part, syntax.Name) and (part.name in self.indices or part.name in self._computed))
            for part in limit.walk()
        )


def _limited(limit: syntax.Operation) -> str:
    index = limit.operands[0]
    assert isinstance(index, syntax.Name)
    return index.name


def _used_in(part: syntax.Expression) -> Iterator[str]:
    """A bare name in a subscript is an index. The body of a reduction there is an ordinary expression."""
    if isinstance(part, syntax.Name):
        yield part.name
    elif isinstance(part, syntax.Access):
        yield from (index for subscript in part.subscripts for index, _ in subscript.coefficients)
    for child in () if isinstance(part, syntax.Reduction) else part.children:
        yield from _used_in(child)


def _without_limits(part: syntax.Expression) -> set[str]:
    """The names in it that no reduction gives a limit."""
    if isinstance(part, syntax.Name):
        return {part.name}
    names = set[str]().union(*map(_without_limits, part.children))
    if isinstance(part, syntax.Reduction):
        return names - {_limited(limit) for limit in part.limits}
    return names.union(part.indices) if isinstance(part, syntax.Access) else names


def _check_subscripts(access: syntax.Access) -> None:
    if (order := len(access.subscripts)) > vocabulary.MAX_ORDER:
        message = f"{access.tensor} has order {order}, but the limit is {vocabulary.MAX_ORDER}"
        raise Mistake(access.location, message)
    for subscript in access.subscripts:
        if subscript.is_constant and subscript.constant < 0:
            message = f"subscript {subscript.constant} is outside {access.tensor}: coordinates start at 0"
            raise Mistake(subscript.location, message)


def _check_bound(reduction: syntax.Reduction, subscripting: Container[str]) -> None:
    for index, count in Counter(reduction.bound).items():
        if index not in subscripting:
            message = f"index {index} of {reduction.name} has no extent, since it subscripts no tensor"
            if reduction.name in ("min", "max"):
                message += f"; to compare two values, write {REDUCTIONS[reduction.name].name}(a, b)"
            raise Mistake(reduction.location, message)
        if count > 1:
            raise Mistake(reduction.location, f"{reduction.name} lists index {index} more than once")
