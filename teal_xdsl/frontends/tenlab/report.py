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


# Only a program with map blocks has what follows.

HOOKS_SYMBOL = "tenlab.hooks"
ALLOCATE_SYMBOL = "tenlab_allocate"
"""`void tenlab_allocate(int64_t kind, int64_t rank, int64_t *extents, void **box)` sets `box` if it can."""
RELEASE_SYMBOL = "tenlab_release"
Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)


class Hooks(ctypes.Structure):
    """A host may set `map` to run map blocks itself, or `serve` to be called in place of the program."""

    _fields_ = (("map", Task), ("serve", Task))


class MapCall(ctypes.Structure):
    """For `map`. `entry` names a `Task` that runs one block. `boxes` has two operands, then results."""

    _fields_ = (
        ("entry", ctypes.c_char_p),
        ("blocks", ctypes.c_int64),
        ("boxes", ctypes.POINTER(ctypes.c_uint64)),
        ("stream", ctypes.c_void_p),
    )
