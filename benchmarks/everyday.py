"""A broad table of short programs, each with how it is written for NumPy or SciPy and for PyTorch."""

# The formulas take arrays of either library.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from benchmarks.inputs import Inputs
from benchmarks.workloads import Drawn, Workload

np: Any = import_module("numpy")
special: Any = import_module("scipy.special")
spatial: Any = import_module("scipy.spatial")


@dataclass(frozen=True)
class Everyday:
    kind: str
    dtype: str
    program: str
    """Empty where TEAL traces the NumPy code."""
    operands: str
    """Each as `A:4x5`, `A:sparse`, or `p:9<4` for integers below 4. An extent with `*` follows --scale."""
    numpy: Callable[..., Any]
    torch: Callable[..., Any] | None = None
    """Takes the module first."""


def _windows(X: Any, size: int) -> Any:
    return np.lib.stride_tricks.sliding_window_view(X, (size, size), (2, 3))


def _convolve(X: Any, W: Any) -> Any:
    return np.einsum("bchwpq,ocpq->bohw", _windows(X, W.shape[-1]), W, optimize=True)


def _padded(X: Any) -> Any:
    return np.pad(X, [(0, 0), (0, 0), (1, 1), (1, 1)])


def _product(dtype: str, left: str, right: str) -> Everyday:
    program = "C(b,i,k) = A(b,i,j) * B(b,j,k)" if left.count("x") == 2 else "C(i,k) = A(i,j) * B(j,k)"
    return Everyday(
        "products", dtype, program, f"A:{left} B:{right}", lambda A, B: A @ B, lambda t, A, B: A @ B
    )


def _function(dtype: str, name: str, numpy: Callable[[Any], Any]) -> Everyday:
    program = f"y(i) = {name}(x(i))"
    return Everyday(
        "functions", dtype, program, "x:3000000*", lambda x: numpy(x), lambda t, x: getattr(t, name)(x)
    )


def _jitted(dtype: str, operands: str, numpy: Callable[..., Any]) -> Everyday:
    return Everyday("jit", dtype, "", operands, numpy)


def _standardize(X: Any) -> Any:
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


def _diffuse(U: Any) -> Any:
    return U[1:-1, 1:-1] + 0.1 * (U[2:, 1:-1] + U[:-2, 1:-1] + U[1:-1, 2:] + U[1:-1, :-2] - 4 * U[1:-1, 1:-1])


def _iterate(A: Any, x: Any) -> Any:
    for _ in range(20):
        x = A @ x
        x = x / np.sqrt(x @ x)
    return x


_SOFTMAX = "m(b,i) = max(j, S(b,i,j)); E(b,i,j) = exp(S(b,i,j) - m(b,i)); s(b,i) = E(b,i,j)"

