"""All that a kernel knows about a tensor when it is compiled, and the arrays that hold one."""

from dataclasses import dataclass, field

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format
from teal_xdsl.core.levels import Holds


@dataclass(frozen=True)
class StorageArray:
    role: str
    """Its name in its level format, or `values`."""
    level: int
    dtype: DType


@dataclass(frozen=True)
class TensorType:
    dtype: DType
    format: Format
    fill: Scalar = field(default=0, compare=False)
    """The value of the entries that a sparse format does not store; 0 for a dense one."""
    position_bits: int = 32
    coordinate_bits: int = 32
    _fill_text: str = field(init=False, repr=False)  # compared in place of the fill, so NaN equals NaN

    def __post_init__(self) -> None:
        fill = self.dtype.cast(0 if self.format.is_dense or self.fill == 0 else self.fill)
        object.__setattr__(self, "fill", fill)
        object.__setattr__(self, "_fill_text", repr(fill))
        if self.format.is_dense:
            object.__setattr__(self, "position_bits", 32)
            object.__setattr__(self, "coordinate_bits", 32)

    @property
    def order(self) -> int:
        return self.format.order

    @property
    def is_sparse(self) -> bool:
        return not self.format.is_dense

    def arrays(self) -> list[StorageArray]:
        """The one-dimensional arrays of a sparse tensor, in the order that a kernel takes them."""
        bits = {Holds.POSITIONS: self.position_bits, Holds.COORDINATES: self.coordinate_bits, Holds.BYTES: 8}
        arrays = [
            StorageArray(role, n, DType(f"i{bits[holds]}"))
            for n, level in enumerate(self.format.levels)
            for role, holds in level.kind.arrays.items()
        ]
        return [*arrays, StorageArray("values", len(self.format.levels) - 1, self.dtype)]
