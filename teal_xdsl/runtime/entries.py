"""Between a tensor's levels and a list of its entries."""

import math
from collections.abc import Sequence

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.model.dtypes import Scalar
from teal_xdsl.model.formats import Format, Level, LevelKind
from teal_xdsl.runtime.memory import Array, require_dense, require_memory
from teal_xdsl.runtime.storage import Storage, dense_type, sparse_storage


def check_coordinates(coordinates: Array, extent: int, dimension: int) -> None:
    if not coordinates.size:
        return
    if coordinates.dtype.kind not in "iu":
        raise TealError(f"expected integer coordinates, but found {coordinates.dtype}")
    for coordinate in (int(coordinates.min()), int(coordinates.max())):
        if not 0 <= coordinate < extent:
            raise TealError(f"coordinate {coordinate} is outside dimension {dimension}, of extent {extent}")


def pack(
    coordinates: Sequence[Array], values: Array, shape: tuple[int, ...], format: Format, fill: Scalar
) -> Storage:
    """New arrays from entries in any order, with a vector of coordinates per dimension. Duplicates add up."""
    for dimension, (row, extent) in enumerate(zip(coordinates, shape, strict=True)):
        if values.ndim != 1 or row.shape != values.shape:
            raise TealError(f"the coordinates have shape {row.shape}, but the values {values.shape}")
        check_coordinates(row, extent, dimension)
    extents = tuple(level.extent(shape[level.dimension]) for level in format.levels)
    if format.is_dense:
        require_dense(shape, values.dtype)
    keys = [_level_coordinates(level, coordinates[level.dimension]) for level in format.levels]
    keys, values = _add_duplicates(*_sort(keys, extents, values))
    arrays, leaves, count = _build_levels(format, extents, keys, len(values))
    if count != len(values):
        require_memory(count * values.itemsize, f"format {format} with shape {shape}")
        values, entries = np.full(count, fill, values.dtype), values
        values[leaves] = entries
    if format.is_dense:
        return Storage(dense_type(values.dtype, format.dimensions), shape, (values.reshape(extents),))
    return sparse_storage(format, fill, shape, [*arrays, values])


def _level_coordinates(level: Level, coordinates: Array) -> Array:
    coordinates = coordinates.astype(np.int64, copy=False)
    if level.modulus:
        return coordinates % level.modulus
    return coordinates // level.divisor if level.divisor > 1 else coordinates


def _sort(keys: list[Array], extents: tuple[int, ...], values: Array) -> tuple[list[Array], Array]:
    """Stable, so that duplicates are added in the order given."""
    if math.prod(extents) >= 2**63:
        order = np.lexsort(keys[::-1])
    else:
        linear = np.zeros(len(values), np.int64)
        for key, extent in zip(keys, extents, strict=True):
            linear *= extent
            linear += key
        if (linear[:-1] <= linear[1:]).all():
            return keys, values
        order = _stable_order(linear, math.prod(extents))
    return [key[order] for key in keys], values[order]


def _stable_order(keys: Array, limit: int) -> Array:
    """`sort` is several times faster than `argsort`, so each key carries its place if it has room."""
    bits = len(keys).bit_length()
    if limit << bits >= 2**63:
        return np.argsort(keys, kind="stable")
    keys <<= bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


def _starts_of_runs(keys: Sequence[Array], count: int) -> Array:
    """Whether each entry differs from the one before it."""
    differs = np.zeros(count, bool)
    differs[:1] = True
    for key in keys:
        differs[1:] |= key[1:] != key[:-1]
    return differs


def _add_duplicates(keys: list[Array], values: Array) -> tuple[list[Array], Array]:
    is_first = _starts_of_runs(keys, len(values))
    if is_first.all():
        return keys, values.copy()
    starts = np.flatnonzero(is_first)
    with np.errstate(all="ignore"):
        return [key[starts] for key in keys], np.add.reduceat(values, starts, dtype=values.dtype)


def _build_levels(
    format: Format, extents: tuple[int, ...], keys: list[Array], entries: int
) -> tuple[list[Array], Array, int]:
    """The index arrays, each entry's position in the last level, and how many positions that has."""
    arrays: list[Array] = []
    parents, count = np.zeros(entries, np.int64), 1
    for n, level in enumerate(format.levels):
        if level.kind is LevelKind.DENSE:
            count *= extents[n]
            require_memory(count, f"the dense level {n} of format {format}")
            parents = parents * extents[n] + keys[n]
        elif level.kind is LevelKind.COMPRESSED:
            require_memory(8 * count, f"the dense level {n - 1} of format {format}")
            own_keys = [keys[own] for own in sharing_positions(format, n)]
            is_first = _starts_of_runs([parents, *own_keys], entries)
            positions = np.zeros(count + 1, np.int64)
            np.cumsum(np.bincount(parents[is_first], minlength=count), out=positions[1:])
            arrays += [positions, *(key[is_first] for key in own_keys)]
            parents, count = np.cumsum(is_first) - 1, int(positions[-1])
    return arrays, parents, count


def sharing_positions(format: Format, level: int) -> range:
    """A compressed level and the singleton levels that follow it."""
    last = level
    while format.has_repeats(last):
        last += 1
    return range(level, last + 1)


def coordinates_at(storage: Storage, positions: Array) -> Array:
    """The coordinates of some positions of the last level, with a row for each dimension."""
    coordinates = np.zeros((len(storage.shape), len(positions)), np.int64)
    arrays = list(storage.arrays[:-1])
    for level in reversed(storage.type.format.levels):
        if level.kind is LevelKind.DENSE:
            positions, own = np.divmod(positions, level.extent(storage.shape[level.dimension]))
        else:
            own = arrays.pop()[positions].astype(np.int64, copy=False)
        coordinates[level.dimension] += own * level.divisor if level.divisor > 1 else own
        if level.kind is LevelKind.COMPRESSED:
            positions = _parents(arrays.pop(), positions)
    return coordinates


def _parents(starts: Array, children: Array) -> Array:
    if 8 * len(children) < len(starts) + int(starts[-1]):
        return np.searchsorted(starts, children.astype(starts.dtype), side="right") - 1
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))[children]


def unpack(storage: Storage) -> tuple[Array, Array]:
    """New arrays of the stored entries in storage order, without the part of a block past the extents."""
    coordinates = coordinates_at(storage, np.arange(storage.values.size))
    if not has_overhang(storage):
        return coordinates, storage.values.flatten()
    is_inside = (coordinates < np.array(storage.shape)[:, None]).all(axis=0)
    return coordinates[:, is_inside], storage.values[is_inside]


def has_overhang(storage: Storage) -> bool:
    """Whether blocks reach past the extents."""
    return any(
        extent % block for extent, block in zip(storage.shape, storage.type.format.block, strict=False)
    )


def to_dense(storage: Storage) -> Array:
    """A new array with every entry."""
    require_dense(storage.shape, storage.values.dtype)
    if not storage.type.is_sparse:
        return storage.dense_view().copy(order="K")
    coordinates, values = unpack(storage)
    array = np.full(storage.shape, storage.type.fill, values.dtype)
    array[tuple(coordinates)] = values
    return array
