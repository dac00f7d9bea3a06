"""What each operator says of itself agrees with what it computes."""

from dataclasses import dataclass

import numpy as np
import pytest

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.operators.numbers import Number


@dataclass(eq=False)
class Computed(Number):
    value: np.generic
    dtype: DType = DType.F64

    def apply(self, operator, *others):
        values = [each.value for each in (self, *map(self.alike, others))]
        return Computed(OPERATORS[operator].evaluate(*values))

    def constant(self, value, dtype=None):
        return Computed(np.float64(value))

    def to(self, dtype):
        return Computed(np.float64(self.value))


ON_FLOATS = [name for name, each in OPERATORS.items() if each.accepts(DType.F64) and not each.takes_condition]
ON_FLOATS = [name for name in ON_FLOATS if name not in ("highest", "lowest")]  # They give its bits.


@pytest.mark.parametrize("name", ON_FLOATS)
@pytest.mark.parametrize("point", [(0.7, 0.3), (1.7, 2.9), (-0.4, 1.5)])
def test_the_derivative_is_the_slope(name, point):
    operator, step = OPERATORS[name], 1e-6
    point = np.array(point[: operator.arity])
    with np.errstate(all="ignore"):
        values = [Computed(each) for each in (*point, operator.evaluate(*point))]
        slopes = operator.derivative(*values) if operator.derivative else [0] * operator.arity
        for slope, nudge in zip(slopes, step * np.eye(operator.arity), strict=True):
            rise = float(operator.evaluate(*point + nudge)) - float(operator.evaluate(*point - nudge))
            if np.isfinite(rise):
                assert getattr(slope, "value", slope) == pytest.approx(rise / (2 * step), abs=1e-6)


@pytest.mark.parametrize("outer", [name for name, each in OPERATORS.items() if each.distributes_over])
def test_distributive_laws_hold(outer):
    for inner, kinds in OPERATORS[outer].distributes_over.items():
        a, b, c = np.random.default_rng(0).integers(-3, 4, (3, 100)).astype(bool if "b" in kinds else float)
        over, under = OPERATORS[outer].evaluate, OPERATORS[inner].evaluate
        assert (over(a, under(b, c)) == under(over(a, b), over(a, c))).all()
