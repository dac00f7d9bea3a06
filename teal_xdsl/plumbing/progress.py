"""A progress bar or a notice, for a terminal that has been kept waiting."""

import sys
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Event, Thread
from typing import Any

PATIENCE = 0.5
"""The seconds before a bar appears."""
PATIENCE_WITHOUT_A_BAR = 2.0


class ProgressBar:
    def __init__(self, tqdm: Any = None) -> None:
        self._tqdm = tqdm

    def show(self, done: int, total: int | None) -> None:
        if self._tqdm is not None:
            self._tqdm.total = total
            self._tqdm.update(done - self._tqdm.n)

    def erase(self) -> None:
        if self._tqdm is not None:
            self._tqdm.clear()


@contextmanager
def progress_bar(label: str, unit: str) -> Generator[ProgressBar]:
    if not _is_watched():  # even a disabled tqdm costs an import, a lock and a thread
        yield ProgressBar()
        return
    label = "".join(character if character.isprintable() else "?" for character in label)
    tqdm = import_module("tqdm").tqdm
    with tqdm(desc=label, unit=unit, unit_scale=unit == "B", delay=PATIENCE, leave=False) as bar:
        yield ProgressBar(bar)


@contextmanager
def notice(label: str) -> Generator[None]:
    """For work that cannot tell how far it is: a line with the time so far, which is erased at the end."""
    if not _is_watched():
        yield
        return
    done, start = Event(), time.time()

    def tick() -> None:
        if done.wait(PATIENCE_WITHOUT_A_BAR):
            return
        with import_module("tqdm").tqdm(bar_format=label + " [{elapsed}]", leave=False) as line:
            line.start_t = start
            line.refresh()
            while not done.wait(1):
                line.refresh()

    thread = Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _is_watched() -> bool:
    with suppress(OSError, ValueError):
        return bool(sys.stderr and sys.stderr.isatty())
    return False
