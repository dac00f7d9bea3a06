"""The host's side of a call: it serves what the compiled code asks of the device, through a `Driver`."""

import ctypes
import signal
import threading
import weakref
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from teal_xdsl.backend.gpu import host_calls
from teal_xdsl.backend.gpu.driver import MOST_BLOCKS, MOST_THREADS, DeviceMemoryError, Driver
from teal_xdsl.backend.loader import CALLBACKS
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.routine import Routine

_latest = threading.local()
_MOST_BYTES = 2**60


class _Kernels:
    """A routine's, once they are on a device."""

    def __init__(self, driver: Driver, routine: Routine) -> None:
        self.module = driver.load(routine.text(host_calls.PTX), routine.text(host_calls.LLVM_IR))
        self.functions: dict[int, Any] = {}
        weakref.finalize(self, _unload, driver, self.module).atexit = False


def _unload(driver: Driver, module: object) -> None:
    with suppress(TealError), driver.current():
        driver.unload(module)


_loaded: weakref.WeakKeyDictionary[Routine, _Kernels] = weakref.WeakKeyDictionary()


class Host:
    """No exception can pass through compiled code. So the first is kept, and what follows does nothing."""

    def __init__(self, driver: Driver, stream: int, routine: Routine) -> None:
        self.driver, self.stream = driver, stream
        self.kernels = _loaded.get(routine) or _loaded.setdefault(routine, _Kernels(driver, routine))
        self.allocations: set[int] = set()
        self.error: BaseException | None = None
        self._is_launching = False

    @contextmanager
    def serving(self) -> Generator[None]:
        """What was allocated meanwhile, and is still among `allocations` at the end, is freed."""
        _latest.host = self
        try:
            with self._noticing_interrupts():
                yield
        except Exception:
            if not self.error:  # Otherwise that is the cause.
                raise
        finally:
            del _latest.host
            with suppress(TealError):
                self.driver.synchronize(self.stream)  # After an error too, since operands are freed next.
                for address in self.allocations:
                    self.driver.free(address, self.stream)
        if self.error:
            raise self.error

    @contextmanager
    def _noticing_interrupts(self) -> Generator[None]:
        def interrupt(*_: object) -> None:
            self.error = KeyboardInterrupt()
            if self._is_launching:
                raise self.error

        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def allocate(self, size: int) -> int:
        if size > _MOST_BYTES:
            raise DeviceMemoryError(size)
        self.allocations.add(address := self.driver.allocate(size, self.stream))
        return address

    def free(self, address: int) -> None:
        if address:
            self.allocations.discard(address)
            self.driver.free(address, self.stream)

    def read(self, target: int, address: int, size: int) -> None:
        self.driver.read(target, address, size, self.stream)

    def write(self, address: int, source: int, size: int) -> None:
        self.driver.write(address, source, size, self.stream)

    def launch(self, number: int, blocks: int, threads: int, parameters: int, count: int) -> None:
        if not (0 < blocks <= MOST_BLOCKS and 0 < threads <= MOST_THREADS):
            raise TealError(f"a device cannot launch {blocks} blocks of {threads} threads")
        if number not in (functions := self.kernels.functions):
            functions[number] = self.driver.function(self.kernels.module, f"kernel{number}")
        addresses = parameters + host_calls.PARAMETER_BYTES * np.arange(count + 1, dtype=np.uint64)
        try:
            self._is_launching = True
            self.driver.launch(functions[number], blocks, threads, addresses.ctypes.data, self.stream)
        finally:
            self._is_launching = False


def _serve(method: Callable[..., int | None], *arguments: int) -> int:
    host: Host = _latest.host
    try:
        if not host.error:
            return method(host, *arguments) or 0
    except BaseException as error:
        host.error = error
    if method is Host.read:  # Zeros end the host's loops.
        ctypes.memset(arguments[0], 0, arguments[2])
    return 0


for _name, _method, _count in (
    (host_calls.ALLOCATE, Host.allocate, 1),
    (host_calls.FREE, Host.free, 1),
    (host_calls.READ, Host.read, 3),
    (host_calls.WRITE, Host.write, 3),
    (host_calls.LAUNCH, Host.launch, 5),
):
    CALLBACKS[_name] = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * (1 + _count))(partial(_serve, _method))
CALLBACKS[host_calls.IS_STOPPED] = ctypes.CFUNCTYPE(ctypes.c_bool)(lambda: bool(_latest.host.error))
