"""Dense matrices as spreadsheets, pandas and R save them: .csv, .tsv, or columns between spaces."""

import csv
import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from itertools import chain, islice

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.io.cells import CellReader, is_number
from teal_xdsl.io.contents import Hints
from teal_xdsl.io.line_writer import widened
from teal_xdsl.io.matrix_market import ORDER_COMMENT
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Line, Text, decoded_head, quoted
from teal_xdsl.runtime.memory import Array
from teal_xdsl.runtime.tensor import Tensor

_SEPARATORS = "\t;|,"
"""In order of preference: a comma between tabs or semicolons is a decimal mark."""
_LEADING_LINES = 100
_PLAIN = b"0123456789+-.eE \t"
_MISSING = re.compile(r"(?i)n/?a|null|none|[-?#].*|[+.]*\d.*")
_EXACT_IN_A_FLOAT = 2**53


def read(source: Source, hints: Hints) -> Array:
    lines = (line for line in Text(source).raw_lines() if not _is_comment(line.content))
    leading = list(islice(lines, _LEADING_LINES))
    if not leading:
        raise source.error("the file is empty")
    table = _Table(source, _separator(leading))
    start = table.find_start(leading)
    for line in chain(leading[start:], lines):
        try:
            table.add_row(line)
        except ValueError as error:
            raise source.error(str(error), line.number) from None
    matrix = table.finish()
    for order in (0, 1):
        is_marked = ORDER_COMMENT.format(order).encode() in decoded_head(source)[:80]
        if is_marked and set(matrix.shape[order:]) == {1}:
            return matrix.reshape(matrix.shape[:order])
    return matrix


def _is_comment(line: bytes) -> bool:
    """A spreadsheet's error values, such as #N/A and #DIV/0!, start as comments do."""
    return line.lstrip().startswith((b"#", b"%")) and not re.match(rb"#(N/A|[A-Z/0]+[!?])", line)


def _cells(line: bytes, separator: str | None) -> list[str]:
    """Without the empty ones at the end."""
    text = line.decode(errors="replace").replace("\r", " ")
    if '"' in text:
        with suppress(csv.Error):
            (cells,) = csv.reader([text], delimiter=separator or " ", skipinitialspace=True)
            return _trimmed(cells)
    return _trimmed(text.split(separator))


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(leading: list[Line]) -> str | None:
    """The first that parts some row into numbers, after a label if need be. None stands for spaces."""
    for separator in (*_SEPARATORS, None):
        for line in leading:
            cells = [cell for cell in _cells(line.content[:1000], separator)[:8] if cell]
            is_row = len(cells) > 1 and all(map(is_number, cells[1:]))
            if is_row and (is_number(cells[0]) or _splits(leading[-1].content, separator)):
                return separator
    return next((each for each in _SEPARATORS if _splits(leading[-1].content, each)), ",")


def _splits(line: bytes, separator: str | None) -> bool:
    return (separator or " ").encode() in line.strip()


