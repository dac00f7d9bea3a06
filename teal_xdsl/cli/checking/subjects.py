"""What can be checked, and how each kind of thing gets into a random program."""

import re
from dataclasses import dataclass
from itertools import product
from random import Random

from teal_xdsl.cli.checking.programs import Case, Drawing, random_format
from teal_xdsl.core.formats import parse_format
from teal_xdsl.core.levels import LevelKind
from teal_xdsl.core.operators import Operator
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.steps import StepKind
from teal_xdsl.driver.definitions import Definition
from teal_xdsl.driver.extensions import Placement
from teal_xdsl.errors import TealError

_MOST_NAMES = 8
_DRAWS = 1000


@dataclass(frozen=True)
class Subject:
    definition: Definition | None
    placements: tuple[Placement, ...] = ()

    def __str__(self) -> str:
        match self.definition:
            case LevelKind(name=name):
                return f"level format {name}"
            case Operator(name=name):
                return f"operator {name}"
            case StepKind(name=name):
                return f"step {name}"
            case None:
                return ", ".join(f"pass {each}" for each in self.placements)

    def draw(self, random: Random) -> tuple[Case, str | None]:
        """A case that uses it, and a schedule."""
        subject = self.definition
        for _ in range(_DRAWS):
            case = Drawing(random, self._format, subject if isinstance(subject, Operator) else None).case()
            if case is None or (isinstance(subject, LevelKind) and not _uses(case, subject)):
                continue
            if isinstance(subject, StepKind):
                return case, str(_random_step(random, subject, case))
            order = ", ".join(random.sample(case.loops, len(case.loops)))
            return case, random.choice([None, None, "none", f"reorder({order})"])
        raise TealError(f"no random program can use the {self}")

    def _format(self, random: Random, order: int) -> str:
        if isinstance(kind := self.definition, LevelKind) and random.random() < 0.75:
            return random_format(random, order, "dds" + kind.letter, kind.letter) or "dense"
        return (random.random() < 0.5 and random_format(random, order, "ddssq")) or "dense"


def _uses(case: Case, kind: LevelKind) -> bool:
    orders = {name: array.ndim for name, array in (case.operands | {"R": case.answer}).items()}
    formats = (parse_format(format, orders[name]) for name, format in case.formats.items())
    return any(level.kind is kind for format in formats for level in format.levels)


def _random_step(random: Random, kind: StepKind, case: Case) -> Step:
    """A name is a loop or a tensor where the step says so, and otherwise new."""
    forms = ["n" * count + number for count, number in product(range(_MOST_NAMES + 1), ("", "#"))]
    forms = [form for form in forms if re.fullmatch(kind.form, form)][:4]
    if not forms:
        raise TealError(f"the form of the step {kind.name} allows no arguments that a schedule can have")
    form = random.choice(forms)
    number = min(random.choice((1, 2, 3, 4, 8)), kind.largest) if "#" in form else None
    step = Step(kind.name, tuple(f"n{n}" for n in range(form.count("n"))), number)
    names = dict(zip(kind.loops(step), random.sample(case.loops, len(case.loops)), strict=False))
    names |= {name: random.choice([*case.operands]) for name in kind.tensors(step)}
    return Step(kind.name, tuple(names.get(name, name) for name in step.names), number)
