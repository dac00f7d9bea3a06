"""Schedules as data: steps that change how a nest's loops run, and never its answer."""

import re
from dataclasses import dataclass

from teal_xdsl.errors import TealError

MAX_STEPS = 10_000

_NAME = r"[^\s\d,():-][^\s,():]*"
_STEP = re.compile(rf"(?:({_NAME})\s*:\s*)?(\w+)\s*\(([^()]*)\)")


@dataclass(frozen=True)
class Step:
    kind: str
    names: tuple[str, ...]
    number: int | None = None
    nest: str | None = None
    """The tensor whose loop nest it applies to; None stands for the last statement."""

    def __str__(self) -> str:
        arguments = [*self.names, *([] if self.number is None else [str(self.number)])]
        return f"{self.nest + ': ' if self.nest else ''}{self.kind}({', '.join(arguments)})"

    @property
    def form(self) -> str:
        """A letter for each argument: `n` for a name, `#` for the number, and `?` for anything else."""
        names = "".join("n" if re.fullmatch(_NAME, name) else "?" for name in self.names)
        return names if self.number is None else names + "#"

    def error(self, reason: str) -> TealError:
        return TealError(f"cannot apply the step {self}: {reason}")


@dataclass(frozen=True)
class Schedule:
    steps: tuple[Step, ...] = ()
    is_plain: bool = False
    """Serial loops, a nest per statement: the schedule `none`."""


def parse_schedule(text: str | None) -> Schedule:
    text = (text or "").strip().removeprefix("schedule:")  # so that explain's whole line can be given back
    pieces = [piece.strip() for line in text.splitlines() for piece in line.split("#")[0].split(";")]
    pieces = [piece for piece in pieces if piece]
    if len(pieces) > MAX_STEPS:
        raise TealError(f"a schedule has at most {MAX_STEPS} steps, but this one has {len(pieces)}")
    return Schedule(tuple(_parse_step(piece) for piece in pieces if piece != "none"), "none" in pieces)


def _parse_step(text: str) -> Step:
    if not (match := _STEP.fullmatch(text)):
        raise TealError(
            f"malformed step {text[:80]!r}: expected a step such as split(i, io, ii, 32), or none"
        )
    nest, kind, listed = match.groups()
    arguments = [argument.strip() for argument in listed.split(",")]
    number = int(arguments.pop()) if re.fullmatch(r"-?[0-9]{1,30}", arguments[-1]) else None
    return Step(kind, tuple(arguments), number, nest)
