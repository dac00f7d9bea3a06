import gzip
import itertools
import os
import stat
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import teal_xdsl as teal
from teal_xdsl.plumbing.atomic import Outputs

pytestmark = pytest.mark.usefixtures("scratch")

AWKWARD = {
    "f64": np.array([1 / 3, -0.0, 5e-324, 1.7976931348623157e308, np.inf, np.nan]),
    "f32": np.array([0.1, 1e-45, 3, -1, 0, 2**24], np.float32),
    "c128": np.array([1 / 3 + 1e-300j, -1j, 0, 1, 2, 3]),
    "i64": np.array([2**63 - 1, -(2**63), 2**53 + 1, 0, 1, 2]),
    "u64": np.array([2**64 - 1, 2**63, 0, 1, 2, 3], np.uint64),
    "bool": np.array([True, False] * 3),
}


def all_stored(array):
    return teal.from_coo(np.indices(array.shape).reshape(array.ndim, -1), array.ravel(), array.shape)


@pytest.mark.parametrize("dtype", AWKWARD)
@pytest.mark.parametrize("shape", [(6,), (2, 3), (6, 1), (3, 1, 2)])
@pytest.mark.parametrize("store", [np.asarray, all_stored])
@pytest.mark.parametrize("name", ["t.mtx", "t.npy", "t.npz"])
def test_writing_keeps_every_bit_and_the_shape(dtype, shape, store, name):
    array = AWKWARD[dtype].reshape(shape)
    teal.write(name, store(array))
    found = teal.read(name).to_numpy()
    assert found.shape == shape
    assert found.tobytes() == array.astype(found.dtype).tobytes()


@pytest.mark.parametrize(
    ("name", "shapes", "dtypes"),
    [
        ("t.tns", [(6,), (2, 3), (3, 1, 2)], ["f64", "f32", "i64", "u64", "bool"]),
        ("t.rb", [(2, 3), (6, 1)], ["f64", "f32", "c128", "i64", "bool"]),
        ("t.csv", [(6,), (2, 3), (6, 1), (1, 6)], ["f64", "f32", "i64", "u64", "bool"]),
        ("t.tsv", [(2, 3)], ["f64", "i64"]),
    ],
)
def test_a_narrower_kind_of_file_keeps_every_bit_of_what_it_can_hold(name, shapes, dtypes):
    for shape, dtype in itertools.product(shapes, dtypes):
        array = AWKWARD[dtype].reshape(shape)
        teal.write(name, array if name.endswith("sv") else all_stored(array))
        found = teal.read(name, dtype=array.dtype).to_numpy()
        assert (found.shape, found.tobytes()) == (shape, array.tobytes())


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("t.tns", [1j], "complex"),
        ("t.csv", [1j], "complex"),
        ("t.rb", [1], "only matrices"),
        ("t.rb", np.array([[2**63]], np.uint64), "integer"),
        ("t.edges", [[1]], "to write"),
        *(
            (name, teal.from_coo([[0], [0]], [1], (2, 2), fill=3), "fill 3")
            for name in ("t.tns", "t.rb", "t.npz")
        ),
    ],
)
def test_what_a_kind_of_file_cannot_hold_is_refused(name, tensor, message):
    with pytest.raises(teal.TealError, match=f"^{name}: .*{message}"):
        teal.write(name, tensor)
    assert os.listdir() == []


@pytest.mark.parametrize("array", [np.array(2.5), np.zeros((0, 3)), np.zeros(0)])
@pytest.mark.parametrize("name", ["t.mtx", "t.tns", "t.npy", "t.npz"])
def test_scalars_and_empty_tensors_come_back(array, name):
    teal.write(name, array)
    assert np.array_equal(teal.read(name).to_numpy(), array)


def test_scipy_and_numpy_read_what_is_written():
    matrix = np.arange(6.0).reshape(2, 3)
    for name, value in {
        "s.mtx.bz2": all_stored(matrix),
        "d.mtx": matrix,
        "v.mtx": matrix[1],
        "d.npy": matrix.T,
    }.items():
        teal.write(name, value)
    assert np.array_equal(scipy.io.mmread("s.mtx.bz2").toarray(), matrix)
    assert np.array_equal(scipy.io.mmread("d.mtx"), matrix)
    assert np.array_equal(scipy.io.mmread("v.mtx"), matrix[1:].T)
    assert np.array_equal(np.load("d.npy"), matrix.T)


@pytest.mark.parametrize(("suffix", "magic"), [(".GZ", b"\x1f\x8b"), (".bz2", b"BZh"), (".xz", b"\xfd7zXZ")])
def test_the_last_extension_compresses(suffix, magic):
    teal.write(path := Path(f"t.npy{suffix}"), [1.5, 2])
    assert path.read_bytes().startswith(magic)
    assert teal.read(path).to_numpy().tolist() == [1.5, 2]


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    Path("t.mtx").write_text("old")
    with pytest.raises(teal.TealError, match=r"t\.mtx: .*fill inf"):
        teal.write("t.mtx", teal.from_coo([[0], [0]], [1.0], (2, 2), fill=np.inf))
    assert (os.listdir(), Path("t.mtx").read_text()) == (["t.mtx"], "old")


def test_an_interrupt_leaves_none_of_several_files():
    with pytest.raises(KeyboardInterrupt), Outputs() as outputs:
        with outputs.open(Path("first")) as file:
            file.write(b"whole")
        raise KeyboardInterrupt
    assert os.listdir() == []


def test_a_link_and_the_permissions_of_its_target_survive():
    Path("target.npy").touch(mode=0o600)
    Path("link.npy").symlink_to("target.npy")
    teal.write("link.npy", [1])
    assert Path("link.npy").is_symlink() and stat.S_IMODE(os.stat("target.npy").st_mode) == 0o600
    assert np.load("target.npy").tolist() == [1]


def test_a_pipe_is_written_to_rather_than_replaced():
    os.mkfifo("pipe.mtx.gz")
    writer = threading.Thread(target=teal.write, args=["pipe.mtx.gz", [[7]]])
    writer.start()
    assert gzip.decompress(Path("pipe.mtx.gz").read_bytes()).endswith(b"1 1\n7\n")
    writer.join()
    assert Path("pipe.mtx.gz").is_fifo()


@pytest.mark.parametrize(("name", "message"), [("t.xls", r"\.mtx"), ("absent/t.npy", "No such file")])
def test_a_name_that_cannot_be_written_is_refused(name, message):
    with pytest.raises(teal.TealError, match=f"^{name}: .*{message}"):
        teal.write(name, [1])
