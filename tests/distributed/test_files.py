"""Files that the workers read and write, from Python and from `teal run`."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl import distributed
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("client", "scratch")

rng = np.random.default_rng(11)
A = sp.random_array((40, 40), density=0.2, format="csr", rng=rng)
BANNER = "%%MatrixMarket matrix coordinate"
FILES = {
    "comments.mtx": f"{BANNER} real general\r\n% a\r\n3 4 3\r\n3 4 1.5\r\n% b\r\n\r\n1 1 2\r\n3 4 1",
    "pattern.mtx": f"{BANNER} pattern symmetric\n4 4 4\n2 1\n3 4\n2 2\n2 1\n",
    "hermitian.mtx": f"{BANNER} complex hermitian\n3 3 2\n2 1 1 2\n3 3 4 0\n",
    "empty.mtx": f"{BANNER} integer general\n3 3 0\n",
    "array.mtx": "%%MatrixMarket matrix array real general\n3 1\n1\n2\n3\n",
    "plain.tns": "# a\n1 2 3 1.5\n4 1 1 2\n2 2 2 3\n4 1 1 1\n",
    "semicolons.tns": "1;2;3;1,5\n; a\n4;1;1;2\n2;2;2;3\n",
    "header.tns": "3 2\n5 5 5\n1 2 3 1.5\n4 1 1 2\n",
}


def assert_same(found, expected):
    assert (found.format, found.dtype, found.nnz) == (expected.format, expected.dtype, expected.nnz)
    np.testing.assert_array_equal(distributed.gather(found), expected)


@pytest.mark.parametrize("name", FILES)
def test_ranges_of_bytes_give_what_one_reader_does(name):
    Path(name).write_bytes(FILES[name].encode())
    assert_same(distributed.read(name, parts=5), teal.read(name))


def test_options_reach_the_worker_and_its_warnings_come_back():
    Path("g.csv").write_text("from,to,cost\n0,1,2.5\n")
    assert distributed.gather(distributed.read("g.csv", kind="edges")).to_numpy().tolist() == [
        [0, 2.5],
        [0, 0],
    ]
    with pytest.warns(teal.TealWarning, match="kind='edges'"):
        assert distributed.read("g.csv").shape == (1, 3)
    Path("T.tns").write_text("1 1 1\n2 2 2\n")
    with pytest.warns(teal.TealWarning, match="header= is ignored"):
        assert distributed.read("T.tns", header=True).shape == (2, 2)


def test_a_symmetric_file_is_sharded_along_any_axis():
    scipy.io.mmwrite("A.mtx", A + A.T, symmetry="symmetric")
    found = distributed.read("A.mtx", "csc", parts=3, axis=1, dtype="float32")
    assert (found.axis, len(found.cuts)) == (1, 4)
    assert_same(found, teal.tensor(A + A.T, "csc", dtype="float32"))


def test_a_tns_file_may_count_from_zero_in_any_range():
    Path("T.tns").write_text("1 1 1\n2 2 2\n3 3 3\n2 0 4\n")
    with pytest.warns(teal.TealWarning, match="counting from 0"):
        assert_same(distributed.read("T.tns", parts=3), teal.read("T.tns"))


@pytest.mark.parametrize(
    "entries", ["1 1 1\n2 2 2\n3 3 3\n1 3 x\n", "1 1 1\n2 2 2\n3 3 3\n9 1 1\n", "1 1 1\n"]
)
def test_a_mistake_in_a_file_is_reported_as_one_reader_does(entries):
    path = Path("A.mtx").absolute()
    path.write_text(f"{BANNER} real general\n3 3 4\n{entries}")
    with pytest.raises(teal.TealError) as local:
        teal.read(path)
    with pytest.raises(teal.TealError) as remote:
        distributed.read(path, parts=3)
    assert str(remote.value) == str(local.value)


def test_both_triangles_are_refused_in_different_ranges():
    Path("A.mtx").write_text(f"{BANNER} real symmetric\n3 3 3\n2 1 1\n3 3 1\n1 2 1\n")
    with pytest.raises(teal.TealError, match="both triangles are listed"):
        distributed.read("A.mtx", parts=3)


@pytest.mark.parametrize("name", ["A.mtx", "A.tns", "A.mtx.gz", "A.npz"])
def test_what_is_written_reads_back(name):
    matrix = sp.block_diag([A, sp.csr_array((2, 2))], "csr")
    distributed.write(name, distributed.shard(matrix, 5, axis=1))
    np.testing.assert_array_equal(distributed.gather(distributed.read(name)), matrix.toarray())


def test_teal_run_and_explain_take_a_scheduler(client):
    scipy.io.mmwrite("A.mtx", A)
    scipy.io.mmwrite("x.mtx", np.arange(40.0)[:, None])
    arguments = ["A: fill inf; y(i) = min(j, A(i,j) + x(j) + z(j))", "A=A.mtx", "x=x.mtx", "z=ones"]
    arguments += ["--scheduler", client.scheduler.address]
    run("teal", "run", *arguments, "-o", "y.npy")
    lengths = np.where(A.toarray() > 0, A.toarray(), np.inf)
    np.testing.assert_allclose(np.load("y.npy"), (lengths + np.arange(40) + 1).min(1))
    assert "run on 2 parts of i" in run("teal", "explain", *arguments).out


def test_teal_run_starts_its_own_workers():
    outcome = run("teal", "run", "x: [1000]; s = x(i) * i", "x=ones", "--workers", 1, in_process=False)
    assert (outcome.out, outcome.err) == ("s = 499500.0\n", "")


def test_a_bad_number_of_workers_is_refused():
    assert "must be from 1 to" in run("teal", "run", "s = 1", "--workers", 0, status=1).err
