import numpy as np
import pytest
import scipy.sparse

import teal_xdsl as teal
from teal_xdsl.io import source

pytestmark = pytest.mark.usefixtures("scratch")
MATRIX = np.array([[1, 0, 2, 0], [0, 0, 0, -3]], np.float32)
CSR = {"format": "csr", "shape": [2, 2], "indptr": [0, 1, 1], "indices": [1], "data": [5]}


@pytest.mark.parametrize(
    ("theirs", "ours"), [("csr", "csr"), ("csc", "csc"), ("coo", "coo"), ("bsr", "bsr(1,1)"), ("dia", "csr")]
)
def test_scipys_archives_keep_their_format_and_dtype(theirs, ours):
    scipy.sparse.save_npz("m.npz", scipy.sparse.csr_array(MATRIX).asformat(theirs))
    found = teal.read("m.npz")
    assert (found.format, found.dtype) == (ours, MATRIX.dtype) and np.array_equal(found.to_numpy(), MATRIX)


@pytest.mark.parametrize("format", ["csr", "csc", "dcsr", "bsr(2,2)", "bsr(3,3)"])
def test_scipy_reads_what_is_written(format):
    teal.write("m.npz", teal.tensor(MATRIX, format))
    assert np.array_equal(scipy.sparse.load_npz("m.npz").toarray(), MATRIX)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": [1], "b": [2]}, "'a', 'b'"),
        ({"a": np.array([{}])}, "pickled"),
        (CSR | {"indices": [2]}, "outside"),
        (CSR | {"indptr": [0, 7, 1]}, "decrease"),
        (CSR | {"indices": [0.5]}, "integers"),
        (CSR | {"shape": [10**15, 2]}, "indptr has length"),
        (CSR | {"format": "coo"}, "lacks the array 'row'"),
        (CSR | {"format": "coo", "row": [-1], "col": [0]}, "outside"),
        (CSR | {"format": "lil"}, "unknown sparse format"),
        (CSR | {"fill_value": 1}, "fill"),
        ({"zeros": np.zeros(2**18)}, "limit"),
    ],
)
def test_a_broken_archive_is_refused(arrays, message, monkeypatch):
    monkeypatch.setattr(source, "ALWAYS_UNPACKED", 2**20)
    np.savez_compressed("m.npz", **arrays)
    with pytest.raises(teal.TealError, match=rf"^m\.npz: .*{message}"):
        teal.read("m.npz")
