"""A table's cells, and the numbers in them as spreadsheets spell them in any country."""

import csv
import re
from contextlib import suppress

from teal_xdsl.io.numbers import parse_real
from teal_xdsl.io.text import quoted

_TRUTHS = {"true": "1", "false": "0"}
_SPACED = re.compile(r"[-+]?\d{1,3}(?:[ '\u2019\u00a0\u202f]\d{3})+(?:[.,]\d+)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,})"),
}
"""Numbers whose thousands are marked, by the decimal mark that this shows."""
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def split_cells(line: bytes, separator: str | None) -> list[str]:
    """Without the empty ones at the end. A separator of None stands for spaces."""
    text = line.decode(errors="replace").replace("\r", " ")
    cells = text.split(separator)
    if '"' in text:
        text = text if separator else text.replace("\t", " ")
        with suppress(csv.Error):
            (cells,) = csv.reader([text], delimiter=separator or " ", skipinitialspace=True)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def plain_spelling(cell: str) -> tuple[bytes, str | None]:
    """The cell with no marks for thousands and a decimal point, and the decimal mark that it shows."""
    cell = _TRUTHS.get(cell.lower(), cell.replace("\N{MINUS SIGN}", "-"))
    if _SPACED.fullmatch(cell):
        cell = re.sub(r"[^-\d.,]", "", cell)
    for mark, grouped in _GROUPED.items():
        if grouped.fullmatch(cell):
            return re.sub(rf"[^-\d{mark}]", "", cell).replace(",", ".").encode(), mark
    mark = next((mark for mark in ",." if mark in cell), None)
    return cell.replace(",", ".").encode(), mark


def is_number(cell: str) -> bool:
    try:
        parse_real(plain_spelling(cell)[0])
    except ValueError:
        return False
    return True


class CellReader:
    """A table has one decimal mark. Where 1,234 could mean two things, it is an error rather than a guess."""

    def __init__(self, separator: str | None) -> None:
        self._expects_commas = separator == ";"
        self._first_lines: dict[str, int] = {}
        self._doubtful: tuple[str, int] | None = None

    def read(self, cell: str, line: int) -> int | float:
        """An integer stays one, and so exact. Raises ValueError with the cause."""
        spelling, mark = plain_spelling(cell)
        try:
            number = parse_real(spelling)
        except ValueError:
            raise ValueError(f"expected a number, found {quoted(cell.encode())}") from None
        if not self._expects_commas and _COULD_BE_THOUSANDS.fullmatch(cell):
            self._doubtful = self._doubtful or (cell, line)
        elif mark:
            self.note_mark(mark, line)
        return int(spelling) if number and re.fullmatch(rb"[-+]?\d{1,20}", spelling) else number

    def note_mark(self, mark: str, line: int) -> None:
        self._first_lines.setdefault(mark, line)
        if len(self._first_lines) > 1:
            raise ValueError(
                f"line {self._first_lines[',']} has a decimal comma and line {self._first_lines['.']} a "
                "point; use one decimal mark, and no separators for thousands"
            )

    def doubt(self) -> tuple[str, int] | None:
        """A message and its line, if the whole table has not shown that its commas are decimal marks."""
        if self._doubtful is None or "," in self._first_lines:
            return None
        cell, line = self._doubtful
        return (
            f"{cell} could mean {cell.replace(',', '')} or {cell.replace(',', '.')}; write one of those",
            line,
        )
