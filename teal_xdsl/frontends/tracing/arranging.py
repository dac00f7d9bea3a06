"""NumPy's functions that make arrays and move their entries about."""

# These take whatever NumPy's functions do, so the table's lambdas have no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

import operator
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import gathering, joining, shapes
from teal_xdsl.frontends.arrays.entrywise import broadcast, common_shape, where
from teal_xdsl.frontends.arrays.graph import Array, axes_of, axis_of, constant, from_coordinates
from teal_xdsl.frontends.arrays.windows import Window, patches
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import Value, View, array_of, arrays_of, sample_of, teal_dtype


def traced(value: Any) -> Any:
    return value if isinstance(value, StandIn) else StandIn(array_of(value))


def _sizes(shape: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if np.ndim(shape) else [shape]))


def _flat_unless(a: Any, axis: int | None) -> tuple[Any, int]:
    return (traced(a).reshape(-1), 0) if axis is None else (traced(a), axis_of(axis, traced(a).ndim))


def _along(a: Any, axis: int, item: Any) -> Any:
    return a[(*[slice(None)] * axis, item)]


def full_like(a: Any, fill_value: Any, dtype: Any = None, order: str = "K", shape: Any = None) -> Array:
    sizes = traced(a).shape if shape is None else _sizes(shape)
    return broadcast(array_of(fill_value, teal_dtype(traced(a).dtype if dtype is None else dtype)), sizes)


def _filled_like(value: int) -> Callable[..., Array]:
    return lambda a, dtype=None, order="K", shape=None: full_like(a, value, dtype, order, shape)


def _filled(value: int) -> Callable[..., Array]:
    return lambda shape, dtype=None, order="C": full_like(0.0, value, dtype, order, shape)


def array(a: Any, dtype: Any = None, *, copy: bool | None = True, order: Any = None) -> Any:
    return traced(a).astype(traced(a).dtype if dtype is None else dtype, copy=bool(copy))


def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(traced(a).ndim))
    first, second = axis_of(axis1, len(order)), axis_of(axis2, len(order))
    order[first], order[second] = second, first
    return traced(a).transpose(order)


def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    moving, places = _sizes(source), _sizes(destination)
    forth, back = (
        partial(shapes.move_axes, sources=s, places=p) for s, p in ((moving, places), (places, moving))
    )
    return traced(a).viewed(View(forth, lambda _, new: back(new)))


def squeeze(a: Any, axis: Any = None) -> Any:
    return traced(a).reshape(shapes.without_axes(array_of(a), axis if axis is None else _sizes(axis)).shape)


def expand_dims(a: Any, axis: Any) -> Any:
    return traced(a).reshape(shapes.with_axes(array_of(a), _sizes(axis)).shape)


def _at_least(order: int, a: Any) -> Any:
    return traced(a).reshape((1,) * (order - traced(a).ndim) + traced(a).shape)


def flip(m: Any, axis: Any = None) -> Any:
    axes = axes_of(axis, traced(m).ndim)
    return traced(m)[tuple(slice(None, None, -1 if n in axes else 1) for n in range(traced(m).ndim))]


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    if axis is None:
        return roll(traced(a).reshape(-1), shift, 0).reshape(traced(a).shape)
    rolled = array_of(a)
    for by, along in np.broadcast(_sizes(shift), _sizes(axis)):
        cut = -int(by) % max(rolled.shape[axis_of(int(along), rolled.ndim)], 1)
        parts = [shapes.along(rolled, int(along), part) for part in (slice(cut, None), slice(cut))]
        rolled = joining.concatenate(parts, int(along))
    return StandIn(rolled)


def concatenate(arrays: Any, axis: int | None = 0, dtype: Any = None) -> Array:
    parts = arrays_of(*(_flat_unless(each, axis)[0] for each in arrays))
    joined = joining.concatenate(parts, axis or 0)
    return joined if dtype is None else array_of(Value(joined), teal_dtype(dtype))


