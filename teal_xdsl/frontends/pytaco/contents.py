"""A mutable tensor's state, over storage that never changes.

An assignment keeps the storage that its operands had, so changing them later cannot affect it.
"""

import operator
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.formats import Format
from teal_xdsl.frontends.pytaco.dtypes import as_python_number
from teal_xdsl.frontends.pytaco.errors import SubscriptError, UsageError, as_usage_errors
from teal_xdsl.frontends.pytaco.programs import Assignment
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.entries import pack, to_dense, unpack
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage


class Contents:
    """The entries: some storage or an assignment that has yet to run, plus what was inserted since."""

    def __init__(self, name: str, extents: tuple[int, ...], dtype: DType, format: Format) -> None:
        self.name, self.extents, self.dtype, self.format = name, extents, dtype, format
        self.replace(None)

    def replace(self, value: Storage | Assignment | None) -> None:
        self._value = value
        self._coordinates: list[tuple[int, ...]] = []
        self._values: list[Scalar] = []

    def snapshot(self) -> "Contents":
        """The entries as they are now."""
        result = Contents(self.name, self.extents, self.dtype, self.format)
        result.replace(self.storage())
        return result

    def __getstate__(self) -> dict[str, Any]:
        """Storage knows addresses, which must not outlive the process."""
        return vars(self.snapshot()) | {"_value": Tensor(self.storage())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _value=storage_of(state["_value"]))

    @property
    def pending(self) -> Assignment | None:
        return self._value if isinstance(self._value, Assignment) else None

    def insert(self, coordinates: Sequence[Any], value: Any) -> None:
        place, number = self._checked(coordinates), as_python_number(value)
        if number.imag and self.dtype.kind != "c":
            raise UsageError(f"{self.name} has dtype {self.dtype.numpy}, which cannot hold {number}")
        is_ready = type(number) is float and not self.dtype.is_exact  # NumPy rounds these faster, all at once
        self._values.append(number if is_ready else self.dtype.cast(number))
        self._coordinates.append(place)

    def storage(self) -> Storage:
        """Its fill is what the expression gave, which need not be 0."""
        if isinstance(self._value, Assignment):
            self._value = self._value.run()
        if self._value is None or self._values:
            self._value = self._with_insertions(self._value)
            self._coordinates, self._values = [], []
        return self._value

    def entries(self, *, zeros: bool) -> tuple[Array, Array]:
        """A row of coordinates for each dimension, and the values, in storage order."""
        coordinates, values = unpack(self.zero_filled(self.storage()))
        return (coordinates, values) if zeros else (coordinates[:, values != 0], values[values != 0])

    def zero_filled(self, storage: Storage) -> Storage:
        if storage.type.fill == 0:
            return storage
        array = to_dense(storage)
        return self.packed(np.nonzero(array), array[array != 0])

    def packed(self, coordinates: Any, values: Array) -> Storage:
        with as_usage_errors():
            return pack(list(coordinates), values, self.extents, self.format, self.dtype.cast(0))

    def entry(self, coordinates: Sequence[Any]) -> Scalar:
        place, storage = self._checked(coordinates), self.storage()
        if not storage.type.is_sparse:
            return storage.dense_view()[place].item()
        arrays, position = iter(storage.arrays), 0
        for level in storage.type.format.levels:
            coordinate = place[level.dimension]
            if level.kind.is_full:
                position = position * self.extents[level.dimension] + coordinate
                continue
            start, stop = next(arrays)[position : position + 2].tolist()
            stored = next(arrays)
            position = bisect_left(stored, coordinate, start, stop)
            if position == stop or stored[position] != coordinate:
                return self.dtype.cast(storage.type.fill)
        return storage.values[position].item()

    def _with_insertions(self, old: Storage | None) -> Storage:
        with np.errstate(over="ignore"):
            values = np.array(self._values, self.dtype.numpy)
        if not self.extents:
            values = values if old is None else np.append(old.values, values)
            return dense_storage(np.array(values.sum(dtype=values.dtype)))
        coordinates = np.array(self._coordinates, np.int64).reshape(-1, len(self.extents)).T
        if old is None:
            return self.packed(coordinates, values)
        if self.format.is_dense:
            array = to_dense(old)
            np.add.at(array, tuple(coordinates), values)
            return dense_storage(array)
        old_coordinates, old_values = unpack(self.zero_filled(old))
        return self.packed(np.hstack([old_coordinates, coordinates]), np.concatenate([old_values, values]))

    def _checked(self, coordinates: Sequence[Any]) -> tuple[int, ...]:
        try:
            place = tuple(map(operator.index, coordinates))
        except TypeError:
            raise UsageError(f"expected a list of integer coordinates, but found {coordinates!r}") from None
        if not self.extents and place == (0,):
            return ()
        if len(place) != len(self.extents):
            raise UsageError(f"{self.name} has order {len(self.extents)}, but the coordinates are {place}")
        for dimension, (coordinate, extent) in enumerate(zip(place, self.extents, strict=True)):
            if not 0 <= coordinate < extent:
                where = f"dimension {dimension} of {self.name}, of extent {extent}"
                raise SubscriptError(f"coordinate {coordinate} is outside {where}")
        return place
