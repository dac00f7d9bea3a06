"""The thread pool that all kernels of this process share. It is made when the first of them needs it."""

import ctypes
import operator
import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, SupportsIndex

from teal_xdsl.backend.binding import lock
from teal_xdsl.errors import TealError

if TYPE_CHECKING:
    from teal_xdsl.backend.loader import LoadedObject

MAX_THREADS = 1024
VARIABLES = ("TEAL_NUM_THREADS", "OMP_NUM_THREADS")
POOL_SYMBOLS = ("teal_parallel_run", "teal_get_num_threads", "teal_set_num_threads")


@dataclass
class _State:
    count: int | None = None
    pool: "LoadedObject | None" = None
    """Never dropped: the workers live in its code."""


_state = _State()


def _default_count() -> int:
    """The rule that the pool follows in a C program. OpenMP allows a list, of which the first counts."""
    for variable in VARIABLES:
        if (number := re.match(r"\s*\+?0*([1-9][0-9]{0,18})", os.environ.get(variable, ""))) is not None:
            return int(number[1])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def get_num_threads() -> int:
    """How many threads a kernel may use, the caller included."""
    if _state.count is None:
        with lock:
            _state.count = _state.count or min(_default_count(), MAX_THREADS)
    return _state.count


def set_num_threads(count: SupportsIndex) -> None:
    """Let kernels use `count` threads from now on, the caller included."""
    try:
        number = operator.index(count)
    except TypeError:
        number = 0
    if isinstance(count, bool) or not 1 <= number <= MAX_THREADS:
        raise TealError(f"the number of threads must be an integer from 1 to {MAX_THREADS}, not {count!r}")
    with lock:
        _state.count = number
        if _state.pool is not None:
            _tell(_state.pool, number)


def _tell(pool: "LoadedObject", count: int) -> None:
    ctypes.PYFUNCTYPE(None, ctypes.c_int32)(pool.address("teal_set_num_threads"))(count)


def make_pool_object() -> bytes:
    """The pool's machine code, for this host."""
    from xdsl.dialects.builtin import ModuleOp

    from teal_xdsl.backend.embedded import make_object
    from teal_xdsl.backend.target import host_target
    from teal_xdsl.backend.thread_pool import define_pool
    from teal_xdsl.ir.llvm_builder import ModuleBuilder

    module = ModuleOp([])
    define_pool(ModuleBuilder(module))
    return make_object(module, host_target())


def pool() -> "LoadedObject":
    from teal_xdsl.backend.disk_cache import cached
    from teal_xdsl.backend.loader import load_object

    if _state.pool is None:
        # Compiled outside the lock, since imports take locks too. A racing copy is dropped.
        loaded = load_object(cached(("thread pool",), make_pool_object))
        with lock:
            _tell(loaded, get_num_threads())
            _state.pool = _state.pool or loaded
    return _state.pool
