"""Run a program inside this process. One that is in the cache does not import the compiler."""

import codecs
import ctypes
import os
import sys
import threading
from collections.abc import Callable

from teal_xdsl.backend.disk_cache import cached
from teal_xdsl.backend.loader import LoadedObject, load_object
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import Location, TealError
from teal_xdsl.frontends.tenlab.report import REPORT_SYMBOL, RUN_SYMBOL, Report

_CHUNK_BYTES = 2**16


def compile_program(source: object, filename: str) -> bytes:
    if not isinstance(source, str):
        raise TealError(f"expected the text of a program, found {type(source).__name__}")

    def compile_now() -> bytes:
        from teal_xdsl.driver.compiler import compiling

        with compiling():  # which also speeds up the imports
            from teal_xdsl.frontends.tenlab.compilation import object_code

            return object_code(Request(source, filename))

    return cached(("tenlab", source, filename), compile_now)


def execute(
    code: bytes,
    source: str,
    filename: str,
    attach: Callable[[LoadedObject], None] | None = None,
    output: list[str] | None = None,
) -> int:
    """Gives the number of boxes that counting did not free, which is 0 unless var-tensors form a cycle.

    The program writes to a pipe from a thread of its own, so this one stays free to take a KeyboardInterrupt.
    `attach` may set the program's hooks, and `output` collects what would be printed.
    """
    loaded = load_object(code)
    if attach:
        attach(loaded)
    report = Report.from_address(loaded.address(REPORT_SYMBOL))
    reading, writing = os.pipe()

    def work() -> None:
        try:
            ctypes.CFUNCTYPE(None, ctypes.c_int32)(loaded.address(RUN_SYMBOL))(writing)
        finally:
            os.close(writing)

    worker = threading.Thread(target=work, name="tenlab", daemon=True)
    try:
        worker.start()
        _pass_on(reading, _print if output is None else output.append)
    except BaseException:
        report.is_stopped = 1
        raise
    finally:
        os.close(reading)
    worker.join()
    if report.is_stopped:
        from teal_xdsl.language.diagnostics import Source

        raise Source(source, filename).error(
            Location(filename, *divmod(report.site, 2**32)), report.message.decode()
        )
    return report.boxes_left


def _print(text: str) -> None:
    print(text, end="", file=sys.stdout, flush=True)


def _pass_on(descriptor: int, write: Callable[[str], None]) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    while chunk := os.read(descriptor, _CHUNK_BYTES):
        write(decoder.decode(chunk))
