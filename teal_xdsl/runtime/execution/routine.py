"""A compiled program: where its results go, and how it is called."""

import ctypes
import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from teal_xdsl.backend import reports
from teal_xdsl.core.signature import Parameter, Status, subscript_of
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.native import NativeFunction
from teal_xdsl.runtime.tensors.memory import (
    Array,
    address_of,
    adopt,
    allocator,
    require_dense,
    require_memory,
)
from teal_xdsl.runtime.tensors.storage import Storage


class IndicesTooNarrowError(Exception):
    """A sparse result or temporary needs 64-bit indices."""


class SubscriptError(TealError):
    """Whoever has the program words it better, from the report."""

    def __init__(self, number: int, code: int, extent: int) -> None:
        super().__init__(f"subscript {subscript_of(code)} is outside a dimension of extent {extent}")
        self.number, self.code, self.extent = number, code, extent


class Result:
    """One result of a call whose shapes are known. Raises MemoryError if it cannot fit."""

    def __init__(self, parameter: Parameter, shape: tuple[int, ...]) -> None:
        self.type = type = parameter.type
        self.shape = shape
        self.is_sparse = type.is_sparse
        self._dtype = type.dtype.numpy
        self._dtypes = [array.dtype.numpy for array in type.arrays()]
        self._dimensions = dimensions = type.format.dimensions
        self._extents = tuple(level.extent(shape[level.dimension]) for level in type.format.levels)
        self.allocate: Callable[[], Array]
        """Makes what the function writes to: the entries, or the place of a sparse result's arrays."""
        if type.is_sparse:
            located = len([*takewhile(lambda level: not level.kind.is_walked, type.format.levels)])
            size = math.prod(self._extents[:located]) * type.position_bits // 8
            require_memory(size, f"the result {parameter.name}, in format {type.format} with shape {shape},")
            self.allocate = partial(np.empty, len(shape) + 2 * len(self._dtypes), np.int64)
        else:
            require_dense(shape, self._dtype, f"the dense result {parameter.name}")
            self._axes = [dimensions.index(n) for n in range(len(shape))]
            # An array without axes would be passed by value. The memref of a vector starts like a scalar's.
            self.allocate = allocator(self._extents or (1,), self._dtype)
        self.is_plain = bool(shape) and not type.is_sparse and self._axes == sorted(self._axes)
        """Whether `collect` has nothing to do."""

    def within(self, array: Array) -> Array | None:
        """The caller's array in place of `allocate`, if the function can write to it as it is."""
        if array.dtype != self._dtype:
            return None
        view = array.transpose(self._dimensions) if self.shape else array.reshape(1)
        return view if view.flags.c_contiguous and view.flags.aligned else None

    def collect(self, written: Array, operands: Iterable[Storage] = ()) -> Array | Storage:
        """The call's operands must still be alive. A result shares the arrays of those that are given."""
        if self.is_plain:
            return written
        if not self.is_sparse:
            return written.transpose(self._axes) if self.shape else written.reshape(())
        places: list[int] = written.tolist()[len(self.shape) :]
        arrays = [
            adopt(address, length, dtype) if length >= 0 else _borrowed(address, -1 - length, dtype, operands)
            for address, length, dtype in zip(places[::2], places[1::2], self._dtypes, strict=True)
        ]
        return Storage(self.type, self.shape, arrays)


def _borrowed(address: int, length: int, dtype: np.dtype[Any], operands: Iterable[Storage]) -> Array:
    """An operand's array: that very one if it cannot change, and otherwise a copy."""
    for array in (array for operand in operands if operand.is_frozen for array in operand.arrays):
        if array.shape == (length,) and array.dtype == dtype and address_of(array) == address:
            return array
    copy = np.empty(length, dtype)
    ctypes.memmove(address_of(copy), address, copy.nbytes)
    return copy


class Routine(NativeFunction):
    def __init__(self, code: bytes, name: str, copies: Sequence[tuple[int, TensorType]] = ()) -> None:
        super().__init__(code, name)
        self.copies = copies
        """What it takes after its operands: each is the operand of that number, in that type."""

    def __call__(self, results: Sequence[Array], operands: Sequence[Storage]) -> None:
        status = self.call(*results, *[array for operand in operands for array in operand.arguments])
        if status == 0:
            return
        if status == Status.OUT_OF_MEMORY:
            raise MemoryError("a sparse result or a temporary does not fit in memory")
        if status == Status.SUBSCRIPT_OUT_OF_RANGE:
            raise SubscriptError(*reports.latest.report)
        if status == Status.INDICES_TOO_NARROW:
            raise IndicesTooNarrowError
        raise TealError(f"the compiled function refused its arguments: {Status(status).name}")
