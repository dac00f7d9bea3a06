"""The emulator finds what hardware would let pass, and tells how kernels use memory."""

import numpy as np
import pytest
import scipy.sparse as sp

import teal_xdsl as teal


def launch(emulator, body, size=256):
    """A block of 64 threads, which have their number in %t and a buffer in %p."""
    text = f"""define ptx_kernel void @kernel0(ptr %p) {{
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
{body}
  ret void
}}"""
    address, result = emulator.allocate(size, 0), np.zeros(size // 4, np.int32)
    parameter = np.array([address], np.uint64)
    parameters = np.array([parameter.ctypes.data], np.uint64)
    try:
        function = emulator.function(emulator.load(b"", text.encode()), "kernel0")
        emulator.launch(function, 1, 64, parameters.ctypes.data, 0)
        emulator.read(result.ctypes.data, address, size, 0)
    finally:
        emulator.free(address, 0)
    return result


STORE = "  %a = getelementptr i32, ptr %p, i32 %t\n  store i32 %v, ptr %a, align 4"
SHUFFLE = "  %v = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %t, i32 5, i32 31)\n"


def test_a_shuffle_exchanges_values(emulator):
    assert launch(emulator, SHUFFLE + STORE).tolist() == [thread ^ 5 for thread in range(64)]


def test_an_access_beyond_its_buffer_is_reported(emulator):
    with pytest.raises(teal.TealError, match=r"thread 63 of block 0 touched .* in kernel0: store"):
        launch(emulator, SHUFFLE + STORE, size=252)


def test_a_misaligned_access_is_reported(emulator):
    with pytest.raises(teal.TealError, match="thread 1 of block 0"):
        launch(emulator, "  %a = getelementptr i8, ptr %p, i32 %t\n  %v = load i32, ptr %a, align 4")


@pytest.mark.parametrize("wait", ["barrier.cta.sync.aligned.all(i32 0)", "bar.warp.sync(i32 -1)"])
def test_a_barrier_that_a_thread_skips_is_reported(emulator, wait):
    body = f"""  %skips = icmp eq i32 %t, 40
  br i1 %skips, label %end, label %wait
wait:
  call void @llvm.nvvm.{wait}
  br label %end
end:"""
    with pytest.raises(teal.TealError, match="not all threads reach the bar"):
        launch(emulator, body)


def heaviest_launch(emulator, source, schedule=None, **operands):
    with emulator.counting() as launches:
        teal.compile(source, schedule=schedule, device=emulator.name)(**operands)
    return max(launches, key=lambda each: each.accesses)


@pytest.mark.parametrize("source", ["Y(i,j) = 2 * X(i,j)", "y(i) = X(i,j)", "y(j) = X(i,j)", "s = X(i,j)"])
def test_neighbouring_lanes_read_neighbouring_addresses(emulator, source):
    """Four doubles fill a transaction."""
    traffic = heaviest_launch(emulator, source, X=np.ones((300, 256)))
    assert sum(traffic.transactions) <= 1.1 * traffic.accesses / 4


def test_a_thread_for_each_row_wastes_transactions(emulator):
    traffic = heaviest_launch(emulator, "y(i) = X(i,j)", "spread(i)", X=np.ones((300, 256)))
    assert sum(traffic.transactions) >= 0.9 * traffic.accesses


def test_a_long_row_is_shared_out(emulator):
    A = sp.vstack(
        [sp.random_array((2000, 6000), density=1e-3, rng=np.random.default_rng(0)), np.ones((1, 6000))]
    )
    planned, by_rows = (
        heaviest_launch(emulator, "y(i) = A(i,j) * x(j)", schedule, A=A.tocsr(), x=np.ones(6000)).requests
        for schedule in (None, "spread(i); vectorize(j, 8)")
    )
    assert max(planned) <= 3 * np.mean([each for each in planned if each])
    assert max(by_rows) >= 5 * max(planned)
