"""The thin layer under everything that the host does. NVIDIA's driver and the emulator each provide it."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from teal_xdsl.errors import TealError

MOST_BLOCKS, MOST_THREADS = 2**31 - 1, 1024


class DeviceMemoryError(TealError, MemoryError):
    def __init__(self, size: int) -> None:
        super().__init__(f"the device is out of memory: it has no room for {size:,} more bytes")


class Driver(Protocol):
    """Addresses and streams are numbers. All but `current` need that to be entered, and raise TealErrors."""

    name: str

    def current(self) -> AbstractContextManager[object]:
        """Makes the device this thread's."""
        ...

    def allocate(self, size: int, stream: int) -> int: ...

    def free(self, address: int, stream: int) -> None:
        """Once the stream's earlier work is done."""
        ...

    def write(self, address: int, source: int, size: int, stream: int) -> None:
        """The source may change as soon as this returns."""
        ...

    def read(self, target: int, address: int, size: int, stream: int) -> None:
        """It waits for the stream."""
        ...

    def load(self, ptx: bytes, llvm_ir: bytes) -> Any: ...

    def unload(self, module: Any) -> None: ...

    def function(self, module: Any, name: str) -> Any: ...

    def launch(self, function: Any, blocks: int, threads: int, parameters: int, stream: int) -> None:
        """`parameters` is the address of an array that has the address of each."""
        ...

    def synchronize(self, stream: int | None) -> None:
        """Wait for a stream, or for all of them."""
        ...
