"""Read lines that hold one entry each: its coordinates, then its value.

A block of plain numbers goes to a fast reader. Any other goes line by line, which also finds the mistakes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.io.numbers import from_fortran, parse_integer, parse_real
from teal_xdsl.io.plain_lines import Column, are_plain
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import NO_BREAK_SPACE, Block, quoted, without_comments
from teal_xdsl.model.dtypes import DType, Scalar

FIELD_OF = {DType.F64: "real", DType.C128: "complex", DType.I64: "integer", DType.U64: "unsigned-integer"}
"""Matrix Market's words for the types of values."""


@dataclass(frozen=True)
class Layout:
    extents: tuple[int, ...]
    """One for each coordinate on a line; none where a line is a value alone."""
    base: int
    dtype: DType | None
    """A key of `FIELD_OF`, or None where a line has no value, which stands for 1."""
    comments: bytes = b"%#"
    """The characters that start a comment."""

    @property
    def columns(self) -> list[Column]:
        kinds: dict[str, list[Column]] = {
            "f": ["real"],
            "c": ["real", "real"],
            "i": ["integer"],
            "u": ["integer"],
        }
        return kinds["i"] * len(self.extents) + (kinds[self.dtype.kind] if self.dtype else [])

    @property
    def value_type(self) -> np.dtype[Any]:
        return (self.dtype or DType.F64).numpy

    @property
    def coordinate_type(self) -> np.dtype[Any]:
        return np.dtype(np.int32 if max(self.extents, default=0) < 2**31 else np.int64)


@dataclass(frozen=True)
class EntryLines:
    columns: list[NDArray[Any]]
    """The coordinates in each dimension, counting from 0, and then the values."""
    lines: list[Sequence[int]] = field(repr=False)
    """The line of each entry, in runs."""

    @property
    def coords(self) -> list[NDArray[Any]]:
        return self.columns[:-1]

    @property
    def values(self) -> NDArray[Any]:
        return self.columns[-1]

    def require_count(self, source: Source, count: int, header_line: int) -> None:
        if (found := len(self.values)) != count:
            line = self.line_of(count) if found > count else header_line
            raise source.error(f"the number of entries is {count} by the header, but {found} follow it", line)

    def line_of(self, entry: int) -> int:
        for run in self.lines:
            if entry < len(run):
                return run[entry]
            entry -= len(run)
        raise IndexError(entry)


def read_entry_lines(source: Source, blocks: Iterable[Block], layout: Layout) -> EntryLines:
    careful = _CarefulReader(source, layout)
    parts = [careful.read(Block(1, b""))]
    for block in blocks:
        if block.content and not block.content.isspace():
            parts.append(_read_plain(block, layout) or careful.read(block))
    columns = [np.concatenate(each) for each in zip(*(part.columns for part in parts), strict=True)]
    return EntryLines(columns, [run for part in parts for run in part.lines])


def _read_plain(block: Block, layout: Layout) -> EntryLines | None:
    content, columns = block.content, layout.columns
    if not are_plain(content, columns) and not are_plain(content := from_fortran(content), columns):
        return None
    # SciPy's reader is the faster, but knows only matrices, and loses the sign of -0 in an array.
    reader = _read_with_scipy if len(layout.extents) == 2 and layout.base == 1 else _read_with_numpy
    try:
        coords, values = reader(content, block.line_count, layout)
    except (ValueError, OverflowError):
        return None
    lines = range(block.first_line, block.first_line + block.line_count)
    return EntryLines([*coords.astype(layout.coordinate_type, copy=False), values], [lines])


def _read_with_scipy(content: bytes, count: int, layout: Layout) -> tuple[NDArray[Any], NDArray[Any]]:
    from scipy.io import mmread  # pyright: ignore[reportMissingTypeStubs, reportUnknownVariableType]

    rows, columns = layout.extents
    field = FIELD_OF[layout.dtype] if layout.dtype else "pattern"
    header = f"%%MatrixMarket matrix coordinate {field} general\n{rows} {columns} {count}\n"
    matrix: Any = mmread(BytesIO(header.encode() + content), spmatrix=False)
    return np.stack(matrix.coords), matrix.data


def _read_with_numpy(content: bytes, count: int, layout: Layout) -> tuple[NDArray[Any], NDArray[Any]]:
    order = len(layout.extents)
    row = [
        ("coords", np.int64, (order,)),
        ("value", (layout.dtype or DType.F64).real.numpy, (len(layout.columns) - order,)),
    ]
    table = np.loadtxt(BytesIO(content), np.dtype(row), ndmin=1)
    coords = table["coords"] - layout.base
    if ((coords < 0) | (coords >= np.array(layout.extents, np.int64))).any():
        raise ValueError("a coordinate is out of range")
    values = table["value"].copy().view(layout.value_type)[:, 0] if layout.dtype else np.ones(count)
    return coords.T, values


class _CarefulReader:
    def __init__(self, source: Source, layout: Layout) -> None:
        self.source, self.layout = source, layout
        self.width, self.has_warned = len(layout.columns), False

    def read(self, block: Block) -> EntryLines:
        order = len(self.layout.extents)
        coords: list[int] = []
        values: list[Scalar] = []
        lines: list[int] = []
        content = without_comments(block.content, self.layout.comments).replace(NO_BREAK_SPACE, b" ")
        for number, line in enumerate(content.split(b"\n"), start=block.first_line):
            if fields := line.split():
                try:
                    self._check_width(fields, number)
                    coords.extend(map(self._coordinate, fields, self.layout.extents))
                    values.append(self._value(fields[order:]))
                except ValueError as error:
                    raise self.source.error(str(error), number) from None
                lines.append(number)
        by_entry = np.array(coords, self.layout.coordinate_type).reshape(len(lines), order)
        return EntryLines([*by_entry.T, np.array(values, self.layout.value_type)], [lines])

    def _check_width(self, fields: list[bytes], line: int) -> None:
        if len(fields) == self.width:
            return
        order = len(self.layout.extents)
        if self.layout.dtype is None and len(fields) > order:
            if not self.has_warned:
                self.source.warn("the file is a pattern, so the values in it are ignored", line)
            self.has_warned = True
            return
        expected = [f"{order} coordinate{'s' * (order > 1)}"] if order else []
        expected += [[], ["a value"], ["a real and an imaginary part"]][self.width - order]
        raise ValueError(f"expected {' and '.join(expected)}, found {quoted(b' '.join(fields))}")

    def _coordinate(self, field: bytes, extent: int) -> int:
        coordinate, base = parse_integer(field), self.layout.base
        if not base <= coordinate < base + extent:
            hint = "; if the file counts from 0, read it with base=0" if coordinate == base - 1 == 0 else ""
            raise ValueError(f"coordinate {coordinate} is outside {base} to {base + extent - 1}{hint}")
        return coordinate - base

    def _value(self, fields: list[bytes]) -> Scalar:
        match self.layout.dtype:
            case None:
                return 1.0
            case DType.F64:
                return parse_real(fields[0])
            case DType.C128:
                return complex(*map(parse_real, fields))
            case dtype:
                value = parse_integer(fields[0])
                if value not in (range(2**64) if dtype is DType.U64 else range(-(2**63), 2**63)):
                    raise ValueError(f"{value} is outside the range of a 64-bit {FIELD_OF[dtype]}")
                return value
