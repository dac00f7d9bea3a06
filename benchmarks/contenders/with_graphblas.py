"""SuiteSparse:GraphBLAS. It may put work off, sorting included, so every result is waited for."""

# Capitals name matrices here.
# pyright: reportConstantRedefinition=false

from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.contenders import Way, Ways
from benchmarks.contenders.fibers import Fibers
from benchmarks.inputs import Entries, sparse

DTYPES = ("f64", "f32", "i64", "i32")

gb: Any = import_module("graphblas")  # which has no type stubs
gb.init("suitesparse", blocking=False)


def _own(operand: Any) -> Any:
    if sparse.issparse(operand):
        arrays = operand.indptr, operand.indices, operand.data
        return gb.Matrix.from_csr(*arrays, ncols=operand.shape[1]).wait()
    return (gb.Vector if operand.ndim == 1 else gb.Matrix).from_dense(operand).wait()


def _to_numpy(result: Any) -> Any:
    return result.to_dense(fill_value=0)


def _to_scipy(result: Any) -> Any:
    return sparse.csr_array(result.to_csr()[::-1], shape=result.shape)


def _new(product: Any) -> Any:
    return product.new().wait()


def _accumulated(product: Any, start: float = 0, operator: str = "plus") -> Any:
    """A product added into a full result, for which GraphBLAS has its fastest kernels."""
    result = (gb.Vector if product.ndim == 1 else gb.Matrix)(product.dtype, *product.shape)
    result() << start  # pyright: ignore[reportUnusedExpression]
    result(getattr(gb.binary, operator)) << product  # pyright: ignore[reportUnusedExpression]
    return result.wait()


def _dense_ways(product: Any, export: Any = _to_numpy) -> Ways:
    yield Way(partial(_accumulated, product), export)
    yield Way(partial(_new, product), export)


def spmv(A: Any, x: Any) -> Ways:
    return _dense_ways(_own(A).mxv(_own(x)))


def spmv_transposed(A: Any, x: Any) -> Ways:
    return _dense_ways(_own(x).vxm(_own(A)))


def spmm(A: Any, X: Any) -> Ways:
    return _dense_ways(_own(A).mxm(_own(X)))


def sddmm(A: Any, U: Any, V: Any) -> Ways:
    A, U, V = map(_own, (A, U, V))
    yield Way(lambda: _new(U.mxm(V.T).new(mask=A.S).ewise_mult(A)), _to_scipy)


def spgemm(A: Any, B: Any) -> Ways:
    yield Way(partial(_new, _own(A).mxm(_own(B))), _to_scipy)


def sum3(A: Any, B: Any, C: Any) -> Ways:
    A, B, C = map(_own, (A, B, C))
    yield Way(lambda: _new(A.ewise_add(B).new().ewise_add(C)), _to_scipy)


def triangles(L: Any) -> Ways:
    L = _own(L)

    def run(right: Any) -> Any:
        return L.mxm(right).new(mask=L.S).ewise_mult(L).new().reduce_scalar(allow_empty=False).new().value

    yield Way(partial(run, L.T))  # by dot products
    yield Way(partial(run, L))  # by rows


def mttkrp(T: Entries, U: Any, V: Any) -> Ways:
    fibers = Fibers(T)
    count = len(fibers.columns)
    ones = np.ones(count, U.dtype), fibers.columns, np.arange(count + 1)
    picks = sparse.csr_array(ones, shape=(count, len(U)))
    entries, slices, picks, U, V = map(_own, (fibers.entries, fibers.slices, picks, U, V))

    def run() -> Any:
        products = _accumulated(entries.mxm(V))
        products(gb.binary.times) << _accumulated(picks.mxm(U))  # pyright: ignore[reportUnusedExpression]
        return _accumulated(slices.mxm(products))

    yield Way(run, _to_numpy)


def ttv(T: Entries, x: Any) -> Ways:
    fibers = Fibers(T)

    def export(result: Any) -> Any:
        return fibers.as_matrix(_to_numpy(result))

    return _dense_ways(_own(fibers.entries).mxv(_own(x)), export)


def graph_layer(A: Any, X: Any, W: Any) -> Ways:
    matrix, features, weights = map(_own, (A, X, W))

    def finish(mixed: Any) -> Any:
        H = _accumulated(matrix.mxm(mixed))
        H << H.apply(gb.binary.max, right=X.dtype.type(0))  # pyright: ignore[reportUnusedExpression]
        return H.wait()

    yield Way(lambda: finish(_accumulated(features.mxm(weights))), _to_numpy)
    yield Way(lambda: finish(gb.Matrix.ss.import_fullr(X @ W, take_ownership=True)), _to_numpy)


def min_plus(A: Any, x: Any) -> Ways:
    product = _own(A).mxv(_own(x), gb.semiring.min_plus)
    yield Way(partial(_accumulated, product, np.inf, "min"), _to_numpy)
    yield Way(partial(_new, product), lambda result: result.to_dense(fill_value=np.inf))
