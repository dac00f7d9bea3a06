"""A file of entry lines, read by byte ranges on the workers. A line belongs to the range where it starts."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from itertools import islice
from pathlib import Path

import numpy as np

from teal_xdsl.distributed.pieces import Listing
from teal_xdsl.errors import TealError
from teal_xdsl.io import frostt, matrix_market
from teal_xdsl.io.entry_lines import read_entry_lines
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.kinds import kind_to_read
from teal_xdsl.io.layout import Layout
from teal_xdsl.io.source import CHUNK_BYTES, Source, open_source
from teal_xdsl.io.symmetry import mirror
from teal_xdsl.io.text import MAX_LINE_BYTES, Block, Text


@dataclass(frozen=True)
class Outline:
    """What the header tells."""

    path: Path
    version: tuple[int, int]
    """The size, and the time of the last change."""
    header_lines: int
    start: int
    """The byte at which the entries start."""
    layout: Layout
    shape: tuple[int, ...] | None
    count: int | None
    symmetry: str = "general"
    format: str | None = None

    @property
    def may_count_from_one(self) -> bool:
        """A .tns file is parsed as counting from 0, since only all of its entries tell."""
        return self.layout.base == 0


def outline_of(path: Path, hints: Hints) -> Outline | None:
    """None for a file that has no ranges: one that is compressed, binary, an array, or of another kind."""
    doubts: list[str] = []
    with open_source(path, doubts.append) as source:
        kind = kind_to_read(source, hints)
        # The reader of whole files passes its warnings on, and takes every hint.
        has_more_hints = hints != Hints(dtype=hints.dtype, kind=hints.kind)
        if doubts or has_more_hints or not path.is_file() or not _is_plain_text(source):
            return None
        text = Text(source)
        if kind.read is matrix_market.read:
            header = matrix_market.read_header(source, text)
            if header.is_array or header.order != len(header.shape):
                return None
            facts = matrix_market.layout_of(header, hints), header.shape, header.count
            return Outline(path, _version(path), text.line, _end_of(path, text.line), *facts, header.symmetry)
        if kind.read is not frostt.read:
            return None
        leading, dialect = frostt.leading_lines(text)
        sizes = frostt.parse_header(source, leading, dialect, hints)
        lines = leading[sizes.length - 1].number if sizes.length else leading[0].number - 1
        facts = frostt.layout_of(sizes, dialect, hints), sizes.shape, sizes.count
        return (
            Outline(path, _version(path), lines, _end_of(path, lines), *facts, format="csf")
            if sizes.order
            else None
        )


def _is_plain_text(source: Source) -> bool:
    with source.path.open("rb") as file:
        head = file.read(len(source.head))
    return head == source.head and head[:4].isascii() and b"\0" not in head and b"\n" in head


def _version(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def _end_of(path: Path, lines: int) -> int:
    with path.open("rb") as file:
        return sum(map(len, islice(file, lines)))


def read_range(outline: Outline, start: int, stop: int) -> Listing:
    """A symmetric file's entries come with their mirror images, and a last column that marks those."""
    with open_source(outline.path) as source, outline.path.open("rb") as file:
        if _version(outline.path) != outline.version:
            raise source.error(
                "the file has changed since it was first read, so its parts cannot be read again"
            )
        if start > outline.start:
            file.seek(start - 1)
            start += len(file.readline(MAX_LINE_BYTES)) - 1
        try:
            return _parse(source, outline, _blocks(file, start, stop, 1))
        except TealError:
            # Only a message needs the numbers of the lines, which take a pass over all that comes before.
            first_line = 1 + sum(block.line_count for block in _blocks(file, 0, start, 1))
            return _parse(source, outline, _blocks(file, start, stop, first_line))


def _blocks(file: BufferedReader, start: int, stop: int, line: int) -> Iterator[Block]:
    file.seek(start)
    while file.tell() < stop and (content := file.read(min(CHUNK_BYTES, stop - file.tell()))):
        if not content.endswith(b"\n"):
            content += file.readline(MAX_LINE_BYTES)
        if not content.endswith(b"\n"):
            if file.peek(1):
                raise TealError(
                    f"{file.name}: error: a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
                )
            content = content.removesuffix(b"\x1a") + b"\n"
        yield (block := Block(line, content))
        line = block.end_line


def _parse(source: Source, outline: Outline, blocks: Iterator[Block]) -> Listing:
    listed = read_entry_lines(source, blocks, outline.layout)
    columns, count = listed.columns, len(listed.values)
    if outline.symmetry != "general":
        mirror(source, columns, outline.symmetry, listed.line_of)
        columns.append(np.arange(len(columns[0])) >= count)
    return Listing(columns)
