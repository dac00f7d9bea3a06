"""Timing calls against one another on a machine that is doing other things too."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import quantiles
from time import perf_counter

_LEAST_ROUNDS = 5
_SHORTEST_SAMPLE = 2e-4
"""Seconds. A shorter call is repeated, so that neither the clock nor its first, cold run counts for much."""


@dataclass(frozen=True)
class Spread:
    """The quartiles of some samples: half of them lie from `low` to `high`."""

    low: float
    median: float
    high: float

    @staticmethod
    def of(samples: Sequence[float]) -> "Spread":
        return Spread(*quantiles(samples, method="inclusive"))


def time_in_turns(calls: Sequence[Callable[[], object]], seconds: float) -> list[list[float]]:
    """Each call's seconds in each round. They take turns at going first, so that all meet the same noise."""
    end = perf_counter() + seconds
    repeats = math.ceil(_SHORTEST_SAMPLE / max(min(time_once(call) for call in calls), 1e-7))
    samples: list[list[float]] = [[] for _ in calls]
    while (rounds := len(samples[0])) < _LEAST_ROUNDS or perf_counter() < end:
        for turn in range(len(calls)):
            number = (rounds + turn) % len(calls)
            samples[number].append(time_once(calls[number], repeats))
    return samples


def time_once(call: Callable[[], object], repeats: int = 1) -> float:
    start = perf_counter()
    for _ in range(repeats):
        call()
    return (perf_counter() - start) / repeats


def speed_up(before: Sequence[float], after: Sequence[float]) -> Spread:
    """Round by round, since neighbours in time meet the same load."""
    return Spread.of([old / new for old, new in zip(before, after, strict=True)])


def duration_text(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:7.2f} {unit:2}"
