"""Cutting parts into pieces and joining pieces into parts, on whichever machine holds them.

A piece of a dense tensor is an array, and a piece of a sparse one is a list of entries.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.sharding import Cuts, tidy_cuts
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.entries import pack_columns, unpack
from teal_xdsl.runtime.tensors.memory import Array, require_dense
from teal_xdsl.runtime.tensors.storage import Storage

Box = Mapping[int, tuple[int, int]]
"""The start and the stop along some axes; along the others it is as long as the tensor."""

_SAMPLES = 2**14


@dataclass(frozen=True)
class Listing:
    """Entries, with the coordinates that they have in the whole tensor."""

    columns: Sequence[Array]
    """The coordinates in each dimension, and then the values."""
    sorted_axis: int | None = None

    def __sizeof__(self) -> int:
        return sum(column.nbytes for column in self.columns)


@dataclass(frozen=True)
class Slab:
    """Dense entries, and where the first of them lies in the whole tensor."""

    array: Array
    origin: Sequence[int]

    def __sizeof__(self) -> int:
        return self.array.nbytes


Piece = Listing | Slab


def shape_within(shape: Sequence[int], box: Box) -> tuple[int, ...]:
    return tuple(box[axis][1] - box[axis][0] if axis in box else extent for axis, extent in enumerate(shape))


def _origin(box: Box, order: int) -> list[int]:
    return [box[axis][0] if axis in box else 0 for axis in range(order)]


def as_piece(box: Box, part: Tensor | Storage) -> Piece:
    """All of a part that lies in this box."""
    storage = part if isinstance(part, Storage) else storage_of(part)
    origin, format = _origin(box, len(storage.shape)), storage.type.format
    if format.is_dense:
        return Slab(storage.dense_view(), origin)
    coordinates, values = unpack(storage)
    coordinates += np.array(origin)[:, None]
    is_in_order = not format.block and all(level.kind.is_compact for level in format.levels)
    return Listing([*coordinates, values], format.dimensions[0] if is_in_order else None)


def cut(box: Box, piece: Piece) -> Piece:
    """What lies inside the box. It shares no memory with the piece, which can then be freed."""
    if isinstance(piece, Slab):
        array, origin = piece.array, list(piece.origin)
        for axis, (start, stop) in box.items():
            inside = slice(max(start - origin[axis], 0), max(stop - origin[axis], 0))
            array, origin[axis] = array[(slice(None),) * axis + (inside,)], max(start, origin[axis])
        return Slab(array.copy(), origin)
    columns = piece.columns
    for axis, (start, stop) in sorted(box.items(), key=lambda item: item[0] != piece.sorted_axis):
        if axis == piece.sorted_axis:
            first, last = (int(np.searchsorted(columns[axis], end)) for end in (start, stop))
            chosen = np.arange(first, last)
        else:
            chosen = np.flatnonzero((columns[axis] >= start) & (columns[axis] < stop))
        columns = [column[chosen] for column in columns]
    return Listing(columns, piece.sorted_axis)


def concatenated(box: Box, listings: Sequence[Listing]) -> list[Array]:
    """New columns, whose coordinates count from the start of the box."""
    columns = [np.concatenate(each) for each in zip(*(each.columns for each in listings), strict=True)]
    for axis, (start, _) in box.items():
        columns[axis] = columns[axis].astype(np.int64, copy=False)
        columns[axis] -= start
    return columns


def join(type: TensorType, whole: Sequence[int], box: Box, outside: Scalar, *pieces: Piece) -> Tensor:
    """The part in a box, from the pieces inside it. Where a dense one has none, it holds `outside`."""
    shape, dtype = shape_within(whole, box), type.dtype.numpy
    if type.is_sparse:
        nothing = Listing([*[np.empty(0, np.int64)] * len(shape), np.empty(0, dtype)])
        columns = concatenated(box, [nothing, *(each for each in pieces if isinstance(each, Listing))])
        return Tensor(pack_columns(columns, shape, type.format, type.fill))
    require_dense(shape, dtype)
    dimensions, origin = type.format.dimensions, _origin(box, len(shape))
    storage = Storage(type, shape, [np.full([shape[dimension] for dimension in dimensions], outside, dtype)])
    for slab in (each for each in pieces if isinstance(each, Slab)):
        starts = (own - start for own, start in zip(slab.origin, origin, strict=True))
        place = (slice(start, start + n) for start, n in zip(starts, slab.array.shape, strict=True))
        storage.dense_view()[(*place, ...)] = slab.array
    return Tensor(storage)


@dataclass(frozen=True)
class Sample:
    """Coordinates along one axis that stand for `count` entries."""

    coordinates: Array
    count: int


def sample(axis: int, listing: Listing) -> Sample:
    coordinates = listing.columns[axis]
    count = len(coordinates)
    if count > _SAMPLES:
        # One from each stretch: exact enough for sorted entries, and free of their periods.
        stretches = (np.arange(_SAMPLES) + np.random.default_rng(0).random(_SAMPLES)) * (count / _SAMPLES)
        coordinates = coordinates[np.minimum(stretches.astype(np.int64), count - 1)]
    return Sample(coordinates.astype(np.int64), count)


def balanced_cuts(samples: Sequence[Sample], extent: int, parts: int) -> Cuts:
    """Cuts with about equally many entries between them. No coordinate is divided, so they may be fewer."""
    samples = [each for each in samples if each.count]
    if not samples:
        return tidy_cuts([], extent)
    coordinates = np.concatenate([each.coordinates for each in samples])
    weights = np.concatenate(
        [np.full(len(each.coordinates), each.count / len(each.coordinates)) for each in samples]
    )
    distinct, places = np.unique(coordinates, return_inverse=True)
    own = np.bincount(places, weights)
    middles = np.cumsum(own) - own / 2
    parts = min(parts, len(distinct))
    shares: Array = own.sum() * np.arange(1, parts) / parts
    firsts = np.searchsorted(middles, shares)
    return tidy_cuts(distinct[np.minimum(firsts, len(distinct) - 1)].tolist(), extent)
