"""What the compiler knows about a kind of schedule step: its syntax, its legality and its rewrite."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import Any, ClassVar

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.table import Table
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError, suggestion


class Phase(IntEnum):
    """Steps apply phase by phase, since each needs the loops as those before it leave them."""

    RESHAPE = auto()
    STORE = auto()
    """Choose how the target takes its entries."""
    MARK = auto()
    """Leave a mark for a later pass, which knows how sparse loops run."""
    PLACE = auto()
    """Move memory. By now the innermost reduction loops accumulate in a scalar."""
    RETYPE = auto()


class StepKind(ABC):
    name: str
    usage: ClassVar[str]
    """For messages, such as `unroll(LOOP, FACTOR)`."""
    form: ClassVar[str]
    """A regular expression for its arguments, with `n` for a name and `#` for the number."""
    largest: ClassVar[int] = 0
    """Of its number."""
    phase: ClassVar[Phase] = Phase.MARK
    """`RESHAPE`, `STORE`, `MARK`, `PLACE` or `RETYPE`: steps apply in this order."""
    tried: ClassVar[tuple[int | None, ...]] = ()
    """For a step on one loop, the numbers that `tune` tries it with."""

    def check_syntax(self, step: Step) -> None:
        if not re.fullmatch(self.form, step.form):
            raise TealError(f"malformed step {str(step)[:80]}: expected {self.usage}")
        if step.number is not None and not 1 <= step.number <= self.largest:
            raise step.error(f"expected a number from 1 to {self.largest}, but found {step.number}")

    def loops(self, step: Step) -> Sequence[str]:
        """Those of its names that must be loops of the nest."""
        return step.names[:1]

    def tensors(self, step: Step) -> Sequence[str]:
        """Those of its names that are tensors, which the planner must therefore not inline."""
        return ()

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        """Why it cannot apply, given that its loops exist."""
        return None

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        """The sketch of the nest that `apply` leaves."""
        return self.marked(step, nest, step.number)

    def marked(self, step: Step, nest: Sketch, number: int | None) -> Sketch:
        return nest.with_loops(
            lambda loops: [
                replace(loop, marks={**loop.marks, self.name: number})
                if loop.name in self.loops(step)
                else loop
                for loop in loops
            ]
        )

    @abstractmethod
    def apply(self, step: Step, nest: Any) -> None:
        """Rewrite the IR of a nest, which `loop-schedule` gives as a `NestRewriter`."""


class StepTable:
    def __init__(self, kinds: Iterable[StepKind]) -> None:
        self.kinds = Table[StepKind]("step", kinds)

    def kind_of(self, step: Step) -> StepKind:
        """Raises an error for a step that is unknown or malformed."""
        if not (kind := self.kinds.get(step.kind)):
            advice = suggestion(step.kind, self.kinds, f"expected one of {', '.join(self.kinds)}")
            raise TealError(f"unknown step {step.kind!r}{advice}")
        kind.check_syntax(step)
        return kind

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        kind = self.kind_of(step)
        return nest.lacks(*kind.loops(step)) or kind.obstacle(step, nest)

    def follow(self, steps: Sequence[Step], nest: Sketch, target: Target) -> Iterator[tuple[Step, Sketch]]:
        """The steps in the order that they apply, each with the sketch that it leaves."""
        for step in sorted(steps, key=lambda step: self.kind_of(step).phase):
            if reason := self.obstacle(step, nest):
                raise step.error(reason)
            nest = self.kinds[step.kind].after(step, nest, target)
            yield step, nest

    def after(self, steps: Sequence[Step], nest: Sketch, target: Target) -> Sketch:
        return [nest, *(sketch for _, sketch in self.follow(steps, nest, target))][-1]
