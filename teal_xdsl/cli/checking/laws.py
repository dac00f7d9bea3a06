"""Whether an operator obeys the laws that it states, which the planner takes on trust."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np

from teal_xdsl.cli.checking.programs import dtypes_for, evaluated
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.operators import OPERATORS, Operator
from teal_xdsl.core.operators.numbers import Number

_SAMPLES = (-3, -1, 0, 1, 2, 5, 0.75)
_SMOOTH_SAMPLES = (0.37, 1.61, -0.83, 2.9)
_NUDGE = 1e-6


@dataclass(eq=False)
class _Constant(Number):
    """For running a derivative's formula."""

    value: Any
    dtype: DType

    def apply(self, operator: str, *others: Any) -> Self:
        entry, operands = OPERATORS[operator], [self, *map(self.alike, others)]
        dtype = operands[-1].dtype
        result = entry.gives(dtype) if entry.gives else dtype
        return self.constant(entry.fold([(each.value, each.dtype) for each in operands], result), result)

    def constant(self, value: Scalar, dtype: DType | None = None) -> Self:
        return type(self)((dtype or self.dtype).cast(value), dtype or self.dtype)

    def to(self, dtype: DType) -> Self:
        return self.constant(self.value, dtype)


def broken_law(operator: Operator) -> str | None:
    for dtype in dtypes_for(operator):
        for law, operands, left, right in _equations(operator, dtype):
            if np.isfinite([left, right]).any() and not np.isclose(left, right, 1e-5, 1e-7, equal_nan=True):
                return f"{law} fails on {', '.join(map(str, operands))}: {left} is not {right}"
    return None


def _equations(operator: Operator, dtype: DType) -> Iterator[tuple[str, tuple[Scalar, ...], Any, Any]]:
    def of(*operands: Any) -> Any:
        return evaluated(operator, dtype, *operands)[()]

    samples = [*dict.fromkeys(map(dtype.cast, _SAMPLES))]
    for a, b, c in product(samples, repeat=3) if operator.arity == 2 else ():
        if operator.identity:
            yield "its identity", (a,), of(operator.identity(dtype), a), a
            yield "commuting, which an identity implies,", (a, b), of(a, b), of(b, a)
            yield "associating, which an identity implies,", (a, b, c), of(of(a, b), c), of(a, of(b, c))
        if operator.is_idempotent:
            yield "is_idempotent", (a,), of(a, a), a
        for annihilator in operator.annihilators:
            yield "its annihilator", (annihilator, a), of(annihilator, a), annihilator
        for name in (name for name in operator.distributes_over if operator.distributes(name, dtype)):
            inner, outer = (
                evaluated(OPERATORS[name], dtype, *each)[()] for each in ((b, c), (of(a, b), of(a, c)))
            )
            yield f"distributing over {name}", (a, b, c), of(a, inner), outer
    if operator.derivative and dtype is DType.F64:
        for point in product(_SMOOTH_SAMPLES, repeat=operator.arity):
            if len(set(point)) < len(point) or not np.isfinite(result := of(*point)):
                continue  # Equal operands are where maxima and their like have a kink.
            slopes = operator.derivative(*(_Constant(each, dtype) for each in (*point, result)))
            for nudge, slope in zip(np.eye(len(point)) * _NUDGE, slopes, strict=True):
                measured = (of(*(point + nudge)) - of(*(point - nudge))) / (2 * _NUDGE)
                yield "its derivative", point, getattr(slope, "value", slope), measured
