"""Race the contenders on one case: check every answer, then take turns and keep each one's minimum."""

import math
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from benchmarks import stopwatch
from benchmarks.answers import disagreement
from benchmarks.contenders import PEERS, SCIPY
from benchmarks.worker import Worker, WorkerError, environment_for
from benchmarks.workloads import Case, size_in_bytes

_TURN_SECONDS = 0.04
_HOPELESS = 4
"""A way this many times slower than the leader sits out all rounds but the first two."""


@dataclass
class Outcome:
    case: Case
    flops: float
    traffic: int
    """The bytes of the operands and the result: what must cross the memory bus at least once."""
    seconds: dict[str, float] = field(default_factory=dict[str, float])
    first_seconds: dict[str, float] = field(default_factory=dict[str, float])
    failures: dict[str, str] = field(default_factory=dict[str, str])

    def best_peer(self) -> str | None:
        return min(
            (peer for peer in PEERS if peer in self.seconds), key=self.seconds.__getitem__, default=None
        )

    def ratio(self, peer: str | None, contender: str) -> float | None:
        """How many times faster the contender is, if both finished."""
        if peer in self.seconds and contender in self.seconds:
            return self.seconds[peer] / self.seconds[contender]
        return None


class Track:
    """The contenders' processes, and an empty cache of compiled kernels for them."""

    def __init__(self, threads: int, rounds: int) -> None:
        self.threads, self.rounds = threads, rounds
        self.failures: list[str] = []
        self._folder = TemporaryDirectory(prefix="teal-benchmarks-")
        self._workers: dict[str, Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.close()
        self._folder.cleanup()

    def environment(self, cache: str) -> dict[str, str]:
        return environment_for(self.threads, Path(self._folder.name, cache))

    def worker(self, contender: str) -> Worker:
        return self._workers.setdefault(contender, Worker(self.environment(cache=contender)))

    def race(self, case: Case, contenders: Sequence[str], schedule: str | None = None) -> Outcome:
        """SciPy gives the reference answer, whether or not it is timed."""
        operands, flops = case.draw()
        outcome = Outcome(case, flops, sum(map(size_in_bytes, operands.values())))
        best: dict[tuple[str, int], float] = {}
        expected: Any = None
        for contender in dict.fromkeys([SCIPY, *contenders]):
            worker = self.worker(contender)
            with self._recording_failure(outcome, contender):
                for way in range(worker.call(stopwatch.prepare, contender, case, operands, schedule)):
                    outcome.first_seconds[contender], answer = worker.call(stopwatch.first_call, way)
                    if expected is None:
                        expected = answer
                        outcome.traffic += size_in_bytes(answer)
                    elif difference := disagreement(answer, expected, case.dtype):
                        raise WorkerError(f"wrong answer: {difference}")
                    if contender in contenders:
                        best[contender, way] = math.inf
            if expected is None:
                return outcome
        self._take_turns(outcome, best)
        return outcome

    def _take_turns(self, outcome: Outcome, best: dict[tuple[str, int], float]) -> None:
        for round in range(self.rounds):
            for (contender, way), so_far in best.items():
                rivals = [seconds for (name, _), seconds in best.items() if name in PEERS]
                is_hopeless = round >= 2 and contender in PEERS and so_far > _HOPELESS * min(rivals)
                if contender in outcome.failures or is_hopeless:
                    continue
                with self._recording_failure(outcome, contender):
                    seconds = self.worker(contender).call(stopwatch.time_way, way, _TURN_SECONDS)
                    best[contender, way] = min(so_far, seconds)
                    outcome.seconds[contender] = min(outcome.seconds.get(contender, math.inf), seconds)

    @contextmanager
    def _recording_failure(self, outcome: Outcome, contender: str) -> Generator[None]:
        try:
            yield
        except WorkerError as error:
            outcome.seconds.pop(contender, None)
            outcome.failures[contender] = str(error)
            self.failures.append(f"{contender} on {outcome.case}: {error}")
