"""What the planner chooses. The operands are so large that the obvious plan would not fit in memory."""

import re

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import pdist, squareform

import teal_xdsl as teal

N = 200_000
rng = np.random.default_rng(0)
x, U, V = rng.random(N), rng.random((N, 4)), rng.random((N, 4))
A = sp.random_array((N, N), density=3 / N, format="csr", rng=rng)
ROWS = A.tocoo().row


def wheel():
    """A cycle whose vertices are all joined to vertex 0. Its square is dense."""
    rim = np.arange(1, N)
    ends = np.r_[rim, rim], np.r_[rim % (N - 1) + 1, np.zeros(N - 1, int)]
    half = sp.coo_array((np.ones(2 * (N - 1)), ends), shape=(N, N))
    return (half + half.T).tocsr()


H = wheel()
SCORES = np.einsum("nk,nk->n", U[ROWS], V[A.indices])


def run(source, **operands):
    """Gives the result and the plan, once the plan has proved cheap enough to run."""
    kernel = teal.compile(source)
    plan = kernel.explain(**operands)
    assert max(map(float, re.findall(r"work about ([^;]+);", plan))) < 1e10, plan
    return kernel(**operands), plan


def assert_same_matrix(tensor, expected):
    assert abs(tensor.to_scipy() - expected).max() < 1e-9


def test_a_chain_is_multiplied_towards_its_vector_across_statements():
    y, plan = run("G(j,k) = H(i,j) * H(i,k); y(j) = G(j,k) * x(k)", H=H, x=x)
    np.testing.assert_allclose(y, H.T @ (H @ x))
    assert "G(" not in plan


def test_a_mask_reaches_through_two_statements():
    C, _ = run("P(i,j) = U(i,k) * V(j,k); E(i,j) = exp(P(i,j)); C(i,j) = A(i,j) * E(i,j)", A=A, U=U, V=V)
    np.testing.assert_allclose(C.to_scipy().data, A.data * np.exp(SCORES))


def test_a_square_is_multiplied_out_where_that_saves_a_factor_of_n():
    loss, _ = run("loss = sum(i, j, (A(i,j) - sum(k, U(i,k) * V(j,k)))**2)", A=A, U=U, V=V)
    assert loss == pytest.approx(A.data @ A.data - 2 * A.data @ SCORES + ((U.T @ U) * (V.T @ V)).sum())


def test_a_difference_is_not_multiplied_out_for_a_small_gain():
    a = 1e8 + rng.random(1000)
    assert teal.evaluate("s = (a(i) - b(i)) * (a(i) - b(i))", a=a, b=a + 1) == pytest.approx(1000)


def test_a_squared_difference_keeps_its_digits():
    z = 1e8 + rng.random(3000)
    y = teal.evaluate("y(i) = sum(j, (z(i) - z(j))**2)", z=z)
    np.testing.assert_allclose(y, ((z[:, None] - z) ** 2).sum(1))


def test_a_factor_that_leaves_an_empty_sum_does_not_reach_its_result():
    v = np.tile([np.inf, np.nan, 1.0], 100)
    assert not teal.evaluate("y(i) = sum(j, Z(i,j) + v(i))", Z=sp.csr_array((300, 0)), v=v).any()


def test_other_semirings_factorize_too():
    graph = teal.tensor(H, "csr", fill=np.inf)
    y, _ = run("y(i) = min(j, k, H(i,j) + H(j,k) + x(k))", H=graph, x=x)
    np.testing.assert_allclose(y, 2 + x.min())


def test_integer_sums_that_wrap_are_not_moved_out_of_a_minimum():
    a, b = np.int8([100] * 70), np.int8([0, 100] * 35)
    assert teal.evaluate("s = min(i, j, a(i) + b(j))", a=a, b=b) == -56


def test_no_rewrite_crosses_a_cast():
    a = np.full((300, 300), 100, np.int8)
    assert teal.evaluate("s = i32(sum(j, a(i,j))) * 1", a=a) == 300 * int(a[0].sum(dtype=np.int8))


@pytest.mark.parametrize("formats", [("csr", "csr", "csr"), ("csc", "coo", "csr")])
def test_triangles_around_a_hub_gallop(formats):
    operands = {name: teal.tensor(H, format) for name, format in zip("PQR", formats, strict=True)}
    assert run("t = P(i,j) * Q(j,k) * R(i,k) * (i > j) * (j > k)", **operands)[0] == N - 1


def test_an_operand_in_the_wrong_order_is_transposed():
    C, plan = run("C(i,j) = A(i,j) - A(j,i)", A=A)
    assert_same_matrix(C, A - A.T)
    assert "A_t: f64 csc" in plan


