"""What a reader finds in a file, and the Tensor that it becomes."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.errors import TealError
from teal_xdsl.io.hints import Hints
from teal_xdsl.runtime.tensor import Tensor, format_for_entries, tensor
from teal_xdsl.runtime.tensors.entries import pack, pack_columns
from teal_xdsl.runtime.tensors.numbers import as_shape


@dataclass(frozen=True)
class Entries:
    """The entries of a sparse tensor in any order. Duplicates add, unless the entries are a pattern."""

    columns: list[NDArray[Any]]
    """The coordinates in each dimension, and then the values."""
    shape: tuple[int, ...]
    is_pattern: bool = False
    format: str | None = None
    """The one that suits the file, if that is not the default."""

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


def to_tensor(contents: Contents, format: str | None, hints: Hints) -> Tensor:
    dtype = hints.dtype.numpy if hints.dtype else None
    if isinstance(contents, Entries):
        return tensor(_assemble(_with_hints(contents, hints), format), dtype=dtype)
    if hints.shape not in (None, contents.shape):
        if [n for n in hints.shape or () if n != 1] != [n for n in contents.shape if n != 1]:
            raise TealError(f"expected the shape {hints.shape}, found {contents.shape}")
        contents = contents.reshape(hints.shape)
    return tensor((contents != 0) * 1.0 if hints.pattern else contents, format or "dense", dtype=dtype)


def _with_hints(entries: Entries, hints: Hints) -> Entries:
    if hints.pattern:
        entries.columns[-1] = np.ones(len(entries.values))
        entries = replace(entries, is_pattern=True)
    if hints.shape is None:
        return entries
    least = least_shape(entries.coords)
    if len(hints.shape) != len(least) or any(map(int.__lt__, hints.shape, least)):
        raise TealError(f"the entries need a shape of at least {least}, but shape={hints.shape}")
    return replace(entries, shape=hints.shape)


def least_shape(coords: list[NDArray[Any]]) -> tuple[int, ...]:
    return tuple(int(row.max(initial=-1)) + 1 for row in coords)


def _assemble(entries: Entries, name: str | None) -> Tensor:
    """Uses up the entries' columns."""
    shape = as_shape(entries.shape)
    format = format_for_entries(entries.format if name is None else name, shape, len(entries.values))
    rounded = None
    if _may_overflow(entries.values):
        rounded = pack(entries.coords, entries.values.astype(np.float64), shape, format, 0.0).values
    combine = np.maximum if entries.is_pattern else np.add
    zero = entries.values.dtype.type(0).item()
    storage = pack_columns(entries.columns, shape, format, zero, combine=combine)
    if rounded is not None and (abs(rounded - storage.values) > 2.0**63).any():
        raise TealError("duplicate entries add up to an integer of more than 64 bits")
    return Tensor(storage)


def _may_overflow(values: NDArray[Any]) -> bool:
    if values.dtype.kind not in "iu":
        return False
    return max(int(values.max(initial=0)), -int(values.min(initial=0))) * len(values) >= 2**63
