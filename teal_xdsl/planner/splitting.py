"""Cutting loops into blocks, with the steps that say so and an estimate of each new loop's length."""

from collections.abc import Iterable, Sequence
from math import ceil, prod

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.terms import Access, Index, fresh_name
from teal_xdsl.planner.estimates import Estimates


class Splitter:
    def __init__(self, indices: Iterable[Index], estimates: Estimates) -> None:
        self.estimates, self.size = estimates, estimates.size
        self.trips = {index.name: self.size([index]) for index in indices}
        self.splits: list[Step] = []

    def length(self, loops: Iterable[str]) -> float:
        return prod(self.trips[name] for name in loops)

    def split(self, name: str, index: Index, suffixes: str, size: int) -> tuple[str, str]:
        outer = fresh_name(index.name.rstrip("'") + suffixes[0], self.trips)
        self.trips[outer] = max(self.trips[name] / size, 1)
        inner = fresh_name(index.name.rstrip("'") + suffixes[1], self.trips)
        self.trips[inner] = min(size, self.trips[name])
        self.splits.append(Step("split", (name, outer, inner), size))
        return outer, inner

    def block(self, indices: Sequence[Index], most: float, slack: float = 1) -> tuple[list[str], list[str]]:
        """The loops outside and inside a block of about `most` iterations, taken from the innermost index."""
        outside, inside = list[str](), list[str]()
        for index in reversed(indices):
            room = int(most // self.length(inside))
            if self.size([index]) <= slack * room and not outside:
                inside.insert(0, index.name)
            elif room >= 2 and not outside:
                outer, inner = self.split(index.name, index, "oi", room)
                outside, inside = [outer], [inner, *inside]
            else:
                outside.insert(0, index.name)
        return outside, inside

    def time_if_shared(self, name: str, loops: Sequence[str], work: float) -> float:
        """Threads idle where a loop has few iterations, and start anew in each pass of those around it."""
        trips, target = max(self.trips[name], 1), self.estimates.target
        turns = ceil(trips / target.cores)
        if trips % 1:  # The true number is not known.
            turns = max(turns, (trips + (target.cores - 1) / 2) / target.cores)
        return work * turns / trips + self.length(loops[: loops.index(name)]) * target.costs.thread_start


def stages(accesses: Iterable[Access], loop: str) -> list[Step]:
    names = dict.fromkeys(access.variable.name for access in accesses)
    return [Step("stage", (name, loop)) for name in names]
