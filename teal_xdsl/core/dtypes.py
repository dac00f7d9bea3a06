"""The types of tensor entries."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, TypeVar

import numpy as np

Scalar = bool | int | float | complex
T = TypeVar("T")
ONLY_COMPLEX_SUMS = "vectors reduce complex numbers by sums alone"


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
    DOUBLE_DOUBLE = "d128"
    """The unevaluated sum of two doubles. Only the planner computes in it; no operand or result has it."""

    @property
    def kind(self) -> str:
        """NumPy's letter for the kind: b, i, u, f or c. Double-double has d."""
        return self.value[0]

    @property
    def bits(self) -> int:
        """The width of an entry in memory."""
        return 8 if self is DType.BOOL else int(self.value[1:])

    @property
    def numpy(self) -> np.dtype[Any]:
        if self is DType.DOUBLE_DOUBLE:
            return np.dtype(np.float64)  # Its constants are single doubles.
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

    @property
    def half(self) -> "DType":
        """The same, for either kind of number that has two halves."""
        return DType.F64 if self is DType.DOUBLE_DOUBLE else self.real

    @property
    def wider(self) -> "DType":
        """The floating-point type with twice the digits, where there is one."""
        return {DType.F32: DType.F64, DType.F64: DType.DOUBLE_DOUBLE, DType.C64: DType.C128}.get(self, self)

    def among(self, by_kinds: Mapping[str, T]) -> T | None:
        """The entry for its kind, in a table with keys such as "iu"."""
        return next((entry for kinds, entry in by_kinds.items() if self.kind in kinds), None)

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


DTYPES = tuple(dtype for dtype in DType if dtype is not DType.DOUBLE_DOUBLE)
"""Those that programs, operands and results may have."""
