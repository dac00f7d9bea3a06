"""Matrices of which a file lists one triangle."""

from collections.abc import Callable

import numpy as np

from teal_xdsl.io.source import Source
from teal_xdsl.runtime.tensors.memory import Array

MIRRORS = {"symmetric": np.positive, "skew-symmetric": np.negative, "hermitian": np.conjugate}


def mirror(source: Source, listed: list[Array], symmetry: str, line_of: Callable[[int], int]) -> None:
    """Add the other triangle to rows, columns and values, in place."""
    rows, columns, values = listed
    if (rows < columns).any() and (rows > columns).any():
        _refuse_both_triangles(source, rows, columns, symmetry, line_of)
    off_diagonal = rows != columns
    if symmetry == "skew-symmetric" and (wrong := np.flatnonzero(~off_diagonal & (values != 0))).size:
        raise source.error("the diagonal of a skew-symmetric matrix must be 0", line_of(int(wrong[0])))
    listed[0] = np.concatenate([rows, columns[off_diagonal]])
    listed[1] = np.concatenate([columns, rows[off_diagonal]])
    del rows, columns
    listed[2] = np.concatenate([values, MIRRORS[symmetry](values[off_diagonal])])


def _refuse_both_triangles(
    source: Source, rows: Array, columns: Array, symmetry: str, line_of: Callable[[int], int]
) -> None:
    """Entries may lie on either side of the diagonal, as an edge list's do, but none on both."""
    low, high = np.minimum(rows, columns), np.maximum(rows, columns)
    order = np.lexsort((low, high))
    first, second = order[:-1], order[1:]
    clashes = (rows[first] == columns[second]) & (columns[first] == rows[second]) & (low != high)[first]
    if clashes.any():
        clash = second[clashes].argmin()
        earlier, later = (line_of(int(entries[clashes][clash])) for entries in (first, second))
        raise source.error(
            f"the matrix is {symmetry}, but both triangles are listed: this entry mirrors the "
            f"one on line {earlier}; list one triangle, or call the matrix general in the header",
            later,
        )
