"""Signs that a row or a column of a table names the others. Numbers can be names too, as years are."""

import re
from collections.abc import Sequence
from itertools import pairwise

from teal_xdsl.io.cells import is_number

_FAILED_NUMBER = re.compile(r"(?i)n/?a|null|none|[-?.]+|#.*|\W*\d[\d.,]*(\W*|\s?[a-z]{1,3})")
"""A cell that stands where a number should, such as NA, $5 or 12kg, and so is no name."""
_NAME_OF_LABELS = re.compile(
    r"(?i:(.*[_ .])?(id|idx|index|key|no|nr|row|year|class|label|code))|.*[a-z]I[dD]"
)
_SOURCE = re.compile(r"(?i)(from|source|src|origin|node.?1|row)[_ .]?(node)?[_ .]?(id)?")
_TARGET = re.compile(r"(?i)(to|target|dst|dest|destination|node.?2|col|column)[_ .]?(node)?[_ .]?(id)?")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|all):?")
_YEARS = range(1800, 2200)


def is_name(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and not _FAILED_NUMBER.fullmatch(cell)


def names_labels(name: str) -> bool:
    return bool(_NAME_OF_LABELS.fullmatch(name))


def names_total(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label))


def find_edge_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """The columns with names such as `source` and `target`."""
    sources = [column for column, name in enumerate(header) if _SOURCE.fullmatch(name)]
    targets = [column for column, name in enumerate(header) if _TARGET.fullmatch(name)]
    return (sources[0], targets[0]) if sources and targets else None


def _integers(cells: Sequence[str]) -> list[int]:
    """Empty unless all are written as integers."""
    return list(map(int, cells)) if all(re.fullmatch(r"-?[0-9]{1,18}", cell) for cell in cells) else []


def are_integers(cells: Sequence[str]) -> bool:
    return bool(_integers(cells))


def are_consecutive(cells: Sequence[str]) -> bool:
    numbers = _integers(cells)
    return len(numbers) > 1 and all(after == before + 1 for before, after in pairwise(numbers))


def count_from_zero(cells: Sequence[str]) -> bool:
    """As the names do that pandas gives by default."""
    return list(cells) == list(map(str, range(len(cells))))


def are_years(cells: Sequence[str]) -> bool:
    numbers = _integers(cells)
    return bool(numbers) and all(number in _YEARS for number in numbers)


def are_floats(cells: Sequence[str]) -> bool:
    """Whether all are written as pandas writes floats, with a decimal mark even if they are whole."""
    return all(re.search(r"(?i)[.,e]|nan|inf", cell) for cell in cells)


def stand_out(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Whether they are integers in order, and unlike the table's other cells."""
    numbers = _integers(cells)
    if not numbers or not others or sorted(set(numbers)) not in (numbers, numbers[::-1]):
        return False
    if are_years(cells):
        return not are_years(others)
    if len(cells) == 1:
        return count_from_zero(cells) and are_floats(others)
    return are_floats(others) or (count_from_zero(cells) and not set(others) <= {"0", "1"})
