"""Between a tensor's levels and a list of its entries."""

from collections.abc import Sequence

import numpy as np

from teal_xdsl.core.dtypes import Scalar
from teal_xdsl.core.formats import Format, Level
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensors.levels import Nodes, NumPyLevel, levels_of
from teal_xdsl.runtime.tensors.memory import Array, require_dense, require_memory
from teal_xdsl.runtime.tensors.sorting import is_sorted, sort_columns
from teal_xdsl.runtime.tensors.storage import Storage, dense_type, sparse_storage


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
    return pack_columns([*coordinates, values], shape, format, fill, is_borrowed=True)


def pack_columns(
    columns: list[Array],
    shape: tuple[int, ...],
    format: Format,
    fill: Scalar,
    *,
    combine: np.ufunc = np.add,
    is_borrowed: bool = False,
) -> Storage:
    """From valid coordinates in each dimension, and then values. `combine` merges duplicates, in their order.

    It takes the list over, so that each column is freed as soon as it has been replaced.
    """
    extents = tuple(level.extent(shape[level.dimension]) for level in format.levels)
    if format.is_dense:
        require_dense(shape, columns[-1].dtype)
    columns[:-1] = [_level_coordinates(level, columns[level.dimension]) for level in format.levels]
    if not is_sorted(columns[:-1]):
        sort_columns(columns)
    elif is_borrowed:
        columns[:] = [column.copy() for column in columns]
    _merge_duplicates(columns, combine)
    values = columns.pop()
    arrays, leaves, count = _build_levels(format, extents, columns, len(values))
    if leaves is not None and (count != len(values) or not format.levels[-1].kind.is_compact):
        require_memory(count * values.itemsize, f"format {format} with shape {shape}")
        values, entries = np.full(count, fill, values.dtype), values
        values[leaves] = entries
    if format.is_dense:
        return Storage(dense_type(values.dtype, format.dimensions), shape, (values.reshape(extents),))
    return sparse_storage(format, fill, shape, [*arrays, values])


def _level_coordinates(level: Level, coordinates: Array) -> Array:
    if coordinates.dtype != np.int32:
        coordinates = coordinates.astype(np.int64, copy=False)
    if level.modulus:
        return coordinates % level.modulus
    return coordinates // level.divisor if level.divisor > 1 else coordinates


def _starts_of_runs(keys: Sequence[Array], count: int) -> Array:
    """Whether each entry differs from the one before it."""
    differs = np.zeros(count, bool)
    differs[:1] = True
    for key in keys:
        differs[1:] |= key[1:] != key[:-1]
    return differs


def _merge_duplicates(columns: list[Array], combine: np.ufunc) -> None:
    is_first = _starts_of_runs(columns[:-1], len(columns[-1]))
    if is_first.all():
        return
    repeats = np.flatnonzero(~is_first)
    repeated = columns[-1][repeats]
    for n in range(len(columns)):
        columns[n] = columns[n][is_first]
    with np.errstate(all="ignore"):
        combine.at(columns[-1], repeats - np.arange(1, len(repeats) + 1), repeated)


def _build_levels(
    format: Format, extents: tuple[int, ...], keys: list[Array], entries: int
) -> tuple[list[Array], Array | None, int]:
    """The index arrays, each entry's position in the last level, and how many positions that has.

    A node is a position with entries beneath it, and `is_first` marks the first entry of each. `nodes` lists
    their positions, or is None where every position is a node, as in a listed level.
    """
    arrays: list[Array] = []
    is_first, count = _starts_of_runs([], entries), 1
    nodes: Array | None = np.zeros(min(entries, 1), np.int64)
    for n, level in enumerate(format.levels):
        if level.kind.is_branchless:
            continue
        own_levels = format.sharing_positions(n)
        own_keys = [keys[own] for own in own_levels]
        if own_levels.stop == len(keys):  # each entry is a node
            starts = np.flatnonzero(is_first)
        else:
            is_first_of_parent, is_first = is_first, is_first | _starts_of_runs(own_keys, entries)
            starts, own_keys = (
                np.flatnonzero(is_first_of_parent[is_first]),
                [key[is_first] for key in own_keys],
            )
        starts = np.append(starts, len(own_keys[0]))
        for own, key in zip(own_levels, own_keys, strict=True):
            packed = NumPyLevel(format.levels[own].kind, extents[own], count, {})
            if level.kind.is_full:
                require_memory(count * extents[own], f"the {level.kind.name} level {n} of format {format}")
            count, nodes = packed.pack(Nodes(key, starts, nodes))
            arrays += [packed.arrays[name] for name in packed.kind.arrays]
    return arrays, nodes, count


def entries_at(storage: Storage, positions: Array) -> tuple[Array, Array]:
    """The coordinates, by dimension, at some positions of the last level; and those that hold an entry."""
    coordinates, leaves = np.zeros((len(storage.shape), len(positions)), np.int64), positions
    for level, view in reversed([*zip(storage.type.format.levels, levels_of(storage), strict=True)]):
        positions, own = level.kind.unpack(view, positions)
        coordinates[level.dimension] += own * np.int64(level.divisor) if level.divisor > 1 else own
        if level.kind.has_holes:
            is_node = (own >= 0) & (own < view.extent) & (positions >= 0) & (positions < view.parents)
            coordinates, leaves, positions = coordinates[:, is_node], leaves[is_node], positions[is_node]
    if not has_overhang(storage):
        return coordinates, leaves
    is_inside = (coordinates < np.array(storage.shape)[:, None]).all(axis=0)
    return coordinates[:, is_inside], leaves[is_inside]


def unpack(storage: Storage) -> tuple[Array, Array]:
    """New arrays of the stored entries, in storage order."""
    values = storage.values.flatten()
    coordinates, positions = entries_at(storage, np.arange(len(values)))
    return coordinates, values if len(positions) == len(values) else values[positions]


def count_entries(storage: Storage) -> int:
    if has_overhang(storage) or any(level.kind.has_holes for level in storage.type.format.levels):
        return len(entries_at(storage, np.arange(storage.values.size))[1])
    return storage.values.size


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
