import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from tests.support.shell import find_program, run

MATVEC = "y(i) = A(i,j) * x(j)"
TWO_RESULTS = "C(j,i) = 2 * A(i,j); s = A(i,j); return C, s"
A = np.array([[1.0, 0, 2], [0, -4, 0]])
X = np.array([3.0, 0, 5])


@pytest.fixture(autouse=True)
def files(scratch):
    scipy.io.mmwrite("A.mtx", scipy.sparse.coo_array(A))
    np.save("x.npy", X)


def result(program, *arguments):
    assert run("teal", "run", program, *arguments, "-o", "result.npy").out == ""
    return np.load("result.npy")


@pytest.mark.parametrize("backend", ["embedded", pytest.param("mlir", marks=pytest.mark.upstream)])
def test_a_program_in_a_file_runs_with_options_between_its_operands(backend):
    Path("a=b.teal").write_text(MATVEC)
    found = result("a=b.teal", "-f", "A:csc", "A=A.mtx", "--backend", backend, "x=x.npy", "-s", "none")
    assert np.array_equal(found, A @ X)


@pytest.mark.parametrize("shape", [(3, 1), (1, 3)])
@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.coo_array])
def test_a_single_column_or_row_serves_as_a_vector(shape, store):
    scipy.io.mmwrite("x.mtx", store(X.reshape(shape)))
    assert np.array_equal(result(MATVEC, "A=A.mtx", "x=x.mtx"), A @ X)


def test_made_up_operands_take_their_shapes_from_the_others():
    program = "t(i) = A(i,j) * x(j); y(i) = a * t(i) + out(i)"
    assert np.array_equal(result(program, "A=A.mtx", "x=ones", "a=-2", "out=0.5"), -2 * A.sum(1) + 0.5)


def test_random_operands_follow_their_declarations_and_differ_only_by_name():
    program = "x, z: i32[50]; y(i) = 10 * x(i) + z(i)"
    first, second = (result(program, "x=random", "z=random") for _ in range(2))
    assert (first.dtype, first.shape) == (np.int32, (50,))
    assert np.array_equal(first, second) and (first // 10 != first % 10).any()


def test_a_declared_fill_says_what_a_file_leaves_out():
    found = result("A: fill inf; y(i) = min(j, A(i,j) + x(j))", "A=A.mtx", "x=x.npy")
    assert np.array_equal(found, (np.where(A, A, np.inf) + X).min(1))


def test_results_without_a_file_are_summarized():
    assert run("teal", "run", TWO_RESULTS, "A=A.mtx", "-o", "C=C.mtx").out == "s = -1.0\n"
    assert np.array_equal(scipy.io.mmread("C.mtx").toarray(), 2 * A.T)
    summary = run("teal", "run", TWO_RESULTS, "A=A.mtx").out
    assert "C: f64[3,2] csr, 3 stored" in summary and "C(2,0) = 4.0" in summary and "min -8, max 4" in summary


def test_a_large_result_has_a_short_summary():
    summary = run("teal", "run", "x: [1000]; C(i,j) = x(i) * x(j)", "x=ones").out
    assert summary.startswith("C: f64[1000,1000] dense") and len(summary.splitlines()) < 12


def test_either_all_files_appear_or_none():
    Path("s.npy").write_text("old")
    Path("C.npy").mkdir()
    done = run("teal", "run", TWO_RESULTS, "A=A.mtx", "-o", "s=s.npy", "-o", "C=C.npy", status=1)
    assert "C.npy" in done.err and Path("s.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["A.mtx", "C.npy", "s.npy", "x.npy"]


def test_explain_takes_the_same_arguments_and_writes_nothing():
    plan = run("teal", "explain", MATVEC, "A=A.mtx", "x=ones", "-s", "unroll(i, 2)", "-o", "y.npy").out
    assert "unroll(i, 2)" in plan and not Path("y.npy").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.teal"], "absent.teal: cannot read"),
        (["y(i) = A(i,j) *", "A=A.mtx"], r"^<program>:1:\d+: error"),
        ([MATVEC, "A=A.mtx"], r"^<program>:1:17: .*x has no value"),
        ([MATVEC, "A=A.mtx", "x=ones", "y=y.npy"], "no operand y.*-o y=FILE"),
        ([MATVEC, "A=absent.mtx", "x=ones"], "absent.mtx: cannot read"),
        ([MATVEC, "A=x.npy", "x=ones"], r"order 2 .*x\.npy has shape \(3,\)"),
        ([MATVEC, "A=A.mtx", "x=A.mtx"], r"order 1 .*A\.mtx has shape \(2, 3\)"),
        (["y(j) = A(i,j) * x(i)", "A=A.mtx", "x=x.npy"], r"(?s)^<program>:1:.*\b2\b.*\b3\b.*\^"),
        ([MATVEC, "A=ones", "x=x.npy"], r"shape of A=ones.*A: \[100,3\]"),
        ([f"x: [{10**15}]; s = x(i)", "x=ones"], "memory"),
        (["x: u8[3]; s = x(i)", "x=300"], "300 does not fit"),
        ([MATVEC, "A=A.mtx", "x=ones", "-o", "y.doc"], r"y\.doc.*\.npy"),
        ([MATVEC, "A=A.mtx", "x=ones", "-o", "z=z.npy"], "no result z"),
        ([MATVEC, "A=A.mtx", "x=ones", "-o", "absent/y.npy"], "no folder absent"),
        ([TWO_RESULTS, "A=A.mtx", "-o", "r.npy"], "-o C=r.npy"),
        ([TWO_RESULTS, "A=A.mtx", "-o", "C=r.npy", "-o", "s=./r.npy"], "one file"),
    ],
)
def test_bad_input_gives_status_1_and_no_file(arguments, message):
    assert re.search(message, run("teal", "run", *arguments, status=1).err)
    assert sorted(os.listdir()) == ["A.mtx", "x.npy"]


@pytest.mark.parametrize("arguments", [[], ["walk"], ["run"], ["run", MATVEC, "A.mtx"]])
def test_bad_usage_gives_status_2(arguments):
    assert "usage:" in run("teal", *arguments, status=2).err


def start(*arguments, **streams):
    def hear_ctrl_c():  # a shell's background job would ignore it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [find_program("teal"), "run", *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c, **streams)


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with start("s = 2 * a", "a=3", stdout=writer) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)


def test_ctrl_c_ends_the_command_quietly():
    os.mkfifo("slow.mtx")
    # Opening the pipe waits until the command has started to read it.
    with start(MATVEC, "A=slow.mtx", "x=ones", "-o", "y.npy") as process, open("slow.mtx", "w"):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGINT)
    assert not Path("y.npy").exists()
