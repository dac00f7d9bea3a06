"""FROSTT's .tns files: an entry on each line, under one of three headers or none."""

import re
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice

import numpy as np

from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.errors import TealError
from teal_xdsl.io.contents import Contents, Entries, least_shape
from teal_xdsl.io.dialect import Dialect
from teal_xdsl.io.entry_lines import EntryLines, read_entry_lines
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.layout import Layout
from teal_xdsl.io.line_writer import stored_entries, write_lines
from teal_xdsl.io.numbers import parse_sizes
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Line, Text, decoded_head, quoted, without_comments
from teal_xdsl.runtime.tensor import Tensor
from teal_xdsl.runtime.tensors.numbers import MAX_ORDER

COMMENTS = b"#;%"
_SEPARATED = {
    b";": re.compile(rb'(?i)["\d]++\s*+;\s*+(?:[-+.,"\d][-+.,"\ded]*+|nan|inf)\s*+(?:;.*+)?'),
    b",": re.compile(rb'["\d]++\s*+,.*+'),
}
_TOOLBOX = re.compile(rb"(\s*+[#;%].*+)*+\s*+sptensor\b", re.IGNORECASE)
_EXTENDED = re.compile(rb"\s*[#;]\s*extended FROSTT", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    order: int
    shape: tuple[int, ...] | None = None
    count: int | None = None
    length: int = 0
    """In lines, without comments."""


def recognizes(source: Source) -> bool:
    return any(start.match(decoded_head(source)) for start in (_TOOLBOX, _EXTENDED))


def read(source: Source, hints: Hints) -> Contents:
    text = Text(source)
    leading, dialect = leading_lines(text)
    header = parse_header(source, leading, dialect, hints)
    layout = layout_of(header, dialect, hints)
    listed = read_entry_lines(source, text.blocks(again=leading[header.length :]), layout)
    if header.count is not None:
        listed.require_count(source, header.count, leading[header.length - 1].number)
    if header.order == 0:
        return listed.values.reshape(())
    base = _base(source, listed, hints.base)
    for coordinates in listed.coords:
        coordinates -= base
    for coordinates, extent in zip(listed.coords, header.shape or (), strict=False):
        if int(coordinates.max(initial=-1)) >= extent:
            entry = int(np.argmax(coordinates >= extent))
            message = f"coordinate {int(coordinates[entry]) + base} is outside {base} to {base + extent - 1}"
            raise source.error(f"{message}, the size in the header", listed.line_of(entry))
    return Entries(listed.columns, header.shape or least_shape(listed.coords), format="csf")


def leading_lines(text: Text) -> tuple[list[Line], Dialect | None]:
    """Enough for any header, and how they are written. A semicolon between two numbers starts no comment."""
    lines = (line for line in text.lines_without(b"#%") if not line.content.startswith(b";"))
    leading = list(islice((line for line in lines if line.content.strip(b", ")), 4))
    for separator, pattern in _SEPARATED.items():
        if any(pattern.fullmatch(line.content) for line in leading):
            return leading, Dialect(separator)
    return [Line(number, without_comments(content, COMMENTS)) for number, content in leading], None


def layout_of(header: Header, dialect: Dialect | None, hints: Hints) -> Layout:
    """Whether the file counts from 0 or from 1 is known only at its end."""
    comments = b"#%" if dialect and dialect.separator == b";" else COMMENTS
    return Layout((MAX_EXTENT + 1,) * header.order, 0, hints.value_type, comments, dialect=dialect)


def parse_header(source: Source, leading: list[Line], dialect: Dialect | None, hints: Hints) -> Header:
    """No header is mistaken for entries, since its lines differ in length."""
    if not leading:
        if hints.shape:
            return Header(len(hints.shape))
        raise source.error("the file is empty, so it has no shape; give one with shape=")
    plain = layout_of(Header(0), dialect, hints).plain
    fields = [plain(line.content).split() for line in leading]
    widths = list(map(len, fields))

    def sizes(place: int, count: int, what: str) -> tuple[int, ...]:
        if place >= len(leading):
            raise source.error(f"the file ends before {what}", leading[-1].number)
        try:
            if widths[place] != count:
                raise ValueError(f"expected {what}, found {quoted(leading[place].content)}")
            return parse_sizes(fields[place])
        except ValueError as error:
            raise source.error(str(error), leading[place].number) from None

    def shape(place: int, order: int) -> tuple[int, ...]:
        return sizes(place, order, f"the {order} sizes that the header promises")

    if fields[0][0].lower() == b"sptensor":
        (order,) = sizes(1, 1, "the order")
        header = Header(order, shape(2, order), *sizes(3, 1, "the number of entries"), length=4)
    elif widths[0] == 1 and len(leading) > 1:
        (order,) = sizes(0, 1, "the order")
        header = Header(order, shape(1, order), length=2)
    elif widths[0] == 2 and (_has_extended_header(fields) or _EXTENDED.match(decoded_head(source))):
        order, count = sizes(0, 2, "the order and the number of entries")
        header = Header(order, shape(1, order), count, length=2)
    else:
        header = Header(widths[0] - 1)
    if header.order > MAX_ORDER:
        raise source.error(f"the order is {header.order}, but the limit is {MAX_ORDER}", leading[0].number)
    return header


def _has_extended_header(fields: list[list[bytes]]) -> bool:
    if len(fields) < 2 or fields[0][0] != b"%d" % len(fields[1]):
        return False
    order = len(fields[1])
    return order != 2 or (len(fields) > 2 and len(fields[2]) == 3)


def _base(source: Source, listed: EntryLines, given: int | None) -> int:
    zeros = [int(each.argmin()) for each in listed.coords if given != 0 and each.min(initial=1) == 0]
    if not zeros:
        return 1 if given is None else given
    if given == 1:
        raise source.error("a coordinate is 0, but base=1", listed.line_of(min(zeros)))
    source.warn("a coordinate is 0, so the whole file is read as counting from 0", listed.line_of(min(zeros)))
    return 0


def write(file: BufferedIOBase, tensor: Tensor) -> None:
    if tensor.dtype.kind == "c":
        raise TealError("a .tns file cannot hold complex numbers; write .mtx or .npz")
    if 0 in tensor.shape:  # no entry can show this shape
        sizes = " ".join(map(str, tensor.shape))
        file.write(f"# extended FROSTT format\n{tensor.ndim} 0\n{sizes}\n".encode())
        return
    coords, values = stored_entries(tensor, "a .tns file")
    write_lines(file, list(coords), values)
    show_shape(file, tensor.shape, tuple(coords.max(axis=1, initial=-1) + 1))


def show_shape(file: BufferedIOBase, shape: tuple[int, ...], reached: tuple[int, ...]) -> None:
    """With an entry 0 in the last corner, unless the other entries reach that far."""
    if reached != shape:
        file.write(" ".join(map(str, (*shape, "0\n"))).encode())
