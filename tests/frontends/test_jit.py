"""NumPy code under `jit`, operators on `Tensor`, and gradients."""

import inspect

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.sparse.linalg import cg

import teal_xdsl as teal

x = np.array([3.0, -1, 3])


def branches(x):
    return x if x.sum() > 0 else -x


def masks(x):
    return x[x > 0]


def factors(x):
    return np.linalg.svd(np.diag(x))


def overwrites(x):
    x[0] = 1


@pytest.mark.parametrize(
    ("function", "words"), [(branches, "cond"), (masks, "where"), (factors, "svd"), (overwrites, "copy")]
)
def test_what_cannot_be_traced_is_an_error_at_its_line(function, words):
    line = inspect.getsourcelines(function)[1] + 1
    with pytest.raises(teal.TealError, match=rf"(?s)test_jit.py:{line}:.*{words}"):
        teal.jit(function)(x)


def test_a_mask_reaches_into_a_product_and_its_gradient():
    n = 1_000_000  # The whole product would take eight terabytes.
    S, U = sp.csr_array(([2.0], ([5], [7])), (n, n)), np.ones((n, 2))
    value, (by_S, by_U) = teal.value_and_grad(lambda S, U: (S * (U @ U.T)).sum(), (0, 1))(S, U)
    assert (value, by_S.values.tolist(), by_U.nonzero()[0].tolist()) == (4, [2], [5, 5, 7, 7])


def test_an_array_from_outside_is_read_at_each_call():
    weights = np.ones(3)
    weighted = teal.jit(lambda x: x @ weights)
    assert weighted(x) == 5
    weights[1] = 0
    assert weighted(x) == 6


def test_only_one_branch_of_cond_counts():
    either = teal.jit(lambda x: teal.cond(x.sum() > 0, lambda: x + 1, lambda: x * 0))
    assert (either(x).tolist(), either(-x).tolist()) == ([4, 0, 4], [0, 0, 0])


def test_scipys_solvers_take_a_tensor():
    A = teal.tensor([[4.0, 1, 0], [1, 3, 0], [0, 0, 2]], "csr")
    assert_allclose(A @ cg(A, x, rtol=1e-12)[0], x)


def test_ties_share_a_gradient_and_a_branch_not_taken_adds_nothing():
    assert teal.grad(np.max)(x).tolist() == [0.5, 0, 0.5]
    assert_allclose(teal.grad(lambda x: np.where(x > 0, np.sqrt(x), 0).sum())(x * 3), [1 / 6, 0, 1 / 6])


def test_gradients_nest():
    assert teal.grad(teal.grad(lambda t: t**3))(2.0) == 12


def test_a_gradient_goes_through_a_gather_and_a_recurrence():
    kernel = teal.compile("for i: s(i) = 0.5 * s(i-1) + x(p(i))").gradient("x")
    assert kernel(x=x, p=[0, 2, 0], d_s=np.array([0.0, 0, 1])).tolist() == [1.25, 0, 0.5]


def test_a_gradient_refuses_a_loop():
    with pytest.raises(teal.TealError, match="while"):
        teal.compile("while s < 9 { s = s * s }").gradient("s")(s=2.0)


def test_a_repeated_call_follows_its_arrays_and_their_layout():
    function = teal.jit(lambda unused, A, p: (A[p] * A[p][::-1]).sum())
    A, p = np.arange(12.0).reshape(3, 4), np.array([0, 2])
    for each in (A, A + 1, np.asfortranarray(A), np.asfortranarray(A + 2), A + 3, A[:, ::2], A[:, 1::2]):
        assert function(A, each, p) == (each[p] * each[p][::-1]).sum()
    with pytest.raises(teal.TealError, match="7"):
        function(A, A, np.array([0, 7]))
