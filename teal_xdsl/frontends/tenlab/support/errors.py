"""Run-time errors. The first one fills in the report, and each thread then jumps back to its guard."""

import ctypes
from collections.abc import Generator
from contextlib import contextmanager

from xdsl.dialects.builtin import i8, i32, i64

from teal_xdsl.frontends.tenlab.report import Report
from teal_xdsl.frontends.tenlab.support.code import cold_routine, external, small_routine, unreachable, when
from teal_xdsl.frontends.tenlab.support.values import (
    I64,
    Array,
    Operand,
    Pointer,
    Value,
    on_stack,
    static,
    text,
    value,
)
from teal_xdsl.ir.llvm_types import POINTER

Site = I64
"""The line and the column to blame, in the high and the low half."""

_JUMP_BUFFER_WORDS = 64


def report() -> Array:
    return static("report", ctypes.sizeof(Report) // 8, linkage="external")


def guard_key() -> Array:
    """Under this key, each thread keeps the jump buffer of its innermost guard."""
    return static("guard_key", element=i32)


@contextmanager
def guarded() -> Generator[None]:
    """An error inside ends the block at once."""
    key, buffer = guard_key()[0], on_stack(_JUMP_BUFFER_WORDS).start
    outer = external("pthread_getspecific", POINTER, key)
    external("pthread_setspecific", i32, key, buffer)
    with when(external("_setjmp", i32, buffer) == 0):
        yield
    external("pthread_setspecific", i32, key, outer)


@cold_routine
def _unwind() -> None:
    external("_longjmp", None, external("pthread_getspecific", POINTER, guard_key()[0]), value(1, i32))
    unreachable()


@small_routine
def poll() -> None:
    with when(report().read_atomically(Report.is_stopped.offset // 8) != 0):
        _unwind()
        unreachable()


@cold_routine
def _fail(site: Site, format: Pointer, first: I64, second: I64, third: I64) -> None:
    with when(report().update_atomically(Report.is_stopped.offset // 8, "xchg", 1) == 0):
        report()[Report.site.offset // 8] = site
        message = Array(report().start, i8).address(Report.message.offset)
        external("snprintf", i32, message, Report.message.size, format, first, second, third, fixed=3)
    _unwind()


def fail(site: Operand, message: str, *details: Operand) -> None:
    """The message has `%ld` for each integer among the details, and `%s` for each string."""
    _fail(site, text(message), *(value(each, i64) for each in (*details, 0, 0, 0)[:3]))
    unreachable()


def require(condition: Value, site: Operand, message: str, *details: Operand) -> None:
    with when(~condition):
        fail(site, message, *details)
