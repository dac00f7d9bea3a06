"""Subscripts out of range, interrupts, and what loops cost."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal

x = np.array([10.0, 20, 30])


@pytest.mark.parametrize("source", ["y(i) = x(p(i))", "x(p(i)) += 1"])
@pytest.mark.parametrize("value", [3, -1, 2**62])
def test_a_subscript_out_of_range_names_the_tensor_the_value_and_the_extent(source, value):
    with pytest.raises(teal.TealError, match=rf"(?s)(?=.*\bx\b)(?=.*{value})(?=.*\b3\b)"):
        teal.evaluate(source, x=x, p=np.array([0, value]))


def test_the_branch_that_is_not_taken_raises_nothing():
    assert teal.evaluate("y(i) = where(p(i) >= 0, x(p(i)), 5)", x=x, p=[-1, 2]).tolist() == [5, 30]


def test_argmin_counts_unstored_entries_and_prefers_nan():
    A = sp.csr_array([[1.0, 0, 0], [2, -1, np.nan], [3, 2, 2]])
    assert teal.evaluate("m(i) = argmin(j, A(i,j))", A=A).tolist() == [1, 2, 1]
    with pytest.raises(teal.TealError, match="argmin"):
        teal.evaluate("m = argmin(j, x(j))", x=np.ones(0))


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "dcsr"])
@pytest.mark.parametrize("known", [np.ones((3, 3)), np.eye(3)], ids=["in the pattern", "beyond it"])
def test_assembling_again_adds_to_the_old_matrix(known, format):
    t, local, expected = np.array([[0, 1], [1, 2]]), np.arange(1.0, 9).reshape(2, 2, 2), known.copy()
    np.add.at(expected, (t[:, :, None], t[:, None, :]), local)
    K = teal.tensor(known, format)
    found = teal.evaluate("K(t(e,a), t(e,b)) += Ke(e,a,b)", K=K, t=t, Ke=local)
    assert (found.format, found.to_numpy().tolist()) == (format, expected.tolist())
    assert (K.to_numpy() == known).all()


def test_a_loop_scatters_into_the_rows_of_a_matrix_that_it_carries():
    source = "t = 0; while t < 3 { K(i, (c(i) + t()) % 2) += x(i); t += 1 }; return K"
    found = teal.evaluate(source, K=sp.csr_array([[1.0, 0], [0, 1], [1, 0]]), c=[0, 1, 0], x=x)
    assert found.to_numpy().tolist() == [[21, 10], [20, 41], [61, 30]]


@pytest.mark.parametrize("n", [0, 1, 2, 50])
def test_a_running_sum_of_any_length(n):
    assert (teal.evaluate("for i: s(i) = s(i-1) + x(i)", x=np.arange(n)) == np.arange(n).cumsum()).all()


def test_a_search_of_a_long_path_visits_each_node_once():
    n = 300_000  # A pass over all nodes in each step would not end.
    source = """
        A: [n,n]; level: [n]; front: [n] "s"
        level(i) = -1; front(i) = i == 0; depth = 0
        while any(i, front(i)) {
            level(i) = where(front(i), depth, level(i))
            front(j) = any(i, front(i) and A(i,j)) and level(j) < 0
            depth += 1
        }
        return level"""
    assert (teal.evaluate(source, A=sp.eye_array(n, k=1, format="csr")) == np.arange(n)).all()


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("y(i) = relu(x(i))", r"maximum\("),
        ("y(i) = x[i]", r"x\(i\)|parenthes"),
        ("y(i) = max(x(i), x(i))", r"maximum\(a, b\)"),
    ],
)
def test_what_people_type_first_gets_a_hint(source, hint):
    with pytest.raises(teal.TealError, match=hint):
        teal.evaluate(source, x=x)


def test_ctrl_c_stops_a_loop_and_the_process_goes_on():
    script = """if True:
        import signal, teal_xdsl as teal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        kernel = teal.compile("s = 0.0; while s != limit { s += 1 }")
        kernel(limit=3.0)
        try:
            print("running", flush=True)
            kernel(limit=-1.0)
        except KeyboardInterrupt:
            print(kernel(limit=5.0))"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "running\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[0] == "5.0\n"
        finally:
            process.kill()


@pytest.mark.parametrize("dtype", ["f4", "i4", "u1", "f8"])
def test_the_first_of_equal_extremes_is_found_in_a_long_row(dtype):
    A = np.random.default_rng(0).integers(0, 90, (7, 1003)).astype(dtype) - np.dtype(dtype).type(40)
    if A.dtype.kind == "f":
        A[0, [500, 900]], A[1], A[2, :600], A[2, 600:] = np.nan, -np.inf, -0.0, 0.0
    lowest, highest = teal.evaluate("a(i) = argmin(j, A(i,j)); b(i) = argmax(j, A(i,j)); return a, b", A=A)
    assert (lowest.tolist(), highest.tolist()) == (A.argmin(1).tolist(), A.argmax(1).tolist())
