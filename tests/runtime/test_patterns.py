"""Results that share an operand's index arrays, parallel conversions, and the copies that a Tensor keeps."""

import gc

import numpy as np
import pytest
import scipy.sparse

import teal_xdsl as teal
from teal_xdsl.runtime.execution import dispatch
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors import copies, statistics
from tests.property.tensors import assert_well_formed

SMALL = scipy.sparse.random_array((9, 9), density=0.4, format="csr", rng=0)
LARGE = scipy.sparse.random_array((700, 700), density=0.1, format="csr", rng=1)


def shared_arrays(first, second):
    pairs = zip(storage_of(first).arrays, storage_of(second).arrays, strict=True)
    return [np.shares_memory(*pair) for pair in pairs]


def test_a_result_with_a_tensors_pattern_shares_its_indices_and_outlives_it():
    A, kernel = teal.tensor(SMALL), teal.compile("B(i,j) = 2 * A(i,j); C(i,j) = B(i,j) * j; return B, C")
    results = [*kernel(A=A), *kernel(A=A)]  # The second call takes the shortcut.
    assert [shared_arrays(A, each) for each in results] == [[True, True, False]] * 4
    del A
    gc.collect()
    assert (results[3].to_numpy() == 2 * SMALL.toarray() * np.arange(9)).all()


def test_a_result_never_shares_what_scipy_may_change():
    A = SMALL.copy()
    results = [teal.evaluate("B(i,j) = 2 * A(i,j)", A=A) for _ in range(2)]
    A.indices[:] = 0
    assert all((each.to_numpy() == 2 * SMALL.toarray()).all() for each in results)


def test_results_that_share_a_temporarys_pattern_each_own_theirs():
    source = "T: csr; T(i,j) = A(i,j) + A(j,i); B(i,j) = 2 * T(i,j); C(i,j) = 3 * T(i,j); return B, C"
    B, C = teal.evaluate(source, A=SMALL)
    assert not any(shared_arrays(B, C))
    assert np.allclose(B.to_numpy() + C.to_numpy(), 5 * (SMALL + SMALL.T).toarray())


def test_a_loop_may_carry_a_shared_pattern():
    source = "t = 0\nwhile t < 3 {\n A(i,j) = A(i,j) * 2; t = t + 1\n}\nreturn A"
    assert (teal.evaluate(source, A=teal.tensor(SMALL)).to_numpy() == 8 * SMALL.toarray()).all()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("C(i,j) = A(i,j) * A(j,i)", "C does not store just the entries that A does"),
        ("C(i,j) = A(j,i)", "C and A do not list the same levels"),
        ("y(i) = A(i,j)", "y is dense"),
    ],
)
def test_sharing_is_refused_where_the_patterns_differ(source, reason):
    with pytest.raises(teal.TealError, match=reason):
        teal.compile(source, schedule="share(A)")(A=SMALL)


@pytest.fixture
def three_threads():
    before = teal.get_num_threads()
    teal.set_num_threads(3)
    yield
    teal.set_num_threads(before)


@pytest.mark.parametrize("format", ["csc", "dcsc", "uq:1,0", "bsr(3,2)", "de:1,0"])
@pytest.mark.usefixtures("three_threads")
def test_threads_convert_a_matrix(format):
    kernel = teal.compile("B(i,j) = A(i,j)", formats={"B": format})
    assert "parallelize" in kernel.explain(A=LARGE)
    assert_well_formed(converted := kernel(A=LARGE))
    assert (converted.to_numpy() == LARGE.toarray()).all()


@pytest.mark.usefixtures("three_threads")
def test_threads_sort_and_add_up_entries_that_crowd_on_one_row():
    A = scipy.sparse.csr_array(np.eye(700)[np.arange(700) % 7 // 6])
    kernel = teal.compile("C: dcsr; C(j,k) = A(i,j) * B(i,k)", schedule="reorder(i, j, k); workspace(sorted)")
    assert_well_formed(product := kernel(A=A, B=LARGE))
    assert np.allclose(product.to_numpy(), (A.T @ LARGE).toarray())


def test_sorted_coordinates_are_used_in_place_and_any_others_are_packed():
    entries = SMALL.tocoo(copy=True)
    assert np.shares_memory(storage_of(entries).values, entries.data)
    entries.col[1] = entries.col[0]
    assert not np.shares_memory(storage_of(entries).values, entries.data)
    assert np.allclose(teal.evaluate("y(i) = A(i,j) * j", A=entries), entries @ np.arange(9))
    entries.col[1] = 9
    with pytest.raises(teal.TealError, match="coordinate 9 is outside dimension 1"):
        storage_of(entries)


@pytest.mark.parametrize("columns", [[1, 0], [1, 1]])
def test_blocks_may_be_out_of_order_or_repeat(columns):
    A = scipy.sparse.bsr_array((np.arange(8.0).reshape(2, 2, 2), columns, [0, 2]), shape=(2, 4))
    assert (teal.evaluate("y(i) = A(i,j) * j", A=A) == A @ np.arange(4)).all()


def test_the_skew_of_a_scipy_matrix_is_estimated_once(monkeypatch):
    A, calls, estimate = SMALL.copy(), [], statistics.estimate_skew
    monkeypatch.setattr(statistics, "estimate_skew", lambda storage: calls.append(1) or estimate(storage))
    for _ in range(3):
        teal.evaluate("y(i) = A(i,j) * A(j,k)", A=A)
    key = id(A.indices)
    assert len(calls) == 1 and key in statistics.SKEWS
    del A
    assert key not in statistics.SKEWS


def count_copies(monkeypatch, A):
    made, assigned = [], dispatch.assigned
    monkeypatch.setattr(dispatch, "assigned", lambda *arguments: made.append(1) or assigned(*arguments))
    for source in ["B(i,j) = A(i,j) + A(j,i)"] * 2 + ["B(i,j) = A(j,i) + A(i,j)"]:
        assert (teal.evaluate(source, A=A).to_numpy() == (LARGE + LARGE.T).toarray()).all()
    return len(made)


def test_a_tensor_is_transposed_once_for_all_kernels_and_its_copy_dies_with_it(monkeypatch):
    gc.collect()
    A, before = teal.tensor(LARGE), copies._kept_bytes()
    assert count_copies(monkeypatch, A) == 1 and copies._kept_bytes() > before
    del A
    assert copies._kept_bytes() == before


def test_a_scipy_matrix_is_transposed_on_each_call(monkeypatch):
    assert count_copies(monkeypatch, LARGE) == 3


def test_no_copy_is_kept_beyond_the_bound(monkeypatch):
    monkeypatch.setattr(copies, "memory_limit", lambda: 2**20)
    assert count_copies(monkeypatch, teal.tensor(LARGE)) == 3
