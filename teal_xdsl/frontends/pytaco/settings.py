"""The layer's own thread count, and the rest of PyTACO's global state."""

import itertools
import operator
import threading
from collections.abc import Generator
from contextlib import contextmanager
from typing import NoReturn

from teal_xdsl.backend import threads
from teal_xdsl.frontends.pytaco.errors import UsageError

__all__ = [  # noqa: RUF022
    "get_num_threads", "set_num_threads", "get_parallel_schedule", "set_parallel_schedule",
    "should_use_cuda_codegen", "unique_name", "apply", "set_udf_dir",
]  # fmt: skip


class _State:
    threads = 1
    schedule: tuple[str, int] = ("static", 0)
    names = itertools.count()
    lock = threading.Lock()
    running = 0
    former_threads = 1


def get_num_threads() -> int:
    """How many threads this layer's computations use: 1 at first, whatever TEAL's own count is."""
    return _State.threads


def set_num_threads(num_threads: int) -> None:
    """A count below 1 is ignored."""
    if (count := operator.index(num_threads)) > 0:
        _State.threads = min(count, threads.MAX_THREADS)


@contextmanager
def own_thread_count() -> Generator[None]:
    """The process has one pool, so the first computation in sets its count and the last out restores it."""
    with _State.lock:
        if not _State.running:
            _State.former_threads = threads.get_num_threads()
        threads.set_num_threads(_State.threads)
        _State.running += 1
    try:
        yield
    finally:
        with _State.lock:
            _State.running -= 1
            if not _State.running:
                threads.set_num_threads(_State.former_threads)


def get_parallel_schedule() -> tuple[str, int]:
    """What `set_parallel_schedule` was last given."""
    return _State.schedule


def set_parallel_schedule(sched_type: str, chunk_size: int = 1) -> None:
    """Kept but not used: TEAL balances work by entries."""
    kind = str(sched_type).lower()
    if kind not in ("static", "dynamic"):
        raise UsageError(f"expected the schedule 'static' or 'dynamic', but found {sched_type!r}")
    _State.schedule = kind, operator.index(chunk_size)


def should_use_cuda_codegen() -> bool:
    return False


def unique_name(char: str) -> str:
    """A name that begins with `char` and has not been given out before."""
    return f"{char}{next(_State.names)}"


def apply(*arguments: object, **options: object) -> NoReturn:
    raise NotImplementedError("functions written in C are not supported; write an index expression")


set_udf_dir = apply
