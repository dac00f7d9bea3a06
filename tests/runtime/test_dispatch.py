import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

import teal_xdsl as teal
from teal_xdsl.core.signature import Status
from teal_xdsl.driver import compiler
from teal_xdsl.driver.compiler import Compilation, compiling
from teal_xdsl.runtime.execution.dispatch import dispatcher_for
from teal_xdsl.runtime.execution.routine import Routine
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors import memory

DOUBLE = "C(i,j) = 2 * A(i,j)"
IDENTITY = sp.csr_array(np.eye(3))


@pytest.fixture
def requests(monkeypatch, tmp_path):
    """The requests that reach the back end, from empty caches."""
    seen, object_code = [], Compilation.cached_object_code
    monkeypatch.setattr(
        Compilation, "cached_object_code", lambda self: seen.append(self.request) or object_code(self)
    )
    monkeypatch.setenv("TEAL_CACHE_DIR", str(tmp_path))
    dispatcher_for.cache_clear()
    return seen


def fail_once(monkeypatch, status):
    statuses, load = [status], Routine.__init__

    def load_faulty(routine, *arguments):
        load(routine, *arguments)
        call = routine.call
        routine.call = lambda *arrays: statuses.pop() if statuses else call(*arrays)

    monkeypatch.setattr(Routine, "__init__", load_faulty)
    dispatcher_for.cache_clear()


def test_similar_sizes_compile_once_and_a_very_different_one_again(requests):
    for length in (600, 1000, 2000, 50_000, 700):
        assert teal.evaluate("s = x(i)", x=np.ones(length)) == length
    assert [request.statistics["x"].shape for request in requests] == [(1024,), (65536,)]


def test_sizes_that_get_the_same_plan_share_its_code(monkeypatch):
    made, object_code = [], compiler.object_code
    monkeypatch.setattr(compiler, "object_code", lambda *given: made.append(given) or object_code(*given))
    for length in (100_000, 1_000_000):
        assert teal.evaluate("s = x(i) + 0.125", x=np.ones(length)) == length + 0.125
    assert len(made) == 1


def test_a_skewed_operand_of_the_same_size_is_planned_again(requests):
    n, source = 1000, "s = A(i,j) * A(i,k)"
    even, skewed = sp.eye_array(n, format="csr"), sp.csr_array((np.ones(n), ([0] * n, range(n))), (n, n))
    assert [teal.evaluate(source, A=matrix) for matrix in (even, skewed, even)] == [n, n * n, n]
    assert [request.statistics["A"].skew[0] > 100 for request in requests] == [False, True]


def test_threads_that_race_compile_once(requests):
    with ThreadPoolExecutor(6) as pool:
        sums = list(pool.map(lambda n: teal.evaluate("s = x(i)", x=np.full(100_000, n)), range(24)))
    assert sums == [100_000 * n for n in range(24)]
    assert len(requests) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_a_compilation_can_compile():
    is_compiling = threading.Event()

    def compile_slowly():
        with compiling():
            is_compiling.set()
            teal.evaluate("s = x(i) * 41", x=[1])

    def in_child():
        assert teal.evaluate("s = x(i) * 43", x=[1, 2]) == 129

    thread = threading.Thread(target=compile_slowly)
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    thread.start()
    is_compiling.wait()
    child.start()
    thread.join()
    child.join(60)
    assert child.exitcode == 0


def test_huge_extents_get_wide_indices():
    n = 10**12
    result = teal.evaluate("C(j,i) = A(i,j)", A=teal.from_coo([[5], [n - 1]], [2.0], (n, n), "dcsr"))
    assert result.to_coo()[0].tolist() == [[n - 1], [5]]


def test_a_call_is_repeated_with_wide_indices_if_the_kernel_asks(monkeypatch):
    fail_once(monkeypatch, Status.INDICES_TOO_NARROW)
    result = teal.evaluate(DOUBLE, A=IDENTITY)
    assert_array_equal(result.to_numpy(), 2 * np.eye(3))
    assert storage_of(result).type.position_bits == 64


def test_a_failed_allocation_is_a_memory_error(monkeypatch):
    fail_once(monkeypatch, Status.OUT_OF_MEMORY)
    with pytest.raises(MemoryError):
        teal.evaluate(DOUBLE, A=IDENTITY)


@pytest.mark.parametrize("format", ["dense", "csr"])
def test_a_result_that_cannot_fit_is_refused_before_compiling(format, requests):
    huge = teal.from_coo([[5], [7]], [2.0], (10**15, 10**15), "dcsr")
    with pytest.raises(MemoryError, match="result C"):
        teal.compile(DOUBLE, formats={"C": format})(A=huge)
    assert not requests


def test_a_sparse_result_is_freed_when_its_last_view_dies(monkeypatch):
    freed, free = [], memory._free()
    monkeypatch.setattr(memory, "_free", lambda: lambda address: freed.append(address) or free(address))
    result = teal.evaluate(DOUBLE, A=IDENTITY)
    freed.clear()
    view = storage_of(result).values[1:]
    address = storage_of(result).values.ctypes.data
    del result
    assert address not in freed and view.tolist() == [2, 2]
    del view
    assert freed.count(address) == 1
