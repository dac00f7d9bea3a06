"""Room on Python's stack for recursion over the most deeply nested programs that the language allows."""

import sys
import threading
from collections.abc import Generator
from contextlib import contextmanager

_LIMIT = 10_000


class _Users:
    """The limit belongs to the process, so the first thread in raises it and the last one out restores it."""

    lock = threading.Lock()
    count = 0
    former_limit = 0


@contextmanager
def deep_recursion() -> Generator[None]:
    with _Users.lock:
        if not _Users.count:
            _Users.former_limit = sys.getrecursionlimit()
            sys.setrecursionlimit(max(_Users.former_limit, _LIMIT))
        _Users.count += 1
    try:
        yield
    finally:
        with _Users.lock:
            _Users.count -= 1
            if not _Users.count and sys.getrecursionlimit() == _LIMIT:
                sys.setrecursionlimit(_Users.former_limit)
