"""Index expressions, and when they are computed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import teal_xdsl as teal
import teal_xdsl.pytaco as pt
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.runtime.execution.routine import Routine

i, j, k = pt.get_index_vars(3)
M, V = np.array([[0, 2.0, 0], [4, 0, -6]]), np.array([1.0, 10, 100])


@pytest.fixture
def A():
    return pt.from_array(M).remove_explicit_zeros(pt.csr)


@pytest.fixture
def x():
    return pt.from_array(V)


def computed(shape, body, fmt=pt.dense, dtype=pt.float64):
    result = pt.tensor(shape, fmt, dtype)
    result[[i, j][: len(shape)]] = body
    return result.to_array()


def test_a_term_outside_a_sum_counts_once(A, x):
    z = pt.from_array(V[:2])
    assert_array_equal(computed([2], A[i, j] * x[j] + z[i]), M @ V + V[:2])
    assert_array_equal(computed([2], pt.sum(j, A[i, j] + z[i])), (M + V[:2, None]).sum(1))


def test_numbers_and_index_variables_are_values(A):
    rows, columns = np.indices(M.shape)
    body = np.float64(2) * A[i, j] * j + (i == j) - 1 / (1 + abs(-A[i, j])) + 2 ** A[i, j]
    assert_allclose(computed([2, 3], body), 2 * M * columns + (rows == columns) - 1 / (1 + abs(M)) + 2**M)
    assert i == i and i != j and i in [j, i] and k not in [i, j] and i < j


def test_integers_divide_and_multiply_as_in_c():
    n = pt.from_array(np.array([-7, 100], np.int8))
    assert_array_equal(computed([2], n[i] / 2), [-3.5, 50])
    assert_array_equal(computed([2], n[i] // 2 + 1000 * pt.remainder(n[i], 3)), [-1003, 1050])
    assert_array_equal(computed([2], n[i] * n[i] + pt.cast(n[i] / 8, pt.int16)), [49, 10012])
    assert (n[i] * 1.5).datatype == pt.float64 and pt.index_expression(3).datatype == pt.int64


def test_a_constant_fills_a_compressed_tensor():
    t = pt.tensor([2, 2])
    t[i, j] = 10
    assert t[1, 0] == 10 and len(list(t)) == 4
    t.insert([0, 1], 1)
    assert_array_equal(t.to_sp_csr().toarray(), [[10, 11], [10, 10]])


def test_a_scalar_is_a_number_and_an_access(A):
    s = pt.tensor(3)
    assert s[0] + 1 == 4 and f"{s[0]}" == "3.0" and isinstance(s[0], pt.access) and np.isclose(s[0], 3)
    assert_array_equal(np.ones(2) * s[0], [3, 3])
    assert_array_equal(computed([2, 3], s[0] * A[i, j] * s[None], pt.compressed), 9 * M)
    s[0] = A[i, j] * A[i, j]
    assert s.get_scalar_value() == 56
    s[None] = s[[]] + 1
    assert s[0] == 57 and s.get_coordinates_and_values() == ([], 57)


def test_a_scalars_value_stays_what_it_was(x):
    s = pt.tensor(3)
    old = s[0]
    s[None] = 4
    assert_array_equal(computed([3], x[i] * old), 3 * V)


def test_unsigned_integers_stay_exact():
    n = pt.from_array(np.array([2**63 + 1], np.uint64))
    assert computed([1], n[i] + 1, dtype=pt.uint64).tolist() == [2**63 + 2]


def test_complex_entries_are_kept():
    t, square = pt.tensor([2, 3], dtype=pt.complex64), pt.tensor([2, 3], dtype=pt.complex64)
    t.insert([1, 2], 1 + 2j)
    square[i, j] = t[i, j] * t[i, j] / 1j
    coordinates, values = square.get_coordinates_and_values()
    assert coordinates.tolist() == [[1, 2]] and values[0] == 4 + 3j and isinstance(values[0], np.complex64)


def test_an_assignment_sees_its_operands_as_they_were(A, x):
    y = pt.tensor([2], pt.dense)
    y[i] = A[i, j] * x[j]
    A.insert([0, 0], 5)
    x[j] = x[j] + x[j]
    y.insert([1], 1)
    assert_array_equal(y.to_array(), M @ V + [0, 1])
    for _ in range(2000):
        x[j] += 1
    assert_array_equal(x.to_array(), 2 * V + 2000)


def test_compile_and_compute_each_do_their_own_part(A, monkeypatch):
    y = pt.tensor([2], pt.dense)
    with monkeypatch.context() as patch:
        patch.setattr(Routine, "__call__", None)
        y[i] = pt.floor(A[i, j]) * 7
        for error, step in [(RuntimeError, y.assemble), (ValueError, y.compute)]:
            with pytest.raises(error, match="compile"):
                step()
        y.compile()
    monkeypatch.setattr(Compilation, "object_code", None)
    y.assemble()
    y.compute()
    y[i] = pt.floor(A[i, j]) * 8
    assert_array_equal(y.to_array(), 8 * M.sum(1))


def test_extents_are_checked_at_the_assignment(A):
    A.name, y, column = "A", pt.tensor([3], name="y"), pt.index_var("column")
    for error in (RuntimeError, ValueError):
        with pytest.raises(error, match="column has extent 3 in y, but 2 in A"):
            y[column] = A[column, j]
    with pytest.raises(ValueError, match="extent is unknown"):
        y[j] = A[i, j] * k


def test_a_deep_expression_keeps_its_implicit_sums(A, x):
    z, body = pt.from_array(V[:2]), 0
    for _ in range(1500):
        body = body + A[i, j] * x[j] + z[i]
    assert_array_equal(computed([2], body), 1500 * (M @ V + V[:2]))
    body = A[i, j]
    for _ in range(50):
        body = -(body + z[i]) * -1
    assert_array_equal(computed([2], body * x[j]), (M + 50 * V[:2, None]) @ V)


def test_a_shared_subexpression_is_computed_once(x):
    body = x[i]
    for _ in range(100):
        body = body + body
    assert_array_equal(computed([3], body), V * 2.0**100)


def test_the_layer_keeps_its_own_thread_count(x, monkeypatch):
    before, seen, call = teal.get_num_threads(), [], Routine.__call__
    monkeypatch.setattr(Routine, "__call__", lambda *all: (seen.append(teal.get_num_threads()), call(*all)))
    pt.set_num_threads(0)
    assert pt.get_num_threads() == 1 and pt.get_parallel_schedule() == ("static", 0)
    computed([3], x[i])
    pt.set_num_threads(3)
    computed([3], x[i])
    pt.set_num_threads(1)
    assert seen == [1, 3] and teal.get_num_threads() == before
