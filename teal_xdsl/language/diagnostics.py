"""Messages that point into the source.

step.teal:3:19: error: index j has extent 7 in A, but 3 in w
    y(i) = A(i,j) * w(j)
                      ^
"""

import unicodedata
from collections.abc import Generator
from contextlib import contextmanager

from teal_xdsl.errors import Location, TealError

_MAX_MESSAGE = 1000
_CONTEXT = 60
"""How many characters of a long line are shown on each side of the caret."""


class Mistake(Exception):
    """A mistake at a place. `Source.reporting` turns it into a TealError that shows the line."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location
        self.message = message


class Source:
    def __init__(self, text: str, filename: str) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.filename = filename
        self._lines = self.text.split("\n")

    @property
    def start(self) -> Location:
        return Location(self.filename, 1, 1)

    def error(self, location: Location, message: str) -> TealError:
        return TealError(self._render(location, "error", message))

    def warning(self, location: Location, message: str) -> str:
        return self._render(location, "warning", message)

    @contextmanager
    def reporting(self) -> Generator[None]:
        try:
            yield
        except Mistake as mistake:
            raise self.error(mistake.location, mistake.message) from None

    def _render(self, location: Location, severity: str, message: str) -> str:
        heading = _printable(f"{location}: {severity}: {abridge(message, _MAX_MESSAGE)}")
        if not 0 < location.line <= len(self._lines):
            return heading
        line, column = self._lines[location.line - 1], location.column - 1
        start, stop = 0, len(line)
        if len(line) > 2 * _CONTEXT:
            start, stop = max(column - _CONTEXT, 0), column + _CONTEXT
        before = "..." * (start > 0) + _printable(line[start:column])
        after = _printable(line[column:stop]) + "..." * (stop < len(line))
        return f"{heading}\n    {before}{after}\n    {''.join(map(_blank, before))}^"


def _printable(text: str) -> str:
    """Control characters must not reach a terminal."""
    return "".join(each if each.isprintable() or each == "\t" else _stand_in(each) for each in text)


def _stand_in(character: str) -> str:
    return " " if character.isspace() else "\N{REPLACEMENT CHARACTER}"


def _blank(character: str) -> str:
    """White space as wide as the character is in a terminal."""
    if character == "\t":
        return character
    if unicodedata.category(character) in ("Mn", "Me"):
        return ""
    return "  " if unicodedata.east_asian_width(character) in ("W", "F") else " "


def abridge(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
