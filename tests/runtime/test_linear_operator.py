import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.sparse.linalg import cg, lsqr

import teal_xdsl as teal

MATVEC = "y(i) = A(i,j) * x(j)"
rng = np.random.default_rng(0)
A, U, d = rng.random((5, 5)), rng.random((5, 2)), rng.random(5)
TALL = rng.random((7, 5)) + 1j * rng.random((7, 5))


@pytest.mark.parametrize(
    ("source", "operands", "matrix"),
    [
        (MATVEC, {"A": sp.csr_array(TALL)}, TALL),
        ("y(j) = A(i,j) * x(i)", {"A": teal.tensor(A > 0.5, "dcsr")}, 1.0 * (A > 0.5).T),
        (
            "y(i) = s * x(i) - d(i) * (A(i,j) + 2 * U(i,k) * U(j,k)) * x(j)",
            {"A": A, "U": U, "d": d, "s": 3},
            3 * np.eye(5) - d[:, None] * (A + 2 * U @ U.T),
        ),
    ],
)
def test_all_four_products_are_derived(source, operands, matrix):
    operator = teal.compile(source).as_operator(**operands)
    assert (operator.shape, operator.dtype) == (matrix.shape, matrix.dtype)
    for found, expected in ((operator, matrix), (operator.H, matrix.conj().T)):
        vectors = np.arange(3 * expected.shape[1]).reshape(-1, 3)
        for each in (vectors, vectors[:, 0], vectors[:, :1]):
            assert_allclose(found @ each, expected @ each)


def test_scipys_solvers_drive_a_kernel():
    normal = teal.compile("t(i) = A(i,j) * x(j); y(j) = A(i,j) * t(i) + x(j)").as_operator(A=sp.csr_array(A))
    assert_allclose(cg(normal, d, rtol=1e-12)[0], np.linalg.solve(A.T @ A + np.eye(5), d))
    plain = teal.compile(MATVEC).as_operator(A=sp.csr_array(A))
    assert_allclose(A @ lsqr(plain, d, atol=1e-12, btol=1e-12)[0], d)


def test_a_stencil_is_given_its_length_and_its_adjoint():
    kernel = teal.compile("y(i) = x(i+1) - x(i)")
    with pytest.raises(teal.TealError, match="columns="):
        kernel.as_operator()
    with pytest.raises(NotImplementedError):
        kernel.as_operator(columns=5).rmatvec(d)
    operator = kernel.as_operator(columns=5, rmatvec=teal.compile("z(i) = v(i-1) - v(i)"))
    matrix = np.eye(5, k=1) - np.eye(5)
    assert_allclose(operator @ U, matrix @ U)
    assert_allclose(operator.H @ d, matrix.T @ d)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "missing are A, x"),
        ({"A": A, "x": d}, "missing are none"),
        ({"x": d}, "A must have order 1"),
        ({"A": A, "B": A}, "no operand B"),
        ({"A": A, "columns": 4}, "extent 5 in A, but 4 in x"),
        ({"A": A, "matmat": print}, "expected a Kernel as matmat"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(teal.TealError, match=message):
        teal.compile(MATVEC).as_operator(**options)
