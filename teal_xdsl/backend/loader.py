"""Load an object file into this process. Needs llvmlite, but not the compiler."""

import ctypes
import weakref
from contextlib import suppress
from functools import cache
from typing import Any

from teal_xdsl.backend import threads
from teal_xdsl.backend.binding import lock, using_llvm
from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.backend.elf import global_symbols
from teal_xdsl.backend.reports import REPORT, receive_report
from teal_xdsl.backend.resources import openmp_processors
from teal_xdsl.errors import TealError

# The last holds the helpers that LLVM calls for what the processor lacks, such as 128-bit division.
_LIBRARIES = (None, "libm.so.6", "libgcc_s.so.1")


class LoadedObject:
    """Machine code in memory. It is freed with this object, so keep that alive while the code runs."""

    def __init__(self, addresses: dict[str, int], *resources: Any):
        self._addresses = addresses
        # Not at exit, when a daemon thread may still be inside the code.
        weakref.finalize(self, _free, resources).atexit = False

    def defines(self, symbol: str) -> bool:
        return symbol in self._addresses

    def address(self, symbol: str) -> int:
        if symbol not in self._addresses:
            raise TealError(f"the compiled code does not define {symbol!r}")
        return self._addresses[symbol]


def _free(resources: tuple[Any, ...]) -> None:
    with using_llvm():
        for resource in resources:
            resource.close()


_pools: list[LoadedObject] = []
"""The one that all kernels share, once the first of them needs it. The workers live in its code."""


def _pool() -> LoadedObject:
    def make() -> bytes:
        from teal_xdsl.backend.native.thread_pool import make_pool_object

        return make_pool_object()

    if not _pools:
        # Compiled outside the lock, since imports take locks too. A racing copy is dropped.
        pool = load_object(cached(("thread pool",), make))
        setter = ctypes.PYFUNCTYPE(None, ctypes.c_int32)
        for processor in openmp_processors():
            setter(pool.address(threads.ADD_PROCESSOR))(processor)
        with lock:
            if not _pools:
                threads.keep_pool_told(setter(pool.address("teal_set_num_threads")))
                _pools.append(pool)
    return _pools[0]


CALLBACKS: dict[str, Any] = {REPORT: receive_report}
"""Functions from `ctypes.CFUNCTYPE` that compiled code may call, by name."""


@cache
def _resolve(symbol: str) -> int:
    if symbol in CALLBACKS:
        return ctypes.cast(CALLBACKS[symbol], ctypes.c_void_p).value or 0
    if symbol in threads.POOL_SYMBOLS:
        return _pool().address(symbol)
    for library in _LIBRARIES:
        with suppress(OSError, AttributeError):
            if address := ctypes.cast(ctypes.CDLL(library)[symbol], ctypes.c_void_p).value:
                return address
    raise TealError(f"the compiled code needs the function {symbol!r}, which this process does not have")


def load_object(code: bytes) -> LoadedObject:
    """Link `code` against libc, libm and the thread pool. A symbol that none of them has is a TealError."""
    symbols = global_symbols(code)
    imports = {name: _resolve(name) for name in symbols.undefined if name != "_GLOBAL_OFFSET_TABLE_"}
    with using_llvm() as llvm:
        library = llvm.JITLibraryBuilder().add_object_img(code)
        for name, address in imports.items():
            library.import_symbol(name, address)
        for name in symbols.defined:
            library.export_symbol(name)
        # A linker for each object: names cannot clash, and closing it frees everything.
        linker = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        try:
            linked = library.link(linker, "kernel")
        except RuntimeError as error:
            linker.close()
            raise TealError(f"cannot load this object: {error}") from None
        return LoadedObject({name: linked[name] for name in symbols.defined}, linked, linker)
