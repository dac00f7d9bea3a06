"""What a program's text alone says about its tensors, before any operand is seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Extent
from teal_xdsl.core.formats import Format


@dataclass(frozen=True)
class Declaration:
    """Each part is None where the program leaves it open."""

    dtype: DType | None = None
    format: Format | None = None
    fill: Scalar | None = None
    extents: tuple[int | str, ...] | None = None
    """Numbers, or names and formulas of names, of which equal ones stand for equal extents."""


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
    extent_operands: tuple[str, ...] = ()
    """The names of extents that no tensor sets. Each is an integer among the operands."""
    defaults: Mapping[str, Extent] = field(default_factory=dict[str, Extent])
    """For each scalar operand that is named like an extent, its value if the caller leaves it out."""
    hints: Mapping[str, str] = field(default_factory=dict[str, str])
    """For an operand that was probably meant as a function, what to say if it is missing."""
