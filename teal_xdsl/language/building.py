"""Syntax trees for front ends that have no text.

assign(access("y", "i"), apply("mul", access("A", "i", "j"), access("x", "j")))   is   y(i) = A(i,j) * x(j)
"""

from collections.abc import Sequence

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.errors import Location
from teal_xdsl.language import syntax
from teal_xdsl.language.syntax import Expression

_NOWHERE = Location("<expression>", 0, 0)


def constant(value: Scalar) -> Expression:
    """It is weak, as a literal is."""
    return syntax.Constant(_NOWHERE, value)


def index_value(index: str) -> Expression:
    return syntax.IndexValue(_NOWHERE, index)


def access(tensor: str, *subscripts: str | int) -> syntax.Access:
    """Each subscript is an index, or a fixed coordinate."""
    return syntax.Access(_NOWHERE, tensor, tuple(map(_subscript, subscripts)))


def _subscript(subscript: str | int) -> syntax.Subscript:
    if isinstance(subscript, str):
        return syntax.Subscript.of(_NOWHERE, subscript)
    return syntax.Subscript(_NOWHERE, (), subscript)


def apply(operator: str, *operands: Expression) -> Expression:
    return syntax.Operation(_NOWHERE, operator, operands)


def chain(operator: str, operands: Sequence[Expression]) -> Expression:
    """An associative operator between one or more operands."""
    return apply(operator, *operands) if len(operands) > 1 else operands[0]


def subtract(left: Expression, right: Expression) -> Expression:
    return syntax.Operation(_NOWHERE, "add", (left, right), subtracted=frozenset([1]))


def cast(operand: Expression, dtype: DType) -> Expression:
    return apply(str(dtype), operand)


def reduce(reduction: str, indices: Sequence[str], body: Expression) -> Expression:
    return syntax.Reduction(_NOWHERE, reduction, tuple(indices), body) if indices else body


def assign(target: syntax.Access, value: Expression) -> syntax.Assignment:
    return syntax.Assignment(_NOWHERE, target, value)


def declare(
    tensor: str,
    *,
    dtype: DType | None = None,
    extents: tuple[int, ...] | None = None,
    fill: Scalar | None = None,
) -> syntax.Declaration:
    shape = None if extents is None else tuple(map(constant, extents))
    return syntax.Declaration(_NOWHERE, (syntax.Name(_NOWHERE, tensor),), dtype, shape, fill=fill)
