"""The types of entries, and TACO's promotion."""

import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.frontends.pytaco.errors import UsageError
from teal_xdsl.runtime.tensors.numbers import describe

__all__ = [  # noqa: RUF022
    "dtype", "as_np_dtype", "max_type", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16",
    "uint32", "uint64", "float16", "float32", "float", "float64", "double", "complex64", "complex128",
]  # fmt: skip


@dataclass(frozen=True)
class dtype:
    """The type of a tensor's entries. `value` is NumPy's scalar type."""

    value: type[Any]

    @property
    def kind(self) -> str:
        return np.dtype(self.value).kind

    def is_bool(self) -> builtins.bool:
        return self.kind == "b"

    def is_int(self) -> builtins.bool:
        return self.kind == "i"

    def is_uint(self) -> builtins.bool:
        return self.kind == "u"

    def is_float(self) -> builtins.bool:
        return self.kind == "f"

    def is_complex(self) -> builtins.bool:
        return self.kind == "c"

    def __repr__(self) -> str:
        name = np.dtype(self.value).name
        in_c = f"{name}_t" if self.kind in "iu" else {"float32": "float", "float64": "double"}.get(name, name)
        return f"pytaco.{in_c}"


bool = dtype(np.bool_)
int8, int16, int32, int64 = map(dtype, (np.int8, np.int16, np.int32, np.int64))
uint8, uint16, uint32, uint64 = map(dtype, (np.uint8, np.uint16, np.uint32, np.uint64))
float16 = dtype(np.float16)
"""Has a name so that using it can be refused clearly."""
float32 = float = dtype(np.float32)
float64 = double = dtype(np.float64)
complex64, complex128 = dtype(np.complex64), dtype(np.complex128)


def as_np_dtype(d: dtype) -> type[Any]:
    """NumPy's scalar type."""
    return d.value


def max_type(a: dtype, b: dtype) -> dtype:
    """A floating-point type wins at its own width; of integers the widest, signed if either is."""
    inexact = [each.value for each in (a, b) if each.kind in "fc"]
    if inexact:
        return dtype(np.result_type(*inexact).type)
    if a.is_bool() or b.is_bool():
        return b if a.is_bool() else a
    size = max(np.dtype(each.value).itemsize for each in (a, b))
    return dtype(np.dtype(f"{'i' if a.is_int() or b.is_int() else 'u'}{size}").type)


def as_python_number(value: Any) -> Scalar:
    number = np.asarray(value).item() if issubclass(type(value), np.generic) else value
    for kind in (builtins.bool, int, builtins.float, complex):
        if issubclass(type(number), kind):
            return kind(number)
    raise UsageError(f"expected a number, but found {describe(value)}")


def to_teal(type: object) -> DType:
    if not isinstance(type, dtype):
        raise UsageError(f"expected a dtype such as pytaco.float32, but found {type!r}")
    if type == float16:
        raise UsageError("float16 is not supported; use float32")
    return DType.from_numpy(np.dtype(type.value))


def from_teal(type: DType) -> dtype:
    return dtype(type.numpy.type)
