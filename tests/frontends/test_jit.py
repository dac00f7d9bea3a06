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


def reused_buffer(x):
    step, picked, total = np.ones(3), np.zeros(3, int), x
    for n in range(3):
        picked[:] = n
        total = total * step + x[picked]
        step *= 0.5
    return total


def written_and_then_combined(x):
    y = np.ones(3)
    before = x * y
    np.sin(x, out=y)
    np.add(y, x, out=y)
    return y + before


def part_of_a_changed_array(x):
    z = x + 1j
    real = z.real
    z *= 2
    return real + round(x[0] / 3, 2) + len(f"{x[0]:.2f}") * 0


def masked_columns(x):
    B = np.outer(x, x)
    B[:, x > 1] = 0
    return B


@pytest.mark.parametrize(
    "function", [reused_buffer, written_and_then_combined, part_of_a_changed_array, masked_columns]
)
def test_a_read_sees_an_array_as_it_is_at_that_moment(function):
    jitted = teal.jit(function)
    for x in (np.array([1.0, 2, 3]), np.array([5.0, -1, 2])):
        np.testing.assert_allclose(jitted(x), function(x))


def computed_by_numpy_alone(x):
    y = np.zeros(3)
    np.cumsum(x, out=y)
    return 2 * y + x


def changed_through_another_name(x):
    parts = [np.zeros(3), np.ones(3)]
    for part in parts:
        part += x
    return parts[0].sum()


def written_through_a_part(x):
    (x + 0j).imag[:] = x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (computed_by_numpy_alone, r"cannot compute alone(.|\n)*return 2 \* y"),
        (changed_through_another_name, "cannot compute alone"),
        (written_through_a_part, "read-only"),
        (lambda x: np.einsum("ii->i", np.outer(x, x)).fill(0), "read-only"),
        (lambda x: np.outer(x, x + 1).T.ravel("K"), "order='K'"),
        (lambda x: setattr(x + 1, "shape", (3, 1)), r"\.shape"),
    ],
)
def test_a_write_that_would_be_lost_is_refused(function, message):
    with pytest.raises(teal.TealError, match=message):
        teal.jit(function)(np.ones(3))


def test_a_refused_change_leaves_the_callers_array_as_it_was():
    kept = np.arange(3.0)
    with pytest.raises(teal.TealError, match="outlives"):
        teal.jit(lambda x: np.add(x, 1, out=kept))(np.ones(3))
    assert kept.dtype == float and kept.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("y", "expected"), [([0.0, 1, 2], [3, 2, 1]), ([0.0, 0, 2], [2, 2, 0])])
def test_the_second_derivative_of_a_product_with_zeros(y, expected):
    assert teal.grad(lambda y: teal.grad(np.prod)(y).sum())(np.array(y)).tolist() == expected
