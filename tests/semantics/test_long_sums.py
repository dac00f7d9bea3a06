"""Sums in single precision do not drift, whatever their formats, loops and threads."""

import numpy as np
import pytest

import teal_xdsl as teal

TENTH, LONG = np.float32(0.1), 300_000
SUMS = {
    "s = X(i,j)": 3 * LONG,
    "s(j) = X(i,j)": LONG,
    "s(j) = X(i,j) / 1.0 + sum(i, 0 * X(i,j))": LONG,
    "G(j,k) = X(i,j) * Y(i,k)": LONG,
    "G: csr; G(j,k) = X(i,j) * Y(i,k)": LONG,
    "s(j) = max(i, X(i,j)) * 0 + sum(i, X(i,j))": LONG,
}


@pytest.mark.parametrize("format", ["dense", "dd:1,0", "csr", "csc", "coo", "bsr(2,2)"])
@pytest.mark.parametrize("source", SUMS)
def test_a_long_sum_of_one_sign_keeps_five_digits(source, format):
    operands = {"X": teal.tensor(np.full((LONG, 3), TENTH), format)}
    if "Y" in source:
        operands["Y"] = teal.tensor(np.ones((LONG, 2), np.float32), format)
    total = np.asarray(teal.evaluate(source, **operands))
    assert total.dtype == np.float32
    np.testing.assert_allclose(total, SUMS[source] * float(TENTH), rtol=1e-5)


@pytest.mark.parametrize("steps", [None, "reorder(j, i, k)", "split(j, jo, ji, 7); reorder(jo, i, k, ji)"])
def test_a_deep_product_keeps_five_digits(steps):
    A, B = np.full((20, LONG), TENTH), np.ones((LONG, 20), np.float32)
    product = teal.compile("C(i,k) = A(i,j) * B(j,k)", schedule=steps)(A=A, B=B)
    np.testing.assert_allclose(product, LONG * float(TENTH), rtol=1e-5)


def test_a_complex_sum_keeps_five_digits():
    total = teal.evaluate("s = x(i)", x=np.full(LONG, 0.1 + 0.1j, np.complex64))
    np.testing.assert_allclose(total, LONG * (0.1 + 0.1j), rtol=1e-5)


def test_a_short_sum_is_not_widened():
    assert "widen" not in teal.compile("y(i) = A(i,j)").explain(A=np.ones((1000, 100), np.float32))
