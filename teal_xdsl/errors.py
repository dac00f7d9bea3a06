"""The errors and warnings that input can cause, and places in source text."""

from collections.abc import Iterable
from dataclasses import dataclass


class TealError(Exception):
    """A mistake in a program, an operand, a schedule or a file."""


class TealWarning(UserWarning):
    """Input that is legal, but probably not what was meant."""


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that a misspelt one most likely stands for."""
    import difflib

    # Only their starts are compared, since that takes quadratic time.
    by_spelling = {each[:80].lower(): each for each in known}
    spelling = name[:80].lower()
    close = difflib.get_close_matches(spelling, by_spelling, n=len(by_spelling) or 1, cutoff=0.65)
    swapped = [each for each in close if sorted(each) == sorted(spelling)]
    return by_spelling[(swapped or close)[0]] if close else None


def suggestion(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """The end of a message about a misspelt name."""
    likely = closest(name, known)
    advice = f"did you mean {likely}?" if likely else otherwise
    return f"; {advice}" if advice else ""


@dataclass(frozen=True)
class Location:
    """A place in a file. Lines and columns count from 1; line 0 is for a program that has no text."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file
