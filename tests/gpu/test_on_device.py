"""Programs give on a device what NumPy does, from PTX that `ptxas` takes without spilling."""

# ruff: noqa: E501

import inspect
import re
import shutil
import subprocess

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp

import teal_xdsl as teal
from teal_xdsl.backend.llvm import upstream

rng = np.random.default_rng(0)
N = 300
SKEWED = sp.random_array((N, N), density=0.015, rng=rng).toarray()
SKEWED[7], SKEWED[8:40] = rng.random(N), 0
VALUES = {
    "A": sp.csr_array(SKEWED),
    "B": sp.random_array((N, N), density=0.03, format="csr", rng=rng),
    "H": teal.tensor(SKEWED, "dcsr"),
    "L": sp.csr_array(np.tril(SKEWED) + 9 * np.eye(N)),
    "x": rng.random(N),
    "z": rng.random(N) + 1j * rng.random(N),
    "p": rng.integers(20, size=N),
    "X": rng.random((N, 19)),
    "W": rng.random((19, 70)),
    "T": rng.random((20_000, 3)),
    "a": rng.integers(-128, 128, size=(33, 41), dtype=np.int8),
    "F": rng.random((2, 20, 2000), np.float32),
}
# A program, its answer, and what its plan or its PTX must hold.
PROGRAMS = {
    "entrywise": ("Y(i,k) = exp(X(i,k)) * sin(x(i))", lambda X, x: np.exp(X) * np.sin(x)[:, None], r"spread\(i, k"),
    "spmv": ("y(i) = B(i,j) * x(j)", lambda B, x: B @ x, "shfl.sync"),
    "skewed spmv": ("y(i) = A(i,j) * x(j)", lambda A, x: A @ x, "balance"),
    "transposed spmv": ("y(j) = B(i,j) * x(i)", lambda B, x: x @ B, r"(atom|red)\."),
    "hypersparse": ("y(i) = max(j, H(i,j) * x(j))", lambda H, x: (SKEWED * x).max(1), "spread"),
    "skewed spmm": ("Y(i,k) = A(i,j) * X(j,k)", lambda A, X: A @ X, "balance"),
    "sddmm": ("C(i,j) = A(i,j) * X(i,k) * X(j,k)", lambda A, X: SKEWED * (X @ X.T), "balance"),
    "spgemm": ("C(i,k) = A(i,j) * B(j,k)", lambda A, B: SKEWED @ B, "workspace"),
    "transposed sum": ("C(i,j) = A(i,j) + B(j,i)", lambda A, B: SKEWED + B.T, "spread"),
    "sorted": ("C: [20, 300] dcsr; C(p(i), j) = B(i,j)", lambda p, B: (p == np.arange(20)[:, None]) @ B, "spread"),
    "recurrences": ("for t: H(t,k) = H(t-1,k) + X(t,k)", lambda X: X.cumsum(0), r"spread\(k"),
    "complex sum": ("s = z(i) * z(i)", lambda z: z @ z, "spread"),
    "few long sums": ("m(k) = mean(i, T(i,k))", lambda T: T.mean(0), "split"),
    "gemm": ("Y(i,l) = tanh(sum(k, X(i,k) * W(k,l)))", lambda X, W: np.tanh(X @ W), "mma.*f64"),
    "bytes": ("C(i,k) = i32(a(i,j)) * i32(a(k,j))", lambda a: a.astype(np.int32) @ a.T, "mma.*s8"),
    "batches": ("C(b,i,k) = F(b,i,j) * F(b,k,j)", lambda F: F.astype(float) @ F.transpose(0, 2, 1), r"\.shared"),
    "min-plus": ("D(i,l) = min(k, X(i,k) + W(k,l))", lambda X, W: (X[:, :, None] + W).min(1), r"\.shared"),
    "scatter": ("h: [20]; h(n) = 0; h(p(i)) max= x(i)", lambda p, x: [x[p == n].max() for n in range(20)], "atom"),
    "argmax": ("c(i) = argmax(k, X(i,k))", lambda X: X.argmax(1), "shfl.sync"),
    "solve": (
        "for i: y(i) = (x(i) - sum(j, L(i,j) * y(j) * (j < i))) / L(i,i)",
        lambda L, x: scipy.linalg.solve_triangular(L.toarray(), x, lower=True),
        "runs in one device thread",
    ),
    "loop": (
        "while sum(i, x(i)) > 1 { x(i) = B(i,j) * x(j) / 20 }; return x",
        lambda B, x: next(y for y in (sp.linalg.matrix_power(B / 20, n) @ x for n in range(9)) if y.sum() <= 1),
        "while",
    ),
}  # fmt: skip


