"""The operators that combine entries: reductions, normalizations and products."""

# This is NumPy code on stand-ins, whose types NumPy's stubs cannot follow.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from teal_xdsl.core.terms import identity
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import joining
from teal_xdsl.frontends.arrays.graph import axis_of
from teal_xdsl.frontends.arrays.reductions import operator_on
from teal_xdsl.frontends.onnx.entrywise_operators import centred
from teal_xdsl.frontends.onnx.reading import dtype_of
from teal_xdsl.frontends.onnx.table import OPERATORS, Known, operator
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import array_of, teal_dtype


def _extreme(function: Any, x: Any, axes: Any, keepdims: bool) -> Any:
    """That of no entries is the operator's identity."""
    dtype = teal_dtype(x.dtype)
    nothing = identity(operator_on(dtype, "maximum" if function is np.max else "minimum"), dtype).value
    return function(x, axes, keepdims=keepdims, **({} if x.size else {"initial": nothing}))


def _log_sum_exp(x: Any, axes: Any, keepdims: bool) -> Any:
    top = _extreme(np.max, x, axes, True)
    top = np.where(np.isfinite(top), top, 0)
    total = np.log(np.sum(np.exp(x - top), axes, keepdims=True)) + top
    return total if keepdims else np.squeeze(total, axes)


def _reduction(function: Any) -> Any:
    def reduced(x: Any, axes: Known = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Any:
        listed = tuple(axes or (() if noop_with_empty_axes else range(x.ndim)))
        return function(x, listed, keepdims=bool(keepdims)).astype(x.dtype, copy=False)

    return reduced


_REDUCTIONS: dict[str, Any] = {
    "Sum": np.sum,
    "Prod": np.prod,
    "Mean": np.mean,
    "Max": partial(_extreme, np.max),
    "Min": partial(_extreme, np.min),
    "L1": lambda x, axes, keepdims: np.sum(abs(x), axes, keepdims=keepdims),
    "L2": lambda x, axes, keepdims: np.sqrt(np.sum(x**2, axes, keepdims=keepdims)),
    "SumSquare": lambda x, axes, keepdims: np.sum(x**2, axes, keepdims=keepdims),
    "LogSum": lambda x, axes, keepdims: np.log(np.sum(x, axes, keepdims=keepdims)),
    "LogSumExp": _log_sum_exp,
}
OPERATORS.update({f"Reduce{name}": _reduction(function) for name, function in _REDUCTIONS.items()})


def _position(function: Any) -> Any:
    def position(x: Any, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Any:
        found = function(np.flip(x, axis) if select_last_index else x, axis, keepdims=bool(keepdims))
        return x.shape[axis] - 1 - found if select_last_index else found

    return position


OPERATORS.update(ArgMax=_position(np.argmax), ArgMin=_position(np.argmin))


@operator("CumSum")
def running_sum(x: Any, axis: Known, exclusive: int = 0, reverse: int = 0) -> Any:
    axis = axis_of(np.ravel(axis)[0].item(), x.ndim)
    total = np.cumsum(np.flip(x, axis) if reverse else x, axis, x.dtype)
    if exclusive:
        total = StandIn(
            joining.padded(array_of(total), [(1, -1) if n == axis else (0, 0) for n in range(x.ndim)], 0)
        )
    return np.flip(total, axis) if reverse else total


def _shifted(x: Any, axis: int | None, opset: int) -> tuple[Any, tuple[int, ...]]:
    """So that the largest is 0. Before operator set 13 a softmax ran over all the axes from one on."""
    first = axis_of((-1 if opset >= 13 else 1) if axis is None else axis, x.ndim)
    axes = (first,) if opset >= 13 else tuple(range(first, x.ndim))
    return x - _extreme(np.max, x, axes, True), axes


@operator("Softmax")
def softmax(x: Any, axis: int | None = None, *, opset: int) -> Any:
    shifted, axes = _shifted(x, axis, opset)
    weights = np.exp(shifted)
    return weights / np.sum(weights, axes, keepdims=True)


@operator("LogSoftmax")
def log_softmax(x: Any, axis: int | None = None, *, opset: int) -> Any:
    shifted, axes = _shifted(x, axis, opset)
    return shifted - np.log(np.sum(np.exp(shifted), axes, keepdims=True))


def by_channel(values: Any, x: Any) -> Any:
    return values.reshape(-1, *[1] * (x.ndim - 2))


def _normalized(x: Any, first_axis: int, epsilon: float) -> tuple[Any, Any, Any]:
    """With the mean, and the inverse of the standard deviation."""
    axes = tuple(range(axis_of(first_axis, x.ndim), x.ndim))
    mean = np.mean(x, axes, keepdims=True)
    inverse = 1 / np.sqrt(np.mean((x - mean) ** 2, axes, keepdims=True) + epsilon)
    return (x - mean) * inverse, mean, inverse


@operator("LayerNormalization")
def layer_norm(
    x: Any, scale: Any, bias: Any = None, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    y, *statistics = _normalized(x, axis, epsilon)
    stashed = (each.astype(dtype_of(stash_type, "its mean")) for each in statistics)
    return y * scale if bias is None else y * scale + bias, *stashed


@operator("InstanceNormalization")
def instance_norm(x: Any, scale: Any, bias: Any, epsilon: float = 1e-5) -> Any:
    return _normalized(x, 2, epsilon)[0] * by_channel(scale, x) + by_channel(bias, x)


@operator("GroupNormalization")
def group_norm(
    x: Any, scale: Any, bias: Any, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Any:
    y = _normalized(x.reshape(len(x), num_groups, x.shape[1] // num_groups, *x.shape[2:]), 2, epsilon)[0]
    scale, bias = (by_channel(np.repeat(each, x.shape[1] // each.size), x) for each in (scale, bias))
    return y.reshape(x.shape) * scale + bias


@operator("BatchNormalization")
def batch_norm(
    x: Any,
    scale: Any,
    bias: Any,
    mean: Any,
    variance: Any,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    *,
    outputs: int,
) -> Any:
    if training_mode or outputs > 1 or not spatial:
        raise TealError("only inference with one mean for each channel is supported")
    factor = scale / np.sqrt(variance + epsilon)
    return x * by_channel(factor.astype(x.dtype), x) + by_channel((bias - mean * factor).astype(x.dtype), x)


@operator("Gemm")
def gemm(
    a: Any, b: Any, c: Any = None, alpha: float = 1.0, beta: float = 1.0, transA: int = 0, transB: int = 0
) -> Any:
    product = (a.mT if transA and a.ndim > 1 else a) @ (b.T if transB else b)
    product = product if alpha == 1 else alpha * product
    return (product if c is None or not beta else product + (c if beta == 1 else beta * c)).astype(
        a.dtype, copy=False
    )


@operator("MatMulInteger")
def integer_product(a: Any, b: Any, a_zero: Any = None, b_zero: Any = None) -> Any:
    by_row = a_zero[:, None] if a_zero is not None and a_zero.ndim == 1 and a.ndim > 1 else a_zero
    return centred(a, by_row) @ centred(b, b_zero)


@operator("Einsum")
def einsum(*operands: Any, equation: str) -> Any:
    return np.einsum(equation, *operands)
