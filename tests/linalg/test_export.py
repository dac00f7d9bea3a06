"""What `teal-to-linalg` writes: upstream's sparsifier is a second oracle, and TEAL reads it back."""

import numpy as np
import pytest

import teal_xdsl as teal
from benchmarks.contenders.with_sparsifier import Sparsified
from teal_xdsl.errors import TealError
from tests.affine.kernels import transform
from tests.linalg.running import run_ir

rng = np.random.default_rng(0)
A, B, T = (rng.integers(-4, 5, s) * (rng.random(s) < 0.4) * 1.0 for s in ((6, 6), (6, 6), (6, 6, 6)))
U, x = rng.random((6, 6)), rng.random(6)
K = A.astype(np.int32)
DATA = {"A": A, "B": B, "T": T, "U": U, "x": x, "K": K, "w": x[:3], "a": np.float64(1.5)}

CASES = [
    ("y(i) = a * A(i,j) * x(j) + x(i)", "a A:csr x", 1.5 * A @ x + x),
    ("y(i) = A(i,j) * x(j)", "A:csc x", A @ x),
    ("y(i) = A(i,j) * x(j)", "A:bsr(2,3) x", A @ x),
    ("C(i,k) = A(i,j) * B(j,k)", "A:csr B:csr", A @ B),
    ("C(i,j) = A(i,j) - abs(B(i,j)) / 2", "A:dcsr B:csr", A - abs(B) / 2),
    ("C(i,j) = A(i,j) * B(i,j)", "A:csr B:csc", A * B),
    ("C(i,j) = A(i,j) * U(i,k) * U(j,k)", "A:csr U", A * (U @ U.T)),
    ("M(i,r) = T(i,j,k) * U(j,r) * U(k,r)", "T:csf U", np.einsum("ijk,jr,kr->ir", T, U, U)),
    ("s = K(i,j) * (i > j)", "K:csr", np.tril(K, -1).sum()),
    ("y(i) = exp(sum(j, A(i,j))) / max(k, U(i,k) - x(k))", "A:csr U x", np.exp(A.sum(1)) / (U - x).max(1)),
    ("s = x(i); y(i) = where(x(i) > 0.5, x(i) / s, 0)", "x", np.where(x > 0.5, x / x.sum(), 0)),
    ("y(i) = x(i+k) * w(k)", "x w", np.correlate(x, x[:3])),
]


def operands_of(listing):
    pairs = (each.partition(":")[::2] for each in listing.split())
    return {name: teal.tensor(DATA[name], format) if format else DATA[name] for name, format in pairs}


def exported(program, operands):
    return transform(teal.compile(program).emit("mlir", **operands), "teal-to-linalg")


def dense(result):
    return result.to_numpy() if isinstance(result, teal.Tensor) else result


@pytest.mark.upstream
@pytest.mark.parametrize(("program", "listing", "expected"), CASES)
def test_upstream_s_sparsifier_agrees_with_teal_and_numpy(program, listing, expected):
    operands = operands_of(listing)
    kernel = Sparsified(program, operands)
    np.testing.assert_allclose(dense(kernel.export(kernel())), expected)
    np.testing.assert_allclose(dense(teal.evaluate(program, **operands)), expected)


@pytest.mark.parametrize(("program", "listing", "expected"), [CASES[0], *CASES[-3:]])
def test_an_export_is_read_back(program, listing, expected, scratch):
    operands = {name: dense(each) for name, each in operands_of(listing).items()}
    np.testing.assert_allclose(run_ir(exported(program, operands_of(listing)), **operands), expected)


def test_each_reduction_scope_is_one_generic():
    text = exported("y(i) = A(i,j) * x(j) + max(k, U(i,k))", operands_of("A:csr x U"))
    assert (text.count("linalg.generic"), text.count('"reduction"')) == (3, 2)


@pytest.mark.parametrize(
    ("program", "listing", "reason"),
    [
        ("y(i) = max(j, A(i,j))", "A:csr", "a reduction by maximum"),
        ("C(i,j) = exp(A(i,j)) * U(i,j)", "A:csr U", "the operator exp"),
        ("C(i,j) = A(i,j) / U(i,j)", "A:csr U", "the operator div"),
        ("C(i,k) = A(j,i) * B(j,k)", "A:csr B:csr", "in another order than A"),
        ("C(i,j) = A(i,j) + x(i)", "A:csr x", "broadcast along j"),
        ("C(i,j) = A(i,j) * A(j,i)", "A:csr", "its own transpose"),
        ("y(i) = A(i,i)", "A:csr", "a diagonal"),
        ("y(i) = x(i) + x(i-1)", "x", "may lie outside x"),
        ("C: csr fill 1\nC(i,j) = U(i,j)", "U", "the fill 1.0 of C"),
    ],
)
def test_what_upstream_cannot_express_is_a_located_error(program, listing, reason):
    with pytest.raises(TealError, match=rf":\d+:\d+: error: upstream's sparsifier cannot express .*{reason}"):
        exported(program, operands_of(listing))
