"""Run a compiled program inside this process."""

import codecs
import ctypes
import os
import sys
import threading

from teal_xdsl.backend.loader import load_object
from teal_xdsl.errors import Location
from teal_xdsl.language.diagnostics import Source
from teal_xdsl.tenlab.report import REPORT_SYMBOL, RUN_SYMBOL, Report

_CHUNK_BYTES = 2**16


def execute(code: bytes, source: Source) -> int:
    """Gives the number of boxes that counting did not free, which is 0 unless var-tensors form a cycle.

    The program writes to a pipe from a thread of its own, so this one stays free to take a KeyboardInterrupt.
    """
    loaded = load_object(code)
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
        _pass_on(reading)
    except BaseException:
        report.is_stopped = 1
        raise
    finally:
        os.close(reading)
    worker.join()
    if report.is_stopped:
        raise source.error(Location(source.filename, *divmod(report.site, 2**32)), report.message.decode())
    return report.boxes_left


def _pass_on(descriptor: int) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    while chunk := os.read(descriptor, _CHUNK_BYTES):
        print(decoder.decode(chunk), end="", file=sys.stdout, flush=True)
