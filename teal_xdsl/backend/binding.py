"""The one door to llvmlite, which keeps other threads and `fork` out while LLVM is at work."""

import os
import threading
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

lock = threading.RLock()
"""Also guards the thread pool's settings: two locks could be taken in either order around a `fork`."""

# A child that was forked in the middle of a call would inherit LLVM's locks, and nobody to release them.
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


@cache
def _initialized() -> Any:
    llvm = import_module("llvmlite.binding")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@contextmanager
def using_llvm() -> Generator[Any]:
    """Gives `llvmlite.binding`, which has no type annotations."""
    with lock:
        yield _initialized()
