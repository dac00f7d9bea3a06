"""Schedules as data: steps that change how a nest's loops run, and never its answer."""

import re
from dataclasses import dataclass

from teal_xdsl.errors import TealError, suggestion

MAX_STEPS = 10_000

# For each step: its arguments as a pattern over `n` (a name) and `#` (a number), the largest number, and how
# it is written.
_FORMS = {
    "reorder": ("n+", 0, "reorder(LOOP, LOOP, ...)"),
    "split": ("nnn#", 2**31, "split(LOOP, OUTER, INNER, SIZE)"),
    "unroll": ("n#", 64, "unroll(LOOP, FACTOR)"),
    "vectorize": ("n#?", 256, "vectorize(LOOP) or vectorize(LOOP, LANES)"),
    "prefetch": ("n#", 4096, "prefetch(LOOP, DISTANCE)"),
    "parallelize": ("n", 0, "parallelize(LOOP)"),
    "stage": ("nn", 0, "stage(TENSOR, LOOP)"),
    "tensorize": ("nn", 0, "tensorize(LOOP, INTRINSIC)"),
    "fuse": ("nn", 0, "fuse(TEMPORARY, LOOP)"),
    "workspace": ("n#?", 4, "workspace(sorted), workspace(hashed) or workspace(dense, DEPTH)"),
}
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
    if kind not in _FORMS:
        advice = suggestion(kind, _FORMS, f"expected one of {', '.join(_FORMS)}")
        raise TealError(f"unknown step {kind!r}{advice}")
    pattern, largest, usage = _FORMS[kind]
    arguments = [argument.strip() for argument in listed.split(",")]
    letters = "".join(_letter(argument) for argument in arguments)
    if not re.fullmatch(pattern, letters):
        raise TealError(f"malformed step {text[:80]}: expected {usage}")
    number = int(arguments.pop()) if letters.endswith("#") else None
    step = Step(kind, tuple(arguments), number, nest)
    if number is not None and not 1 <= number <= largest:
        raise step.error(f"expected a number from 1 to {largest}, but found {number}")
    if kind == "workspace" and arguments[0] not in ("dense", "hashed", "sorted"):
        raise step.error(f"expected {usage}")
    return step


def _letter(argument: str) -> str:
    return "#" if re.fullmatch(r"-?[0-9]{1,30}", argument) else "n" if re.fullmatch(_NAME, argument) else "?"
