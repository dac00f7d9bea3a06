"""What tuning gives back."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from teal_xdsl.runtime.tuning.timing import duration_text


class Timed(NamedTuple):
    schedule: str
    predicted: float
    """Seconds, by the planner's estimate."""
    measured: float | None
    """None if its answer differs from that of the planner's schedule."""


class Tuned(str):
    """The fastest schedule. `timed` lists all that were run, the planner's first, and `report` shows them."""

    timed: tuple[Timed, ...]

    def __new__(cls, schedule: str, timed: Sequence[Timed] = ()) -> Self:
        tuned = super().__new__(cls, schedule)
        tuned.timed = tuple(timed)
        return tuned

    @property
    def report(self) -> str:
        first, lines = self.timed[0], [" predicted    measured  speed-up  schedule"]
        for each in sorted(self.timed, key=lambda each: each.measured or float("inf")):
            measured = "other answer        "
            if each.measured and first.measured:
                measured = f"{duration_text(each.measured)}  {first.measured / each.measured:7.2f}x"
            remarks = ["the planner's"] * (each is first) + ["kept"] * (each.schedule == self)
            comment = f"  # {', '.join(remarks)}" if remarks else ""
            lines.append(f"{duration_text(each.predicted)}  {measured}  {each.schedule}{comment}")
        return "\n".join(lines)
