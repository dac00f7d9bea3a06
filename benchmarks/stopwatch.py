"""The side of a race that runs in a contender's own process."""

import copy
import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

from benchmarks.contenders import PEERS, Way, ways_of
from benchmarks.workloads import Case, Operands

_ways: list[Way] = []


def fastest(run: Callable[[], Any], seconds: float) -> float:
    """The shortest of the calls that fill this time, and at least one. Freeing the result is not timed."""
    best, deadline = math.inf, perf_counter() + seconds
    while True:
        start = perf_counter()
        result = run()
        stop = perf_counter()
        del result
        best = min(best, stop - start)
        if stop >= deadline:
            return best


def prepare(contender: str, case: Case, operands: Operands, schedule: str | None) -> int:
    """Convert the operands, and return the number of ways to compute the result."""
    _ways.clear()
    if contender not in PEERS:
        from benchmarks.contenders.with_teal import load_compiler

        load_compiler()
    # Unpickled arrays lie in Python's memory. A user's lie in NumPy's, which asks for huge pages.
    _ways.extend(ways_of(contender, case, copy.deepcopy(operands), schedule))
    return len(_ways)


def first_call(way: int) -> tuple[float, Any]:
    """Its time, which includes any compiling, and its answer."""
    start = perf_counter()
    result = _ways[way].run()
    return perf_counter() - start, _ways[way].export(result)


def time_way(way: int, seconds: float) -> float:
    return fastest(_ways[way].run, seconds)
