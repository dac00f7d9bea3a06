"""Long and wide programs compute the right values, from code whose size follows what differs in them."""

import re

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal


def random_csr(seed, size=60):
    return sp.random_array((size, size), density=0.04, format="csr", rng=np.random.default_rng(seed))


def nests_in(kernel, **operands):
    return len(re.findall(r"func\.func private @\w+\.nest", kernel.emit("mlir-affine", **operands)))


def test_statements_that_differ_in_operands_and_factors_share_a_function():
    A, x = random_csr(0) + sp.eye_array(60), np.arange(60.0)
    kernel = teal.compile("".join(f"x(i) = A(i,j) * x(j) / {n}.5;" for n in range(1, 21)))
    expected = x
    for n in range(1, 21):
        expected = A @ expected / (n + 0.5)
    np.testing.assert_allclose(kernel(A=A, x=x), expected)
    assert nests_in(kernel, A=A, x=x) <= 2


def test_a_shared_nest_gives_sparse_temporaries_and_results():
    A, B = random_csr(1), random_csr(2)
    source = "S: csr; " + "".join(
        f"{new}(i,j) = {old}(i,j) * {n} + B(i,j);" for old, new, n in ("AS2", "SU3", "UV4")
    )
    kernel = teal.compile(f"{source} return U, V", schedule="none")
    U, V = kernel(A=A, B=B)
    expected = (A * 2 + B) * 3 + B
    np.testing.assert_allclose(U.to_numpy(), expected.toarray())
    np.testing.assert_allclose(V.to_numpy(), (expected * 4 + B).toarray())
    assert nests_in(kernel, A=A, B=B) == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.complex64])
def test_a_shared_nest_takes_and_gives_scalars(dtype):
    x, y = np.arange(5).astype(dtype), np.arange(3).astype(dtype)
    kernel = teal.compile("s = sum(i, x(i) + a); t = sum(j, y(j) + b); return s, t", schedule="none")
    operands = {"x": x, "y": y, "a": dtype(2), "b": dtype(7)}
    assert kernel(**operands) == (20, 24)
    assert nests_in(kernel, **operands) == 1


def test_zeros_of_either_sign_are_different_constants():
    y, z = teal.evaluate("y(i) = x(i) * 0.0; z(i) = x(i) * -0.0; return y, z", x=np.ones(3))
    assert (np.signbit(y).any(), np.signbit(z).all()) == (False, True)


def test_a_shared_nest_that_runs_out_of_memory_ends_the_call():
    A = teal.tensor(sp.coo_array(([1.0], ([0], [0])), shape=(2**50, 2)), "dcsr")
    source = "S: csr; U: csr; S(i,j) = A(i,j) * 2; U(i,j) = A(i,j) * 3; r = S(i,j) * U(i,j)"
    with pytest.raises(MemoryError):
        teal.compile(source, schedule="S: reorder(i, j); U: reorder(i, j)")(A=A)


def test_each_nest_of_a_long_program_gets_a_function():
    x = np.linspace(0.5, 1, 9)
    kernel = teal.compile("".join(f"x(i) = x(i) ** 1.{n:02};" for n in range(1, 15)), schedule="none")
    np.testing.assert_allclose(kernel(x=x), x ** np.prod(1 + np.arange(1, 15) / 100))
    assert nests_in(kernel, x=x) == 14


def test_a_wide_sum_is_computed_in_parts_that_share_a_function():
    operands = {f"A{n}": random_csr(n) for n in range(48)}
    kernel = teal.compile("C(i,j) = " + " + ".join(f"{name}(i,j)" for name in operands))
    np.testing.assert_allclose(kernel(**operands).to_numpy(), sum(operands.values()).toarray())
    assert nests_in(kernel, **operands) == 1
