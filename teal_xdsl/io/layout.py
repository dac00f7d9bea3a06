"""What a line that holds one entry looks like, and the careful way to read it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.io.dialect import Dialect
from teal_xdsl.io.numbers import parse_integer, parse_real
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import NO_BREAK_SPACE, Block, quoted, without_comments
from teal_xdsl.runtime.tensors.memory import Array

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
    surplus: str | None = None
    """The warning with which further fields are ignored. Without one, they are an error."""
    dialect: Dialect | None = None
    """None for plain numbers between spaces."""

    def plain(self, lines: bytes) -> bytes:
        return self.dialect.plain(lines, self.comments) if self.dialect else lines

    @property
    def reals(self) -> int:
        """How many fields end the line that are not integers."""
        return {DType.F64: 1, DType.C128: 2}.get(self.dtype, 0) if self.dtype else 0

    @property
    def width(self) -> int:
        return len(self.extents) + (self.reals or bool(self.dtype))

    @property
    def value_type(self) -> np.dtype[Any]:
        return (self.dtype or DType.F64).numpy


class _WrongWidth(ValueError):
    pass


class CarefulReader:
    """Takes every spelling, and names the line and the cause of a mistake."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self.source, self.layout = source, layout
        self.width, self.has_warned = layout.width, False

    def read_block(self, block: Block) -> tuple[list[Array], list[int]]:
        return self.read_lines(block, range(block.line_count))

    def read_lines(self, block: Block, places: Iterable[int]) -> tuple[list[Array], list[int]]:
        """The columns of the entries on some lines of the block, and the numbers of those that have one."""
        plain = without_comments(self.layout.plain(block.content), self.layout.comments)
        text = plain.replace(NO_BREAK_SPACE, b" ").split(b"\n")
        order = len(self.layout.extents)
        coords: list[int] = []
        values: list[Scalar] = []
        lines: list[int] = []
        for place in places:
            if fields := text[place].split():
                number = block.first_line + place
                try:
                    if len(fields) != self.width:
                        self._check_surplus(fields, number)
                    coords.extend(map(self._coordinate, fields, self.layout.extents))
                    values.append(self._value(fields[order : self.width]))
                except ValueError as error:
                    written = block.content.split(b"\n")[place].strip()
                    raise self.source.error(self._message(error, written), number) from None
                lines.append(number)
        by_entry = np.array(coords, np.int64).reshape(len(lines), order)
        return [*by_entry.T, np.array(values, self.layout.value_type)], lines

    def _check_surplus(self, fields: list[bytes], line: int) -> None:
        if not self.layout.surplus or len(fields) < self.width:
            raise _WrongWidth
        if not self.has_warned:
            self.source.warn(self.layout.surplus, line)
        self.has_warned = True

    def _message(self, error: ValueError, written: bytes) -> str:
        """It quotes only what is in the file, which a dialect's fields are not."""
        if not isinstance(error, _WrongWidth) and not (self.layout.dialect and ", found " in str(error)):
            return str(error)
        order = len(self.layout.extents)
        expected = [f"{order} coordinate{'s' * (order > 1)}"] if order else []
        expected += [[], ["a value"], ["a real and an imaginary part"]][self.width - order]
        return f"expected {' and '.join(expected)}, found {quoted(written)}"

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
                    hint = "; read it with dtype='uint64'" if 2**63 <= value < 2**64 else ""
                    raise ValueError(f"{value} is outside the range of a 64-bit {FIELD_OF[dtype]}{hint}")
                return value
