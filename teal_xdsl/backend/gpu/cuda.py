"""NVIDIA's driver, through `cuda-bindings`. It uses the first device's primary context, as PyTorch does."""

from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from teal_xdsl.backend.gpu.driver import DeviceMemoryError
from teal_xdsl.errors import TealError

_LEAST_VERSION = 12010
_LEAST_CAPABILITY = 8
_KEPT_BYTES = 2**30
"""Of freed memory, which the driver would otherwise hand back at the end of each call."""


class Cuda:
    name = "cuda"

    def __init__(self) -> None:
        try:
            self._api: Any = import_module("cuda.bindings.driver")
        except ImportError:
            raise TealError("the device cuda needs cuda-bindings: pip install 'teal-xdsl[cuda]'") from None
        try:
            self._call("cuInit", 0)
        except RuntimeError:  # The bindings did not find libcuda.
            raise TealError("the device cuda needs NVIDIA's driver, and this machine has none") from None
        if (version := self._call("cuDriverGetVersion")) < _LEAST_VERSION:
            raise TealError(
                f"the device cuda needs a driver for CUDA 12.1, but this one's number is {version}"
            )
        device, attributes = self._call("cuDeviceGet", 0), self._api.CUdevice_attribute
        major = self._call(
            "cuDeviceGetAttribute", attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device
        )
        if major < _LEAST_CAPABILITY:
            raise TealError(f"the device cuda needs compute capability 8.0, but this GPU has {major}.x")
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        threshold = self._api.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        with self.current():
            pool = self._call("cuDeviceGetDefaultMemPool", device)
            self._call("cuMemPoolSetAttribute", pool, threshold, self._api.cuuint64_t(_KEPT_BYTES))

    def _call(self, name: str, *arguments: object) -> Any:
        """Each binding returns a status, and then what the C function would have written."""
        status, *results = getattr(self._api, name)(*arguments)
        if status == self._api.CUresult.CUDA_ERROR_OUT_OF_MEMORY and name == "cuMemAllocAsync":
            raise DeviceMemoryError(int(str(arguments[0])))
        if status != self._api.CUresult.CUDA_SUCCESS:
            raise TealError(f"the device cuda failed: {name} gave {status.name}")
        return next(iter(results), None)

    @contextmanager
    def current(self) -> Generator[None]:
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._api.cuCtxPopCurrent()

    def allocate(self, size: int, stream: int) -> int:
        return int(self._call("cuMemAllocAsync", size, stream))

    def free(self, address: int, stream: int) -> None:
        self._call("cuMemFreeAsync", address, stream)

    def write(self, address: int, source: int, size: int, stream: int) -> None:
        """The driver stages pageable memory before it returns. A call waits for its stream in any case."""
        self._call("cuMemcpyHtoDAsync", address, source, size, stream)

    def read(self, target: int, address: int, size: int, stream: int) -> None:
        self._call("cuMemcpyDtoHAsync", target, address, size, stream)
        self.synchronize(stream)

    def load(self, ptx: bytes, llvm_ir: bytes) -> Any:
        return self._call("cuModuleLoadData", ptx + b"\0")

    def unload(self, module: Any) -> None:
        self._call("cuModuleUnload", module)

    def function(self, module: Any, name: str) -> Any:
        return self._call("cuModuleGetFunction", module, name.encode())

    def launch(self, function: Any, blocks: int, threads: int, parameters: int, stream: int) -> None:
        self._call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, 0)

    def synchronize(self, stream: int | None) -> None:
        if stream is None:
            self._call("cuCtxSynchronize")
        else:
            self._call("cuStreamSynchronize", stream)
