"""TEAL on a GPU beside PyTorch, which calls cuSPARSE and cuBLAS. Operands and results stay there."""

import argparse
import sys
import time
from functools import partial

import numpy as np
import scipy.sparse as sp

import teal_xdsl as teal


def workloads(scale):
    """Each is a program, its operands, and the same in PyTorch."""
    rng, n, side = np.random.default_rng(0), int(500_000 * scale), int(4096 * scale**0.5)
    A = sp.random_array((n, n), density=16 / n, format="csr", rng=rng)
    rows = np.minimum(rng.zipf(1.3, 16 * n), n) - 1
    S = sp.csr_array((rng.random(len(rows)), (rows, rng.integers(n, size=len(rows)))), (n, n))
    x, X, M = rng.random(n), rng.random((n, 32)), rng.random((side, side))
    return {
        "spmv": ("y(i) = A(i,j) * x(j)", {"A": A, "x": x}, lambda A, x: A @ x),
        "skewed spmv": ("y(i) = A(i,j) * x(j)", {"A": S, "x": x}, lambda A, x: A @ x),
        "spmm": ("Y(i,k) = A(i,j) * X(j,k)", {"A": A, "X": X}, lambda A, X: A @ X),
        "sddmm": ("C(i,j) = A(i,j) * X(i,k) * X(j,k)", {"A": A, "X": X}, sampled),
        "gemm": ("C(i,k) = M(i,j) * M(j,k)", {"M": M}, lambda M: M @ M),
        "entrywise": ("Y(i,j) = 2 * M(i,j)", {"M": M}, lambda M: 2 * M),
        "fused": (
            "y(i) = sum(j, exp(-M(i,j) ** 2) * M(i,j))",
            {"M": M},
            lambda M: ((-(M**2)).exp() * M).sum(1),
        ),
    }


def sampled(A, X):
    import torch

    return torch.sparse.sampled_addmm(A, X, X.T, beta=0).values() * A.values()


def least_time(call, finish, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        finish()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--emulated", action="store_true", help="try this script out; its times mean nothing")
    options = parser.parse_args()
    try:
        import torch
    except ImportError:
        sys.exit("this benchmark needs PyTorch")
    if not (options.emulated or torch.cuda.is_available()):
        sys.exit("this benchmark needs a GPU, and PyTorch for CUDA")
    own, theirs, repeats = ("cuda-emulated", "cpu", 1) if options.emulated else ("cuda", "cuda", 20)

    def for_torch(value):
        if sp.issparse(value):
            return torch.sparse_csr_tensor(
                value.indptr, value.indices, value.data, value.shape, device=theirs
            )
        return torch.tensor(value, device=theirs)

    print(f"{'':12} {'TEAL, ms':>10} {'PyTorch, ms':>12} {'speed-up':>9}")
    for name, (source, values, peer) in workloads(options.scale).items():
        kernel = teal.compile(source)
        calls = (
            partial(kernel, **{key: teal.tensor(value).to_device(own) for key, value in values.items()}),
            partial(peer, **{key: for_torch(value) for key, value in values.items()}),
        )
        found, expected = calls[0]().arrays[-1].to_numpy(), calls[1]().cpu().numpy()
        np.testing.assert_allclose(found, expected, rtol=1e-9)
        ours, others = (least_time(call, getattr(torch, theirs).synchronize, repeats) for call in calls)
        print(f"{name:12} {1e3 * ours:10.3f} {1e3 * others:12.3f} {others / ours:9.2f}")


if __name__ == "__main__":
    main()
