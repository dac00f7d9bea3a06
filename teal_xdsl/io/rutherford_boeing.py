"""Harwell-Boeing and Rutherford-Boeing files: a matrix by columns, in fixed-width Fortran fields."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.errors import TealError
from teal_xdsl.io.contents import Entries
from teal_xdsl.io.fortran import FortranFormat, find_formats
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.line_writer import is_dense, require_zero_fill
from teal_xdsl.io.numbers import parse_sizes
from teal_xdsl.io.source import Source
from teal_xdsl.io.symmetry import mirror
from teal_xdsl.io.text import Line, Text, decoded_head, quoted
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.memory import Array

_TYPE = rb"[ \t]*([rcipq])([ushzr])([ae])((?:[ \t]+\d+){3,4})\s*"
_SYMMETRIES = {b"s": "symmetric", b"h": "hermitian", b"z": "skew-symmetric"}
_CARD_COLUMNS = 80


def recognizes(source: Source) -> bool:
    return bool(re.search(rb"(?im)^" + _TYPE + rb"\n\s*\(", decoded_head(source)[:1024]))


@dataclass(frozen=True)
class _Section:
    numbers: Array
    lines: "array[int]"
    ends: "array[int]"
    """How many numbers there are up to the end of each line."""

    def line_of(self, place: int) -> int:
        return self.lines[bisect_right(self.ends, place)]


def read(source: Source, hints: Hints) -> Entries:
    text = Text(source)
    lines = (line for line in text.raw_lines() if not line.content.lstrip().startswith((b"%", b"#")))
    base = 1 if hints.base is None else hints.base
    try:
        field, symmetry, (height, width, count), formats = _read_header(lines)
        starts = _read_section(lines, formats[0], width + 1, "column pointers", np.int64)
        _check_starts(source, starts, count, base)
        rows = _read_section(lines, formats[1], count, "row indices", np.int64)
        if field in b"pq":
            values = np.ones(count)
        elif field == b"c":
            values = _read_section(lines, formats[2], 2 * count, "values", np.float64).numbers.view(complex)
        else:
            dtype = np.float64
            if field == b"i" and formats[2].is_integer:
                dtype = np.uint64 if hints.dtype is DType.U64 and symmetry != "skew-symmetric" else np.int64
            values = _read_section(lines, formats[2], count, "values", dtype).numbers
    except ValueError as error:
        raise source.error(str(error), text.line) from None
    if (outside := np.flatnonzero((rows.numbers < base) | (rows.numbers >= height + base))).size:
        message = f"row {rows.numbers[outside[0]]} is outside {base} to {height + base - 1}"
        raise source.error(message, rows.line_of(int(outside[0])))
    listed = [rows.numbers - base, np.repeat(np.arange(width), np.diff(starts.numbers)), values]
    if symmetry:
        mirror(source, listed, symmetry, rows.line_of)
    return Entries(listed, (height, width), is_pattern=field in b"pq", format="csc")


def _read_header(lines: Iterator[Line]) -> tuple[bytes, str | None, tuple[int, ...], list[FortranFormat]]:
    """The field, the symmetry, the rows, columns and entries, and the formats of the sections."""
    previous = b""
    for _, content in islice(lines, 3):  # the title may be blank
        if match := re.fullmatch(_TYPE, content.lower()):
            break
        previous = content
    else:
        raise ValueError(f"expected a type and sizes, such as 'RUA 5 5 13 0', found {quoted(previous)}")
    field, symmetry, sizes = match[1], _SYMMETRIES.get(match[2]), parse_sizes(match[4].split())[:3]
    if match[3] == b"e":
        raise ValueError("the matrix is a list of finite elements; only assembled matrices can be read")
    if symmetry and sizes[0] != sizes[1]:
        raise ValueError(f"a {symmetry} matrix must be square, but the shape is {sizes[:2]}")
    declared = next(lines, Line(0, b"")).content
    found = list(find_formats(declared[:200]))
    needed = 2 if field in b"pq" else 3
    if len(found) < needed:
        raise ValueError(f"expected {needed} Fortran formats such as (10I8), found {quoted(declared)}")
    formats = [FortranFormat.parse(each) for each in found[:needed]]
    if not (formats[0].is_integer and formats[1].is_integer):
        raise ValueError(f"expected integer formats for the pointers and indices, found {quoted(declared)}")
    if b"".join(previous.split()[4:5]).strip(b"0"):
        next(lines, None)  # describes the right-hand sides, which follow the matrix
    return field, symmetry, sizes, formats


def _read_section(
    lines: Iterator[Line], format: FortranFormat, count: int, what: str, dtype: type[np.number]
) -> _Section:
    numbers: array[int] | array[float] = array(np.dtype(dtype).char)
    places, ends, cards = array("q"), array("q"), format.cards()
    while len(numbers) < count:
        if (line := next(lines, None)) is None:
            raise ValueError(f"the file ends after {len(numbers)} of its {count} {what}")
        card = next(cards)
        try:
            numbers.extend(card.numbers(line.content, min(len(card.fields), count - len(numbers))))  # pyright: ignore[reportArgumentType]
        except OverflowError:
            raise ValueError(f"one of the {what} is outside the range of {np.dtype(dtype)}") from None
        places.append(line.number)
        ends.append(len(numbers))
    return _Section(np.array(numbers, dtype), places, ends)


def _check_starts(source: Source, section: _Section, count: int, base: int) -> None:
    starts = section.numbers
    is_wrong = np.concatenate([[starts[0] != base], starts[1:] < starts[:-1]])
    is_wrong[-1] |= starts[-1] != count + base
    if is_wrong.any():
        place = int(is_wrong.argmax())
        message = f"the column pointers must rise from {base} to {count + base}, but one is {starts[place]}"
        raise source.error(message, section.line_of(place))


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    if tensor.ndim != 2:
        raise TealError(f"Rutherford-Boeing holds only matrices, but the shape is {tensor.shape}; write .mtx")
    if not is_dense(tensor):
        require_zero_fill(tensor, "Rutherford-Boeing")
    starts, rows, values = storage_of(tensor.asformat("csc")).arrays
    if values.dtype.kind == "u" and values.max(initial=0) >= 2**63:
        raise TealError(f"Rutherford-Boeing cannot hold the integer {values.max()}; write .mtx")
    field = {"f": "r", "c": "c"}.get(values.dtype.kind, "i")
    values = values.astype({"r": np.float64, "c": np.complex128, "i": np.int64}[field])
    sections = [starts.astype(np.int64) + 1, rows.astype(np.int64) + 1, values.view(np.real(values).dtype)]
    formats = [_format_for(section) for section in sections]
    cards = [-(-len(section) // repeat) for section, (repeat, _, _) in zip(sections, formats, strict=True)]
    header = [
        f"{'Written by TEAL':72}{'TEAL':8}",
        "".join(f" {count:13}" for count in (sum(cards), *cards)),
        f"{field}{'u' if tensor.shape[0] == tensor.shape[1] else 'r'}a{'':11}"
        + "".join(f" {size:13}" for size in (*tensor.shape, len(rows), 0)),
        "{:16}{:16}{:20}".format(*(f"({repeat}{fortran})" for repeat, fortran, _ in formats)),
    ]
    file.write("".join(f"{line}\n" for line in header).encode())
    for section, (repeat, _, style) in zip(sections, formats, strict=True):
        for start in range(0, len(section), repeat << 14):
            numbers = section[start : start + (repeat << 14)].tolist()
            full, rest = divmod(len(numbers), repeat)
            file.write(((style * repeat + b"\n") * full + style * rest + b"\n" * bool(rest)) % tuple(numbers))


def _format_for(numbers: Array) -> tuple[int, str, bytes]:
    """How many go on a line, and the format of one in Fortran and in Python."""
    if numbers.dtype.kind == "f":
        return 3, "E25.16", b"%25.16E"
    width = 1 + max(len(str(end)) for end in (numbers.min(initial=0), numbers.max(initial=0)))
    return _CARD_COLUMNS // width, f"I{width}", b"%%%dd" % width