def stack(arrays: Any, axis: int = 0) -> Array:
    return concatenate([expand_dims(each, axis) for each in arrays], axis)


def hstack(arrays: Any) -> Array:
    parts = [_at_least(1, each) for each in arrays]
    return concatenate(parts, min(parts[0].ndim - 1, 1))


def column_stack(arrays: Any) -> Array:
    return concatenate([each if traced(each).ndim > 1 else _at_least(2, each).T for each in arrays], 1)


def array_split(a: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    a, axis = _flat_unless(a, axis)
    lengths = map(len, np.array_split(np.empty((a.shape[axis], 0)), indices_or_sections))
    return [_along(a, axis, slice(*ends)) for ends in pairwise([0, *np.cumsum([*lengths]).tolist()])]


def split(a: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    if not np.ndim(indices_or_sections) and traced(a).shape[axis] % indices_or_sections:
        raise TealError(
            f"an extent of {traced(a).shape[axis]} does not split into {indices_or_sections} equal parts"
        )
    return array_split(a, indices_or_sections, axis)


def pad(a: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Array:
    source = array_of(a)
    widths = [(int(low), int(high)) for low, high in np.broadcast_to(pad_width, (source.ndim, 2))]
    if any(min(pair) < 0 for pair in widths):
        raise TealError(f"the widths of padding cannot be negative, but are {pad_width}")
    if mode != "constant":
        return joining.continued(source, widths, mode)
    if not np.ndim(constant_values):
        return joining.padded(source, widths, np.asarray(constant_values).item())
    for axis, values in enumerate(np.broadcast_to(constant_values, (source.ndim, 2)).tolist()):
        sides = [(*source.shape[:axis], width, *source.shape[axis + 1 :]) for width in widths[axis]]
        low, high = (constant(value, source.dtype, side) for value, side in zip(values, sides, strict=True))
        source = joining.concatenate([low, source, high], axis)
    return source


def tile(a: Any, reps: Any) -> Array:
    a = _at_least(len(counts := _sizes(reps)), a)
    return shapes.tiled(array_of(a), (1,) * (a.ndim - len(counts)) + counts)


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = _flat_unless(a, axis)
    if np.ndim(repeats):
        return _along(a, axis, np.repeat(np.arange(a.shape[axis]), np.asarray(repeats)))
    counts = [operator.index(repeats) if n == axis else 1 for n in range(a.ndim)]
    return shapes.tiled(array_of(a), counts, each_entry=True)


def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise") -> Any:
    a, axis = _flat_unless(a, axis)
    if mode != "raise":
        indices = (
            traced(indices) % a.shape[axis]
            if mode == "wrap"
            else np.clip(traced(indices), 0, a.shape[axis] - 1)
        )
    return _along(a, axis, np.asarray(indices) if isinstance(indices, tuple) else indices).copy()


def take_along_axis(a: Any, indices: Any, axis: int | None = -1) -> Array:
    a, axis = _flat_unless(a, axis)
    return gathering.gather_along(array_of(a), array_of(indices), axis)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return traced(a).viewed(View(lambda whole: shapes.diagonal(whole, offset, axis1, axis2), None))


def diag(v: Any, k: int = 0) -> Any:
    if traced(v).ndim != 1:
        return diagonal(v, k)
    size, values = len(traced(v)) + abs(k), joining.padded(array_of(v), [(max(k, 0), max(-k, 0))], 0)
    is_on = from_coordinates((size, size), DType.BOOL, lambda i, j: j.equals(i + k))
    return where(is_on, values, constant(0, values.dtype))


def _triangle(is_lower: bool, m: Any, k: int = 0) -> Array:
    array = array_of(m)
    return joining.triangle(broadcast(array, 2 * array.shape) if array.ndim == 1 else array, k, is_lower)


def fill_diagonal(a: Any, val: Any) -> None:
    if not isinstance(a, StandIn) or a.ndim != 2 or np.ndim(val) > 1:
        raise TealError("fill_diagonal can be traced on a traced matrix, with a number or a vector")
    is_on = from_coordinates(a.shape, DType.BOOL, lambda i, j: i.equals(j))
    values = array_of(val, teal_dtype(a.dtype))
    values = joining.padded(values, [(0, a.shape[1] - values.size)], 0) if values.size > 1 else values
    a[...] = StandIn(where(is_on, values, array_of(a)))


def meshgrid(*vectors: Any, indexing: str = "xy", sparse: bool = False) -> tuple[Any, ...]:
    places = [1, 0, *range(2, len(vectors))] if indexing == "xy" and len(vectors) > 1 else range(len(vectors))
    spread = [
        traced(v).reshape([-1 if n == at else 1 for n in range(len(vectors))])
        for v, at in zip(vectors, places, strict=True)
    ]
    return tuple(each.copy() for each in (spread if sparse else broadcast_arrays(*spread)))


def broadcast_to(a: Any, shape: Any) -> Any:
    return traced(a).viewed(View(lambda whole: broadcast(whole, _sizes(shape)), None))


def broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    shape = common_shape(*(traced(each).shape for each in arrays))
    return tuple(broadcast_to(each, shape) for each in arrays)


def sliding_window_view(x: Any, window_shape: Any, axis: Any = None) -> Any:
    axes = [axis_of(n, traced(x).ndim) for n in (range(traced(x).ndim) if axis is None else _sizes(axis))]
    seen = traced(x)
    for along, size in zip(axes, _sizes(window_shape), strict=True):
        if not 0 <= size <= seen.shape[along]:
            raise TealError(f"a window of {size} does not fit a dimension of extent {seen.shape[along]}")
        window = {along: Window(size, seen.shape[along] - size + 1)}
        seen = seen.viewed(View(partial(patches, windows=window, outside=0), None))
    return seen


def copyto(destination: Any, source: Any, where: Any = True) -> None:
    destination[...] = source if where is True else np.where(where, source, destination)


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.result_type: lambda *given: np.result_type(
        *(sample_of(e) if isinstance(e, Value) else e for e in given)
    ),
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
    np.zeros_like: _filled_like(0),
    np.empty_like: _filled_like(0),
    np.ones_like: _filled_like(1),
    np.zeros: _filled(0),
    np.empty: _filled(0),
    np.ones: _filled(1),
    np.full: lambda shape, fill_value, dtype=None, order="C": full_like(
        fill_value, fill_value, dtype, order, shape
    ),
    np.asarray: partial(array, copy=False),
    np.copy: lambda a, order="K": array_of(a),
    np.astype: lambda x, dtype, copy=True: x.astype(dtype, copy=copy),
    np.reshape: lambda a, shape, order="C": a.reshape(shape, order=order),
    np.ravel: lambda a, order="C": a.reshape(-1, order=order),
    np.transpose: lambda a, axes=None: a.transpose(axes),
    np.matrix_transpose: lambda x: x.mT,
    np.atleast_1d: partial(_at_least, 1),
    np.atleast_2d: partial(_at_least, 2),
    np.fliplr: partial(flip, axis=1),
    np.flipud: partial(flip, axis=0),
    np.vstack: lambda arrays: concatenate([_at_least(2, each) for each in arrays]),
    np.append: lambda a, values, axis=None: concatenate([a, values], axis),
    np.tril: partial(_triangle, True),
    np.triu: partial(_triangle, False),
    np.lib.stride_tricks.sliding_window_view: sliding_window_view,
}
for _function in (
    *(array, array_split, broadcast_arrays, broadcast_to, column_stack, concatenate, copyto, diag, diagonal),
    *(expand_dims, fill_diagonal, flip, full_like, hstack, meshgrid, moveaxis, pad, repeat, roll, split),
    *(squeeze, stack, swapaxes, take, take_along_axis, tile),
):
    FUNCTIONS[getattr(np, _function.__name__)] = _function
