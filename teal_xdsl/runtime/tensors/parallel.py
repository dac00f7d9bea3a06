"""Spread work that releases the GIL, such as NumPy's, over as many threads as kernels use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_MAX_THREADS = 8
"""Each holds a piece of the work in memory, and more would wait for the one that hands it out."""
_SLICE = 2**18


def thread_count() -> int:
    from teal_xdsl.backend.threads import get_num_threads

    return min(get_num_threads(), _MAX_THREADS)


def map_in_order(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Like `map`, but works a few items ahead."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = thread_count()
    if threads == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Outcome]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_slices(function: Callable[[slice], Outcome], length: int) -> list[Outcome]:
    """Call a function on slices that cover a length, each short enough for the processor's cache."""
    slices = [slice(start, min(start + _SLICE, length)) for start in range(0, length, _SLICE)]
    return list((map_in_order if len(slices) > 2 else map)(function, slices))
