"""What a program's text alone says about its tensors, before any operand is seen."""

from collections.abc import Mapping
from dataclasses import dataclass

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format


@dataclass(frozen=True)
class Declaration:
    """Each part is None where the program leaves it open."""

    dtype: DType | None = None
    format: Format | None = None
    fill: Scalar | None = None
    extents: tuple[int | str, ...] | None = None
    """Numbers, or names of which equal ones stand for equal extents."""


@dataclass(frozen=True)
class Interface:
    operands: tuple[str, ...]
    """In order of first use."""
    results: tuple[str, ...]
    orders: Mapping[str, int]
    """Of every tensor, intermediates included."""
    declarations: Mapping[str, Declaration]
    """Of the tensors that have one, in the text or through `formats`."""
    warnings: tuple[str, ...] = ()
