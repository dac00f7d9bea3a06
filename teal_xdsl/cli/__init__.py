"""The commands `teal`, `tealc` and `teal-opt`."""

import sys
from types import TracebackType

_show_exception = sys.excepthook


def _show_unless_interrupt(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    """For Ctrl-C while a command's own module is imported. Python still ends by the signal."""
    if kind is not KeyboardInterrupt:
        _show_exception(kind, error, traceback)


sys.excepthook = _show_unless_interrupt
