"""The types of tensor entries."""

from enum import StrEnum
from typing import Any

import numpy as np

Scalar = bool | int | float | complex


class DType(StrEnum):
    BOOL = "bool"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    U8 = "u8"
    U16 = "u16"
    U32 = "u32"
    U64 = "u64"
    F32 = "f32"
    F64 = "f64"
    C64 = "c64"
    C128 = "c128"

    @property
    def kind(self) -> str:
        """NumPy's letter for the kind: b, i, u, f or c."""
        return self.value[0]

    @property
    def bits(self) -> int:
        """The width of an entry in memory."""
        return 8 if self is DType.BOOL else int(self.value[1:])

    @property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(f"{self.kind}{self.bits // 8}")

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def is_exact(self) -> bool:
        """Whether arithmetic knows neither rounding, infinities nor NaN."""
        return self.kind in "biu"

    @property
    def real(self) -> "DType":
        """The type of each half of a complex number; any other type is its own."""
        return DType(f"f{self.bits // 2}") if self.kind == "c" else self

    @staticmethod
    def from_numpy(dtype: np.dtype[Any]) -> "DType":
        """Raises ValueError for a type that TEAL lacks."""
        return DType.BOOL if dtype.kind == "b" else DType(f"{dtype.kind}{dtype.itemsize * 8}")

    def cast(self, value: Scalar) -> Scalar:
        """Convert as a kernel does: integers wrap, floats truncate and saturate, and NaN gives 0."""
        if self is DType.BOOL:
            return bool(value)
        if isinstance(value, complex) and self.kind != "c":
            value = value.real
        if not self.is_integer:
            with np.errstate(all="ignore"):
                return self.numpy.type(value).item()
        limits = np.iinfo(self.numpy)
        if isinstance(value, int):
            return (value - limits.min) % 2**self.bits + limits.min
        return 0 if value != value else int(max(limits.min, min(value.real, limits.max)))