def test_a_condition_on_indices_bounds_its_loop():
    C, _ = run("C(i,j) = A(i,j) + x(i) * (i == j)", A=A, x=x)
    assert_same_matrix(C, A + sp.diags_array(x))


def test_a_threshold_that_is_an_operand_keeps_the_loops_sparse():
    C, _ = run("C: csr; C(i,j) = maximum(A(i,j) - t, 0)", A=A, t=0.5)
    assert C.nnz == np.count_nonzero(A.data > 0.5)


def test_a_repeated_sum_is_computed_once():
    y, plan = run("y(i) = exp(sum(j, A(i,j) * x(j))) + cos(sum(k, A(i,k) * x(k)))", A=A, x=x)
    np.testing.assert_allclose(y, np.exp(A @ x) + np.cos(A @ x))
    assert plan.count("sum(") == 1


def test_a_temporary_shrinks_to_a_row():
    W = rng.random((4, 24))
    Y, plan = run("Y(i,k) = tanh(sum(j, f, A(i,j) * U(j,f) * W(f,k)))", A=A, U=U, W=W)
    np.testing.assert_allclose(Y, np.tanh(A @ U @ W))
    assert "fuse(T1, " in plan


@pytest.mark.parametrize(("extent", "workspace"), [(N, "dense"), (10**12, "hashed")])
def test_the_workspace_follows_the_extent(extent, workspace):
    spread = extent // N
    M = teal.from_coo(np.int64([ROWS, A.indices]) * spread, A.data, (extent, extent), "dcsr")
    C, plan = run("C(i,k) = M(i,j) * M(j,k)", M=M)
    (rows, columns), values = C.to_coo()
    assert abs(sp.coo_array((values, (rows // spread, columns // spread)), (N, N)) - A @ A).max() < 1e-9
    assert f"workspace({workspace}" in plan


def test_the_maximum_of_products_is_as_sparse_as_their_sum():
    assert run("M(i,j) = max(k, A(i,k) * A(k,j))", A=A)[0].nnz == (A @ A).nnz


@pytest.mark.parametrize("source", ["C: dcsr fill 0; C(i,j) = M(i,j) + 1", "C(i,j) = M(i,j) + (i == j)"])
def test_work_that_could_never_finish_is_refused(source):
    M = teal.from_coo([[1], [2]], [1.0], (10**12, 10**12), "dcsr")
    with pytest.raises(teal.TealError, match="never finish"):
        teal.evaluate(source, M=M)


def test_a_step_for_an_unknown_nest_lists_the_nests():
    with pytest.raises(teal.TealError, match=r"Q: unroll\(i, 2\).*the nests are y"):
        teal.compile("y(i) = x(i)", schedule="Q: unroll(i, 2)")(x=x)


def test_an_unrolled_iteration_is_not_inlined_into_one_statement():
    y, plan = run("x(i) = A(i,j) * x(j) * 0.3 + b(i)\n" * 12, A=A, x=x, b=x)
    expected = x
    for _ in range(12):
        expected = A @ expected * 0.3 + x
    np.testing.assert_allclose(y, expected)
    assert len(re.findall(r"^x\S*: ", plan, re.MULTILINE)) >= 4


def test_a_long_chain_of_statements_is_still_multiplied_towards_its_vector():
    y, _ = run("G(i,k) = H(i,k)\n" + "G(i,k) = G(i,j) * H(j,k)\n" * 6 + "y(i) = G(i,k) * x(k)", H=H, x=x)
    expected = x
    for _ in range(7):
        expected = H @ expected
    np.testing.assert_allclose(y, expected)


def test_a_sum_of_squares_that_is_multiplied_out_has_a_root():
    X = sp.random_array((1500, 3000), density=0.03, format="csr", rng=0)
    D, plan = run("D(i,j) = sqrt(sum(k, (X(i,k) - X(j,k))**2))", X=X)
    assert "checked(" in plan
    np.testing.assert_allclose(D, squareform(pdist(X.toarray())), rtol=1e-13)


@pytest.mark.parametrize("size", [1500, N])
def test_a_residual_costs_what_its_entries_cost_at_every_size(size):
    X = A[:size, :size]
    _, plan = run("e = sum(i, j, (X(i,j) - sum(k, U(i,k) * V(j,k)))**2)", X=X, U=U[:size], V=V[:size])
    assert sum(map(float, re.findall(r"work about ([^;]+);", plan))) < 500 * size


def test_centred_columns_that_sum_to_nothing_are_not_computed_again():
    total, _ = run("s(j) = sum(i, A(i,j) - m(j))", A=A, m=A.mean(0))
    np.testing.assert_allclose(total, 0, atol=1e-14)
