"""How compiled code in this process says which subscript was out of range."""

import ctypes
import threading

REPORT = "teal_report"
STOP_FLAG = "teal_stop"
"""A word in an object whose loops end the call once it is not 0."""

latest = threading.local()
"""Its `report` has the number of the check that failed, the worst subscript's code, and the extent."""


@ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_uint64, ctypes.c_int64)
def receive_report(number: int, code: int, extent: int) -> None:
    latest.report = number, code, extent
