"""A plan's error stays within a small multiple of the error bound of the program as it is written."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal

SMALL_MULTIPLE = 32


@dataclass
class Bounded:
    """A value in extended precision, and a bound on its error in units of the working precision."""

    value: np.ndarray
    error: np.ndarray | float = 0

    def __getitem__(self, key):
        return Bounded(self.value[key], np.broadcast_to(self.error, self.value.shape)[key])

    def __add__(self, other):
        return Bounded(total := self.value + other.value, self.error + other.error + abs(total))

    def __sub__(self, other):
        return self + Bounded(-other.value, other.error)

    def __mul__(self, other):
        product = self.value * other.value
        return Bounded(product, self.error * abs(other.value) + other.error * abs(self.value) + abs(product))

    def sum(self, axis=None):
        return Bounded(self.value.sum(axis), (self.error + abs(self.value)).sum(axis))

    def max(self, axis):
        return Bounded(self.value.max(axis), self.error.max(axis))

    def squared(self):
        return self * self


def offsets(rng, dtype):
    """From harmless to so large that the values differ only in their last digits."""
    digits = np.finfo(dtype).precision
    return [10.0 ** rng.uniform(low, low + digits / 3) for low in np.arange(3) * digits / 3]


def series(rng, offset):
    x = offset + rng.normal(size=900)
    return {"x": x, "y": x + 0.01 * rng.normal(size=900), "w": rng.normal(size=900)}


def table(rng, offset):
    """Sparse, but for a column of large values and a constant one. Some rows are equal."""
    X = rng.normal(size=(700, 900)) * (rng.random((700, 900)) < 0.004)
    X[:, 0], X[:, 1], X[5] = offset + rng.normal(size=700), offset, X[3]
    return {"X": X, "m": X.mean(0), "v": rng.normal(size=900), "C": X[:24] * (1 + 1e-4 * rng.random((24, 1)))}


def low_rank(rng, offset):
    """A sparse matrix that two factors fit to within one part in `offset`."""
    U, V = rng.normal(size=(2, 800, 2)) * (rng.random((2, 800, 1)) < 0.06)
    return {"X": U @ V.T * (1 + rng.normal(size=(800, 800)) / offset), "U": U, "V": V}


ROWS = (slice(None), None)
PROGRAMS = {
    "s = (x(i) - x(j)) * (y(i) - y(j))": (series, lambda x, y: ((x[ROWS] - x) * (y[ROWS] - y)).sum()),
    "d(i) = sum(j, (x(i) - y(j))**2)": (series, lambda x, y: (x[ROWS] - y).squared().sum(1)),
    "d(i) = sum(j, (x(i) - y(j)) * w(j))": (series, lambda x, y, w: ((x[ROWS] - y) * w).sum(1)),
    "s = sum(i, x(i) - y(i))": (series, lambda x, y: (x - y).sum()),
    "d(i) = w(i) + (x(i) - y(i))": (series, lambda x, y, w: w + (x - y)),
    "d(i) = max(j, x(j) - y(i) + w(j))": (series, lambda x, y, w: (x - y[ROWS] + w).max(1)),
    "d(i) = (X(i,j) - m(j)) * v(j)": (table, lambda X, m, v: ((X - m) * v).sum(1)),
    "d(j) = sum(i, X(i,j) - m(j))": (table, lambda X, m: (X - m).sum(0)),
    "D(i,c) = sum(j, (X(i,j) - C(c,j))**2)": (table, lambda X, C: (X[ROWS] - C).squared().sum(2)),
    "e = sum(i, j, (X(i,j) - sum(r, U(i,r) * V(j,r)))**2)": (
        low_rank,
        lambda X, U, V: (X - (U[ROWS] * V).sum(2)).squared().sum(),
    ),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("source", PROGRAMS)
def test_the_error_is_that_of_the_program_as_written(source, dtype):
    rng, (draw, as_written) = np.random.default_rng(len(source)), PROGRAMS[source]
    kernel, unit = teal.compile(source), np.finfo(dtype).eps
    for offset in offsets(rng, dtype):
        drawn = draw(rng, offset)
        operands = {name: drawn[name].astype(dtype) for name in as_written.__code__.co_varnames}
        exact = as_written(**{name: Bounded(value.astype(np.longdouble)) for name, value in operands.items()})
        if "X" in operands:
            operands["X"] = sp.csr_array(operands["X"])
        assert np.all(abs(kernel(**operands) - exact.value) <= SMALL_MULTIPLE * unit * exact.error)


def test_what_cancels_exactly_is_zero():
    x = np.full(2000, 1.1e9 + 0.1)
    kernel = teal.compile("d(i) = sum(j, (x(i) - x(j))**2 * w(j))")
    assert "checked(" in kernel.explain(x=x, w=x)
    assert not kernel(x=x, w=np.random.default_rng(0).random(2000)).any()


def test_a_literal_offset_is_squared_without_rounding():
    x = 1e6 + 0.1 + np.random.default_rng(0).normal(size=2000)
    d = teal.evaluate("d(i) = sum(j, (x(j) - 1000000.1 - y(i))**2)", x=x, y=np.zeros(2000))
    np.testing.assert_allclose(d, ((x - 1000000.1) ** 2).sum(), rtol=1e-13)


def test_infinities_and_nan_come_out_as_written():
    x = np.random.default_rng(0).normal(size=2000)
    y = np.r_[np.inf, np.nan, x[2:]]
    d = teal.evaluate("d(i) = sum(j, (x(j) - y(i))**2)", x=x, y=y)
    np.testing.assert_allclose(d, ((x - y[:, None]) ** 2).sum(1))


def test_complex_sums_are_checked_too():
    x = 1e8 + np.random.default_rng(0).normal(size=(1500, 2)) @ [1, 1j]
    d = teal.evaluate("d(i) = sum(j, (x(i) - x(j))**2)", x=x)
    np.testing.assert_allclose(d, ((x[:, None] - x) ** 2).sum(1), rtol=1e-10)
