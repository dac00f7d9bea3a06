"""Roots, exponentials, logarithms, and the circular and hyperbolic functions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from teal_xdsl.core.operators.definition import Instruction, Lowering, Operator
from teal_xdsl.core.operators.numbers import Number, Register

_LIBM_COST = 10


def _complex_libm(name: str, number: Register) -> Register:
    real, imaginary = number.halves()
    real, imaginary = real.call(f"c{name}", imaginary, results=2)
    return real.join(imaginary, number.dtype)


def _complex_logarithm(base: float, number: Register) -> Register:
    real, imaginary = number.apply("log").halves()
    return (real / math.log(base)).join(imaginary / math.log(base), number.dtype)


def _complex_exp2(number: Register) -> Register:
    real, imaginary = number.halves()
    size, angle = real.apply("exp2"), imaginary * math.log(2)
    return (size * angle.apply("cos")).join(size * angle.apply("sin"), number.dtype)


def _complex_expm1(number: Register) -> Register:
    x, y = number.halves()
    sine = (y * 0.5).apply("sin")
    real = x.apply("expm1") * y.apply("cos") - sine * sine * 2
    return real.join(x.apply("exp") * y.apply("sin"), number.dtype)


def _complex_log1p(number: Register) -> Register:
    x, y = number.halves()
    near_zero = (x * (x + 2) + y * y).apply("log1p") * 0.5
    real = (abs(x) + abs(y) < 0.5).choose(near_zero, (x + 1).apply("hypot", y).apply("log"))
    return real.join(y.apply("atan2", x + 1), number.dtype)


def _function(
    name: str,
    slope: Callable[[Number, Number], Number],
    *,
    on_complex: Lowering | None = None,
    is_real_only: bool = False,
    cost: float = _LIBM_COST,
    is_reserved: bool = True,
    evaluate: Callable[[Any], Any] | None = None,
) -> Operator:
    """A function that NumPy, the `math` dialect and libm all call `name`. `slope` takes x and f(x)."""
    lowerings: dict[str, Lowering] = {"f": Instruction(f"math.{name}")}
    if not is_real_only:
        lowerings["c"] = on_complex or partial(_complex_libm, name)
    return Operator(
        name=name,
        evaluate=evaluate or getattr(np, name),
        lowerings=lowerings,
        derivative=lambda x, y: (slope(x, y),),
        cost=cost,
        is_reserved=is_reserved,
    )


def _over_root(number: Number) -> Number:
    return 1 / number.apply("sqrt")


ATAN2 = Operator(
    name="atan2",
    arity=2,
    evaluate=np.atan2,
    lowerings={"f": Instruction("math.atan2")},
    derivative=lambda y, x, angle: (x / (x * x + y * y), -y / (x * x + y * y)),
    cost=_LIBM_COST,
    is_reserved=True,
)

OPERATORS = (
    _function("sqrt", lambda x, y: 0.5 / y, cost=2),
    _function("cbrt", lambda x, y: 1 / (y * y * 3), is_real_only=True),
    _function("exp", lambda x, y: y),
    _function("log", lambda x, y: 1 / x),
    _function("log10", lambda x, y: 1 / (x * math.log(10)), on_complex=partial(_complex_logarithm, 10)),
    _function("exp2", lambda x, y: y * math.log(2), on_complex=_complex_exp2, is_reserved=False),
    _function("expm1", lambda x, y: x.apply("exp"), on_complex=_complex_expm1, is_reserved=False),
    _function("log1p", lambda x, y: 1 / (x + 1), on_complex=_complex_log1p, is_reserved=False),
    _function(
        "log2",
        lambda x, y: 1 / (x * math.log(2)),
        on_complex=partial(_complex_logarithm, 2),
        is_reserved=False,
    ),
    _function(
        "erf",
        lambda x, y: (-(x * x)).apply("exp") * (2 / math.sqrt(math.pi)),
        is_real_only=True,
        is_reserved=False,
        evaluate=math.erf,
    ),
    _function("sin", lambda x, y: x.apply("cos")),
    _function("cos", lambda x, y: -x.apply("sin")),
    _function("tan", lambda x, y: y * y + 1),
    _function("asin", lambda x, y: _over_root((1 - x) * (x + 1))),
    _function("acos", lambda x, y: -_over_root((1 - x) * (x + 1))),
    _function("atan", lambda x, y: 1 / (x * x + 1)),
    _function("sinh", lambda x, y: x.apply("cosh")),
    _function("cosh", lambda x, y: x.apply("sinh")),
    _function("tanh", lambda x, y: 1 - y * y),
    _function("asinh", lambda x, y: _over_root(x * x + 1)),
    _function("acosh", lambda x, y: _over_root((x - 1) * (x + 1))),
    _function("atanh", lambda x, y: 1 / ((1 - x) * (x + 1))),
    ATAN2,
)
