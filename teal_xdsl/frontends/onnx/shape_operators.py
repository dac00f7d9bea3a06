"""The operators that make tensors, and move or pick their entries."""

# This is NumPy code on stand-ins, whose types NumPy's stubs cannot follow.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

from __future__ import annotations

from math import prod
from typing import Any, cast

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import gathering, joining
from teal_xdsl.frontends.arrays.graph import axis_of
from teal_xdsl.frontends.onnx.reading import dtype_of
from teal_xdsl.frontends.onnx.table import OPERATORS, Known, operator
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import array_of

_FORMULAS: dict[str, Any] = {
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Size": lambda x: np.int64(x.size),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Flatten": lambda x, axis=1: x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:])),
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Gather": lambda x, indices, axis=0: x[(*[slice(None)] * axis_of(axis, x.ndim), indices)],
    "GatherElements": lambda x, indices, axis=0: StandIn(
        gathering.gather_along(array_of(x), array_of(indices), axis_of(axis, x.ndim), exactly=True)
    ),
    "EyeLike": lambda x, dtype=0, k=0: np.eye(
        x.shape[0], x.shape[1], k, dtype_of(dtype, "its result") if dtype else x.dtype
    ),
}
OPERATORS.update(_FORMULAS)


@operator("Constant")
def given_constant(**attributes: Any) -> Any:
    ((kind, value),) = attributes.items()
    if kind not in ("value", "value_float", "value_floats", "value_int", "value_ints"):
        raise TealError(f"a constant given as {kind} is not supported")
    return value if kind == "value" else np.array(value, np.float32 if "float" in kind else np.int64)


@operator("ConstantOfShape")
def filled(shape: Known, value: Any = None) -> Any:
    return np.broadcast_to(np.float32(0) if value is None else value.reshape(()), shape)


@operator("Range")
def evenly_spaced(start: Known, limit: Known, delta: Known, stash_type: int = 1, *, dtype: Any) -> Any:
    if not np.ravel(delta)[0]:
        raise TealError("its step is 0")
    return np.arange(*np.ravel([start, limit, delta])).astype(dtype)


@operator("Reshape")
def reshape(x: Any, shape: Known, allowzero: int = 0) -> Any:
    return x.reshape([size or (0 if allowzero else x.shape[n]) for n, size in enumerate(shape)])


@operator("Squeeze")
def squeeze(x: Any, axes: Known = None) -> Any:
    return np.squeeze(x, None if axes is None else tuple(np.ravel(axes).tolist()))


@operator("Unsqueeze")
def unsqueeze(x: Any, axes: Known) -> Any:
    return np.expand_dims(x, tuple(np.ravel(axes).tolist()))


@operator("Expand")
def expand(x: Any, shape: Known) -> Any:
    return np.broadcast_to(x, np.broadcast_shapes(x.shape, shape))


@operator("Tile")
def tile(x: Any, repeats: Known) -> Any:
    return np.tile(x, repeats)


@operator("Slice")
def part(x: Any, starts: Known, ends: Known, axes: Known = None, steps: Known = None) -> Any:
    key = [slice(None)] * x.ndim
    for axis, start, end, step in zip(
        axes or range(len(starts)), starts, ends, steps or [1] * len(starts), strict=True
    ):
        key[axis] = slice(max(start, -x.shape[axis]), end, step)
    return x[tuple(key)]


@operator("Split")
def split(x: Any, split: Known = None, axis: int = 0, num_outputs: int = 0, *, outputs: int) -> Any:
    sizes = split or [-(-x.shape[axis] // outputs)] * outputs
    return tuple(np.array_split(x, np.cumsum(sizes[:-1], dtype=int).tolist(), axis))


@operator("Pad")
def pad(x: Any, pads: Known, value: Known = None, axes: Known = None, mode: str = "constant") -> Any:
    widths, axes = [(0, 0)] * x.ndim, axes or range(x.ndim)
    for n, axis in enumerate(axes):
        widths[axis] = pads[n], pads[n + len(axes)]
    if mode == "constant":
        return StandIn(joining.padded(array_of(x), widths, np.ravel(value or 0)[0].item()))
    kept = x[
        tuple(
            slice(-min(low, 0), size + min(high, 0))
            for (low, high), size in zip(widths, x.shape, strict=True)
        )
    ]
    return np.pad(kept, np.maximum(widths, 0), cast(Any, mode))


@operator("Trilu")
def triangle(x: Any, k: Known = 0, upper: int = 1) -> Any:
    return (np.triu if upper else np.tril)(x, np.ravel(k)[0].item())


@operator("DepthToSpace")
def depth_to_space(x: Any, blocksize: int, mode: str = "DCR") -> Any:
    batch, channels, height, width = x.shape
    block, depth = (blocksize, blocksize), channels // blocksize**2
    inner, order = (
        ((*block, depth), (0, 3, 4, 1, 5, 2)) if mode == "DCR" else ((depth, *block), (0, 1, 4, 2, 5, 3))
    )
    return (
        x.reshape(batch, *inner, height, width)
        .transpose(order)
        .reshape(batch, depth, height * blocksize, width * blocksize)
    )


@operator("SpaceToDepth")
def space_to_depth(x: Any, blocksize: int, mode: str = "DCR") -> Any:
    batch, channels, height, width = x.shape[0], x.shape[1], x.shape[2] // blocksize, x.shape[3] // blocksize
    blocks = x.reshape(batch, channels, height, blocksize, width, blocksize)
    order = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return blocks.transpose(order).reshape(batch, channels * blocksize**2, height, width)


@operator("OneHot")
def one_hot(indices: Any, depth: Known, values: Any, axis: int = -1) -> Any:
    count, places = int(np.ravel(depth)[0]), np.expand_dims(indices.astype(np.int64), axis)
    classes = StandIn(gathering.counting([count] * places.ndim, axis_of(axis, places.ndim)))
    return np.where((places == classes) | (places + count == classes), values[1], values[0])


@operator("GatherND")
def gather_points(x: Any, indices: Any, batch_dims: int = 0) -> Any:
    batches = [StandIn(gathering.counting(indices.shape[:-1], axis)) for axis in range(batch_dims)]
    return x[(*batches, *(indices[..., n] for n in range(indices.shape[-1])))]


def _scattered(x: Any, coordinates: list[Any], updates: Any, reduction: str) -> Any:
    result = x.copy()
    if reduction == "none":
        result[tuple(coordinates)] = updates
    elif reduction == "mean":
        total = _scattered(x, coordinates, updates, "add")
        count = _scattered(np.ones_like(x), coordinates, np.ones_like(updates), "add")
        return total / count if x.dtype.kind == "f" else total // count
    else:
        ufunc = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}[reduction]
        ufunc.at(result, tuple(coordinates), updates)
    return result


@operator("ScatterND")
def scatter_points(x: Any, indices: Any, updates: Any, reduction: str = "none") -> Any:
    return _scattered(x, [indices[..., n] for n in range(indices.shape[-1])], updates, reduction)


@operator("ScatterElements", "Scatter")
def scatter_elements(x: Any, indices: Any, updates: Any, axis: int = 0, reduction: str = "none") -> Any:
    coordinates: list[Any] = [StandIn(gathering.counting(indices.shape, n)) for n in range(x.ndim)]
    coordinates[axis] = indices
    return _scattered(x, coordinates, updates, reduction)
