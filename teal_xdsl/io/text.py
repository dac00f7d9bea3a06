"""A text file as numbered lines, whatever its encoding and line ends.

Lines stay bytes: numbers are ASCII in UTF-8 and in the old code pages, and comments need no decoding.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import NamedTuple

import numpy as np

from teal_xdsl.io.source import Source
from teal_xdsl.plumbing.decoding import encoding_of

MAX_LINE_BYTES = 2**26
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()


class Line(NamedTuple):
    number: int
    content: bytes


@dataclass(frozen=True)
class Block:
    """Whole lines, each with its newline."""

    first_line: int
    content: bytes

    @cached_property
    def line_count(self) -> int:
        return int(np.count_nonzero(np.frombuffer(self.content, np.uint8) == ord("\n")))

    @property
    def end_line(self) -> int:
        return self.first_line + self.line_count


class Text:
    """Gives a header line by line, and then the rest in blocks."""

    def __init__(self, source: Source) -> None:
        self._blocks = _blocks(source)
        self._current = BytesIO()
        self.line = 0
        """The number of the last line that `lines` gave."""

    def raw_lines(self, separator: bytes | None = None) -> Iterator[Line]:
        """The lines that are not blank, with their indentation. One that has the separator is not blank."""
        for block in self._blocks:
            if block.content.isspace() and not (separator and separator in block.content):
                continue
            self._current = BytesIO(block.content)
            for number, line in enumerate(self._current, start=block.first_line):
                self.line = number
                if stripped := line.replace(NO_BREAK_SPACE, b" ").rstrip():
                    yield Line(number, stripped)
                elif separator and separator in line:
                    yield Line(number, separator)

    def lines(self) -> Iterator[bytes]:
        """The lines that are not blank, without the space around them."""
        return (line.content.lstrip() for line in self.raw_lines())

    def lines_without(self, comments: bytes) -> Iterator[Line]:
        """The lines that hold more than a comment, which any of these characters starts."""
        for number, content in self.raw_lines():
            if content := without_comments(content, comments).strip():
                yield Line(number, content)

    def blocks(self, again: Iterable[Line] = ()) -> Iterator[Block]:
        """Some lines that were given already, then all that were not."""
        for number, content in again:
            yield Block(number, content + b"\n")
        yield Block(self.line + 1, self._current.read())
        yield from self._blocks


def without_comments(text: bytes, comments: bytes) -> bytes:
    return re.sub(b"[%b].*" % comments, b"", text)


def decoded_head(source: Source) -> bytes:
    return next(_decode([source.head], source.head), b"")


def quoted(field: bytes) -> str:
    """For a message: short, and free of control characters."""
    return repr(field[:40].decode(errors="replace") + "..." * (len(field) > 40))


def _blocks(source: Source) -> Iterator[Block]:
    line, unfinished = 1, b""
    for chunk in _decode(source.chunks(), source.head):
        if end := chunk.rfind(b"\n") + 1:
            yield (block := Block(line, unfinished + memoryview(chunk)[:end]))
            line, unfinished = block.end_line, chunk[end:]
        else:
            unfinished += chunk
        if len(unfinished) > MAX_LINE_BYTES:
            raise source.error(f"the line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB", line)
    yield Block(line, unfinished.removesuffix(b"\x1a") + b"\n")  # DOS ends a file with Ctrl-Z


def _decode(chunks: Iterable[bytes], head: bytes) -> Iterator[bytes]:
    if (encoding := encoding_of(head)) != "utf-8":  # which is what the scanner reads
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, errors="replace"))
    ends_lines_with_return = b"\n" not in head
    for chunk in chunks:
        yield chunk.replace(b"\r", b"\n") if ends_lines_with_return else chunk
