"""Kernels stay inside their arrays, and leak nothing even when an allocation fails."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.property.budget import SCALE
from tests.property.plans import can_run
from tests.support.shell import run

HERE = Path(__file__).parent
PRODUCT = "C(i,j) = A(i,k) * B(k,j)"
KERNELS = {
    "dense workspace": (PRODUCT, "workspace(dense)", lambda A, B: A @ B),
    "hashed workspace": (PRODUCT, "workspace(hashed)", lambda A, B: A @ B),
    "sort": ("C(i,j) = A(k,i) * B(k,j)", "reorder(k, i, j); workspace(sorted)", lambda A, B: A.T @ B),
    "temporaries": (
        "T(i,j) = A(i,k) * B(k,j); d(i) = max(j, T(i,j)); C(i,j) = T(j,i) * d(i) + A(i,j)",
        "",
        lambda A, B: (A @ B).T * (A @ B).max(1)[:, None] + A,
    ),
}


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=HERE.parent.parent, capture_output=True, text=True, timeout=300 * SCALE
    )


def test_kernels_stay_inside_arrays_that_touch_unreadable_pages():
    done = python("-m", "tests.property.guarded", str(3 * SCALE))
    assert done.returncode == 0, f"{done.stdout[-1000:]}\n{done.stderr}"


def test_dense_kernels_are_right_at_awkward_extents_and_stay_inside_their_arrays():
    done = python("-m", "tests.property.dense", "0", str(21 * SCALE))
    assert done.returncode == 0, f"{done.stdout[-1000:]}\n{done.stderr}"


def test_a_read_past_a_guarded_array_is_noticed():
    program = """
import ctypes, numpy
from tests.property.guarded import beside_guard
array = beside_guard(numpy.ones(3), at_end=True)
ctypes.string_at(array.ctypes.data, array.nbytes + 1)
"""
    assert python("-c", program).returncode == -signal.SIGSEGV


def matrix(step):
    """As in failing_allocations.c."""
    i, j = np.indices((70, 70))
    return np.where(((i * i + j * step) % 7 == 0) & (i % 5 != 0), 1 + (i + j) % 3, 0)


@pytest.mark.cxx
@pytest.mark.valgrind
@pytest.mark.parametrize(("source", "schedule", "expected"), KERNELS.values(), ids=KERNELS)
def test_each_failed_allocation_is_reported_and_leaks_nothing(source, schedule, expected, scratch):
    if not can_run("haswell"):
        pytest.skip("needs AVX2")
    Path("kernel.teal").write_text(f"A, B, C: csr\n{source}\n")
    run("tealc", "-emit=header", "-o", "kernel.h", "kernel.teal")
    run("tealc", "-emit=object", "--cpu", "haswell", "-s", schedule, "-o", "kernel.o", "kernel.teal")
    wrapped = "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc"
    run("cc", "-I.", HERE / "failing_allocations.c", "kernel.o", wrapped, "-lm", "-o", "main")
    checks = [
        "--error-exitcode=9",
        "--leak-check=full",
        "--errors-for-leak-kinds=all",
        "--partial-loads-ok=no",
    ]
    failures, *entries = run("valgrind", "-q", *checks, "./main").out.splitlines()
    assert int(failures) >= 3
    rows, columns, values = np.loadtxt(entries, int, unpack=True)
    found = np.zeros((70, 70), int)
    found[rows, columns] = values
    assert np.array_equal(found, expected(matrix(3), matrix(5)))
