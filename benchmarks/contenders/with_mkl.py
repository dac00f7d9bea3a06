"""Intel MKL, with and without its inspector, whose time is not counted. It has no masks or semirings."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.contenders import Way, Ways
from benchmarks.contenders.fibers import Fibers
from benchmarks.contenders.mkl_binding import PLAIN, TRANSPOSED, Matrix, dense_product
from benchmarks.inputs import Entries

DTYPES = ("f64", "f32")


def _handles(A: Any, operation: int = PLAIN, width: int | None = None) -> tuple[Matrix, Matrix]:
    return Matrix.of(A), Matrix.of(A).inspected(operation, width)


def spmv(A: Any, x: Any) -> Ways:
    for matrix in _handles(A):
        yield Way(partial(matrix.times_vector, x))


def spmv_transposed(A: Any, x: Any) -> Ways:
    for matrix in _handles(A, TRANSPOSED):
        yield Way(partial(matrix.times_vector, x, TRANSPOSED))


def spmm(A: Any, X: Any) -> Ways:
    for matrix in _handles(A, width=X.shape[1]):
        yield Way(partial(matrix.times_dense, X))


def spgemm(A: Any, B: Any) -> Ways:
    left, right = Matrix.of(A), Matrix.of(B)
    yield Way(lambda: (left @ right).sorted(), Matrix.to_scipy)


def sum3(A: Any, B: Any, C: Any) -> Ways:
    first, second, third = map(Matrix.of, (A, B, C))
    yield Way(lambda: first + second + third, Matrix.to_scipy)


def mttkrp(T: Entries, U: Any, V: Any) -> Ways:
    fibers = Fibers(T)
    slices = Matrix.of(fibers.slices)

    def run(entries: Matrix) -> Any:
        products = entries.times_dense(V)
        products *= U.take(fibers.columns, 0)
        return slices.times_dense(products)

    for entries in _handles(fibers.entries, width=V.shape[1]):
        yield Way(partial(run, entries))


def ttv(T: Entries, x: Any) -> Ways:
    fibers = Fibers(T)
    for entries in _handles(fibers.entries):
        yield Way(partial(entries.times_vector, x), fibers.as_matrix)


def gemv(A: Any, x: Any) -> Ways:
    yield Way(lambda: dense_product(A, x))


def gemm(A: Any, B: Any) -> Ways:
    yield Way(lambda: dense_product(A, B))


def graph_layer(A: Any, X: Any, W: Any) -> Ways:
    def run(matrix: Matrix) -> Any:
        H = matrix.times_dense(dense_product(X, W))
        return np.maximum(H, 0, out=H)

    for matrix in _handles(A, width=W.shape[1]):
        yield Way(partial(run, matrix))
