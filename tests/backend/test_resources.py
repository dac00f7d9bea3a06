"""The cores and the memory that a process may use: under control groups, and beside OpenMP."""

import ctypes.util
import os
import subprocess
import sys

import pytest

from teal_xdsl.backend import disk_cache, resources, targets

CORES = len(os.sched_getaffinity(0))
needs_openmp = pytest.mark.skipif(
    CORES < 2 or not ctypes.util.find_library("gomp"), reason="needs two cores and libgomp"
)


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Makes this process seem to be in these groups, on 64 cores. TOP stands for the folder of the files."""

    def enter(memberships, mounts, files):
        top = tmp_path / "control groups"
        for name, text in files.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(f"{text}\n")
        (tmp_path / "cgroup").write_text(memberships)
        (tmp_path / "mountinfo").write_text(mounts.replace("TOP", str(top).replace(" ", r"\040")))
        return resources.usable_cores(), resources.memory_limit.__wrapped__()

    monkeypatch.setattr(resources, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)))
    return enter


VERSION_2 = "1 0 8:1 / / rw - ext4 /dev/sda rw\n30 1 0:26 / TOP rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def test_the_tightest_of_the_groups_around_the_process_counts(groups):
    files = {
        "jobs/cpu.max": "250000 100000",
        "jobs/memory.max": 3_000_000,
        "jobs/7/cpu.max": "max 100000",
        "jobs/7/memory.max": 2_000_000,
        "jobs/7/step/cpu.max": "800000 100000",
        "jobs/7/step/memory.max": "max",
        "jobs/8/cpu.max": "100000 100000",
        "jobs/8/memory.max": 1000,
    }
    assert groups("0::/jobs/7/step\n", VERSION_2, files) == (3, 2_000_000)


def test_a_container_sees_its_own_group_at_the_top(groups):
    assert groups("0::/\n", VERSION_2, {"cpu.max": "5000 100000", "memory.max": 4096}) == (1, 4096)


def test_version_1_has_a_tree_for_each_controller(groups):
    mounts = """31 1 0:27 /docker/a TOP/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct
32 1 0:28 / TOP/memory ro - cgroup cgroup rw,memory
33 1 0:29 / TOP/cpuset ro - cgroup cgroup rw,cpuset
"""
    files = {
        "cpu,cpuacct/cpu.cfs_quota_us": 200000,
        "cpu,cpuacct/cpu.cfs_period_us": 50000,
        "cpu,cpuacct/inner/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/inner/cpu.cfs_period_us": 100000,
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "memory/b/memory.limit_in_bytes": 5_000_000,
    }
    memberships = "3:cpuset:/\n2:cpu,cpuacct:/docker/a/inner\n1:memory:/b/c\n"
    assert groups(memberships, mounts, files) == (4, 5_000_000)


def test_without_groups_the_whole_machine_is_usable(groups):
    assert groups("", "", {}) == (64, MEMORY)


def test_the_cache_tells_core_counts_apart(monkeypatch):
    def fingerprint(cores):
        monkeypatch.setattr(targets, "usable_cores", lambda: cores)
        return disk_cache.fingerprint.__wrapped__()

    monkeypatch.setattr(disk_cache, "host_target", targets.host_target.__wrapped__)
    assert fingerprint(2) == fingerprint(2) != fingerprint(64)


def python(script, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    return subprocess.check_output([sys.executable, "-c", script], env=environment | variables, text=True)


@needs_openmp
def test_workers_leave_the_processor_to_which_openmp_has_pinned_the_main_thread():
    script = """
import ctypes, os, numpy as np, teal_xdsl as teal
ctypes.CDLL("libgomp.so.1")
before = set(os.listdir("/proc/self/task"))
teal.evaluate("y(i) = exp(x(i))", x=np.zeros(10**6))
workers = [os.sched_getaffinity(int(task)) for task in set(os.listdir("/proc/self/task")) - before]
own = os.sched_getaffinity(0)
print(len(own), teal.get_num_threads(), all(own.isdisjoint(worker) for worker in workers))
"""
    found = python(script, OMP_PROC_BIND="true", OMP_PLACES="threads")
    assert found.split() == ["1", str(resources.usable_cores()), "True"]


@needs_openmp
def test_a_process_that_was_confined_to_one_processor_stays_there():
    script = """
import ctypes, os, teal_xdsl as teal
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
ctypes.CDLL("libgomp.so.1")
print(teal.get_num_threads())
"""
    assert python(script, OMP_PROC_BIND="true") == "1\n"
