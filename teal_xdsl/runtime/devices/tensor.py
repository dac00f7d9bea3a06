"""`DeviceTensor`: a tensor in a GPU's memory."""

import ctypes
import math
from dataclasses import replace
from typing import Any

import numpy as np

from teal_xdsl.core.devices import check_device
from teal_xdsl.core.formats import Format
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.devices.memory import (
    Allocation,
    DeviceArray,
    arrays_of,
    driver_for,
    on_host,
    with_arrays,
)
from teal_xdsl.runtime.remote import OnDevice
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.statistics import estimate_skew
from teal_xdsl.runtime.tensors.storage import Storage, dense_type

_DLPACK_DEVICES = {"cuda": 2, "cuda-emulated": 1}
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceTensor(OnDevice):
    """From `Tensor.to_device`, or from a kernel that had operands on the device. Kernels use it in place.

    A dense one exports DLPack, as does each of a sparse one's `arrays`.
    """

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.device = arrays_of(storage)[0].driver.name
        self.shape, self.ndim = storage.shape, len(storage.shape)
        self.dtype, self.format = storage.type.dtype.numpy, str(storage.type.format)

    @property
    def arrays(self) -> list["DeviceTensor"]:
        """Those that hold it: for csr, the positions, the coordinates and the values."""
        parts = arrays_of(self.storage)
        return [DeviceTensor(Storage(dense_type(a.dtype, range(len(a.shape))), a.shape, [a])) for a in parts]  # pyright: ignore[reportArgumentType]

    def to_device(self, device: str) -> "Tensor | DeviceTensor":
        """`"cpu"` gives a `Tensor`."""
        return self if device == self.device else Tensor(on_host(self.storage)).to_device(device)

    def reshape(self, shape: tuple[int, ...], **_: object) -> "DeviceTensor":
        """A view, if it is dense and in row-major order."""
        array, type = arrays_of(self.storage)[0], self.storage.type
        if type.format != Format.dense(self.ndim) or array.strides or math.prod(shape) != array.size:
            raise TealError(f"{self} has no view of shape {shape}")
        view: Any = replace(array, shape=shape)
        return DeviceTensor(Storage(dense_type(self.dtype, range(len(shape))), shape, [view]))

    def to_numpy(self) -> Array:
        return Tensor(on_host(self.storage)).to_numpy()

    def __array__(self, *_: object, **__: object) -> Array:
        raise TealError(f"this tensor is on the device {self.device}; copy it with to_numpy or to_device")

    def __float__(self) -> float:
        return float(self.to_numpy().item())

    def __repr__(self) -> str:
        type = f"shape={self.shape}, dtype={self.dtype}, format={self.format!r}"
        return f"DeviceTensor({type}, device={self.device!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor.to_device, (self.to_device("cpu"), self.device)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_DEVICES[self.device], 0

    def __dlpack__(
        self, *, stream: object = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        """NumPy makes the capsule, and only its device needs correcting. No work on the tensor is pending."""
        if self.storage.type.is_sparse:
            raise BufferError("DLPack holds only dense arrays; export each of this tensor's `arrays`")
        if copy or (dl_device and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("the tensor is exported only in place; copy it with to_device")
        (array,), dimensions = arrays_of(self.storage), self.storage.type.format.dimensions
        if isinstance(array.owner, Allocation):
            array.owner.state.is_exported = True
        capsule = array.descriptor().transpose(np.argsort(dimensions).astype(int)).__dlpack__()
        ctypes.c_int32.from_address(_capsule_pointer(capsule, b"dltensor") + 8).value = _DLPACK_DEVICES[
            self.device
        ]
        return capsule


def to_device(storage: Storage, device: str) -> DeviceTensor:
    driver = driver_for(check_device(device))
    if storage.type.is_sparse and storage.skew is None:
        storage.skew = estimate_skew(storage)
    with driver.current():
        arrays = [DeviceArray.copy_of(driver, array, 0) for array in storage.arrays]
        driver.synchronize(0)
    return DeviceTensor(with_arrays(storage, arrays))
