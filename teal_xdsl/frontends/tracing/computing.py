"""NumPy's functions that compute: reductions, products and the like."""

# These take whatever NumPy's functions do, so the table's lambdas have no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from math import prod
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import entrywise, gathering, reductions, shapes
from teal_xdsl.frontends.arrays.graph import Array, axes_of, axis_of, constant
from teal_xdsl.frontends.arrays.windows import Window, patches
from teal_xdsl.frontends.einsum.subscripts import broadcast_extents, from_sublists, parse_subscripts
from teal_xdsl.frontends.tracing import ufuncs
from teal_xdsl.frontends.tracing.arranging import traced
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import View, array_of, arrays_of, teal_dtype


def _inexact(a: Any, dtype: Any = None) -> Any:
    a = traced(a)
    return a.astype(dtype or (a.dtype if a.dtype.kind in "fc" else float))


def _totalling(ufunc: Any) -> Callable[..., Array]:
    def total(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        return ufuncs.reduce(ufunc, a, axis, dtype, keepdims, initial, where)

    return total


def _choosing(ufunc: Any) -> Callable[..., Array]:
    def chosen(
        a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
    ) -> Array:
        return ufuncs.reduce(ufunc, a, axis, None, keepdims, initial, where)

    return chosen


def _position(rank: str, a: Any, axis: int | None = None, *, keepdims: bool = False) -> Array:
    array = array_of(a)
    if axis is not None:
        return reductions.position_of(rank, array, axis_of(axis, array.ndim), keepdims)
    found = reductions.position_of(rank, shapes.reshape(array, [-1]), 0)
    return shapes.reshape(found, [1] * array.ndim) if keepdims else found


def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    array = array_of(_inexact(a, dtype))
    return StandIn(reductions.mean(array, axes_of(axis, array.ndim), keepdims))


def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = traced(a), traced(weights)
    if weights.shape != a.shape:
        weights = weights.reshape([-1 if n == axis_of(axis, a.ndim) else 1 for n in range(a.ndim)])
    return np.sum(a * weights, axis, keepdims=keepdims) / np.sum(weights, axis, keepdims=keepdims)


def _squared_size(a: Any) -> Any:
    return a.real**2 + a.imag**2 if a.dtype.kind == "c" else a**2


def var(a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    a = _inexact(a, dtype)
    total = np.sum(_squared_size(a - mean(a, axis, keepdims=True)), axis, keepdims=keepdims)
    count = max(prod(a.shape[n] for n in axes_of(axis, a.ndim)) - ddof, 0)
    return total / StandIn(reductions.count(count, teal_dtype(total.dtype)))


def std(a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    return np.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


def cov(m: Any, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Any:
    rows = np.atleast_2d(traced(m) if rowvar else traced(m).T)
    rows = rows.astype(np.result_type(rows.dtype, float))
    centred = rows - mean(rows, 1, keepdims=True)
    return np.squeeze(
        centred @ np.conj(centred.T) / (rows.shape[1] - (int(not bias) if ddof is None else ddof))
    )


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = _inexact(x)
    axes = axes_of(axis, x.ndim)
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return np.sqrt(np.sum(_squared_size(x), axes, keepdims=keepdims))
    extreme = np.max if isinstance(ord, str) or ord > 0 else np.min
    if len(axes) == 2 and ord in (1, -1, np.inf, -np.inf):
        return extreme(np.sum(abs(x), axes[abs(ord) != 1], keepdims=True), axes, keepdims=keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        raise TealError(f"the matrix norm of order {ord} cannot be traced; call it outside the function")
    if abs(ord) == np.inf:
        return extreme(abs(x), axes, keepdims=keepdims)
    if ord == 0:
        return np.sum((x != 0).astype(abs(x).dtype), axes, keepdims=keepdims)
    return np.sum(abs(x) ** ord, axes, keepdims=keepdims) ** (1 / ord)


def where(condition: Any, x: Any = None, y: Any = None) -> Array:
    if x is None or y is None:
        raise TealError("the shape of np.where(mask) depends on the data; use np.where(mask, a, b)")
    return entrywise.where(array_of(condition), *arrays_of(x, y))


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = StandIn(where(condition, choice, default))
    return default


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    a = traced(a).copy()
    for bound, ufunc in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        a = a if bound is None else ufunc(a, bound)
    return a


def around(a: Any, decimals: int = 0) -> Any:
    a = traced(a)
    if a.dtype.kind not in "fc" and decimals >= 0:
        return a.copy()
    scale = 10.0 ** abs(decimals)
    return (np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale).astype(a.dtype)


def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if (x := traced(x)).dtype.kind != "f":
        if x.dtype.kind == "c":
            raise TealError("nan_to_num cannot be traced on complex numbers")
        return x.copy()
    largest = np.finfo(x.dtype).max
    replaced = [nan, largest if posinf is None else posinf, -largest if neginf is None else neginf]
    return select([np.isnan(x), x == np.inf, x == -np.inf], replaced, x)


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    a, b = traced(a), _inexact(b)
    return ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = traced(a)
    edge = [1 if each == axis_of(axis, a.ndim) else size for each, size in enumerate(a.shape)]
    parts = [
        e if np.ndim(e) else np.broadcast_to(traced(e), edge) for e in (prepend, a, append) if e is not None
    ]
    a = np.concatenate(parts, axis)
    for _ in range(n):
        later, earlier = (
            StandIn(shapes.along(array_of(a), axis, part)) for part in (slice(1, None), slice(-1))
        )
        a = np.not_equal(later, earlier) if a.dtype == bool else np.subtract(later, earlier)
    return a


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y = np.moveaxis(traced(y), axis, -1)
    steps = dx if x is None else diff(traced(x) if np.ndim(x) == 1 else np.moveaxis(traced(x), axis, -1))
    return np.sum(steps * (y[..., 1:] + y[..., :-1]) / 2, -1)


def bincount(x: Any, weights: Any = None, minlength: int = 0) -> Array:
    if not minlength or traced(x).ndim != 1:
        raise TealError(
            "the length of np.bincount depends on the data; give a vector, and minlength above its largest"
        )
    values = constant(1, DType.I64) if weights is None else array_of(weights, DType.F64)
    empty = replace(constant(0, values.dtype, (operator.index(minlength),)), name="bincount")
    return gathering.scatter("add", empty, [array_of(x)], values, wraps=False)


def einsum(*arguments: Any, dtype: Any = None, optimize: Any = False) -> Any:
    text, operands = (
        (arguments[0], arguments[1:]) if isinstance(arguments[0], str) else from_sublists(arguments)
    )
    arrays = (
        [array_of(each, teal_dtype(dtype)) for each in operands]
        if dtype
        else arrays_of(*map(traced, operands))
    )
    inputs, output = parse_subscripts(text, [each.ndim for each in arrays])
    broadcast_extents(inputs, [each.shape for each in arrays])
    if len(operands) == 1 and not dtype and set(inputs[0]) == set(output):  # NumPy gives a view.
        return traced(operands[0]).viewed(View(lambda a: reductions.contract([(a, inputs[0])], output), None))
    return reductions.contract(list(zip(arrays, inputs, strict=True)), output)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Array:
    left, right = arrays_of(traced(a), traced(b))
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    first, second = (axes_of(each, array.ndim) for each, array in zip(pair, (left, right), strict=True))
    if [left.shape[n] for n in first] != [right.shape[n] for n in second]:
        raise TealError(
            f"the shapes {left.shape} and {right.shape} do not agree along the axes that are summed"
        )
    labels = [first[second.index(n)] if n in second else left.ndim + n for n in range(right.ndim)]
    free = [label for label in (*range(left.ndim), *labels) if label not in first]
    return reductions.contract([(left, range(left.ndim)), (right, labels)], free)


def dot(a: Any, b: Any) -> Array:
    return tensordot(a, b, (-1, -min(np.ndim(b), 2)) if np.ndim(a) and np.ndim(b) else 0)


def kron(a: Any, b: Any) -> Any:
    order = max(np.ndim(a), np.ndim(b))
    first, second = ((1,) * (order - np.ndim(each)) + np.shape(each) for each in (a, b))
    left = traced(a).reshape([size for own in first for size in (own, 1)])
    right = traced(b).reshape([size for own in second for size in (1, own)])
    return (left * right).reshape([m * n for m, n in zip(first, second, strict=True)])


def cross(a: Any, b: Any) -> Any:
    a, b = traced(a), traced(b)
    if a.shape[-1:] != (3,) or b.shape[-1:] != (3,):
        raise TealError(
            f"np.cross can be traced on vectors of length 3, but the shapes are {a.shape} and {b.shape}"
        )
    return np.stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], -1)


def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    window, signal = sorted(arrays_of(traced(v), traced(a)), key=lambda each: each.size)
    reach = window.size - 1
    widths = {"full": (reach, reach), "same": (reach - reach // 2, reach // 2), "valid": (0, 0)}
    if signal.ndim != 1 or window.ndim != 1 or mode not in widths or reach < 0:
        raise TealError("np.convolve takes two vectors with entries, and the mode full, same or valid")
    sliding = patches(
        signal, {0: Window(window.size, signal.size + sum(widths[mode]) - reach, before=widths[mode][0])}, 0
    )
    return reductions.matmul(sliding, shapes.along(window, 0, slice(None, None, -1)))


def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    if np.size(a) < np.size(v):
        return np.conj(correlate(v, a, mode))[::-1]
    return StandIn(convolve(a, np.conj(traced(v))[::-1], mode))


def matrix_power(a: Any, n: int) -> Any:
    if n < 1:
        raise TealError("np.linalg.matrix_power can be traced for positive powers")
    half = matrix_power(a, n // 2) if n > 1 else None
    return traced(a).copy() if half is None else reduce(operator.matmul, [half, half, a][: 2 + n % 2])


def _ignoring_nan(function: Callable[..., Any], nothing: float) -> Callable[..., Any]:
    return lambda a, *rest, **options: function(
        np.where(np.isnan(a), nothing, a) if a.dtype.kind in "fc" else a, *rest, **options
    )


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.sum: _totalling(np.add),
    np.prod: _totalling(np.multiply),
    **dict.fromkeys([np.max, np.amax], _choosing(np.maximum)),
    **dict.fromkeys([np.min, np.amin], _choosing(np.minimum)),
    np.any: _choosing(np.logical_or),
    np.all: _choosing(np.logical_and),
    np.nansum: _ignoring_nan(np.sum, 0),
    np.nanmean: lambda a, axis=None, keepdims=False: (
        np.nansum(a, axis, keepdims=keepdims) / np.sum(a == a, axis, _inexact(a).dtype, keepdims=keepdims)
    ),
    np.argmax: partial(_position, "highest"),
    np.argmin: partial(_position, "lowest"),
    np.cumsum: lambda a, axis=None, dtype=None: ufuncs.accumulate(np.add, a, axis, dtype),
    np.cumprod: lambda a, axis=None, dtype=None: ufuncs.accumulate(np.multiply, a, axis, dtype),
    np.count_nonzero: lambda a, axis=None, keepdims=False: np.sum(a != 0, axis, keepdims=keepdims),
    np.ptp: lambda a, axis=None, keepdims=False: (
        np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)
    ),
    np.trace: lambda a, offset=0, axis1=0, axis2=1, dtype=None: np.sum(
        np.diagonal(a, offset, axis1, axis2), -1, dtype
    ),
    np.real: lambda val: traced(val).real,
    np.imag: lambda val: traced(val).imag,
    np.angle: lambda z: np.arctan2(z.imag, z.real),
    np.round: around,
    np.allclose: lambda a, b, rtol=1e-5, atol=1e-8: np.all(isclose(a, b, rtol, atol)),
    np.polyval: lambda p, x: reduce(lambda total, next: total * x + next, p, np.zeros_like(traced(x))),
    np.outer: lambda a, b: tensordot(np.ravel(a), np.ravel(b), 0),
    np.inner: lambda a, b: tensordot(a, b, (-1, -1) if np.ndim(a) and np.ndim(b) else 0),
    np.vdot: lambda a, b: dot(np.conj(traced(a)).ravel(), np.ravel(b)),
    np.linalg.norm: norm,
    np.linalg.matrix_power: matrix_power,
    np.linalg.multi_dot: lambda arrays: reduce(operator.matmul, map(traced, arrays)),
}
for _function in (
    *(around, average, bincount, clip, convolve, correlate, cov, cross, diff, dot, einsum, isclose, kron),
    *(mean, nan_to_num, select, std, tensordot, trapezoid, var, where),
):
    FUNCTIONS[getattr(np, _function.__name__)] = _function
