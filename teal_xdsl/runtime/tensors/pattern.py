"""Where a tensor's entries lie, counted on a small grid whatever its extents, and a picture of that."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from teal_xdsl.runtime.tensors.entries import entries_at
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.storage import Storage

COLOR = "#00807f"
_POSITIONS_AT_ONCE = 2**20
_MAX_ASPECT = 4
_SVG_CELLS, _SVG_PIXELS, _SVG_SHADES = 120, 240, 5

Plane = tuple[int | None, int]
"""The dimensions that run down and across. Nothing runs down a vector."""


@dataclass(frozen=True)
class Pattern:
    """The entries as seen along all dimensions but those of a plane."""

    plane: Plane
    extents: tuple[int, int]
    cell: tuple[int, int]
    """The coordinates that one cell spans, down and across."""
    counts: Array

    @property
    def caption(self) -> str:
        down, across = self.plane
        if down is None:
            return f"dimension {across} across ({self.extents[1]:,})"
        return f"dimension {down} down ({self.extents[0]:,}), {across} across ({self.extents[1]:,})"


def planes_of(order: int) -> list[Plane]:
    """Enough to show each dimension."""
    if order == 1:
        return [(None, 0)]
    return list(combinations(range(order), 2) if order <= 3 else pairwise(range(order)))


def entries_in_parts(storage: Storage) -> Iterator[tuple[Array, Array]]:
    """Coordinates and values. Where a format stores whatever lies between entries, the fill is left out."""
    format, fill, values = storage.type.format, storage.type.fill, storage.values.reshape(-1)
    for start in range(0, len(values), _POSITIONS_AT_ONCE):
        part = values[start : start + _POSITIONS_AT_ONCE]
        if format.is_dense or format.stores_padding:
            kept = np.flatnonzero(part != fill if fill == fill else ~np.isnan(part))
        else:
            kept = np.arange(len(part))
        coordinates, positions = entries_at(storage, start + kept)
        yield coordinates, values[positions]


def bin_entries(storage: Storage, planes: list[Plane], cells: int) -> list[Pattern]:
    """On grids with at most so many cells a side. Cells are square, unless that would leave a sliver."""
    patterns = [_empty_pattern(storage.shape, plane, cells) for plane in planes]
    for coordinates, _ in entries_in_parts(storage):
        for pattern in patterns:
            (down, across), counts = pattern.plane, pattern.counts
            places = coordinates[across] // pattern.cell[1]
            if down is not None:
                places += coordinates[down] // pattern.cell[0] * counts.shape[1]
            counts += np.bincount(places, minlength=counts.size).reshape(counts.shape)
    return patterns


def _empty_pattern(shape: tuple[int, ...], plane: Plane, cells: int) -> Pattern:
    height, width = 1 if plane[0] is None else shape[plane[0]], shape[plane[1]]
    down, across = (
        max(-(-min(max(height, width), _MAX_ASPECT * extent) // cells), 1) for extent in (height, width)
    )
    counts = np.zeros((max(-(-height // down), 1), max(-(-width // across), 1)), np.int64)
    return Pattern(plane, (height, width), (down, across), counts)


def shades(counts: Array, darkest: int) -> Array:
    """0 for an empty cell, and from 1 up by the logarithm of the count, so that a lone entry still shows."""
    most = int(counts.max())
    depths = np.log(np.maximum(counts, 1)) / np.log(most) if most > 1 else np.ones(counts.shape)
    return np.where(counts, 1 + np.rint(depths * (darkest - 1)).astype(np.int64), 0)


def to_html(storage: Storage, title: str) -> str:
    from html import escape

    patterns = bin_entries(storage, planes_of(len(storage.shape)), _SVG_CELLS)
    figures = "".join(
        f'<div style="display:inline-block;vertical-align:top;margin:.5em 1em 0 0">{_svg(pattern)}'
        f"<br><small>{pattern.caption}</small></div>"
        for pattern in patterns
    )
    return f"<div><code>{escape(title)}</code><br>{figures}</div>"


def _svg(pattern: Pattern) -> str:
    rows, columns = pattern.counts.shape
    scale = min(_SVG_PIXELS // max(rows, columns), 16)
    levels, paths = shades(pattern.counts, _SVG_SHADES), ""
    for shade in range(1, _SVG_SHADES + 1):
        # A run of cells in a row is one rectangle, between two changes.
        changes = np.argwhere(np.diff(levels == shade, prepend=False, append=False)).reshape(-1, 4)
        runs = "".join(f"M{start} {row}H{stop}v1H{start}z" for row, start, _, stop in changes.tolist())
        paths += f'<path d="{runs}" opacity="{0.25 + 0.75 * shade / _SVG_SHADES:.2f}"/>' * bool(runs)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{columns * scale}" height="{max(rows * scale, 12)}" '
        f'viewBox="0 0 {columns} {rows}" preserveAspectRatio="none" shape-rendering="crispEdges" '
        f'fill="{COLOR}" style="border:1px solid #999" role="img" aria-label="sparsity pattern">{paths}</svg>'
    )
