"""Running code that may be wrong in a child process, so that a crash becomes a message."""

import ctypes
import faulthandler
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, TypeVar

from teal_xdsl.backend.loader import CALLBACKS
from teal_xdsl.driver.blame import blaming_plugins, cause_of
from teal_xdsl.driver.extensions import Placement
from teal_xdsl.errors import TealError

T = TypeVar("T")
BOUNDS_CHECKS = Placement("after", "lower-affine", "check-bounds")


class CrashError(TealError):
    """Its message continues a sentence whose subject is what ran."""


def isolated(work: Callable[[], T], seconds: float | None = None) -> T:
    """What `work` returns or raises. The child is a fork, so it has the operands without a copy."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    sys.stdout.flush()
    child = context.Process(target=_serve, args=(work, sender), daemon=True)
    child.start()
    sender.close()
    try:
        if not receiver.poll(seconds):
            raise CrashError(f"does not finish within {seconds:g} s")
        outcome, error = receiver.recv()
    except EOFError:
        child.join()
        raise CrashError(_ending(child.exitcode or 0)) from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if error:
        raise error
    return outcome


def _ending(status: int) -> str:
    if status >= 0:
        return f"ends its process with status {status}"
    return f"crashes with {signal.Signals(-status).name} ({signal.strsignal(-status)})"


def _serve(work: Callable[[], object], sender: Connection) -> None:
    from teal_xdsl.passes.control.check_bounds import HANDLER

    first = Lock()

    def out_of_bounds(line: int, column: int, writes: int, subscript: int, extent: int) -> None:
        first.acquire()  # Any other thread that strays waits here for the end.
        where = f", at line {line}, column {column}" if line else ""
        action = "writes" if writes else "reads"
        sender.send((None, CrashError(f"{action} entry {subscript} of an array of {extent}{where}")))
        os._exit(1)

    faulthandler.disable()
    CALLBACKS[HANDLER] = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 5)(out_of_bounds)
    reply: tuple[Any, Exception | None]
    try:
        with blaming_plugins():
            reply = work(), None
    except (TealError, MemoryError, OSError) as error:
        reply = None, error
    except Exception as error:  # Wrong arrays from a plug-in can fail anywhere.
        reply = None, CrashError(f"fails with {cause_of(error)}")
    sys.stdout.flush()
    sender.send(reply)
