"""What is measured: each program, its operands, and the arithmetic that it needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from benchmarks.inputs import KINDS, Entries, Inputs, Sizes, sparse

Operands = dict[str, Any]
Drawn = tuple[Operands, float]
"""Operands, and the floating-point operations of the best known algorithm on them."""


@dataclass(frozen=True)
class Workload:
    name: str
    group: Literal["sparse", "dense", "graph", "planning", "scaling", "everyday"]
    program: str
    draw: Callable[[Inputs], Drawn]
    kinds: tuple[str, ...] = ("",)
    """Its kinds of matrix. One that has any of `KINDS` runs on all of them when asked, and on a file."""
    dtype: str | None = None
    fill: float = 0
    formula: str | None = None
    """The peers' function for it, where that is not its name."""

    @property
    def takes_matrix(self) -> bool:
        return self.kinds[0] in KINDS


@dataclass(frozen=True)
class Case:
    workload: Workload
    kind: str
    sizes: Sizes

    def draw(self) -> Drawn:
        return self.workload.draw(Inputs(self.kind, replace(self.sizes, dtype=self.dtype)))

    @property
    def dtype(self) -> str:
        needs_floats = math.isinf(self.workload.fill) and self.sizes.dtype.startswith("i")
        return self.workload.dtype or ("f64" if needs_floats else self.sizes.dtype)

    def __str__(self) -> str:
        return f"{self.workload.name} {self.kind}".strip()


def size_in_bytes(value: Any) -> int:
    """Of an operand or an answer, with a tensor of order 3 as CSF."""
    if isinstance(value, Entries):
        return value.values.nbytes + 4 * len(value.values) + 8 * len(fiber_starts(value))
    if sparse.issparse(value):
        return value.data.nbytes + 4 * (value.nnz + value.shape[0] + 1)
    return np.asarray(value).nbytes


def fiber_starts(tensor: Entries) -> Any:
    return np.flatnonzero(np.diff(tensor.coordinates[:2], prepend=-1).any(axis=0))


def _spmv(inputs: Inputs) -> Drawn:
    A = inputs.matrix(side=64, rows=2**18)
    return {"A": A, "x": inputs.dense(A.shape[1])}, 2 * A.nnz


def _spmv_transposed(inputs: Inputs) -> Drawn:
    A = inputs.matrix(side=64, rows=2**18)
    return {"A": A, "x": inputs.dense(A.shape[0])}, 2 * A.nnz


def _spmm(inputs: Inputs) -> Drawn:
    A, width = inputs.matrix(side=48, rows=2**17), inputs.width(32)
    return {"A": A, "X": inputs.dense(A.shape[1], width)}, 2 * A.nnz * width


def _sddmm(inputs: Inputs) -> Drawn:
    A, width = inputs.matrix(side=48, rows=2**17), inputs.width(64)
    U, V = (inputs.dense(extent, width) for extent in A.shape)
    return {"A": A, "U": U, "V": V}, 2 * A.nnz * width


def _spgemm(inputs: Inputs) -> Drawn:
    A = inputs.matrix(side=32, rows=2**13 if inputs.kind == "rmat" else 2**16, degree=8)
    B = inputs.with_values(A if A.shape[0] == A.shape[1] else A.T)
    return {"A": A, "B": B}, 2 * int(np.diff(B.indptr)[A.indices].sum())


def _sum3(inputs: Inputs) -> Drawn:
    A, B, C = (inputs.matrix(side=40, rows=2**16, shift=shift) for shift in range(3))
    return {"A": A, "B": B, "C": C}, B.nnz + C.nnz


def _triangles(inputs: Inputs) -> Drawn:
    """Edges have weights, so that every contender does the program's arithmetic."""
    A = inputs.matrix(side=32, rows=2**15)
    A.resize((max(A.shape),) * 2)
    L = inputs.with_values(sparse.tril(A + A.T, -1))
    return {"L": L}, 2 * L.nnz


def _tensor(inputs: Inputs) -> Entries:
    return inputs.skewed_tensor(extent=20_000, fibers_per_slice=20, degree=10)


