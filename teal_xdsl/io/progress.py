"""A progress bar, for a terminal that has been kept waiting."""

import sys
from collections.abc import Generator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

PATIENCE = 0.5
"""The seconds before it appears."""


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


def _is_watched() -> bool:
    with suppress(OSError, ValueError):
        return bool(sys.stderr and sys.stderr.isatty())
    return False
