"""Seeded generators for the operands."""

import itertools
import math
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

sparse: Any = import_module("scipy.sparse")  # which has no type stubs

KINDS = ("mesh", "uniform", "rmat")
DTYPES = {"f64": "float64", "f32": "float32", "i64": "int64", "i32": "int32"}
_COMPLEX_DTYPES = {"c128": "complex128", "c64": "complex64"}
RMAT_QUADRANTS = (0.57, 0.19, 0.19, 0.05)


@dataclass(frozen=True)
class Sizes:
    """Changes to each workload's own sizes. None leaves one as it is."""

    scale: float = 1.0
    """Multiplies the number of entries."""
    extent: int | None = None
    width: int | None = None
    degree: int | None = None
    dtype: str = "f64"
    seed: int = 1
    file: Path | None = None


class Entries(NamedTuple):
    """A sparse tensor of order 3, sorted and free of duplicates."""

    coordinates: Any
    values: Any
    shape: tuple[int, ...]


class Inputs:
    """Draws the operands of one case. Its methods take the default sizes, and apply `Sizes` to them."""

    def __init__(self, kind: str, sizes: Sizes) -> None:
        self.kind = kind
        self.sizes = sizes
        self.dtype = np.dtype((DTYPES | _COMPLEX_DTYPES)[sizes.dtype])
        self._random = np.random.default_rng(sizes.seed)

    def extent(self, default: int, order: int = 1) -> int:
        """One side of a tensor of this order."""
        return self.sizes.extent or max(2, round(default * self.sizes.scale ** (1 / order)))

    def width(self, default: int) -> int:
        return self.sizes.width or default

    def dense(self, *shape: int) -> Any:
        """Values far from 0, so that an entry which a kernel misses shows in its answer."""
        if self.dtype.kind == "i":
            return self._random.integers(1, 5, shape).astype(self.dtype)
        if self.dtype.kind == "c":
            return (self._random.uniform(0.5, 1.5, (*shape, 2)) @ [1, 1j]).astype(self.dtype)
        return self._random.uniform(0.5, 1.5, shape).astype(self.dtype, copy=False)

    def below(self, bound: int, *shape: int) -> Any:
        return self._random.integers(bound, size=shape)

    def signs(self, *shape: int) -> Any:
        return self._random.choice([-1, 1], shape).astype(self.dtype)

    def matrix(self, *, side: int, rows: int, degree: int = 16, shift: int = 0) -> Any:
        """CSR of this case's kind: a mesh of side³ rows, or `rows` of about `degree` entries.

        Random matrices differ from draw to draw. A mesh or a file differs by `shift` columns.
        """
        if self.kind == "mesh":
            pattern = _shifted(_mesh(max(2, round(self.extent(side**3) ** (1 / 3)))), shift)
        elif self.kind == "file":
            pattern = _shifted(_read_pattern(self.sizes.file), shift)
        else:
            extent = self.extent(rows)
            draw = self._rmat if self.kind == "rmat" else self._uniform
            pattern = draw(extent, extent * (self.sizes.degree or degree))
        return self.with_values(pattern)

    def with_values(self, pattern: Any) -> Any:
        pattern = sparse.csr_array(pattern)
        pattern.sum_duplicates()
        indices = pattern.indices.astype(np.int32), pattern.indptr.astype(np.int32)
        return sparse.csr_array((self.dense(pattern.nnz), *indices), shape=pattern.shape)

    def hypersparse(self, *, count: int, vertices: int, degree: int, extent: int) -> list[Any]:
        """Uniform matrices in COO, over the same few vertices of a vast extent."""
        vertices = self.extent(vertices)
        names = np.unique(self._random.integers(extent, size=vertices))
        patterns = [self._uniform(len(names), vertices * degree).tocoo() for _ in range(count)]
        return [
            sparse.coo_array(
                (self.dense(each.nnz), (names[each.row], names[each.col])), shape=(extent, extent)
            )
            for each in patterns
        ]

    def skewed_tensor(self, *, extent: int, fibers_per_slice: int, degree: int) -> Entries:
        """A cube in which some slices, and some coordinates of each dimension, are far more popular."""
        extent = self.extent(extent)
        fibers = extent * fibers_per_slice
        lengths = self._random.geometric(1 / (self.sizes.degree or degree), fibers)
        i, j = (np.repeat(self._skewed(extent, fibers), lengths) for _ in range(2))
        shape = (extent,) * 3
        keys = np.sort(np.ravel_multi_index((i, j, self._skewed(extent, len(i))), shape))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return Entries(np.array(np.unravel_index(keys, shape), np.int32), self.dense(len(keys)), shape)

    def _skewed(self, extent: int, count: int) -> Any:
        return self._random.permutation(extent)[(extent * self._random.random(count) ** 3).astype(int)]

    def _uniform(self, extent: int, count: int) -> Any:
        return _pattern(self._random.integers(extent, size=(2, count), dtype=np.int32), (extent, extent))

    def _rmat(self, extent: int, count: int) -> Any:
        """Each edge picks a quadrant for each bit of its ends. Vertices past the extent wrap around."""
        bits = max(1, math.ceil(math.log2(extent)))
        first, second, third, _ = itertools.accumulate(RMAT_QUADRANTS)
        ends = np.zeros((2, count), np.int32)
        for _ in range(bits):
            draw = self._random.random(count, np.float32)
            is_lower = draw >= second
            ends <<= 1
            ends[0] |= is_lower
            ends[1] |= (draw >= first) ^ is_lower ^ (draw >= third)
        names = (self._random.permutation(2**bits) % extent).astype(np.int32)
        return _pattern(names[ends], (extent, extent))


def _pattern(coordinates: Any, shape: tuple[int, ...]) -> Any:
    rows, columns = coordinates
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)


def _mesh(side: int) -> Any:
    """Each point of a cube, joined to itself and its 26 neighbours."""
    line = sparse.diags_array([1, 1, 1], offsets=[-1, 0, 1], shape=(side, side), dtype=np.int8)
    return sparse.kron(sparse.kron(line, line, "coo"), line, "coo")


def _shifted(pattern: Any, shift: int) -> Any:
    return _pattern((pattern.row, (pattern.col + shift) % pattern.shape[1]), pattern.shape)


def _read_pattern(path: Path | None) -> Any:
    import teal_xdsl as teal

    tensor = teal.read(str(path))
    if tensor.ndim != 2 or not tensor.nnz:
        raise teal.TealError(f"{path}: expected a matrix with entries, but found {tensor!r}")
    return _pattern(tensor.to_coo()[0], tensor.shape).tocoo()
