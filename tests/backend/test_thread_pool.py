"""Parallel loops, and the pool that runs them in this process."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from teal_xdsl.backend.threads import get_num_threads, set_num_threads
from teal_xdsl.errors import TealError
from tests.backend.harness import Program, function

COUNT = function(
    "%runs: memref<?xi64>, %rounds: index",
    """%tasks = memref.dim %runs, %c0 : memref<?xi64>
    %one = arith.constant 1 : i64
    scf.for %round = %c0 to %rounds step %c1 {
      scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
        %old = memref.atomic_rmw addi %one, %runs[%task] : (i64, memref<?xi64>) -> i64
      }
    }""",
    "count",
)
# Each task waits until all have started, or its patience ends, and records how many it has seen.
MEET = "func.func private @teal_get_num_threads() -> i32\nfunc.func private @usleep(i32) -> i32\n" + function(
    "%seen: memref<?xindex>",
    """%threads = func.call @teal_get_num_threads() : () -> i32
    %tasks = arith.index_cast %threads : i32 to index
    %patience = arith.constant 20000 : index
    %pause = arith.constant 500 : i32
    %started = memref.alloca() : memref<index>
    memref.store %c0, %started[] : memref<index>
    scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
      %before = memref.atomic_rmw addi %c1, %started[] : (index, memref<index>) -> index
      scf.for %attempt = %c0 to %patience step %c1 {
        %now = memref.atomic_rmw addi %c0, %started[] : (index, memref<index>) -> index
        memref.store %now, %seen[%task] : memref<?xindex>
        %early = arith.cmpi slt, %now, %tasks : index
        scf.if %early {
          %slept = func.call @usleep(%pause) : (i32) -> i32
        }
      }
    }""",
    "meet",
)


@pytest.fixture(autouse=True)
def restore_thread_count():
    count = get_num_threads()
    yield
    set_num_threads(count)


@pytest.fixture(scope="module")
def program():
    return Program(COUNT + MEET)


def each_task_runs_once(program, tasks, rounds=200):
    runs = np.zeros(tasks, np.int64)
    program.count(runs, rounds)
    return bool((runs == rounds).all())


def all_threads_take_part(program):
    seen = np.zeros(get_num_threads(), np.int64)
    program.meet(seen)
    return bool((seen == len(seen)).all())


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
def test_each_task_runs_exactly_once(program, threads):
    set_num_threads(threads)
    for tasks in (0, 1, 2, 3, 7, 8, 1000):
        assert each_task_runs_once(program, tasks)


@pytest.mark.parametrize("threads", [2, 7, 3])
def test_the_pool_grows_and_its_sleepers_wake(program, threads):
    set_num_threads(threads)
    assert all_threads_take_part(program)
    time.sleep(0.05)
    assert all_threads_take_part(program)


def test_many_callers_share_the_pool(program):
    set_num_threads(3)
    with ThreadPoolExecutor(8) as callers:
        assert all(callers.map(lambda tasks: each_task_runs_once(program, tasks), range(2, 66)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_during_a_call_gets_workers_of_its_own(program):
    def in_child():
        sys.exit(0 if each_task_runs_once(program, 5) and all_threads_take_part(program) else 1)

    set_num_threads(3)
    with ThreadPoolExecutor(1) as background:
        calls = [background.submit(each_task_runs_once, program, 50, 2000) for _ in range(20)]
        for _ in range(4):
            child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
            child.start()
            child.join(120)
            assert child.exitcode == 0
        assert all(call.result() for call in calls)


def test_tasks_get_captured_values_and_private_allocas(backend):
    body = """%v = vector.broadcast %x : f32 to vector<3xf32>
        %tasks = memref.dim %out, %c0 : memref<?x3xf32>
        scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
          %sum = memref.alloca() : memref<vector<3xf32>>
          memref.store %v, %sum[] : memref<vector<3xf32>>
          scf.for %i = %c0 to %task step %c1 {
            %old = memref.load %sum[] : memref<vector<3xf32>>
            %new = arith.addf %old, %v : vector<3xf32>
            memref.store %new, %sum[] : memref<vector<3xf32>>
          }
          %total = memref.load %sum[] : memref<vector<3xf32>>
          scf.if %wanted {
            vector.store %total, %out[%task, %c0] : memref<?x3xf32>, vector<3xf32>
          }
        }
        scf.parallel (%idle) = (%c0) to (%c2) step (%c1) {
        }"""
    set_num_threads(3)
    out = np.zeros((500, 3), np.float32)
    Program(function("%out: memref<?x3xf32>, %x: f32, %wanted: i1", body), backend).f(
        out, np.float32(2), True
    )
    np.testing.assert_array_equal(out.T, [2 * np.arange(1, 501)] * 3)


@pytest.mark.parametrize("count", [0, -1, 1025, 2.0, "2", None, True])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(TealError, match="from 1 to 1024"):
        set_num_threads(count)


def test_setting_threads_and_importing_the_loader_needs_no_compiler():
    script = """
import sys
from teal_xdsl.backend import loader, threads
print(threads.get_num_threads())
threads.set_num_threads(3)
print(threads.get_num_threads(), "xdsl" in sys.modules, "lark" in sys.modules)
"""
    environment = os.environ | {"TEAL_NUM_THREADS": "none", "OMP_NUM_THREADS": "5,2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.split() == ["5", "3", "False", "False"]
