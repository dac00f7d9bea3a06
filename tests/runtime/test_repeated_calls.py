"""A repeated call takes a shortcut and reuses memory, which must change nothing that a caller can see."""

import sys
import weakref

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import teal_xdsl as teal
from teal_xdsl.runtime.execution import index_check
from teal_xdsl.runtime.execution.dispatch import Dispatcher
from teal_xdsl.runtime.tensors import memory

MATVEC = "y(i) = A(i,j) * x(j)"
A = np.array([[1.0, 0, 2], [0, 0, 0], [3, 4, 0]])
x = np.array([1.0, 10, 100])


@pytest.mark.parametrize("store", [np.array, np.asfortranarray, sp.csr_array, sp.csc_matrix, teal.tensor])
def test_a_repeat_skips_the_general_path_and_sees_the_new_values(store, monkeypatch):
    kernel, out = teal.compile("y(i) = a * A(i,j) * x(j)"), np.zeros(3)
    for options in ({}, {"out": out}):
        kernel(a=1.0, A=store(A), x=x, **options)
    monkeypatch.setattr(Dispatcher, "run", pytest.fail)
    assert_array_equal(kernel(x=-x, a=2.0, A=store(A.T.copy())), -2 * A.T @ x)
    assert kernel(a=3.0, A=store(A), x=x, out=out) is out
    assert_array_equal(out, 3 * A @ x)


def test_repeats_give_scalars_tensors_and_tuples():
    kernel = teal.compile("C(i,j) = a * A(i,j); s = C(i,j); return C, s")
    for factor in map(np.float64, (1, 2, 3)):
        scaled, total = kernel(A=teal.tensor(sp.csr_array(A)), a=factor)
        assert_array_equal(scaled.to_numpy(), factor * A)
        assert type(total) is np.float64 and total == factor * A.sum()


def test_operands_that_only_look_alike_get_their_own_treatment():
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1)
    for vector in 2 * [x, x.astype(np.int64), x.astype(">f8"), x[::-1], np.repeat(x, 2)[::2], unaligned]:
        assert_array_equal(teal.evaluate(MATVEC, A=A, x=vector), A @ vector)
    for number in 2 * [5, 2**63 + 1, -7, True]:
        assert teal.evaluate("s = n", n=number).item() == number


def test_a_repeat_refuses_what_a_first_call_would():
    frozen = np.zeros(3)
    teal.evaluate(MATVEC, A=A, x=x), teal.evaluate(MATVEC, A=A, x=x, out=frozen)
    frozen.flags.writeable = False
    for extra, message in (({"z": x}, "no operand z"), ({"out": frozen}, "read-only")):
        with pytest.raises(teal.TealError, match=message):
            teal.evaluate(MATVEC, A=A, x=x, **extra)


def test_out_may_overlap_in_a_repeat():
    vector = x.copy()
    teal.evaluate(MATVEC, A=A, x=x, out=np.zeros(3))
    assert_array_equal(teal.evaluate(MATVEC, A=A, x=vector, out=vector), A @ x)


@pytest.mark.parametrize("patience", [0, 2**60])
def test_scipy_indices_are_checked_in_every_repeat(patience, monkeypatch):
    monkeypatch.setattr(index_check._Patience, "entries", patience)
    for field, place, value in [("indices", 0, 3), ("indptr", 0, 1), ("indptr", 1, 9), ("indptr", 3, 5)]:
        matrix = sp.csr_array(A)
        teal.evaluate(MATVEC, A=matrix, x=x)
        getattr(matrix, field)[place] = value
        with pytest.raises(teal.TealError, match="operand A"):
            teal.evaluate(MATVEC, A=matrix, x=x)
    matrix = sp.csr_array(A)
    assert teal.evaluate("s = A(i,j) ** 2", A=matrix) == 30
    matrix.indices[1] = 0
    assert teal.evaluate("s = A(i,j) ** 2", A=matrix) == 34


def test_calls_keep_no_reference_to_their_arrays():
    vector = x.copy()
    before = sys.getrefcount(vector)
    results = [weakref.ref(teal.evaluate(MATVEC, A=A, x=vector)) for _ in range(5)]
    assert sys.getrefcount(vector) == before and all(result() is None for result in results)


def test_a_large_result_is_reused_only_after_its_last_view_dies():
    kernel, ones = teal.compile("y(i) = a * x(i)"), np.ones(2**21)
    view = kernel(a=1.0, x=ones)[:4]
    address, other = view.ctypes.data, kernel(a=2.0, x=ones)
    assert view.tolist() == [1] * 4
    del view
    assert len(memory._Loan.spares[ones.nbytes]) == ones.nbytes
    third = kernel(a=3.0, x=ones)
    assert third.ctypes.data == address and (third == 3).all() and (other == 2).all()


@pytest.mark.parametrize(("limit", "kept"), [(2**29, 4), (2**25 + 2**10, 2)])
def test_few_dead_results_are_kept(limit, kept, monkeypatch):
    monkeypatch.setattr(memory, "spare_limit", lambda: limit)
    for extra in range(6):
        memory.allocator((2**24 + extra,), np.dtype(np.uint8))()
    assert len(memory._Loan.spares) == kept
