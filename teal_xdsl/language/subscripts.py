"""Reads an expression in a subscript's place as an integer-affine form, such as `2*i + k - 1`."""

from collections import Counter

from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.core.operators import OPERATORS, REDUCTIONS
from teal_xdsl.errors import suggestion
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, abridge
from teal_xdsl.language.vocabulary import functions

_Form = Counter[str]
"""Each index's coefficient, and the constant under the key `_ONE`."""
_ONE = ""


def to_subscript(expression: syntax.Expression, tensor: syntax.Name) -> syntax.Subscript:
    form = _affine(expression, tensor)
    constant = form.pop(_ONE, 0)
    start = min((part.location for part in expression.walk()), key=lambda at: (at.line, at.column))
    return syntax.Subscript(start, tuple(pair for pair in form.items() if pair[1]), constant)


def _affine(expression: syntax.Expression, tensor: syntax.Name) -> _Form:
    match expression:
        case syntax.Name(name=index):
            return Counter({index: 1})
        case syntax.Constant(value=int(value)) if not isinstance(value, bool):
            return _bounded(Counter({_ONE: value}), expression)
        case syntax.Operation(operator="neg", operands=(operand,)):
            return _scaled(_affine(operand, tensor), -1)
        case syntax.Operation(operator="add"):
            total: _Form = Counter()
            for n, operand in enumerate(expression.operands):
                total.update(_scaled(_affine(operand, tensor), -1 if n in expression.subtracted else 1))
            return _bounded(total, expression)
        case syntax.Operation(operator="mul"):
            return _product(expression, tensor)
        case _:
            raise _not_affine(expression, tensor)


def _product(expression: syntax.Operation, tensor: syntax.Name) -> _Form:
    factors = [_affine(operand, tensor) for operand in expression.operands]
    variable = [factor for factor in factors if factor.keys() != {_ONE}]
    if len(variable) > 1:
        raise _not_affine(expression, tensor)
    scale = Counter({_ONE: 1})
    for factor in factors:
        if factor.keys() == {_ONE}:
            scale = _bounded(_scaled(scale, factor[_ONE]), expression)
    return _bounded(_scaled(variable[0], scale[_ONE]), expression) if variable else scale


def _scaled(form: _Form, factor: int) -> _Form:
    return Counter({index: coefficient * factor for index, coefficient in form.items()})


def _bounded(form: _Form, expression: syntax.Expression) -> _Form:
    if (size := sum(map(abs, form.values()))) > MAX_EXTENT:
        message = f"the numbers in a subscript must stay below 2^62, found {abridge(str(size))}"
        raise Mistake(expression.location, message)
    return form


def _not_affine(part: syntax.Expression, tensor: syntax.Name) -> Mistake:
    match part:
        case syntax.Constant(value=value):
            found = str(value).lower()
        case syntax.Access(tensor=name):
            found = f"an entry of {name}"
        case syntax.Operation(operator="mul"):
            found = "a product of indices"
        case syntax.Operation(operator=name):
            found = f"'{(name in OPERATORS and OPERATORS[name].symbol) or name}'"
        case _:
            found = "a reduction"
    expected = f"expected a subscript such as i, 3 or 2*i+k-1, found {found}"
    likely = suggestion(tensor.name, [*functions(), *REDUCTIONS]) if len(tensor.name) > 1 else ""
    if likely or isinstance(part, syntax.Access):
        message = f"{tensor.name} is not a function, so it is read as a tensor: {expected}{likely}"
        return Mistake(tensor.location, message)
    return Mistake(part.location, expected)
