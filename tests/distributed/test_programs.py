"""A program with sharded operands gives the answer that it gives on one machine."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import note

import teal_xdsl as teal
from teal_xdsl.distributed import Sharded, gather, shard
from teal_xdsl.planner.partition import splits
from tests.property.budget import examples
from tests.property.programs import draw_case

pytestmark = pytest.mark.usefixtures("client")

rng = np.random.default_rng(9)
N = 60
A = sp.random_array((N, N), density=0.3, format="csr", rng=rng)
D, x, w = A.toarray(), rng.random(N), rng.random(3)
padded = np.pad(x, 1)

PROGRAMS = {
    "y(i) = A(i,j) * x(j) + x(i)": D @ x + x,
    "y(j) = min(i, A(i,j) - x(i))": (D - x[:, None]).min(0),
    "y(i) = A(i,j) * x(j) * (i > j)": np.tril(D, -1) @ x,
    "y(i) = A(i+1,j) * x(j) + x(i)": np.append((D @ x)[1:], 0) + x,
    "C(i,j) = A(i,j) + A(j,i) * x(i)": D + D.T * x[:, None],
}


def run(source, **operands):
    return np.asarray(gather(teal.evaluate(source, **operands)))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("source", PROGRAMS)
def test_a_program_agrees_with_numpy_along_either_axis(source, axis):
    np.testing.assert_allclose(run(source, A=shard(A, 3, axis), x=x), PROGRAMS[source])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("y(i) = x(i-1) - 2*x(i) + x(i+1)", padded[:-2] - 2 * x + padded[2:]),
        ("x: fill 5; y(i) = x(i+1) + x(i)", np.append(x[1:], 5) + x),
        ("y(i) = x(59-i) * x(i)", x[::-1] * x),
        ("y(i) = x(2*i+1) * i", x[1::2] * np.arange(N // 2)),
        ("D(i,i) = x(i)", np.diag(x)),
    ],
)
def test_subscripts_reach_into_other_parts(source, expected):
    np.testing.assert_allclose(run(source, x=shard(x, 3)), expected)


@pytest.mark.filterwarnings("ignore::teal_xdsl.TealWarning")
@examples(8)
def test_a_random_program_agrees_with_numpy(random):
    note(case := draw_case(random))
    operands = {
        name: shard(value, random.randint(2, 3), random.randrange(np.ndim(value)))
        if np.ndim(value) and random.random() < 0.8
        else value
        for name, value in case.operands.items()
    }
    note(operands)
    case.check(gather(teal.evaluate(case.source, **operands)))


def test_a_value_from_unstored_entries_annihilates_across_steps():
    S = teal.tensor(np.pad(np.ones((40, 3)), ((0, 0), (0, 1))), "csr")
    kernel = teal.compile("y(j) = sum(i, S(i,j)) * z(j) + 1")
    operands = {"S": shard(S, 2), "z": np.array([1, 2, 3, np.inf])}
    assert "reduce with sum" in kernel.explain(**operands)
    np.testing.assert_array_equal(gather(kernel(**operands)), [41, 81, 121, 1])


def test_a_fill_keeps_its_meaning():
    lengths = np.where(D > 0, D, np.inf)
    sharded = shard(A, 3, axis=1)
    with pytest.raises(teal.TealError, match="declared with fill inf, but the Tensor has fill 0"):
        run("A: fill inf; d(i) = min(j, A(i,j) + x(j))", A=sharded, x=x)
    found = run("d(i) = min(j, A(i,j) + x(j))", A=shard(teal.tensor(A, fill=np.inf), 3, axis=1), x=x)
    np.testing.assert_allclose(found, (lengths + x).min(1))


def test_a_declared_operand_is_converted_on_the_workers():
    found = teal.evaluate("A: f32 csc; C(i,j) = 2 * A(i,j)", A=shard(D, 2))
    assert found.dtype == np.float32
    np.testing.assert_allclose(gather(found), 2 * D, rtol=1e-6)


def test_large_partial_results_are_reduced_into_shards(monkeypatch):
    monkeypatch.setattr(splits, "LARGEST_UNSHARDED_BYTES", 100)
    found = teal.evaluate("sums(j) = A(i,j)", A=shard(A, 3))
    assert len(found.cuts) == 4
    np.testing.assert_allclose(gather(found), D.sum(0))


def test_a_tensor_stays_sharded_and_a_scalar_comes_back():
    sharded = shard(A, 3)
    y, total = teal.evaluate("y(i) = A(i,j) * x(j); s = y(i); return y, s", A=sharded, x=x)
    assert isinstance(y, Sharded) and y.cuts == sharded.cuts
    assert isinstance(total, np.float64) and total == pytest.approx((D @ x).sum())


def test_out_receives_the_result_and_can_tell_its_shape():
    out = np.empty(N + 2)
    assert teal.evaluate("y(i) = x(i-1)", x=shard(x, 3), out=out) is out
    np.testing.assert_array_equal(out, padded)


def test_a_dask_array_is_a_dense_operand():
    np.testing.assert_allclose(run("y(i) = A(i,j) * x(j)", A=da.from_array(D, chunks=(25, 40)), x=x), D @ x)


def test_explain_shows_the_steps_and_their_bytes():
    text = teal.compile("y(j) = A(i,j) * x(i)").explain(A=shard(A, 3), x=x)
    assert text.splitlines()[1:] == [
        "    # repartition x along axis 0: 480 B",
        "    # run on 3 parts of i",
        "    # reduce with sum: 960 B",
        "moves about 1.44 kB",
    ]


@pytest.mark.parametrize("format", ["dia", "ell"])
def test_a_format_that_is_not_stored_by_rows_is_cut_and_joined_whole(format):
    A = np.arange(1.0, 26).reshape(5, 5)
    assert (gather(shard(teal.tensor(A, format), parts=3)).to_numpy() == A).all()


def test_a_chain_of_products_moves_only_vectors():
    text = teal.compile("y(i) = A(i,j) * B(j,k) * x(k)").explain(A=shard(A, 3), B=shard(A, 4), x=x)
    assert [line.split()[2] for line in text.splitlines() if "broadcast" in line] == ["x:", "T:"]
    assert "repartition" not in text


def test_a_product_broadcasts_an_operand_rather_than_reduce_a_result_as_large():
    text = teal.compile("Y(i,k) = A(i,j) * X(j,k)").explain(A=shard(A, 2), X=shard(np.ones((N, 32)), 2))
    assert "broadcast X" in text and "reduce" not in text
