"""The operator table. To add an operator, add it to the `OPERATORS` of the file that it belongs in."""

from teal_xdsl.core.operators import (
    arithmetic,
    bits,
    casts,
    comparisons,
    elementary,
    logic,
    parts,
    remainders,
    selecting,
)
from teal_xdsl.core.operators.definition import Operator, Promotion
from teal_xdsl.core.table import Table

__all__ = ["OPERATORS", "REDUCTIONS", "Operator", "Promotion", "register"]

OPERATORS = Table[Operator]("operator")
REDUCTIONS: dict[str, Operator] = {}
"""By the names that programs write them with, such as `sum`."""


def register(operator: Operator) -> None:
    OPERATORS.build_in([operator])
    if operator.reduction:
        REDUCTIONS[operator.reduction] = operator


for _family in (arithmetic, remainders, comparisons, logic, bits, casts, parts, elementary, selecting):
    for _operator in _family.OPERATORS:
        register(_operator)
