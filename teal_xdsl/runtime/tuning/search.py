"""The search for a kernel's fastest schedule: from the planner's, one change at a time."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter

from teal_xdsl.driver.candidates import Candidate
from teal_xdsl.driver.compiler import Compilation
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.dispatch import Dispatcher
from teal_xdsl.runtime.execution.routine import IndicesTooNarrowError, Result, Routine, SubscriptError
from teal_xdsl.runtime.tensor import wrap_result
from teal_xdsl.runtime.tensors.storage import Storage
from teal_xdsl.runtime.tuning.comparison import compare
from teal_xdsl.runtime.tuning.report import Timed, Tuned
from teal_xdsl.runtime.tuning.timing import speed_up, time_in_turns, time_once

_MOST_PREDICTED = 20
"""Times the first plan's cost. A kernel cannot be left half done, so one that may take ages is not begun."""
_LEAST_GAIN = 1.03
_SECONDS_TO_SCREEN, _SECONDS_TO_CONFIRM = 0.03, 0.15


@dataclass(frozen=True)
class _Entrant:
    candidate: Candidate
    code: bytes
    call: Callable[[], list[object]]


class _Search:
    def __init__(self, program: Dispatcher, operands: Sequence[Storage], least_bits: int) -> None:
        self.operands = operands
        self.variant, shapes = program.variant_for(operands, (), least_bits)
        self.results = list(map(Result, self.variant.signature.results, shapes))
        self.statistics = self.variant.statistics(operands)
        self.untuned = self.variant.planned_for(self.statistics, is_tuned=False)
        self.first = self.best = self.entrant(Candidate.of(self.untuned))
        self.codes = {self.first.code}
        try:
            self.answers = self.first.call()
        except SubscriptError as error:
            raise self.variant.located(error) from None
        self.seconds = min(time_once(self.first.call) for _ in range(3))
        """Of the best. Others are timed as ratios to it, which the machine's load leaves alone."""
        self.timed = {self.first.candidate.schedule: self.row(self.first.candidate, self.seconds)}

    def entrant(self, candidate: Candidate) -> _Entrant:
        code = candidate.compilation.object_code()
        routine = Routine(code, self.untuned.request.name)

        def call() -> list[object]:
            written = [result.allocate() for result in self.results]
            routine(written, self.operands)
            pairs = zip(self.results, written, strict=True)
            return [wrap_result(result.collect(array, self.operands)) for result, array in pairs]

        return _Entrant(candidate, code, call)

    def row(self, candidate: Candidate, seconds: float | None) -> Timed:
        return Timed(candidate.schedule, candidate.predicted_seconds, seconds)

    def run(self, end: float) -> Tuned:
        remembered = self.variant.planned_for(self.statistics).request.schedule
        waiting = [*filter(None, [remembered]), *self.first.candidate.neighbours()]
        while waiting and perf_counter() < end:
            with suppress(TealError, MemoryError, IndicesTooNarrowError):  # Then the schedule is not legal.
                if self.improves(waiting.pop(0)):
                    waiting = self.best.candidate.neighbours()
        schedule = self.best.candidate.schedule
        self.variant.keep_schedule(self.statistics, None if self.best is self.first else schedule)
        return Tuned(schedule, [*self.timed.values()])

    def improves(self, schedule: str) -> bool:
        request = replace(self.untuned.request, schedule=schedule)
        candidate = Candidate.of(Compilation(request, self.untuned.checked))
        is_slow = candidate.predicted_seconds > _MOST_PREDICTED * self.first.candidate.predicted_seconds
        if is_slow or candidate.schedule in self.timed:
            return False
        entrant = self.entrant(candidate)
        if entrant.code in self.codes:
            return False
        self.codes.add(entrant.code)
        if not all(compare(*pair, None).agrees for pair in zip(self.answers, entrant.call(), strict=True)):
            self.timed[candidate.schedule] = self.row(candidate, None)
            return False
        calls, is_better = [self.best.call, entrant.call], False
        before, after = map(time_once, calls)
        gain = before / after
        if max(before, after) < _SECONDS_TO_SCREEN / 3:
            gain = speed_up(*time_in_turns(calls, _SECONDS_TO_SCREEN)).median
        if gain > _LEAST_GAIN:
            gains = speed_up(*time_in_turns(calls, _SECONDS_TO_CONFIRM))
            gain, is_better = gains.median, gains.median > _LEAST_GAIN and gains.low > 1
        self.timed[candidate.schedule] = self.row(candidate, self.seconds / gain)
        if is_better:
            self.best, self.seconds = entrant, self.seconds / gain
        return is_better


def tune(program: Dispatcher, operands: Sequence[Storage], seconds: float) -> Tuned:
    end = perf_counter() + seconds
    try:
        search = _Search(program, operands, 32)
    except IndicesTooNarrowError:
        search = _Search(program, operands, 64)
    tuned = search.run(end)
    program.forget_calls()
    return tuned
