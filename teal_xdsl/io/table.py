"""Dense matrices as spreadsheets, pandas and R save them: .csv, .tsv, or columns between spaces."""

import re
from array import array
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import chain

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.io.cells import CellReader, split_cells
from teal_xdsl.io.headings import names_total
from teal_xdsl.io.hints import EDGES, Hints
from teal_xdsl.io.line_writer import widened
from teal_xdsl.io.matrix_market import ORDER_COMMENT
from teal_xdsl.io.source import Source
from teal_xdsl.io.table_layout import TableLayout, find_layout
from teal_xdsl.io.text import Line, Text, decoded_head, quoted
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.memory import Array

_LEADING_LINES = 100
"""They decide the layout."""
_PLAIN = b"0123456789+-.eE \t"
_EXACT_IN_A_FLOAT = 2**53
_WRITE_NAN = "write nan for a missing value"


def read(source: Source, hints: Hints) -> Array:
    lines = (line for line in Text(source).raw_lines(b"\t") if not _is_comment(line.content))
    leading = _leading(lines)
    if not leading:
        raise source.error("the file is empty")
    if hints.base is not None:
        source.warn(f"base= is ignored, since a table has no coordinates; for a graph, pass {EDGES}")
    layout = find_layout(source, leading, hints)
    table = _Table(source, layout)
    for line in chain((line for line in leading if line.number >= layout.top), lines):
        try:
            table.add_row(line)
        except ValueError as error:
            raise source.error(f"{error}{_advice(line, layout)}", line.number) from None
    matrix = table.finish()
    for order in (0, 1):
        is_marked = ORDER_COMMENT.format(order).encode() in decoded_head(source)[:80]
        if is_marked and set(matrix.shape[order:]) == {1}:
            return matrix.reshape(matrix.shape[:order])
    return matrix


def _leading(lines: Iterator[Line]) -> list[Line]:
    """A run of empty rows counts as one."""
    leading: list[Line] = []
    for line in lines:
        if not (leading and line.content == leading[-1].content and not line.content.strip(b'\t,;|"')):
            leading.append(line)
        if len(leading) == _LEADING_LINES:
            break
    return leading


def _advice(line: Line, layout: TableLayout) -> str:
    if line.content.count(b'"') % 2:
        return "; a quoted cell is left open, and no cell may hold a line break"
    return layout.advice if line.number == layout.first_row else ""


def _is_comment(line: bytes) -> bool:
    """A spreadsheet's error values, such as #N/A and #DIV/0!, start as comments do."""
    return line.lstrip().startswith((b"#", b"%")) and not re.match(rb"#(N/A|[A-Z/0]+[!?])", line)


class _Table:
    def __init__(self, source: Source, layout: TableLayout) -> None:
        self._source, self._layout, self._reader = source, layout, CellReader(layout.separator)
        self._numbers = array("d")
        self._large_integers: dict[int, int] = {}
        self._known = {*layout.columns, *layout.labels}
        self._length = max(self._known) + 1
        self._empty_rows: list[tuple[int, int]] = []
        """The line of the first of each run, and how many numbers come before it."""
        self._could_lack_values = layout.could_lack_values
        self._separator = layout.separator.encode() if layout.separator else None

    def add_row(self, line: Line) -> None:
        if self._add_plain_row(line):
            return
        if not (row := split_cells(line.content, self._layout.separator)):
            self._note_empty_row(line)
            return
        if names_total(row[0]) and 0 in self._layout.labels:
            self._source.warn(
                f"the row {row[0]!r} is read like the others; remove it if it sums them", line.number
            )
        for column, cell in enumerate(row):
            if cell and column not in self._known:
                raise ValueError(
                    f"the first row has no column {column + 1}, but this one has {quoted(cell.encode())}"
                )
        for column in self._layout.columns:
            if column >= len(row) or not row[column]:
                message = f"expected a number in column {column + 1}, but the cell is empty or missing"
                raise ValueError(f"{message}; {_WRITE_NAN}")
            number = self._reader.read(row[column], line.number)
            if isinstance(number, int) and abs(number) > _EXACT_IN_A_FLOAT:
                self._large_integers[len(self._numbers)] = number
            self._numbers.append(number)

    def _note_empty_row(self, line: Line) -> None:
        self._could_lack_values |= line.content == b'""'  # pandas' missing value in a single column
        is_blank = line.content.isspace() and self._layout.separator != "\t"
        if not is_blank and not (self._empty_rows and self._empty_rows[-1][1] == len(self._numbers)):
            self._empty_rows.append((line.number, len(self._numbers)))

    def _warn_of_empty_rows(self) -> None:
        """Spreadsheets pad a table with them, but pandas writes missing values so."""
        for line, before in self._empty_rows:
            if 0 < before < len(self._numbers) or self._could_lack_values:
                message = f"a row of empty cells is left out, as is any later one; {_WRITE_NAN}"
                self._source.warn(f"{message}, as pandas does with na_rep='nan'", line)
                return

    def _add_plain_row(self, line: Line) -> bool:
        """The fast way, for a row of nothing but numbers as C spells them."""
        if line.content.translate(None, _PLAIN + (self._separator or b"")):
            return False
        try:
            numbers = list(map(float, line.content.split(self._separator)))
        except ValueError:
            return False
        if (
            not len(numbers) == self._length == len(self._known)
            or max(map(abs, numbers)) >= _EXACT_IN_A_FLOAT
        ):
            return False
        if b"." in line.content:
            self._reader.note_mark(".", line.number)
        self._numbers.extend(
            map(numbers.__getitem__, self._layout.columns) if self._layout.labels else numbers
        )
        return True

    def finish(self) -> Array:
        if doubt := self._reader.doubt():
            raise self._source.error(*doubt)
        self._warn_of_empty_rows()
        numbers = np.frombuffer(self._numbers)
        return self._exact(numbers).reshape(-1, len(self._layout.columns))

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