TABLE = {
    "exp": _function("f32", "exp", np.exp),
    "log": _function("f64", "log", np.log),
    "sin": _function("f64", "sin", np.sin),
    "erf": _function("f32", "erf", special.erf),
    "complex_exp": _function("c64", "exp", np.exp),
    "power": Everyday(
        "functions", "f32", "y(i) = x(i) ** 2.2", "x:3000000*", lambda x: x**2.2, lambda t, x: x**2.2
    ),
    "dot": Everyday(
        "reductions",
        "c128",
        "s = conj(x(i)) * y(i)",
        "x:1000000* y:1000000*",
        lambda x, y: np.vdot(x, y),
        lambda t, x, y: t.vdot(x, y),
    ),
    "column_max": Everyday(
        "reductions",
        "f32",
        "y(j) = max(i, A(i,j))",
        "A:3000*x1500",
        lambda A: A.max(0),
        lambda t, A: A.amax(0),
    ),
    "log_sum_exp": Everyday(
        "reductions",
        "f64",
        "m(i) = max(j, A(i,j)); y(i) = m(i) + log(sum(j, exp(A(i,j) - m(i))))",
        "A:3000*x700",
        lambda A: special.logsumexp(A, 1),
        lambda t, A: A.logsumexp(1),
    ),
    "unit_vectors": Everyday(
        "thin",
        "f32",
        "Y(i,k) = X(i,k) / sqrt(sum(j, X(i,j)**2))",
        "X:1000000*x3",
        lambda X: X / np.sqrt(np.einsum("ij,ij->i", X, X))[:, None],
        lambda t, X: X / X.norm(dim=1, keepdim=True),
    ),
    "thin_sum": Everyday(
        "thin",
        "f64",
        "C(i,j) = A(i,j) + B(i,j)",
        "A:300000*x6 B:300000*x6",
        lambda A, B: A + B,
        lambda t, A, B: A + B,
    ),
    "rotate": Everyday(
        "thin",
        "f64",
        "Y(i,k) = X(i,j) * R(k,j)",
        "X:500000*x3 R:3x3",
        lambda X, R: X @ R.T,
        lambda t, X, R: X @ R.T,
    ),
    "transpose": Everyday(
        "layout",
        "f32",
        "B(j,i) = A(i,j)",
        "A:2501*x1777",
        lambda A: A.T.copy(),
        lambda t, A: A.T.contiguous(),
    ),
    "planes": Everyday(
        "layout",
        "f32",
        "Y(c,h,w) = X(h,w,c)",
        "X:900*x1600x3",
        lambda X: X.transpose(2, 0, 1).copy(),
        lambda t, X: X.permute(2, 0, 1).contiguous(),
    ),
    "product_small": _product("f32", "100x100", "100x100"),
    "product_odd": _product("f64", "701*x613", "613x577"),
    "product_few_rows": _product("f32", "6x2000", "2000x1500*"),
    "product_complex": _product("c64", "500*x500", "500x500"),
    "product_batched": _product("f32", "500*x40x40", "500*x40x40"),
    "covariance": Everyday(
        "products", "f32", "G(j,k) = X(i,j) * X(i,k)", "X:80000*x48", lambda X: X.T @ X, lambda t, X: X.T @ X
    ),
    "distances": Everyday(
        "products",
        "f64",
        "D(i,j) = sqrt(sum(k, (X(i,k) - Y(j,k))**2))",
        "X:2000*x20 Y:1000x20",
        lambda X, Y: spatial.distance.cdist(X, Y),
        lambda t, X, Y: t.cdist(X, Y),
    ),
    "dense_layer": Everyday(
        "networks",
        "f32",
        "Y(i,k) = tanh(sum(j, X(i,j) * W(k,j)) + v(k) - 384)",
        "X:256*x384 W:1536x384 v:1536",
        lambda X, W, v: np.tanh(X @ W.T + (v - 384)),
        lambda t, X, W, v: t.nn.functional.linear(X, W, v - 384).tanh_(),
    ),
    "softmax": Everyday(
        "networks",
        "f32",
        f"{_SOFTMAX}; P(b,i,j) = E(b,i,j) / s(b,i)",
        "S:24*x300x300",
        lambda S: special.softmax(S, 2),
        lambda t, S: S.softmax(2),
    ),
    "attention": Everyday(
        "networks",
        "f32",
        f"S(b,i,j) = Q(b,i,d) * K(b,j,d) / 4; {_SOFTMAX}; O(b,i,d) = E(b,i,j) * V(b,j,d) / s(b,i)",
        "Q:16*x256x32 K:16*x256x32 V:16*x256x32",
        lambda Q, K, V: special.softmax(Q @ K.mT / 4, 2) @ V,
        lambda t, Q, K, V: t.nn.functional.scaled_dot_product_attention(
            Q[None], K[None], V[None], scale=0.25
        )[0],
    ),
    "convolution": Everyday(
        "networks",
        "f32",
        "Y(b,o,h,w) = X(b,c,h+p,w+q) * W(o,c,p,q)",
        "X:8*x32x64x64 W:48x32x3x3",
        _convolve,
        lambda t, X, W: t.nn.functional.conv2d(X, W),
    ),
    "convolution_padded": Everyday(
        "networks",
        "f32",
        "X: [B, C, M, N]; Y: [B, 256, M, N]; Y(b,o,h,w) = X(b,c,h+p-1,w+q-1) * W(o,c,p,q)",
        "X:2*x256x14x14 W:256x256x3x3",
        lambda X, W: _convolve(_padded(X), W),
        lambda t, X, W: t.nn.functional.conv2d(X, W, padding=1),
    ),
    "depthwise": Everyday(
        "networks",
        "f32",
        "Y(b,c,h,w) = X(b,c,h+p,w+q) * W(c,p,q)",
        "X:4*x64x80x80 W:64x3x3",
        lambda X, W: np.einsum("bchwpq,cpq->bchw", _windows(X, 3), W),
        lambda t, X, W: t.nn.functional.conv2d(X, W[:, None], groups=len(W)),
    ),
    "sparse_function": Everyday(
        "sparse", "f64", "B(i,j) = sin(A(i,j))", "A:sparse", lambda A: A.sin(), lambda t, A: A.sin()
    ),
    "sparse_transpose": Everyday("sparse", "f64", "B(j,i) = A(i,j)", "A:sparse", lambda A: A.T.tocsr()),
    "sparse_thin_product": Everyday(
        "sparse",
        "f32",
        "Y(i,k) = A(i,j) * X(j,k)",
        "A:sparse X:65536*x3",
        lambda A, X: A @ X,
        lambda t, A, X: A @ X,
    ),
    "gather_rows": Everyday(
        "indirect",
        "f32",
        "Y(i,k) = X(p(i), k)",
        "X:200000x24 p:150000*<200000",
        lambda X, p: X.take(p, 0),
        lambda t, X, p: X.index_select(0, p),
    ),
    "bin_totals": Everyday(
        "indirect",
        "f64",
        "h: [1000]; h(p(i)) = w(i)",
        "p:3000000*<1000 w:3000000*",
        lambda p, w: np.bincount(p, w, 1000),
    ),
    "nearest": Everyday(
        "indirect",
        "f64",
        "c(i) = argmin(j, sum(k, (X(i,k) - C(j,k))**2))",
        "X:60000*x10 C:50x10",
        lambda X, C: spatial.distance.cdist(X, C, "sqeuclidean").argmin(1),
        lambda t, X, C: t.cdist(X, C).argmin(1),
    ),
    "running_totals": Everyday(
        "loops",
        "f64",
        "for j: S(i,j) = S(i,j-1) + X(i,j)",
        "X:300*x8000",
        lambda X: X.cumsum(1),
        lambda t, X: X.cumsum(1),
    ),
    "power_method": Everyday(
        "loops",
        "f64",
        "n = 0; while n < 20 { y(i) = A(i,j) * x(j); x(i) = y(i) / sqrt(sum(j, y(j)**2)); n += 1 }; return x",
        "A:sparse x:65536*",
        _iterate,
    ),
    "standardize": _jitted("f32", "X:4000*x600", _standardize),
    "diffuse": _jitted("f64", "U:1500*x1200", _diffuse),
    "neighbour_scores": _jitted("f64", "A:sparse X:65536*x8", lambda A, X: (A @ X * X).sum(axis=1)),
}


def _draw(name: str, inputs: Inputs) -> Drawn:
    def operand(shape: str) -> Any:
        if shape == "sparse":
            return inputs.matrix(side=0, rows=2**16)
        shape, _, bound = shape.partition("<")
        extents = [inputs.extent(int(n[:-1])) if n[-1] == "*" else int(n) for n in shape.split("x")]
        return inputs.below(int(bound), *extents) if bound else inputs.dense(*extents)

    pairs = (each.split(":") for each in TABLE[name].operands.split())
    return {key: operand(shape) for key, shape in pairs}, 0


WORKLOADS = [
    Workload(name, "everyday", each.program, partial(_draw, name), ("uniform",), each.dtype)
    for name, each in TABLE.items()
]