def dense(result):
    return result.to_numpy() if hasattr(result, "to_numpy") else result


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_gives_what_numpy_does(device, name, tmp_path):
    source, reference, mark = PROGRAMS[name]
    operands = {name: VALUES[name] for name in inspect.signature(reference).parameters}
    kernel = teal.compile(source, device=device)
    result = dense(kernel(**operands))
    np.testing.assert_allclose(result, reference(**operands), rtol=2e-6 if name == "batches" else 1e-12)
    (tmp_path / "k.ptx").write_text(ptx := kernel.emit("ptx", **operands))
    assert re.search(mark, kernel.explain(**operands) + ptx)
    if shutil.which("ptxas"):
        command = ["ptxas", "-arch=sm_80", "-v", "-o", "k.cubin", "k.ptx"]
        report = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stderr
        assert not re.search(r"[1-9]\d* bytes spill", report)


@pytest.mark.skipif(not upstream.is_installed(), reason="needs upstream's tools")
@pytest.mark.parametrize("stage", ["mlir-gpu", "mlir-llvm"])
def test_upstream_takes_the_stages(stage):
    kernel = teal.compile("Y(i,l) = X(i,k) * W(k,l); s = Y(i,l) * x(i)\nreturn Y, s", device="cuda")
    text = kernel.emit(stage, **{name: VALUES[name] for name in "XWx"})
    process = subprocess.run([upstream.find_tool("mlir-opt")], input=text, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[:2000]


def test_single_precision_takes_tensor_cores_only_if_allowed(device):
    X, W = (VALUES[name].astype(np.float32) for name in "XW")
    for precision, least, most in (("full", 0, 1e-6), ("tf32", 1e-5, 1e-3)):
        result = teal.compile("Y(i,l) = X(i,k) * W(k,l)", device=device, precision=precision)(X=X, W=W)
        assert least <= np.abs(result / (X.astype(float) @ W) - 1).max() <= most


@pytest.mark.parametrize(
    "schedule",
    ["none", "spread(i, k)", "reorder(j, i, k); spread(j)", "parallelize(i); vectorize(k, 4); unroll(j, 2)"],
)
def test_a_schedule_changes_only_the_speed(device, schedule):
    B, X = VALUES["B"], VALUES["X"]
    schedule = f"reorder(i, k, j); {schedule}" if schedule == "spread(i, k)" else schedule
    result = teal.compile("Y(i,k) = B(i,j) * X(j,k)", schedule=schedule, device=device)(B=B, X=X)
    np.testing.assert_allclose(result, B @ X)


def test_a_sum_has_the_same_bits_on_each_call_and_keeps_its_digits(device):
    x, kernel = np.full(300_000, 0.1, np.float32), teal.compile("s = x(i)", device=device)
    assert kernel(x=x) == kernel(x=x) == pytest.approx(30_000, rel=1e-6)


def test_empty_operands(device):
    kernel = teal.compile("C(i,j) = A(i,j) + B(i,j); y(i) = C(i,j) * x(j); return C, y", device=device)
    for rows, columns in ((0, 4), (4, 0), (4, 4)):
        empty = sp.csr_array((rows, columns))
        C, y = kernel(A=empty, B=empty, x=np.ones(columns))
        assert (C.shape, C.nnz, y.tolist()) == ((rows, columns), 0, [0] * rows)


def test_mistakes_are_named(device):
    with pytest.raises(teal.TealError, match="subscript 5000 is outside x"):
        teal.compile("y(i) = x(p(i))", device=device)(x=VALUES["x"], p=np.array([0, 5000]))
    with pytest.raises(teal.TealError, match="the device is out of memory"):
        teal.compile("T: [3000000, 3000000]; T(i,j) = a * i * j; s = T(i,j)", schedule="none", device=device)(
            a=1.0
        )
    with pytest.raises(teal.TealError, match="unknown device 'gpu'"):
        teal.compile("y(i) = x(i)", device="gpu")
    with pytest.raises(teal.TealError, match="it is a step for a GPU"):
        teal.compile("y(i) = x(i)", schedule="spread(i)")(x=VALUES["x"])
