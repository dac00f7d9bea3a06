"""Reads an expression in a subscript's place: as an affine form such as `2*i + k - 1`, if it is one."""

from collections import Counter

from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake, abridge

_Form = Counter[str]
"""Each index's coefficient, and the constant under the key `_ONE`."""
_ONE = ""


def to_subscript(expression: syntax.Expression) -> syntax.Subscript:
    start = min((part.location for part in expression.walk()), key=lambda at: (at.line, at.column))
    if (form := _affine(expression)) is None:
        return syntax.Subscript(start, (), computed=expression)
    constant = form.pop(_ONE, 0)
    return syntax.Subscript(start, tuple(pair for pair in form.items() if pair[1]), constant)


def to_expression(subscript: syntax.Subscript) -> syntax.Expression:
    at = subscript.location
    parts: list[syntax.Expression] = [
        syntax.Operation(at, "mul", (syntax.Constant(at, factor), syntax.Name(at, index)))
        for index, factor in subscript.coefficients
    ]
    return subscript.computed or syntax.Operation(
        at, "add", (*parts, syntax.Constant(at, subscript.constant))
    )


def _affine(expression: syntax.Expression) -> _Form | None:
    match expression:
        case syntax.Name(name=index):
            return Counter({index: 1})
        case syntax.Constant(value=int(value)) if not isinstance(value, bool):
            return _bounded(Counter({_ONE: value}), expression)
        case syntax.Operation(operator="neg" | "add" | "mul"):
            forms = [form for each in expression.operands if (form := _affine(each)) is not None]
            if len(forms) < len(expression.operands):
                return None
            return _product(forms, expression) if expression.operator == "mul" else _sum(forms, expression)
        case _:
            return None


def _sum(forms: list[_Form], expression: syntax.Operation) -> _Form:
    total: _Form = Counter()
    for n, form in enumerate(forms):
        total.update(_scaled(form, -1 if n in expression.subtracted or expression.operator == "neg" else 1))
    return _bounded(total, expression)


def _product(factors: list[_Form], expression: syntax.Operation) -> _Form | None:
    variable = [factor for factor in factors if factor.keys() != {_ONE}]
    if len(variable) > 1:
        return None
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
