"""The errors and warnings that input can cause, and places in source text."""

from dataclasses import dataclass


class TealError(Exception):
    """A mistake in a program, an operand, a schedule or a file."""


class TealWarning(UserWarning):
    """Input that is legal, but probably not what was meant."""


@dataclass(frozen=True)
class Location:
    """A place in a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"
