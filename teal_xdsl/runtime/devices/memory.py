"""The devices by name, and arrays in their memory."""

import math
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from teal_xdsl.backend.gpu.driver import Driver
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensors.memory import Array, address_of
from teal_xdsl.runtime.tensors.storage import Storage


@cache
def driver_for(device: str) -> Driver:
    if device == "cuda":
        from teal_xdsl.backend.gpu.cuda import Cuda

        return Cuda()
    from teal_xdsl.backend.gpu.emulator import Emulator

    return Emulator()


class Allocation:
    """It is freed with the last array in it."""

    def __init__(self, driver: Driver, address: int) -> None:
        self.address, self.state = address, SimpleNamespace(is_exported=False)
        weakref.finalize(self, _free, driver, address, self.state).atexit = False


def _free(driver: Driver, address: int, state: Any) -> None:
    with suppress(TealError), driver.current():
        if state.is_exported:  # Another library may still be at work on it, on any stream.
            driver.synchronize(None)
        driver.free(address, 0)


@dataclass(eq=False)
class DeviceArray:
    """As much of an array as a `Storage` and its statistics need."""

    driver: Driver
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: object = field(repr=False)
    strides: tuple[int, ...] | None = None
    """In bytes, unless it is contiguous."""
    _entries: dict[int, Any] = field(default_factory=dict[int, Any], repr=False)

    @staticmethod
    def empty(driver: Driver, shape: tuple[int, ...], dtype: np.dtype[Any], stream: int) -> "DeviceArray":
        address = driver.allocate(max(math.prod(shape) * dtype.itemsize, 1), stream)
        return DeviceArray(driver, address, shape, dtype, Allocation(driver, address))

    @staticmethod
    def copy_of(driver: Driver, array: Array, stream: int) -> "DeviceArray":
        copy, array = DeviceArray.empty(driver, array.shape, array.dtype, stream), np.ascontiguousarray(array)
        if array.size:
            driver.write(copy.address, address_of(array), array.nbytes, stream)
        return copy

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def span(self) -> int:
        """The bytes from its first entry to the end of its last."""
        if self.strides is None or not self.size:
            return self.size * self.dtype.itemsize
        return (
            sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))
            + self.dtype.itemsize
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, place: Any) -> Any:
        if not isinstance(place, int | np.integer):
            return self.to_host()[place]
        if (number := int(cast(int, place)) % len(self)) not in self._entries:
            address = self.address + number * self.dtype.itemsize
            self._entries[number] = DeviceArray(self.driver, address, (), self.dtype, self).to_host()[()]
        return self._entries[number]

    def to_host(self, stream: int | None = None) -> Array:
        """After the work of a stream, or else of them all."""
        memory = np.empty(self.span, np.uint8)
        with self.driver.current():
            if stream is None:
                self.driver.synchronize(None)
            if self.span:
                self.driver.read(address_of(memory), self.address, self.span, stream or 0)
        return np.ndarray(self.shape, self.dtype, memory, strides=self.strides)

    def descriptor(self) -> Array:
        """A NumPy array at the device's address, for code that passes it on. Reading it would crash."""
        interface = {"version": 3, "data": (self.address or 1, False), "shape": self.shape}
        interface |= {"typestr": self.dtype.str, "strides": self.strides}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self))


def arrays_of(storage: Storage) -> Sequence[DeviceArray]:
    """Empty for a tensor on the host."""
    return [each for each in cast(Sequence[object], storage.arrays) if isinstance(each, DeviceArray)]


def with_arrays(storage: Storage, arrays: Sequence[Any]) -> Storage:
    moved = Storage(storage.type, storage.shape, arrays)
    moved.skew = storage.skew
    return moved


def on_host(storage: Storage, stream: int | None = None) -> Storage:
    arrays = arrays_of(storage)
    return with_arrays(storage, [array.to_host(stream) for array in arrays]) if arrays else storage
