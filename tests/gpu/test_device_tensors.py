"""Tensors that stay on a device."""

import gc
import pickle
import signal
import threading

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl.cli.teal import main

A = sp.random_array((40, 30), density=0.2, format="csr", rng=np.random.default_rng(0))
x = np.arange(30.0)
SPMV = "y(i) = A(i,j) * x(j)"


def test_an_operand_on_the_device_keeps_the_call_and_its_results_there(device):
    there = teal.tensor(A).to_device(device)
    doubled = teal.evaluate("B(i,j) = 2 * A(i,j)", A=there)
    del there
    y = teal.evaluate(SPMV, A=doubled, x=x)
    assert (doubled.device, doubled.format, y.device) == (device, "csr", device)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(y)).to_numpy(), 2 * A @ x)
    assert float(teal.evaluate("s = y(i)", y=y)) == pytest.approx(2 * (A @ x).sum())
    with pytest.raises(teal.TealError, match="copy it with to_numpy"):
        np.asarray(y)


def test_a_result_goes_into_out_on_either_side(device):
    kernel, here = teal.compile(SPMV, device=device), np.zeros(40)
    there = teal.tensor(here).to_device(device)
    assert kernel(A=A, x=x, out=here) is here and kernel(A=A, x=x, out=there) is there
    np.testing.assert_allclose([here, there.to_numpy()], [A @ x] * 2)


def test_a_declaration_converts_an_operand_on_the_device(device):
    y = teal.evaluate(
        f"A: csc; x: f64; {SPMV}", A=teal.tensor(A).to_device(device), x=teal.tensor(x).to_device(device)
    )
    np.testing.assert_allclose(y.to_numpy(), A @ x)


def test_jit_takes_a_device_or_its_tensors(device):
    def function(A, x):
        return np.tanh(A @ x / 99).reshape(4, 10)

    np.testing.assert_allclose(teal.jit(function, device=device)(A, x), function(A, x))
    result = teal.jit(function)(teal.tensor(A).to_device(device), teal.tensor(x).to_device(device))
    np.testing.assert_allclose(result.to_numpy(), function(A, x))


def test_a_kernel_keeps_its_device_in_a_pickle_and_on_the_command_line(device, capsys):
    assert device in repr(pickle.loads(pickle.dumps(teal.compile(SPMV, device=device))))
    assert main(["run", "x: [3]; y(i) = 2 * x(i)", "x=ones", "--device", device]) == 0
    assert "[2. 2. 2.]" in capsys.readouterr().out


def test_dlpack_exports_the_memory_itself():
    matrix = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    there = teal.evaluate("B(i,j) = A(i,j) + 1", A=teal.tensor(matrix).to_device("cuda-emulated"))
    first, second = np.from_dlpack(there), np.from_dlpack(there)
    del there
    gc.collect()
    assert np.shares_memory(first, second) and first.tolist() == (matrix + 1).tolist()


def test_nothing_stays_allocated_after_results_or_errors(emulator):
    gc.collect()
    before = dict(emulator.sizes)
    teal.compile("C(i,k) = A(i,j) * A(k,j)", device=emulator.name)(A=A)
    with pytest.raises(teal.TealError):
        teal.compile("t(i) = x(i) + 1; y(i) = t(p(i))", schedule="none", device=emulator.name)(
            x=x, p=np.array([99])
        )
    gc.collect()
    assert emulator.sizes == before


def test_ctrl_c_ends_a_loop(device):
    kernel = teal.compile("while sum(i, x(i)) > 0 { x(i) = x(i) + 1 }; return x", device=device)
    kernel(x=-x)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        kernel(x=x)
    assert kernel(x=-x).tolist() == (-x).tolist()
