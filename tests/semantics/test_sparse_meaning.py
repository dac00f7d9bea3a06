"""A sparse tensor means its dense self, however many entries it leaves unstored."""

import numpy as np
import pytest
from scipy.sparse import csgraph

import teal_xdsl as teal

TRILLION = 10**12
FORMATS = ["csr", "dcsc", "coo", "bsr(2,3)"]


def graph():
    generator = np.random.default_rng(0)
    return generator.integers(1, 9, (23, 23)) * (generator.random((23, 23)) < 0.08) * 1.0


@pytest.mark.parametrize("format", FORMATS)
def test_every_reduction_counts_the_unstored_entries(format):
    A = np.array([[-1.0, -2, -3, -4], [2, -2, 2, 2], [2, 2, 2, 2], [3, 0, 5, 2], [3, 4, 5, 6]])
    names = ["sum", "prod", "min", "max", "any", "all"]
    lines = [f"r_{name}(i) = {name}(j, A(i,j))" for name in names]
    source = "\n".join([*lines, "return " + ", ".join(f"r_{name}" for name in names)])
    for name, found in zip(names, teal.evaluate(source, A=teal.tensor(A, format, fill=2)), strict=True):
        assert np.array_equal(np.asarray(found), getattr(np, name)(A, axis=1)), name


def test_a_reduction_over_nothing_gives_its_identity():
    source = """
        a = sum(i, x(i)); b = prod(i, x(i)); c = min(i, x(i)); d = max(i, x(i))
        e = any(i, x(i)); f = all(i, x(i)); g = min(i, i8(x(i)))
        return a, b, c, d, e, f, g
    """
    for x in (np.zeros(0), teal.tensor(np.zeros(0), "s", fill=5)):
        assert teal.evaluate(source, x=x) == (0, 1, np.inf, -np.inf, False, True, 127)


def test_min_plus_steps_find_shortest_paths():
    lengths = graph()
    W = teal.tensor(np.where(lengths, lengths, np.inf), "csr", fill=np.inf)
    d = np.where(np.arange(23) == 0, 0, np.inf)
    for _ in range(23):
        d = teal.evaluate("d(j) = minimum(d(j), min(i, d(i) + W(i,j)))", d=d, W=W)
    assert np.array_equal(d, csgraph.dijkstra(lengths, indices=0))


def test_products_in_other_semirings_stay_sparse():
    A = graph()
    source = "M: csr; R(i,j) = any(k, A(i,k) and A(k,j)); M(i,j) = max(k, A(i,k) * A(k,j)); return R, M"
    reached, best = teal.evaluate(source, A=teal.tensor(A, "csr"))
    assert np.array_equal(reached.to_numpy(), A @ A > 0)
    assert np.array_equal(best.to_numpy(), (A[:, :, None] * A).max(1))
    assert reached.nnz == best.nnz == np.count_nonzero(A @ A)


def test_a_trillion_unstored_entries_are_counted_without_a_visit():
    x = teal.from_coo([[5, TRILLION - 1]], [-3.0, -4.0], [TRILLION])
    source = """
        a = sum(i, x(i) + 1); b = max(i, x(i)); c = sum(i, x(i) == 0); d = sum(i, x(i) * i)
        return a, b, c, d
    """
    assert teal.evaluate(source, x=x) == (TRILLION - 7, 0, TRILLION - 2, -15 - 4 * (TRILLION - 1))


@pytest.mark.parametrize("format", ["dcsr", "dcsc", "coo"])
def test_coordinates_beyond_32_bits_survive_products_and_transposes(format):
    places = np.array([3, 2**31, 2**32 + 3, TRILLION - 1])
    small = np.array([[0, 1.0, 0, 2], [3, 0, 0, 0], [0, 4, 5, 0], [0, 0, 6, 0]])
    A = teal.from_coo(places[np.array(small.nonzero())], small[small != 0], [TRILLION] * 2, format)
    coordinates, values = teal.evaluate("C(i,j) = A(i,k) * A(k,j) + A(j,i)", A=A).to_coo()
    expected = small @ small + small.T
    assert np.array_equal(coordinates, places[np.array(expected.nonzero())])
    assert np.array_equal(values, expected[expected != 0])


@pytest.mark.parametrize("lanes", [2, 4, 8])
def test_a_nan_stays_in_its_own_row_whatever_the_lengths_of_the_rows(lanes):
    A = np.tril(np.ones((19, 19)))[[1, 0, *range(2, 19)]]
    A[7] = 0
    A[4::3, 4] = np.nan
    x = np.arange(1.0, 20)
    kernel = teal.compile("y(i) = A(i,j) * x(j)", schedule=f"vectorize(j, {lanes})")
    np.testing.assert_array_equal(kernel(A=teal.tensor(A, "csr"), x=x), A @ x)


@pytest.mark.parametrize("format", ["csr", "dcsr", "coo"])
def test_a_staged_intersection_respects_a_bound_and_keeps_a_sparse_result_sorted(format):
    A = graph() + graph().T + np.eye(23)
    source = "C: csf; C(i,j,k) = A(i,j) * B(i,k) * A(j,k) * (k > j)"
    kernel = teal.compile(source, schedule="reorder(i, j, k); stage(B, i)")
    found = kernel(A=teal.tensor(A, format), B=teal.tensor(A, format))
    expected = np.einsum("ij,ik,jk->ijk", A, A, np.triu(A, 1))
    assert np.array_equal(found.to_coo()[0], np.nonzero(expected))
    assert np.array_equal(np.asarray(found), expected)


@pytest.mark.parametrize(("extent", "expected"), [(TRILLION, -3), (TRILLION + 1, 3)])
def test_a_product_of_negative_fills_has_the_sign_of_their_exact_number(extent, expected):
    A = teal.from_coo([[5], [7]], [3.0], (extent, extent), "dcsr", fill=-1)
    assert teal.evaluate("p = prod(i, j, A(i,j))", A=A) == expected


def test_a_sparse_result_of_a_reduction_that_must_visit_every_coordinate():
    A, x = np.array([[3.0, 0, 1, 0]]), np.array([1.0, -2, 3, 4])
    B, T = np.arange(8.0)[:, None], np.arange(32.0).reshape(4, 1, 8)
    source = 'R: "sd"; R(i,k) = min(j, x(k) * where(A(j,k) > t, B(i,j), T(k,j,i)))'
    found = teal.evaluate(
        source, x=x, A=teal.tensor(A, "bsr(3,2)"), t=2.0, B=B, T=teal.tensor(T, "dsd:2,1,0")
    )
    assert np.array_equal(np.asarray(found), (x * np.where(A > 2, B[:, :, None], T.T)).min(1))
