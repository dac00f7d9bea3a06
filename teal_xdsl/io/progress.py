"""A progress bar, for a terminal that has been kept waiting."""

import shutil
import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from time import monotonic

PATIENCE = 0.5
"""The seconds before it appears."""
_INTERVAL = 0.1
_CELLS = 24


class ProgressBar:
    def __init__(self, label: str) -> None:
        self._label = "".join(character if character.isprintable() else "?" for character in label)
        self._due, self._width = monotonic() + PATIENCE, 0

    def show(self, fraction: float | None, size: int) -> None:
        """`size` is the bytes so far. A pipe has no `fraction`."""
        self.report(fraction, f"{size / 1e6:,.0f} MB")

    def report(self, fraction: float | None, state: str) -> None:
        if monotonic() < self._due:
            return
        self._due = monotonic() + _INTERVAL
        if fraction is not None:
            state = f"[{'#' * round(fraction * _CELLS):{_CELLS}}] {fraction:4.0%} {state}"
        # A line that wraps cannot be drawn over.
        line = f"{self._label} {state}"[1 - shutil.get_terminal_size().columns :]
        self._width = max(self._width, len(line))
        _draw(f"\r{line}")

    def erase(self) -> None:
        if self._width:
            _draw(f"\r{'':{self._width}}\r")
        self._width = 0


@contextmanager
def progress_bar(label: str) -> Generator[ProgressBar]:
    bar = ProgressBar(label)
    try:
        yield bar
    finally:
        bar.erase()


def _draw(text: str) -> None:
    with suppress(OSError, ValueError):
        if sys.stderr and sys.stderr.isatty():
            print(text, end="", file=sys.stderr, flush=True)
