"""Where a table's numbers are: its separator, its first row past any headings, and the columns to read."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from teal_xdsl.io.cells import is_number
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Line, quoted

_SEPARATORS = "\t;|,"
"""In order of preference: a comma between tabs or semicolons is a decimal mark."""
_FAILED_NUMBER = re.compile(r"(?i)n/?a|null|none|[-?.]+|#.*|\W*\d[\d.,]*(\W*|\s?[a-z]{1,3})")
"""A cell that stands where a number should, such as NA, $5 or 12kg, and so is no name."""


@dataclass(frozen=True)
class TableLayout:
    separator: str | None
    """None stands for spaces."""
    first_line: int
    columns: list[int]
    labels: frozenset[int]
    """The columns to ignore. Any that is in neither must be empty."""


def split_cells(line: bytes, separator: str | None) -> list[str]:
    """Without the empty ones at the end."""
    text = line.decode(errors="replace").replace("\r", " ")
    cells = text.split(separator)
    if '"' in text:
        with suppress(csv.Error):
            (cells,) = csv.reader([text], delimiter=separator or " ", skipinitialspace=True)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_layout(source: Source, leading: list[Line]) -> TableLayout:
    separator = _separator(leading)
    numbered = [(line.number, row) for line in leading if (row := split_cells(line.content, separator))]
    rows, header = [row for _, row in numbered], list[str]()
    for place, (line, row) in enumerate(numbered):
        following = rows[place + 1] if place + 1 < len(rows) else []
        if not _is_heading(row, header, following):
            if len(row) > 1 and row == _counting(len(row)) and "." in "".join(following):
                source.warn("the row 0, 1, ... is read as numbers; remove it if it names the columns", line)
            return _choose_columns(source, separator, line, header, rows[place:])
        if any(map(is_number, row)) and len(row) == len(following) and row[0]:
            source.warn(
                f"the row is taken for a header, since it starts with {quoted(row[0].encode())}", line
            )
        header = row if len(row) >= len(following) else []
    raise source.error(f"expected rows of numbers, found {quoted(leading[-1].content)}", leading[-1].number)


def _separator(leading: list[Line]) -> str | None:
    """The first that parts some row into numbers, or else the first that the last row has."""
    last = leading[-1].content.strip()
    for separator in (*_SEPARATORS, None):
        is_in_last = (separator or " ").encode() in last
        for line in leading:
            numbers = [is_number(cell) for cell in split_cells(line.content[:1000], separator)[:8] if cell]
            if sum(numbers) > 1 or (is_in_last and len(numbers) > 1 and any(numbers)):
                return separator
    return next((each for each in _SEPARATORS if each.encode() in last), ",")


def _counting(count: int) -> list[str]:
    return list(map(str, range(count)))


def _is_name(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and not _FAILED_NUMBER.fullmatch(cell)


def _is_heading(row: list[str], header: list[str], following: list[str]) -> bool:
    """A title, or the names of the columns. `header` is the row before, if it could be the names."""
    filled = [cell for cell in row if cell]
    if not any(map(is_number, filled)):
        return any(map(_is_name, filled))
    if len(header) > 1 or not following:
        return False
    if row == ["", *_counting(len(row) - 1)]:  # as pandas writes them
        return bool(following[0])
    if not _is_name(filled[0]) or re.search(r"\d", filled[0]):
        return False
    # Such as `Report,2024`, or `id,2020,2021` above numbers.
    return len(row) != len(following) or is_number(following[0]) or not any(map(is_number, following))


def _choose_columns(
    source: Source, separator: str | None, line: int, header: list[str], rows: list[list[str]]
) -> TableLayout:
    columns: list[int] = []
    labels: set[int] = set()
    for column, cells in enumerate(zip_longest(*rows, fillvalue="")):
        name, filled = "".join(header[column : column + 1]), [cell for cell in cells if cell]
        if column == 0 and filled and not name and len(header) > 1 and all(header[1:]):
            labels.add(column)  # pandas and R leave the corner empty above the labels of the rows
        elif filled and all(map(_is_name, filled)) and len(rows) > 1 and (name or cells[0]):
            source.warn(
                f"column {column + 1} holds text, such as {quoted(filled[0].encode())}, and is ignored", line
            )
            labels.add(column)
        elif name or (filled and column < len(rows[0])):
            columns.append(column)
    if len(header) > max(map(len, rows)):
        source.warn(f"there are no numbers under {quoted(header[-1].encode())}, so it is left out", line)
    if not columns:
        raise source.error("expected numbers, found only labels", line)
    return TableLayout(separator, line, columns, frozenset(labels))
