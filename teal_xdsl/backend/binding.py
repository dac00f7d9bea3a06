"""The one door to llvmlite, which keeps other threads and `fork` out while LLVM is at work."""

from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from teal_xdsl.plumbing.system import fork_safe_lock, require_supported_system

# A child that was forked in the middle of a call would inherit LLVM's locks, and nobody to release them.
lock = fork_safe_lock()
"""Also guards the thread pool's settings: two locks could be taken in either order around a `fork`."""


@cache
def _initialized() -> Any:
    require_supported_system()
    llvm = import_module("llvmlite.binding")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@contextmanager
def using_llvm() -> Generator[Any]:
    """Gives `llvmlite.binding`, which has no type annotations."""
    with lock:
        yield _initialized()
