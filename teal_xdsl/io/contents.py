"""What a reader finds in a file, and the Tensor that it becomes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.errors import TealError
from teal_xdsl.model.dtypes import DType
from teal_xdsl.runtime.tensor import Tensor, from_coo, tensor


@dataclass(frozen=True)
class Hints:
    """What the caller knows and a file may be unable to say."""

    shape: tuple[int, ...] | None = None
    base: int | None = None
    pattern: bool = False
    dtype: DType | None = None

    @property
    def value_type(self) -> DType:
        """How to parse numbers whose type the file does not say. Integers above 2^53 need their own."""
        return self.dtype if self.dtype in (DType.I64, DType.U64) else DType.F64


@dataclass(frozen=True)
class Entries:
    """The entries of a sparse tensor in any order. Duplicates add, unless the entries are a pattern."""

    columns: list[NDArray[Any]]
    """The coordinates in each dimension, and then the values."""
    shape: tuple[int, ...]
    is_pattern: bool = False

    @property
    def coords(self) -> list[NDArray[Any]]:
        return self.columns[:-1]

    @property
    def values(self) -> NDArray[Any]:
        return self.columns[-1]


Contents = Entries | NDArray[Any]


def shaped(values: NDArray[Any], shape: tuple[int, ...], order: Literal["C", "F"]) -> NDArray[Any]:
    try:
        return values.reshape(shape, order=order)
    except ValueError:  # an empty array may claim any other extents
        raise TealError(f"the shape {shape} is too large for an array") from None


def to_tensor(contents: Contents, format: str | None, dtype: Any, hints: Hints) -> Tensor:
    if isinstance(contents, Entries):
        found = _assemble(_with_hints(contents, hints))
        return found if format is None and dtype is None else tensor(found, format, dtype=dtype)
    if hints.shape not in (None, contents.shape):
        raise TealError(f"expected the shape {hints.shape}, found {contents.shape}")
    return tensor((contents != 0) * 1.0 if hints.pattern else contents, format or "dense", dtype=dtype)


def _with_hints(entries: Entries, hints: Hints) -> Entries:
    if hints.pattern:
        entries = replace(entries, columns=[*entries.coords, np.ones(len(entries.values))], is_pattern=True)
    if hints.shape is None:
        return entries
    least = tuple(int(row.max(initial=-1)) + 1 for row in entries.coords)
    if len(hints.shape) != len(least) or any(map(int.__lt__, hints.shape, least)):
        raise TealError(f"the entries need a shape of at least {least}, but shape={hints.shape}")
    return replace(entries, shape=hints.shape)


def _assemble(entries: Entries) -> Tensor:
    # The default format is dcsr where a header claims far more rows than there are entries.
    assemble = partial(from_coo, shape=entries.shape)

    found = assemble(entries.coords, entries.values)
    if found.nnz == len(entries.values):
        return found
    if entries.is_pattern:
        coords, counts = found.to_coo()
        return assemble(coords, np.sign(counts))
    if entries.values.dtype.kind in "iu":
        rounded = assemble(entries.coords, entries.values.astype(np.float64)).to_coo()[1]
        if (abs(rounded - found.to_coo()[1]) > 2.0**63).any():
            raise TealError("duplicate entries add up to an integer of more than 64 bits")
    return found
