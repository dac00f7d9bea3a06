"""What a compiled program and its host share. Importing it does not import the compiler."""

import ctypes

RUN_SYMBOL = "tenlab_run"
"""`void tenlab_run(int descriptor)` runs the program, whose output goes to that file descriptor."""
REPORT_SYMBOL = "tenlab.report"


class Report(ctypes.Structure):
    """The program sets `is_stopped` at its first error. The host may set it, to end the program early."""

    _fields_ = (
        ("is_stopped", ctypes.c_int64),
        ("site", ctypes.c_int64),
        ("boxes_left", ctypes.c_int64),
        ("message", ctypes.c_char * 1024),
    )
