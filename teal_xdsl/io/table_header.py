"""The top of a table: its titles and the names of its columns. A guess comes with a warning."""

import re
from dataclasses import dataclass

from teal_xdsl.io.cells import is_number
from teal_xdsl.io.headings import (
    are_consecutive,
    are_years,
    count_from_zero,
    is_name,
    names_labels,
    stand_out,
)
from teal_xdsl.io.hints import HEADER, NO_HEADER
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Line, quoted


@dataclass(frozen=True)
class Row:
    line: Line
    cells: list[str]
    """Without the empty ones at the end."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def ends_in_text(self) -> bool:
        """R quotes names even where they are numbers. A spreadsheet quotes only a number with a comma."""
        return self.line.content.endswith(b'"') and "," not in self.cells[-1]


def first_column(rows: list[Row]) -> int:
    """A spreadsheet may have a margin of empty ones."""
    return min(next(column for column, cell in enumerate(row.cells) if cell) for row in rows)


def split_header(source: Source, rows: list[Row], has_header: bool | None) -> tuple[list[str], list[Row]]:
    """The names of the columns, if any, and the rows of numbers."""
    header, rows = _skip_text(source, rows, has_header)
    if has_header is False:
        return header, rows
    # An empty corner may be several rows high.
    while len(rows) > 1 and not (header and header[0]) and _has_empty_corner(source, rows, has_header):
        header, rows = rows[0].cells, rows[1:]
    if not header and rows and (has_header or _is_header_of_numbers(source, rows)):
        return rows[0].cells, rows[1:]
    return header, rows


def _skip_text(source: Source, rows: list[Row], has_header: bool | None) -> tuple[list[str], list[Row]]:
    header: list[str] = []
    for place, row in enumerate(rows):
        below = rows[min(place + 1, len(rows) - 1)]
        if row.has_numbers:
            if len(header) > 1 or not _is_title(source, row, below):
                return header, rows[place:]
        elif not any(map(is_name, row.cells)):
            return header, rows[place:]
        elif _is_label_alone(row, below, header, has_header):
            source.warn(
                f"the row {quoted(row.line.content)} is empty of numbers, and is left out", row.line.number
            )
            continue
        header = _as_header(row, below, has_header)
        if header and has_header is False and below.has_numbers and not row.has_numbers:
            message = f"expected numbers, since header=False, but found {quoted(row.line.content)}"
            raise source.error(message, row.line.number)
    return header, []


def _is_label_alone(row: Row, below: Row, header: list[str], has_header: bool | None) -> bool:
    """Whether it could be a row of missing values, rather than a title."""
    if len(row.cells) > 1 or len(below.cells) == 1 or not below.has_numbers:
        return False
    if header:
        return not header[0] or is_name(below.cells[0])
    return has_header is False and is_name(below.cells[0])


def _is_title(source: Source, row: Row, below: Row) -> bool:
    """Such as `Report,2024`."""
    start = next(cell for cell in row.cells if cell)
    if not is_name(start) or re.search(r"\d", start):
        return False
    if not below.has_numbers:
        return True
    if len(row.cells) == len(below.cells):
        return False
    if is_name(below.cells[0]):  # or else it is a row with a label that lacks its last values
        source.warn(
            f"{quoted(row.line.content)} is taken for a title, since its length differs", row.line.number
        )
    return True


def _as_header(row: Row, below: Row, has_header: bool | None) -> list[str]:
    """Empty for a title."""
    missing = len(below.cells) - len(row.cells)
    if missing <= 0:
        return row.cells
    if missing == 1 and row.ends_in_text and below.line.content.lstrip().startswith(b'"'):
        return ["", *row.cells]  # R's write.table leaves out the corner
    return row.cells if has_header and len(row.cells) > 1 and not row.has_numbers else []


def _has_empty_corner(source: Source, rows: list[Row], has_header: bool | None) -> bool:
    """As pandas and R leave above the labels of the rows. But it could be a missing value."""
    row, column = rows[0], first_column(rows)
    names = [cell for cell in row.cells if cell]
    if row.cell(column) or not rows[-1].cell(column) or not all(row.cells[-len(names) :]):
        return False
    labels = [below.cell(column) for below in rows[1:]]
    has_known_names = count_from_zero(names) or are_years(names) or names == labels or row.ends_in_text
    if has_header or has_known_names or are_consecutive(labels) or all(map(is_name, labels)):
        return True
    if len(names) == 1:
        return False
    message = "the row is taken for a header and the first column for labels, since the corner is empty"
    source.warn(f"{message}; pass {HEADER} if so, or write nan for a missing value", row.line.number)
    return True


def _is_header_of_numbers(source: Source, rows: list[Row]) -> bool:
    if len(rows) < 2:
        return False
    row, below, column = rows[0], rows[1], first_column(rows)
    if row.ends_in_text and not below.ends_in_text and is_number(below.cells[-1]):
        return True
    corner = row.cell(column)
    start = column + is_name(corner)
    names, others = row.cells[start:], [cell for each in rows[1:] for cell in each.cells[start:]]
    if is_name(corner):
        is_above_number = any(is_name(cell) and is_number(below.cell(n)) for n, cell in enumerate(row.cells))
        has_axis = stand_out(names, others) and not count_from_zero(names)
        if (is_above_number and not re.search(r"\d", corner)) or has_axis or names_labels(corner):
            message = f"the row is taken for a header, since it starts with {quoted(corner.encode())}"
            source.warn(f"{message}; pass {HEADER} or {NO_HEADER} to say which", row.line.number)
            return True
    if stand_out(names, others):
        message = f"the row {quoted(row.line.content)} is read as numbers, but could name the columns"
        source.warn(f"{message}; pass {HEADER} or {NO_HEADER} to say which", row.line.number)
    return False