def _mttkrp(inputs: Inputs) -> Drawn:
    T, rank = _tensor(inputs), inputs.width(32)
    U, V = (inputs.dense(extent, rank) for extent in T.shape[1:])
    return {"T": T, "U": U, "V": V}, 2 * rank * (len(T.values) + len(fiber_starts(T)))


def _ttv(inputs: Inputs) -> Drawn:
    T = _tensor(inputs)
    return {"T": T, "x": inputs.dense(T.shape[2])}, 2 * len(T.values)


def _gemv(inputs: Inputs) -> Drawn:
    n = inputs.extent(4096, order=2)
    width = inputs.width(n)
    return {"A": inputs.dense(n, width), "x": inputs.dense(width)}, 2 * n * width


def _gemm(inputs: Inputs) -> Drawn:
    n = inputs.extent(1024, order=2)
    width = inputs.width(n)
    return {"A": inputs.dense(n, n), "B": inputs.dense(n, width)}, 2 * n * n * width


def _contraction(inputs: Inputs) -> Drawn:
    n = inputs.extent(32, order=4)
    return {name: inputs.dense(n, n, n, n) for name in "AB"}, 2 * n**6


def _entrywise(inputs: Inputs) -> Drawn:
    n = inputs.extent(4_000_000)
    return {name: inputs.dense(n) for name in "abcde"}, 4 * n


def _jacobi(inputs: Inputs) -> Drawn:
    n = inputs.extent(3000, order=2)
    A = inputs.dense(n, inputs.width(n))
    return {"A": A}, 5 * A.size


def _graph_layer(inputs: Inputs) -> Drawn:
    A, width = inputs.matrix(side=48, rows=2**17), inputs.width(32)
    X, W = inputs.dense(A.shape[1], width), inputs.dense(width, width) * inputs.signs(width, width)
    return {"A": A, "X": X, "W": W}, 2 * width * (A.nnz + X.size)


JACOBI = "B(i,j) = 0.2 * (A(i,j) + A(i-1,j) + A(i+1,j) + A(i,j-1) + A(i,j+1))"
GRAPH_LAYER = "H(i,k) = maximum(sum(j, f, A(i,j) * X(j,f) * W(f,k)), 0)"

WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("spmv", "sparse", "y(i) = A(i,j) * x(j)", _spmv, KINDS),
        Workload("spmv_transposed", "sparse", "y(j) = A(i,j) * x(i)", _spmv_transposed, KINDS),
        Workload("spmm", "sparse", "Y(i,k) = A(i,j) * X(j,k)", _spmm, KINDS),
        Workload("sddmm", "sparse", "C(i,j) = A(i,j) * U(i,k) * V(j,k)", _sddmm, KINDS),
        Workload("spgemm", "sparse", "C(i,k) = A(i,j) * B(j,k)", _spgemm, KINDS),
        Workload("sum3", "sparse", "D(i,j) = A(i,j) + B(i,j) + C(i,j)", _sum3, KINDS),
        Workload("triangles", "sparse", "t = L(i,j) * L(i,k) * L(j,k)", _triangles, ("rmat",)),
        Workload("mttkrp", "sparse", "M(i,r) = T(i,j,k) * U(j,r) * V(k,r)", _mttkrp, ("skewed",)),
        Workload("ttv", "sparse", "M(i,j) = T(i,j,k) * x(k)", _ttv, ("skewed",)),
        Workload("gemv", "dense", "y(i) = A(i,j) * x(j)", _gemv),
        Workload("gemm", "dense", "C(i,k) = A(i,j) * B(j,k)", _gemm),
        Workload("gemm_f32", "dense", "C(i,k) = A(i,j) * B(j,k)", _gemm, dtype="f32", formula="gemm"),
        Workload("contraction", "dense", "C(a,b,c,d) = A(a,e,b,f) * B(d,f,c,e)", _contraction),
        Workload("entrywise", "dense", "y(i) = a(i) * b(i) + c(i) * d(i) + e(i)", _entrywise),
        Workload("jacobi", "dense", JACOBI, _jacobi),
        Workload("graph_layer", "graph", GRAPH_LAYER, _graph_layer, ("rmat",)),
        Workload("min_plus", "graph", "y(i) = min(j, A(i,j) + x(j))", _spmv, ("rmat",), fill=math.inf),
    )
}
