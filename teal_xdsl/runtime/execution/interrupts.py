"""Lets Ctrl-C end a call that may run long.

Python handles signals only in its main thread, and only between bytecodes. So that thread waits while another
runs the machine code, and tells it to stop if a handler raises an exception.
"""

import ctypes
import threading
import time
from collections.abc import Callable

from teal_xdsl.backend import reports
from teal_xdsl.core.signature import Status


class Interruptible:
    def __init__(self, call: Callable[..., int], flag_address: int) -> None:
        self._call, self._flag = call, ctypes.c_int64.from_address(flag_address)

    def __call__(self, *arguments: object) -> int:
        if threading.current_thread() is threading.main_thread():
            return self._wait_for(arguments)
        while (status := self._call(*arguments)) == Status.INTERRUPTED:
            time.sleep(0.001)  # The flag was raised for the main thread's call of the same code.
        return status

    def _wait_for(self, arguments: tuple[object, ...]) -> int:
        outcome: list[int | Exception] = []
        report: dict[str, object] = {}
        done = threading.Event()

        def run() -> None:
            try:
                outcome.append(self._call(*arguments))
                report.update(vars(reports.latest))
            except Exception as error:
                outcome.append(error)
            done.set()

        runner = threading.Thread(target=run, name="teal", daemon=True)
        try:
            runner.start()
            # A signal that another thread receives wakes no wait, so this one looks up now and then.
            while not done.wait(0.2):
                pass
        except BaseException:
            self._flag.value = 1
            try:
                done.wait(None if runner.ident else 0.1)
            finally:
                self._flag.value = 0
            raise
        if isinstance(status := outcome[0], Exception):
            raise status
        vars(reports.latest).update(report)
        return status
