"""Where a table's numbers are: its separator, its first row past any headings, and the columns to read."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from teal_xdsl.io.cells import is_number, split_cells
from teal_xdsl.io.headings import (
    are_consecutive,
    are_floats,
    are_integers,
    are_years,
    find_edge_ends,
    is_name,
    names_labels,
    stand_out,
)
from teal_xdsl.io.hints import EDGES, HEADER, LABELS, NO_HEADER, NO_LABELS, TABLE, Hints
from teal_xdsl.io.source import Source
from teal_xdsl.io.table_header import Row, first_column, split_header
from teal_xdsl.io.text import Line, quoted

_SEPARATORS = "\t;|,"
"""In order of preference: a comma between tabs or semicolons is a decimal mark."""


@dataclass(frozen=True)
class TableLayout:
    separator: str | None
    """None stands for spaces."""
    top: int
    """The first line below the headings."""
    first_row: int
    """Its line."""
    columns: list[int]
    labels: frozenset[int]
    """The columns to ignore. Any that is in neither must be empty."""
    advice: str
    """For a mistake in the first row, which may be no row of numbers at all."""
    could_lack_values: bool
    """Whether pandas could have written it with missing values: it has no labels, and only floats."""


def find_layout(source: Source, leading: list[Line], hints: Hints) -> TableLayout:
    separator = _separator(leading)
    filled = [Row(line, cells) for line in leading if (cells := split_cells(line.content, separator))]
    header, rows = split_header(source, filled, hints.header)
    if not rows:
        last = leading[-1]
        raise source.error(f"expected rows of numbers, found {quoted(last.content)}", last.number)
    columns, labels = _choose_columns(source, header, rows, hints)
    ends = find_edge_ends(header)
    if ends and hints.kind is None and are_integers([row.cell(end) for row in rows for end in ends]):
        message = "the file is read as a table, but its header is that of a graph"
        source.warn(f"{message}; pass {EDGES} or {TABLE} to say which", rows[0].line.number)
    elif hints.labels is None and not labels and len(columns) > 1:
        _check_first_column(source, header, rows, columns)
    if separator == "," and hints.header is not False:
        _check_decimal_commas(source, filled)
    headings = filled[: -len(rows)]
    top = headings[-1].line.number + 1 if headings else 1
    could_lack_values = not labels and are_floats(rows[0].cells)
    advice = _advice_for_mistake(header, rows, hints)
    return TableLayout(separator, top, rows[0].line.number, columns, labels, advice, could_lack_values)


def _advice_for_mistake(header: list[str], rows: list[Row], hints: Hints) -> str:
    if hints.labels is None and not any(is_number(row.cell(0)) or is_name(row.cell(0)) for row in rows):
        return f"; pass {LABELS} if the first column labels the rows"
    if hints.header is None and not header:
        return f"; pass {HEADER} if the row names the columns"
    return ""


def _separator(leading: list[Line]) -> str | None:
    """The first that parts some row into numbers, or else the first that the last row has."""
    last = next((line.content.strip() for line in reversed(leading) if line.content.strip()), b"")
    for separator in (*_SEPARATORS, None):
        is_in_last = (separator or " ").encode() in last
        for line in leading:
            numbers = [is_number(cell) for cell in split_cells(line.content[:1000], separator)[:8] if cell]
            if sum(numbers) > 1 or (is_in_last and len(numbers) > 1 and any(numbers)):
                return separator
    return next((each for each in _SEPARATORS if each.encode() in last), ",")


def _choose_columns(
    source: Source, header: list[str], rows: list[Row], hints: Hints
) -> tuple[list[int], frozenset[int]]:
    line, first = rows[0].line.number, first_column(rows)
    count = _width_of_corner(header) - first if hints.labels is None else hints.labels
    columns: list[int] = []
    labels: set[int] = set()
    for column, cells in enumerate(zip_longest(*(row.cells for row in rows), fillvalue="")):
        name, filled = "".join(header[column : column + 1]), [cell for cell in cells if cell]
        is_text = filled and all(map(is_name, filled)) and len(rows) > 1 and (name or cells[0])
        # Further in the corner, floats are values that lack a name.
        is_unnamed = (
            column > first
            and hints.labels is None
            and any(map(is_number, filled))
            and not are_integers(filled)
        )
        if first <= column < first + count and not is_unnamed:
            labels.add(column)
        elif is_text and not (column == first and hints.labels == 0):
            advice = _advice_for_text(header, hints) if column == first else ""
            example = quoted(filled[0].encode())
            source.warn(f"column {column + 1} holds text, such as {example}, and is ignored{advice}", line)
            labels.add(column)
        elif name or (filled and column < len(rows[0].cells)):
            columns.append(column)
    if len(header) > max(len(row.cells) for row in rows):
        source.warn(f"there are no numbers under {quoted(header[-1].encode())}, so it is left out", line)
    if not columns:
        raise source.error("expected numbers, found only labels", line)
    return columns, frozenset(labels)


def _width_of_corner(header: list[str]) -> int:
    """pandas and R leave it empty above the labels of the rows."""
    width = next((column for column, name in enumerate(header) if name), 0)
    return width if all(header[width:]) else 0


def _advice_for_text(header: list[str], hints: Hints) -> str:
    if header or hints.header is not None:
        return f"; {LABELS} says so"
    return f"; {LABELS} says so, and {HEADER} that this row names the columns"


def _check_decimal_commas(source: Source, rows: list[Row]) -> None:
    """One name above two columns of digits could be a single column, which has no separator to show."""
    name, *numbers = (row.line for row in rows)
    are_decimals = all(re.fullmatch(rb"-?\d+,(0|\d*[1-9])", line.content) for line in numbers)
    if numbers and are_decimals and b"," not in name.content and not are_years(rows[1].cells):
        message = f"{quoted(numbers[0].content)} is read as two numbers, below a title"
        source.warn(f"{message}; write a decimal point if it is one, or pass {NO_HEADER}", numbers[0].number)


def _check_first_column(source: Source, header: list[str], rows: list[Row], columns: list[int]) -> None:
    first, *rest = columns
    cells = [row.cell(first) for row in rows]
    others = [row.cell(column) for row in rows for column in rest]
    if header:
        is_likely = are_consecutive(cells) or (
            are_integers(cells) and names_labels("".join(header[first:][:1]))
        )
    else:
        is_likely = are_consecutive(cells) and (len(cells) > 2 or stand_out(cells, others))
    if is_likely or (are_years(cells) and not are_years(others)):
        message = f"column {first + 1} is read as numbers, but could label the rows"
        source.warn(f"{message}; pass {LABELS} or {NO_LABELS} to say which", rows[0].line.number)
