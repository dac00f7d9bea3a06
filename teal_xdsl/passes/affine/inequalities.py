"""Whether linear constraints can hold for integers, by Fourier-Motzkin elimination.

"No" is always right. "Yes" may be wrong, which only makes a transform more cautious.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

_MOST_INEQUALITIES = 2000
"""Each elimination can square their number."""


@dataclass(frozen=True)
class Sum:
    """`constant + sum(coefficient * unknown)`."""

    coefficients: dict[Hashable, int] = field(default_factory=dict[Hashable, int])
    constant: int = 0

    @staticmethod
    def of(unknown: Hashable) -> "Sum":
        return Sum({unknown: 1})

    def __getitem__(self, unknown: Hashable) -> int:
        return self.coefficients.get(unknown, 0)

    def __add__(self, other: "Sum | int") -> "Sum":
        if isinstance(other, int):
            return Sum(self.coefficients, self.constant + other)
        totals = {each: self[each] + other[each] for each in self.coefficients | other.coefficients}
        return Sum({each: total for each, total in totals.items() if total}, self.constant + other.constant)

    def __mul__(self, factor: int) -> "Sum":
        return Sum(
            {each: c * factor for each, c in self.coefficients.items() if factor}, self.constant * factor
        )

    def __sub__(self, other: "Sum | int") -> "Sum":
        return self + other * -1

    @property
    def divisor(self) -> int:
        return math.gcd(*self.coefficients.values()) or 1

    def reduced(self) -> "Sum":
        """Rounding the constant down is what uses that the unknowns are integers."""
        divisor = self.divisor
        return Sum({each: c // divisor for each, c in self.coefficients.items()}, self.constant // divisor)


def may_hold(zeros: Iterable[Sum], nonnegatives: Iterable[Sum]) -> bool:
    equations, inequalities = list(zeros), list(nonnegatives)
    while equations:
        equation = equations.pop()
        if equation.constant % equation.divisor:
            return False
        equation = equation.reduced()
        pivot = next((each for each, c in equation.coefficients.items() if abs(c) == 1), None)
        if pivot is None:
            inequalities += [equation, equation * -1]
            continue
        equations, inequalities = (
            [each - equation * (each[pivot] * equation[pivot]) if each[pivot] else each for each in rows]
            for rows in (equations, inequalities)
        )
    return _eliminate(inequalities)


def _eliminate(rows: list[Sum]) -> bool:
    while len(rows) <= _MOST_INEQUALITIES:
        loosest_first = sorted(map(Sum.reduced, rows), key=lambda row: -row.constant)
        rows = list({frozenset(row.coefficients.items()): row for row in loosest_first}.values())
        if any(row.constant < 0 and not row.coefficients for row in rows):
            return False
        bounds: dict[Hashable, tuple[list[Sum], list[Sum]]] = {}
        for row in rows:
            for unknown, coefficient in row.coefficients.items():
                bounds.setdefault(unknown, ([], []))[coefficient < 0].append(row)
        if not bounds:
            break
        unknown, (below, above) = min(bounds.items(), key=lambda item: math.prod(map(len, item[1])))
        rows = [row for row in rows if not row[unknown]]
        rows += [low * -high[unknown] + high * low[unknown] for low in below for high in above]
    return True