class _Table:
    def __init__(self, source: Source, separator: str | None) -> None:
        self._source, self._separator, self._reader = source, separator, CellReader(separator)
        self._numbers = array("d")
        self._large_integers: dict[int, int] = {}
        self._width = self._margin = 0
        self._has_labels = False
        self._split_at = separator.encode() if separator else None

    def find_start(self, leading: list[Line]) -> int:
        """The place of the first row of numbers, past any titles and the names of the columns."""
        rows = [(n, row) for n, line in enumerate(leading) if (row := _cells(line.content, self._separator))]
        width = max((len(row) for _, row in rows), default=0)
        for (place, row), (_, following) in zip(rows, [*rows[1:], (0, [])], strict=True):
            filled = [cell for cell in row if cell]
            numbers = sum(map(is_number, filled))
            # pandas and R leave the corner empty above the labels of the rows.
            has_corner = not row[0] and len(filled) == width - 1 and following[:1] not in ([], [""])
            if has_corner and (not numbers or filled == list(map(str, range(width - 1)))):
                self._has_labels, self._margin = True, 1
            elif self._has_labels or (numbers and not self._is_heading(leading[place], row, following)):
                self._margin = self._margin or row.index(filled[0])
                self._width = len(row) - self._margin
                if len(row) > 1 and row == list(map(str, range(len(row)))) and "." in "".join(following):
                    message = "the row 0, 1, ... is read as numbers; remove it if it names the columns"
                    self._source.warn(message, leading[place].number)
                return place
        raise self._source.error(
            f"expected rows of numbers, found {quoted(leading[-1].content)}", leading[-1].number
        )

    def _is_heading(self, line: Line, row: list[str], following: list[str]) -> bool:
        """For a row with some numbers, as in `Report,2024` or `id,2020,2021`."""
        first = next(filter(None, row))
        if is_number(first) or _MISSING.fullmatch(first) or not following:
            return False
        if len(row) != len(following):
            return True
        if is_number(following[0]):
            self._source.warn(f"the row is taken for a header, since it starts with {first!r}", line.number)
        return is_number(following[0]) or not any(map(is_number, following))

    def add_row(self, line: Line) -> None:
        if self._add_plain_row(line):
            return
        if not (row := _cells(line.content, self._separator)):
            return
        if not self._has_labels and any(row[: self._margin]):
            raise ValueError("the row starts further left than the first, which has an empty cell")
        row = row[self._margin :]
        if len(row) != self._width or not all(row):
            found = f"an empty cell in column {self._margin + row.index('') + 1}" if "" in row else len(row)
            raise ValueError(f"expected {self._width} numbers, as in the first row, found {found}")
        for cell in row:
            number = self._reader.read(cell, line.number)
            if isinstance(number, int) and abs(number) > _EXACT_IN_A_FLOAT:
                self._large_integers[len(self._numbers)] = number
            self._numbers.append(number)

    def _add_plain_row(self, line: Line) -> bool:
        if line.content.translate(None, _PLAIN + (self._split_at or b"")):
            return False
        try:
            numbers = list(map(float, line.content.split(self._split_at)))
        except ValueError:
            return False
        if self._margin and not self._has_labels:
            return False
        del numbers[: self._margin]
        if len(numbers) != self._width or max(map(abs, numbers)) >= _EXACT_IN_A_FLOAT:
            return False
        if b"." in line.content:
            self._reader.note_mark(".", line.number)
        self._numbers.extend(numbers)
        return True

    def finish(self) -> Array:
        if doubt := self._reader.doubt():
            raise self._source.error(*doubt)
        numbers = np.frombuffer(self._numbers)
        return self._exact(numbers).reshape(-1, self._width)

    def _exact(self, numbers: Array) -> Array:
        """Integers, if all cells are whole and floats would round some of them."""
        large, others = self._large_integers, np.delete(numbers, list(self._large_integers))
        if not large or not ((others == others.round()) & (abs(others) <= _EXACT_IN_A_FLOAT)).all():
            return numbers
        low, high = min(int(others.min(initial=0)), *large.values()), max(large.values())
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max:
                numbers[list(large)] = 0
                integers = numbers.astype(dtype)
                integers[list(large)] = np.array(list(large.values()), dtype)
                return integers
        return numbers


def write(separator: bytes, file: BufferedIOBase, tensor: Tensor) -> None:
    if tensor.ndim > 2 or 0 in tensor.shape or tensor.dtype.kind == "c":
        found = "complex numbers" if tensor.dtype.kind == "c" else f"the shape {tensor.shape}"
        raise TealError(f"a table cannot hold {found}; write .mtx or .npy")
    if tensor.ndim < 2:
        file.write(f"# {ORDER_COMMENT.format(tensor.ndim)}\n".encode())
    matrix = tensor.to_numpy().reshape((*tensor.shape, 1, 1)[:2])
    line = separator.join([b"%a"] * matrix.shape[1]) + b"\n"
    for rows in _in_parts(matrix):
        file.write(line * len(rows) % tuple(rows.astype(widened(rows.dtype).numpy).ravel().tolist()))


def _in_parts(matrix: Array) -> Iterator[Array]:
    step = 2**18 // matrix.shape[1] + 1
    return (matrix[start : start + step] for start in range(0, len(matrix), step))
