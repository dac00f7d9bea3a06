"""The device `cuda-emulated`: it runs the LLVM IR that becomes PTX on the CPU, one block at a time."""

import ctypes
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.backend.gpu.driver import MOST_THREADS, DeviceMemoryError
from teal_xdsl.backend.gpu.emulator.collectives import carry_out
from teal_xdsl.backend.gpu.emulator.threads import DONE, FRESH, READY, RECORD, REGISTERS, WAITING
from teal_xdsl.backend.gpu.emulator.traffic import Traffic
from teal_xdsl.backend.gpu.emulator.translation import translate
from teal_xdsl.backend.loader import load_object
from teal_xdsl.backend.resources import memory_limit
from teal_xdsl.errors import TealError
from teal_xdsl.plumbing.system import fork_safe_lock

_ALIGNMENT = 256
"""As the driver's. As much again lies unused on both sides, so that a near miss is in no buffer."""
_GARBAGE = 0xF7
_LOGGED_ACCESSES = 2**23


def _bytes_at(address: int, size: int) -> NDArray[np.uint8]:
    memory: Any = (ctypes.c_char * size).from_address(address)
    return np.frombuffer(memory, np.uint8)


class _Module:
    def __init__(self, llvm_ir: str) -> None:
        self.translation = cached(("emulated", llvm_ir), lambda: translate(llvm_ir))
        self.object = load_object(self.translation.code)
        self.registers: Any = _bytes_at(self.object.address("registers"), REGISTERS.itemsize).view(REGISTERS)[
            0
        ]
        self.run_threads = ctypes.CFUNCTYPE(None, ctypes.c_int32)(self.object.address("run_threads"))
        self.shared = {self.object.address(name): size for name, size in self.translation.shared.items()}


class Emulator:
    """All work is done by the time that it is asked for, so streams mean nothing."""

    name = "cuda-emulated"

    def __init__(self) -> None:
        self.capacity = memory_limit() // 2
        self.sizes: dict[int, int] = {}
        """Of the live allocations, by address."""
        self._memory: dict[int, NDArray[np.uint8]] = {}
        self._lock = fork_safe_lock()
        self._records = np.zeros(MOST_THREADS, RECORD)
        self._traffic: list[Traffic] | None = None
        self._log = np.empty((0, 3), np.int64)

    @contextmanager
    def counting(self) -> Generator[list[Traffic]]:
        """Gives a list that gets an entry for each launch."""
        self._traffic, self._log = list[Traffic](), np.empty((_LOGGED_ACCESSES, 3), np.int64)
        try:
            yield self._traffic
        finally:
            self._traffic, self._log = None, np.empty((0, 3), np.int64)

    def current(self) -> AbstractContextManager[object]:
        return self._lock

    def allocate(self, size: int, stream: int) -> int:
        if size + sum([*self.sizes.values()]) > self.capacity:
            raise DeviceMemoryError(size)
        memory = np.full(size + 3 * _ALIGNMENT, _GARBAGE, np.uint8)
        address = memory.ctypes.data // _ALIGNMENT * _ALIGNMENT + 2 * _ALIGNMENT
        self._memory[address], self.sizes[address] = memory, size
        return address

    def free(self, address: int, stream: int) -> None:
        if self.sizes.pop(address, None) is None:
            raise TealError(f"the device cuda-emulated has no allocation at {address:#x} to free")
        del self._memory[address]

    def _within(self, buffers: dict[int, int], address: int, size: int) -> NDArray[np.uint8]:
        if not any(start <= address <= start + length - size for start, length in [*buffers.items()]):
            raise TealError(f"the device cuda-emulated has no buffer with {size} bytes at {address:#x}")
        return _bytes_at(address, size)

    def write(self, address: int, source: int, size: int, stream: int) -> None:
        self._within(self.sizes, address, size)[:] = _bytes_at(source, size)

    def read(self, target: int, address: int, size: int, stream: int) -> None:
        _bytes_at(target, size)[:] = self._within(self.sizes, address, size)

    def load(self, ptx: bytes, llvm_ir: bytes) -> Any:
        return _Module(llvm_ir.decode())

    def unload(self, module: Any) -> None: ...

    def function(self, module: Any, name: str) -> Any:
        return module, name

    def synchronize(self, stream: int | None) -> None: ...

    def launch(
        self, function: tuple[_Module, str], blocks: int, threads: int, parameters: int, stream: int
    ) -> None:
        (module, name), records = function, self._records[:threads]
        buffers, registers = module.shared | self.sizes, module.registers
        table = np.array(
            [(64, 64), *sorted((start, start + size) for start, size in buffers.items())], np.int64
        )
        settings = {
            "kernel": module.object.address(f"enter.{name}"),
            "parameters": parameters,
            "fault_site": 0,
        }
        settings |= {"nctaid": blocks, "ntid": threads, "records": records.ctypes.data}
        settings |= {"buffers": table.ctypes.data, "buffer_count": len(table)}
        settings |= {"log": self._log.ctypes.data, "log_capacity": len(self._log)}
        for register, value in settings.items():
            registers[register] = value
        records["state"], traffic = FRESH, Traffic(blocks * threads)
        for block in range(blocks):
            registers["ctaid"], registers["log_length"] = block, 0
            if name in module.translation.waiting:
                self._run_together(module, records, buffers)
            else:
                self._run(module, may_wait=False)
            if self._traffic is not None:
                traffic.add_block(self._global_accesses(module), threads)
        if self._traffic is not None:
            self._traffic.append(traffic)

    def _run(self, module: _Module, may_wait: bool) -> None:
        module.run_threads(may_wait)
        if site := module.registers["fault_site"]:
            address, thread, block = (module.registers[name] for name in ("fault_address", "tid", "ctaid"))
            raise TealError(
                f"thread {thread} of block {block} touched {address:#x}, which is outside every buffer "
                f"or not aligned, in {module.translation.sites[site]}"
            )

    def _run_together(self, module: _Module, records: NDArray[Any], buffers: dict[int, int]) -> None:
        states, sites, slots = records["state"], records["site"], records["slot"]
        for address, size in module.shared.items():
            _bytes_at(address, size)[:] = _GARBAGE
        self._run(module, may_wait=True)
        while not (states == DONE).all():
            is_waiting = states == WAITING
            places: list[int] = np.unique(sites[is_waiting]).tolist()
            for site in places:
                name, is_here = module.translation.sites[site], is_waiting & (sites == site)
                states[carry_out(name, slots, is_here, partial(self._within, buffers))] = READY
            if not (states == READY).any():
                name, block = module.translation.sites[places[0]], module.registers["ctaid"]
                raise TealError(f"in block {block}, not all threads reach the {name} at which others wait")
            self._run(module, may_wait=True)
        states[:] = READY

    def _global_accesses(self, module: _Module) -> NDArray[np.int64]:
        if module.registers["log_length"] > len(self._log):
            raise TealError(f"a block makes more than the {len(self._log):,} accesses that can be counted")
        log = self._log[: module.registers["log_length"]]
        for start, size in module.shared.items():
            log = log[(log[:, 2] < start) | (log[:, 2] >= start + size)]
        return log
