"""Writes out the sum over each index that is neither in the target nor bound by a reduction.

    y(i) = A(i,j) * x(j) + z(i)   becomes   y(i) = sum(j, A(i,j) * x(j)) + z(i)

A sum moves inwards through `+`, `-` and the one factor that has its index, and stands wherever it stops.
"""

from collections import Counter
from collections.abc import Callable, Set
from dataclasses import replace

from teal_xdsl.errors import Location
from teal_xdsl.language.diagnostics import abridge
from teal_xdsl.language.printing import spell
from teal_xdsl.language.syntax import Expression, Operation, Reduction

_PRODUCTS = ("mul", "div")
Warn = Callable[[Location, str], None]


def place_sums(expression: Expression, indices: Set[str], warn: Warn) -> Expression:
    summed = [index for index in expression.indices if index in indices]
    if not summed:
        return expression
    passing = _passing_inwards(expression).intersection(summed)
    standing = tuple(index for index in summed if index not in passing)
    if isinstance(expression, Operation) and passing:
        operands = tuple(place_sums(operand, passing, warn) for operand in expression.operands)
        expression = replace(expression, operands=operands)
    if not standing:
        return expression
    total = Reduction(expression.location, "sum", standing, expression, is_implicit=True)
    if isinstance(expression, Operation) and expression.operator not in _PRODUCTS:
        _warn_of_contraction(total, warn)
    return total


def _passing_inwards(expression: Expression) -> set[str]:
    match expression:
        case Operation(operator="add" | "neg"):
            return set(expression.indices)
        case Operation(operator="mul"):
            return expression.indices.keys() - _shared(expression)
        case Operation(operator="div", operands=(numerator, denominator)):
            return numerator.indices.keys() - denominator.indices.keys()
        case _:
            return set()


def _shared(product: Operation) -> set[str]:
    """The indices that two or more factors have."""
    counts = Counter(index for factor in product.operands for index in factor.indices)
    return {index for index, count in counts.items() if count > 1}


def _warn_of_contraction(total: Reduction, warn: Warn) -> None:
    contracted: set[str] = set()

    def sum_inside(expression: Expression, indices: list[str]) -> Expression:
        indices = [index for index in indices if index in expression.indices]
        if not indices or not isinstance(expression, Operation | Reduction):
            return expression
        if isinstance(expression, Reduction):
            return replace(expression, body=sum_inside(expression.body, indices))
        shared = _shared(expression) if expression.operator in _PRODUCTS else set[str]()
        here = tuple(index for index in indices if index in shared)
        rest = [index for index in indices if index not in shared]
        inner = replace(expression, operands=tuple(sum_inside(each, rest) for each in expression.operands))
        contracted.update(here)
        return Reduction(expression.location, "sum", here, inner) if here else inner

    inside = sum_inside(total.body, list(total.bound))
    if contracted:
        if outer := tuple(index for index in total.bound if index not in contracted):
            inside = replace(total, bound=outer, body=inside)
        names = abridge(", ".join(index for index in total.bound if index in contracted))
        warn(
            total.location,
            f"the implicit sum over {names} stands outside: this means {abridge(spell(total), 200)}; "
            f"write that, or {abridge(spell(inside), 200)} to sum inside",
        )
