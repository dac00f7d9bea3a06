"""Sliding windows, and the convolutions that are contractions over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.terms import Subscript
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.graph import Array, Kind, Subscripts, Writer, whole
from teal_xdsl.frontends.arrays.reductions import contract
from teal_xdsl.frontends.arrays.shapes import move_axes, reshape


@dataclass(frozen=True)
class Window:
    """How a window slides along one dimension."""

    size: int
    count: int
    """Of its positions."""
    stride: int = 1
    dilation: int = 1
    before: int = 0
    """How far ahead of the array it starts."""

    def coordinates(self) -> NDArray[np.int64]:
        """For each position, those that it covers."""
        return (
            np.add.outer(np.arange(self.count) * self.stride, np.arange(self.size) * self.dilation)
            - self.before
        )


def patches(array: Array, windows: Mapping[int, Window], outside: Scalar) -> Array:
    """Those dimensions run over the windows' positions, and a new last one for each runs within it."""
    loose = [
        axis
        for axis, each in windows.items()
        if each.count
        and each.size
        and not 0 <= each.coordinates().min() <= each.coordinates().max() < array.shape[axis]
    ]

    def entry(write: Writer, at: Subscripts) -> Entry:
        own = list(at[: array.ndim])
        for (axis, each), inside in zip(windows.items(), at[array.ndim :], strict=True):
            own[axis] = Subscript((), -each.before).plus(own[axis], each.stride).plus(inside, each.dilation)
        return write.read(array, own, loose, outside) if loose else write.at(array, own)

    shape = [windows[n].count if n in windows else size for n, size in enumerate(array.shape)]
    shape += [each.size for each in windows.values()]
    factors = tuple(
        array.factors[n] if n < array.ndim and n not in windows else whole(size)
        for n, size in enumerate(shape)
    )
    return Array(array.name, tuple(shape), array.dtype, entry, Kind.VIEW, reread=[array], factors=factors)


def convolve(images: Array, filters: Array, windows: Sequence[Window], groups: int = 1) -> Array:
    """Batch, channels and space, with filters by output, input and space. It does not flip the filters.

    The channels of the result lie last in memory, so that vectors run along them however small the image is.
    """
    (batch, channels, *_), (outputs, inputs, *kernel) = images.shape, filters.shape
    if channels != inputs * groups or outputs % groups or images.ndim != filters.ndim:
        found = f"images of shape {images.shape} and filters of shape {filters.shape}"
        raise TealError(f"{found} do not fit a convolution in {groups} groups")
    counts, space, inside = [each.count for each in windows], range(len(kernel)), range(-len(kernel), 0)
    seen = move_axes(patches(images, dict(enumerate(windows, 2)), 0), [1], [-1])
    left = (
        reshape(seen, [batch, *counts, *kernel, groups, inputs]),
        ["batch", *space, *inside, "group", "input"],
    )
    right = (
        reshape(filters, [groups, outputs // groups, inputs, *kernel]),
        ["group", "output", "input", *inside],
    )
    result = contract([left, right], ["batch", *space, "group", "output"])
    return move_axes(reshape(result, [batch, *counts, outputs]), [-1], [1])
