"""SciPy, and NumPy with its OpenBLAS. The first way of each workload gives the reference answer."""

# Capitals name matrices here.
# pyright: reportConstantRedefinition=false

import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from benchmarks.contenders import Way, Ways
from benchmarks.contenders.fibers import Fibers
from benchmarks.everyday import TABLE
from benchmarks.inputs import Entries, sparse

DTYPES = ("f64", "f32", "i64", "i32")
_ENTRIES_IN_CACHE = 1024


def everyday(name: str, **operands: Any) -> Ways:
    yield Way(partial(TABLE[name].numpy, **operands))


def spmv(A: Any, x: Any) -> Ways:
    yield Way(lambda: A @ x)


def spmv_transposed(A: Any, x: Any) -> Ways:
    transposed = A.T
    yield Way(lambda: transposed @ x)


def spmm(A: Any, X: Any) -> Ways:
    yield Way(lambda: A @ X)


def sddmm(A: Any, U: Any, V: Any) -> Ways:
    rows = A.tocoo().row

    def run() -> Any:
        values = np.empty_like(A.data)
        for start in range(0, A.nnz, _ENTRIES_IN_CACHE):
            part = slice(start, start + _ENTRIES_IN_CACHE)
            np.einsum("nk,nk->n", U.take(rows[part], 0), V.take(A.indices[part], 0), out=values[part])
        values *= A.data
        return sparse.csr_array((values, A.indices, A.indptr), shape=A.shape)

    yield Way(run)


def spgemm(A: Any, B: Any) -> Ways:
    def run() -> Any:
        C = A @ B
        C.sort_indices()
        return C

    yield Way(run)


def sum3(A: Any, B: Any, C: Any) -> Ways:
    yield Way(lambda: A + B + C)


def triangles(L: Any) -> Ways:
    yield Way(lambda: (L @ L).multiply(L).sum())


def mttkrp(T: Entries, U: Any, V: Any) -> Ways:
    fibers = Fibers(T)

    def run() -> Any:
        products = fibers.entries @ V
        products *= U.take(fibers.columns, 0)
        return fibers.slices @ products

    yield Way(run)


def ttv(T: Entries, x: Any) -> Ways:
    fibers = Fibers(T)
    yield Way(lambda: fibers.as_matrix(fibers.entries @ x))


def gemv(A: Any, x: Any) -> Ways:
    yield Way(lambda: A @ x)


def gemm(A: Any, B: Any) -> Ways:
    yield Way(lambda: A @ B)


def contraction(A: Any, B: Any) -> Ways:
    """Both return a transposed view, and so are spared a last copy."""
    yield Way(lambda: np.einsum("aebf,dfce->abcd", A, B, optimize=True))
    yield Way(lambda: np.tensordot(A, B, ((1, 3), (3, 1))).swapaxes(2, 3))


def entrywise(a: Any, b: Any, c: Any, d: Any, e: Any) -> Ways:
    yield Way(lambda: a * b + c * d + e)  # NumPy reuses the temporaries by itself


def jacobi(A: Any) -> Ways:
    def run() -> Any:
        B = A.astype(np.result_type(A, 0.2))
        B[1:] += A[:-1]
        B[:-1] += A[1:]
        B[:, 1:] += A[:, :-1]
        B[:, :-1] += A[:, 1:]
        B *= 0.2
        return B

    yield Way(run)


def graph_layer(A: Any, X: Any, W: Any) -> Ways:
    def run() -> Any:
        H = A @ (X @ W)
        return np.maximum(H, 0, out=H)

    yield Way(run)


def min_plus(A: Any, x: Any) -> Ways:
    rows = np.flatnonzero(np.diff(A.indptr))
    starts = A.indptr[rows]

    def run() -> Any:
        y = np.full(A.shape[0], np.inf, x.dtype)
        y[rows] = np.minimum.reduceat(x.take(A.indices) + A.data, starts)
        return y

    yield Way(run)


# Formulas as they would be typed, for comparison with TEAL's plans.


def two_hops(A: Any, x: Any) -> Ways:
    yield Way(lambda: A @ A @ x)


def sampled_model(A: Any, U: Any, V: Any) -> Ways:
    yield Way(lambda: A * (U @ V.T))


def attention(A: Any, Q: Any, K: Any, V: Any) -> Ways:
    def run() -> Any:
        weight = A * np.exp(Q @ K.T)
        return weight @ V / weight.sum(axis=1)[:, None]

    yield Way(run)


# Only for their answers.


def long_sum(**terms: Any) -> Ways:
    yield Way(lambda: reduce(operator.add, terms.values()))


def hypersparse_sum(A: Any, B: Any) -> Ways:
    yield Way(lambda: _on_used_coordinates(operator.add, A, B))


def hypersparse_product(A: Any, B: Any) -> Ways:
    yield Way(lambda: _on_used_coordinates(sparse.csr_array.dot, A, B))


def _on_used_coordinates(operation: Any, A: Any, B: Any) -> Any:
    """SciPy computes in CSR, which cannot have this many rows."""
    used: Any = np.unique(np.concatenate([*A.coords, *B.coords]))
    shape = len(used), len(used)
    small = (sparse.csr_array((M.data, tuple(used.searchsorted(M.coords))), shape=shape) for M in (A, B))
    C = operation(*small).sorted_indices().tocoo()
    return sparse.coo_array((C.data, (used[C.row], used[C.col])), shape=A.shape)
