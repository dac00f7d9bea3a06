"""Roots, exponentials, logarithms, and the circular and hyperbolic functions."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from teal_xdsl.core.operators.definition import Instruction, Lowering, Operator
from teal_xdsl.core.operators.formulas import circular, complex_plane, exponentials, logarithms
from teal_xdsl.core.operators.numbers import Number, Register

_COST = 10


def _on_halves(function: complex_plane.Function, number: Register) -> Register:
    real, imaginary = function(*number.halves())
    return real.join(imaginary, number.dtype)


def _function(
    name: str,
    slope: Callable[[Number, Number], Number],
    on_reals: Lowering | None,
    on_complex: complex_plane.Function | None = None,
    *,
    cost: float = _COST,
    is_reserved: bool = True,
    evaluate: Callable[[Any], Any] | None = None,
) -> Operator:
    """A function that NumPy and the `math` dialect both call `name`. `slope` takes x and f(x)."""
    lowerings: dict[str, Lowering] = {"f": Instruction(f"math.{name}")}
    if on_complex:
        lowerings["c"] = partial(_on_halves, on_complex)
    return Operator(
        name=name,
        evaluate=evaluate or getattr(np, name),
        lowerings=lowerings,
        expansions={f"math.{name}": on_reals} if on_reals else {},
        derivative=lambda x, y: (slope(x, y),),
        cost=cost,
        is_reserved=is_reserved,
    )


def _over_root(number: Number) -> Number:
    return 1 / number.apply("sqrt")


def _erf_slope(x: Number, result: Number) -> Number:
    return (-(x * x)).apply("exp") * (2 / math.sqrt(math.pi))


ATAN2 = Operator(
    name="atan2",
    arity=2,
    evaluate=np.atan2,
    lowerings={"f": Instruction("math.atan2")},
    expansions={"math.atan2": circular.atan2},
    derivative=lambda y, x, angle: (x / (x * x + y * y), -y / (x * x + y * y)),
    cost=_COST,
    is_reserved=True,
)

_newer = partial(_function, is_reserved=False)
_rotated, _log_to = complex_plane.circular, complex_plane.log_to_base

OPERATORS = (
    _function("sqrt", lambda x, y: 0.5 / y, None, complex_plane.sqrt, cost=2),
    _function("cbrt", lambda x, y: 1 / (y * y * 3), logarithms.cbrt),
    _function("exp", lambda x, y: y, exponentials.exp, complex_plane.exp),
    _function("log", lambda x, y: 1 / x, logarithms.log, complex_plane.log),
    _function("log10", lambda x, y: 1 / (x * math.log(10)), logarithms.log10, partial(_log_to, 10)),
    _newer("exp2", lambda x, y: y * math.log(2), exponentials.exp2, complex_plane.exp2),
    _newer("expm1", lambda x, y: x.apply("exp"), exponentials.expm1, complex_plane.expm1),
    _newer("log1p", lambda x, y: 1 / (x + 1), logarithms.log1p, complex_plane.log1p),
    _newer("log2", lambda x, y: 1 / (x * math.log(2)), logarithms.log2, partial(_log_to, 2)),
    _newer("erf", _erf_slope, exponentials.erf, evaluate=math.erf),
    _function("sin", lambda x, y: x.apply("cos"), circular.sin, _rotated(complex_plane.sinh)),
    _function("cos", lambda x, y: -x.apply("sin"), circular.cos, complex_plane.cos),
    _function("tan", lambda x, y: y * y + 1, circular.tan, _rotated(complex_plane.tanh)),
    _function("asin", lambda x, y: _over_root((1 - x) * (x + 1)), circular.asin, complex_plane.asin),
    _function("acos", lambda x, y: -_over_root((1 - x) * (x + 1)), circular.acos, complex_plane.acos),
    _function("atan", lambda x, y: 1 / (x * x + 1), circular.atan, _rotated(complex_plane.atanh)),
    _function("sinh", lambda x, y: x.apply("cosh"), exponentials.sinh, complex_plane.sinh),
    _function("cosh", lambda x, y: x.apply("sinh"), exponentials.cosh, complex_plane.cosh),
    _function("tanh", lambda x, y: 1 - y * y, exponentials.tanh, complex_plane.tanh),
    _function("asinh", lambda x, y: _over_root(x * x + 1), logarithms.asinh, _rotated(complex_plane.asin)),
    _function("acosh", lambda x, y: _over_root((x - 1) * (x + 1)), logarithms.acosh, complex_plane.acosh),
    _function("atanh", lambda x, y: 1 / ((1 - x) * (x + 1)), logarithms.atanh, complex_plane.atanh),
    ATAN2,
)
