"""Sharded tensors, what moves between workers, and what goes wrong."""

import os
import signal
import sys

import numpy as np
import psutil
import pytest
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl.distributed import gather, shard, write
from teal_xdsl.distributed.cluster import on_submit

pytestmark = pytest.mark.usefixtures("client")

rng = np.random.default_rng(10)
A = sp.random_array((60, 60), density=0.3, format="csr", rng=rng)
x = rng.random(60)
SPMV = "y(i) = A(i,j) * x(j)"


@pytest.mark.parametrize("format", ["dense", "csr", "dcsc", "coo", "bsr(4,7)"])
@pytest.mark.parametrize("axis", [0, -1])
def test_gather_undoes_shard(format, axis):
    found = gather(shard(shard(teal.tensor(A, format), 4, axis), 3, axis + 1))
    assert getattr(found, "format", "dense") == format
    np.testing.assert_array_equal(found, A.toarray())


def test_parts_are_balanced_by_entries():
    triangle = sp.csr_array(np.tri(200))
    entries = np.diff(triangle.indptr[list(shard(triangle, 4).cuts)])
    assert len(entries) == 4 and entries.max() < 1.05 * entries.mean()


@pytest.mark.parametrize("data", [np.zeros((0, 3)), np.ones((2, 0)), sp.csr_array((5, 3))], ids=repr)
def test_a_tensor_without_entries_is_sharded_too(data):
    np.testing.assert_array_equal(gather(teal.evaluate("y(j) = A(i,j)", A=shard(data, 4))), data.sum(0))


def test_a_repeated_call_does_not_cut_the_matrix_again():
    kernel, sharded, names = teal.compile("C(i,j) = A(i,j) + A(j,i)"), shard(A, 2), []
    token = on_submit.set(lambda future: names.append(future.key.rpartition("-")[0]))
    kernel(A=sharded)
    first, names[:] = set(names), []
    kernel(A=sharded)
    on_submit.reset(token)
    assert "cut" in first and set(names) == {"kernel_C", "count"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((x, 0), "parts must be from 1"),
        ((x, 2.5), "an integer as parts"),
        ((x, 2, 1), "no axis 1"),
        ((1.0,), "scalar"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(teal.TealError, match=message):
        shard(*arguments)


def test_a_mistake_in_a_call_is_the_local_one():
    messages = []
    for operand in (A, shard(A, 2)):
        with pytest.raises(teal.TealError) as raised:
            teal.evaluate(SPMV, A=operand, x=x[:5])
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


def test_a_workers_error_arrives_as_itself():
    huge = teal.from_coo([[0, 2**39], [1, 2]], [1.0, 2.0], (2**40, 2**40))
    with pytest.raises(teal.TealError, match=r"<source>:1:1: error: computing s"):
        teal.evaluate("s = sum(i, j, cos(A(i,j) + i * j))", A=shard(huge, 2))


def test_a_sharded_tensor_does_not_turn_into_an_array_unasked():
    with pytest.raises(teal.TealError, match="gather"):
        teal.tensor(shard(x, 2))


def test_without_a_client_or_dask_the_message_says_what_to_do(monkeypatch):
    def no_client():
        raise ValueError

    monkeypatch.setattr("distributed.default_client", no_client)
    with pytest.raises(teal.TealError, match=r"connect with dask.distributed.Client\(ADDRESS\)"):
        shard(x)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(teal.TealError, match=r"pip install 'teal-xdsl\[distributed\]'"):
        shard(x)


def test_a_local_cluster_listens_on_the_loopback_address_alone(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_killed_worker_loses_nothing_that_the_client_sent(client):
    sharded = shard(A, 4)
    y = teal.evaluate(SPMV, A=sharded, x=x)
    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
    np.testing.assert_allclose(gather(teal.evaluate(SPMV, A=sharded, x=y)), A @ (A @ x))
    client.wait_for_workers(2)


def test_a_repeated_call_does_not_broadcast_a_large_operand_again(client):
    def bytes_sent():
        return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())

    kernel = teal.compile("Y(i,k) = A(i,j) * X(j,k)")
    operands = {"A": shard(np.ones((1200, 512)), 2), "X": shard(np.ones((512, 512)), 2)}
    assert "broadcast X" in kernel.explain(**operands)
    kernel(**operands)
    client.amm.run_once()  # drops the replicas that no task needs
    before = bytes_sent()
    product = kernel(**operands)
    assert bytes_sent() == before
    np.testing.assert_array_equal(gather(product), 512)


def test_a_restart_of_the_cluster_is_named_as_the_cause(client, tmp_path):
    matrix, vector = shard(A, 2), shard(x, 1)
    client.restart()
    uses = [
        lambda: gather(matrix),
        lambda: gather(vector),
        lambda: shard(matrix, 3),
        lambda: teal.evaluate(SPMV, A=matrix, x=x),
        lambda: teal.evaluate(SPMV, A=shard(A), x=vector),
        lambda: write(tmp_path / "A.mtx", matrix),
    ]
    for use in uses:
        with pytest.raises(teal.TealError, match="the cluster was restarted"):
            use()
    np.testing.assert_allclose(gather(teal.evaluate(SPMV, A=shard(A), x=x)), A @ x)
