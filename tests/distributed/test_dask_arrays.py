"""Dask arrays of every kind of chunk, on a cluster and without one."""

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl.distributed import gather, shard
from teal_xdsl.runtime import remote

pytestmark = pytest.mark.usefixtures("client")

M = np.arange(36.0).reshape(6, 6) % 4
PLAIN = np.empty((0, 0))


def assembled(*chunks):
    """Rows of M that claim to be plain arrays."""
    return da.concatenate([da.from_delayed(dask.delayed(each), (3, 6), meta=PLAIN) for each in chunks])


@pytest.fixture(params=["cluster", "local"])
def anywhere(request, monkeypatch):
    if request.param == "cluster":
        yield
        return
    monkeypatch.setattr(remote, "_has_client", lambda _: False)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("chunks", [(2, 6), (6, 4), ((4, 0, 2), (1, 5)), (6, 6)], ids=str)
@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array, sp.csc_matrix, sp.coo_array])
def test_sharding_keeps_the_entries_of_every_kind_of_chunk(kind, chunks):
    found = shard(da.from_array(M, chunks=chunks).map_blocks(kind, meta=PLAIN))
    np.testing.assert_array_equal(gather(found), M)
    assert found.nnz == (M.size if kind is np.asarray else np.count_nonzero(M))


@pytest.mark.usefixtures("anywhere")
def test_sparse_chunks_are_a_sparse_operand():
    X = da.from_array(M, chunks=3).map_blocks(sp.csr_array)
    found = gather(teal.evaluate("B(i,j) = A(i,j) + A(j,i)", A=X))
    assert isinstance(found, teal.Tensor)
    np.testing.assert_array_equal(found, M + M.T)


@pytest.mark.parametrize(
    "first", [np.asarray, sp.csc_array, lambda rows: sp.bsr_array(rows, blocksize=(3, 2))]
)
def test_chunks_may_differ_in_kind(first):
    X = assembled(first(M[:3]), sp.csr_array(M[3:]))
    np.testing.assert_array_equal(gather(teal.evaluate("y(j) = A(i,j)", A=X)), M.sum(0))


def test_chunks_keep_their_fill_and_must_agree_on_it():
    pytest.importorskip("sparse")
    from sparse import COO

    rows = da.from_array(M, chunks=(1, 6))
    found = gather(shard(rows.map_blocks(COO.from_numpy, fill_value=1.0)))
    assert found.fill == 1
    np.testing.assert_array_equal(found, M)
    with pytest.raises(teal.TealError, match=r"differ in their fill values: 0\.0, 2\.0"):
        shard(rows.map_blocks(lambda row: COO.from_numpy(row, fill_value=row[0, 0]), meta=PLAIN))
    with pytest.raises(teal.TealError, match=r"fill value 1\.0, which Dask lost"):
        teal.tensor(da.from_array(M, chunks=6).map_blocks(COO.from_numpy, fill_value=1.0))


def test_a_chunk_of_another_shape_is_refused():
    with pytest.raises(teal.TealError, match=r"claims a chunk of shape \(3, 6\), but it has shape \(2, 6\)"):
        shard(assembled(M[:3], M[4:]))


@pytest.mark.usefixtures("anywhere")
def test_a_mask_is_not_dropped():
    masked = da.ma.masked_equal(da.from_array(M, chunks=3), 1)
    uses = [
        lambda: teal.evaluate("s = A(i,j)", A=masked),
        lambda: teal.evaluate("s = 2 * a", a=masked[0, 1]),
        lambda: teal.einsum("ij->", masked),
        lambda: teal.tensor(masked, "csr"),
        lambda: teal.from_coo([range(6)], masked[0], (6,)),
    ]
    for use in uses:
        with pytest.raises(teal.TealError, match="masked entries"):
            use()
    assert teal.evaluate("s = A(i,j)", A=da.ma.masked_equal(da.from_array(M, chunks=3), -1)) == M.sum()
