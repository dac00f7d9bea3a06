"""The operators that slide a window: convolutions and pools."""

# This is NumPy code on stand-ins, whose types NumPy's stubs cannot follow.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from teal_xdsl.core.terms import identity
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.windows import Window, convolve, patches
from teal_xdsl.frontends.onnx.entrywise_operators import centred
from teal_xdsl.frontends.onnx.reducing_operators import by_channel
from teal_xdsl.frontends.onnx.table import operator
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import array_of, teal_dtype


def _windows(
    space: Sequence[int],
    kernel_shape: Sequence[int],
    strides: Any = None,
    dilations: Any = None,
    pads: Any = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> list[tuple[Window, int]]:
    """Each with the padding after the array."""
    order, found = len(space), list[tuple[Window, int]]()
    strides, dilations, pads = strides or [1] * order, dilations or [1] * order, pads or [0] * 2 * order
    for size, kernel, stride, dilation, before, after in zip(
        space, kernel_shape, strides, dilations, pads[:order], pads[order:], strict=True
    ):
        if min(kernel, stride, dilation) < 1:
            raise TealError("its kernel, strides and dilations must be positive")
        reach = (kernel - 1) * dilation + 1
        if auto_pad.startswith("SAME"):
            before, after = _shared_out(max((-(-size // stride) - 1) * stride + reach - size, 0), auto_pad)
        rounding = stride - 1 if ceil_mode and auto_pad == "NOTSET" else 0
        count = (size + before + after - reach + rounding) // stride + 1
        count -= bool(rounding) and (count - 1) * stride >= size + before  # No window starts in the padding.
        if count < 0:
            raise TealError(f"a window that reaches over {reach} does not fit an extent of {size}")
        found.append((Window(kernel, count, stride, dilation, before), after))
    return found


def _shared_out(padding: int, auto_pad: str) -> tuple[int, int]:
    before = padding // 2 if auto_pad == "SAME_UPPER" else padding - padding // 2
    return before, padding - before


@operator("Conv")
def convolution(x: Any, w: Any, bias: Any = None, *, group: int = 1, **geometry: Any) -> Any:
    windows = [each for each, _ in _windows(x.shape[2:], **geometry | {"kernel_shape": w.shape[2:]})]
    y = StandIn(convolve(array_of(x), array_of(w), windows, group))
    return y if bias is None else y + by_channel(bias, y)


@operator("ConvInteger")
def integer_convolution(x: Any, w: Any, x_zero: Any = None, w_zero: Any = None, **attributes: Any) -> Any:
    by_filter = None if w_zero is None else w_zero.reshape(-1, *[1] * (w.ndim - 1))
    return convolution(centred(x, x_zero), centred(w, by_filter), **attributes)


@operator("ConvTranspose")
def transposed_convolution(
    x: Any, w: Any, bias: Any = None, *, group: int = 1, auto_pad: str = "NOTSET", **geometry: Any
) -> Any:
    """A convolution, with flipped filters, of the input with zeros between its entries."""
    order, windows = x.ndim - 2, list[Window]()
    strides, dilations = (geometry.get(name, [1] * order) for name in ("strides", "dilations"))
    pads, extra = geometry.get("pads", [0] * 2 * order), geometry.get("output_padding", [0] * order)
    spaced = [(size - 1) * stride + 1 for size, stride in zip(x.shape[2:], strides, strict=True)]
    for n, kernel in enumerate(w.shape[2:]):
        reach = (kernel - 1) * dilations[n]
        full, before = spaced[n] + reach + extra[n], pads[n]
        count = full - before - pads[order + n]
        if "output_shape" in geometry or auto_pad.startswith("SAME"):
            count = (
                geometry["output_shape"][n - order]
                if "output_shape" in geometry
                else x.shape[2 + n] * strides[n]
            )
            before, _ = _shared_out(max(full - count, 0), auto_pad)
        windows.append(Window(kernel, count, 1, dilations[n], reach - before))
    spread = np.zeros_like(x, shape=(*x.shape[:2], *spaced))
    spread[(..., *(slice(None, None, stride) for stride in strides))] = x
    filters = np.swapaxes(w.reshape(group, -1, *w.shape[1:]), 1, 2).reshape(-1, len(w) // group, *w.shape[2:])
    y = StandIn(
        convolve(array_of(spread), array_of(np.flip(filters, tuple(range(2, w.ndim)))), windows, group)
    )
    return y if bias is None else y + by_channel(bias, y)


def _patches(x: Any, windows: Sequence[Window], outside: Any) -> Any:
    return StandIn(patches(array_of(x), dict(enumerate(windows, 2)), outside))


@operator("MaxPool")
def max_pool(x: Any, *, storage_order: int = 0, outputs: int, **geometry: Any) -> Any:
    windows = [each for each, _ in _windows(x.shape[2:], **geometry)]
    seen = _patches(x, windows, identity("maximum", teal_dtype(x.dtype)).value)
    largest = seen.max(tuple(range(x.ndim, seen.ndim)))
    if outputs == 1:
        return largest
    space = np.arange(prod(x.shape[2:])).reshape(x.shape[2:], order="F" if storage_order else "C")
    numbers = np.add.outer(np.arange(prod(x.shape[:2])).reshape(x.shape[:2]) * space.size, space)
    flat = (*largest.shape, -1)
    first = np.argmax(seen.reshape(flat), -1, keepdims=True)
    return largest, np.take_along_axis(_patches(numbers, windows, -1).reshape(flat), first, -1)[..., 0]


@operator("AveragePool")
def average_pool(x: Any, *, count_include_pad: int = 0, **geometry: Any) -> Any:
    found, counts = _windows(x.shape[2:], **geometry), np.ones((), x.dtype)
    for (window, after), size in zip(found, x.shape[2:], strict=True):
        # Where no pads are stated, the standard counts what `ceil_mode` adds as padding too.
        end = size + after if "pads" in geometry else np.inf
        low, high = (-window.before, end) if count_include_pad else (0, size)
        is_counted = (window.coordinates() >= low) & (window.coordinates() < high)
        counts = np.multiply.outer(counts, is_counted.sum(1, x.dtype))
    seen = _patches(x, [window for window, _ in found], 0)
    return seen.sum(tuple(range(x.ndim, seen.ndim))) / (
        counts.flat[0] if np.unique(counts).size == 1 else counts
    )


@operator("GlobalAveragePool")
def global_average(x: Any) -> Any:
    return x.mean(tuple(range(2, x.ndim)), keepdims=True)


@operator("GlobalMaxPool")
def global_maximum(x: Any) -> Any:
    return x.max(tuple(range(2, x.ndim)), keepdims=True)


@operator("LRN")
def local_response(x: Any, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0) -> Any:
    neighbours: Any = StandIn(patches(array_of(x), {1: Window(size, x.shape[1], before=(size - 1) // 2)}, 0))
    return x / (bias + alpha / size * (neighbours**2).sum(-1)) ** beta
