"""PyTorch on the CPU, in eager mode."""

# Capitals name matrices here.
# pyright: reportConstantRedefinition=false

import warnings
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from benchmarks.contenders import Way, Ways
from benchmarks.everyday import TABLE
from benchmarks.inputs import sparse

torch: Any = import_module("torch")
warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
DTYPES = ("f64", "f32")


def _convert(operand: Any) -> Any:
    if sparse.issparse(operand):
        arrays = map(torch.from_numpy, (operand.indptr, operand.indices, operand.data))
        return torch.sparse_csr_tensor(*arrays, operand.shape)
    return torch.from_numpy(operand)


def _export(result: Any) -> Any:
    if result.layout is not torch.sparse_csr:
        return result.numpy()
    arrays = result.values(), result.col_indices(), result.crow_indices()
    return sparse.csr_array(tuple(map(np.asarray, arrays)), shape=result.shape)


def _way(formula: Callable[..., Any], *operands: Any) -> Way:
    return Way(partial(formula, *map(_convert, operands)), _export)


def everyday(name: str, **operands: Any) -> Ways:
    if formula := TABLE[name].torch:
        yield _way(partial(formula, torch), *operands.values())


def spmv(A: Any, x: Any) -> Ways:
    yield _way(torch.mv, A, x)


def spmm(A: Any, X: Any) -> Ways:
    yield _way(torch.mm, A, X)


def sddmm(A: Any, U: Any, V: Any) -> Ways:
    def run(A: Any, U: Any, V: Any) -> Any:
        C = torch.sparse.sampled_addmm(A, U, V.T, beta=0)
        C.values().mul_(A.values())
        return C

    yield _way(run, A, U, V)


def gemv(A: Any, x: Any) -> Ways:
    yield _way(torch.mv, A, x)


def gemm(A: Any, B: Any) -> Ways:
    yield _way(torch.mm, A, B)


def contraction(A: Any, B: Any) -> Ways:
    yield _way(partial(torch.einsum, "aebf,dfce->abcd"), A, B)


def entrywise(a: Any, b: Any, c: Any, d: Any, e: Any) -> Ways:
    def run(a: Any, b: Any, c: Any, d: Any, e: Any) -> Any:
        return torch.addcmul(e, a, b).addcmul_(c, d)

    yield _way(run, a, b, c, d, e)
