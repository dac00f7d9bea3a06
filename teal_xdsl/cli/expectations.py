"""Comments that say which error a piece of IR must give, as upstream's tests write them."""

import re

from teal_xdsl.errors import TealError

_EXPECTATION = re.compile(r"//\s*expected-error(-re)?\s*(?:@([+-]\d+|above|below|unknown))?\s*\{\{(.*)\}\}")


def has_expectations(text: str) -> bool:
    return bool(_EXPECTATION.search(text))


def check_expectations(text: str, filename: str, error: TealError | None) -> None:
    """Raises unless the error is the one that the comments expect. Work stops at the first, so one can be."""
    message = str(error).partition("\n")[0]  # The rest quotes the source, with the comment itself.
    place = re.match(rf"{re.escape(filename)}:(\d+):", message)
    lines, is_expected = text.split("\n"), False
    for number, line in enumerate(lines, start=1):
        if not (found := _EXPECTATION.search(line)):
            continue
        is_pattern, where, words = found.groups()
        is_there = not place or where == "unknown" or int(place[1]) == _line_meant(lines, number, where)
        if not (error and is_there and _says(message, words, bool(is_pattern))):
            instead = f"; the error is\n{error}" if error else ""
            raise TealError(f'{filename}:{number}: error: expected error "{words}" was not produced{instead}')
        is_expected = True
    if error and not is_expected:
        raise error


def _line_meant(lines: list[str], number: int, where: str | None) -> int:
    if where not in ("above", "below"):
        return number + int(where or 0)
    step = 1 if where == "below" else -1
    while 0 < number <= len(lines) and has_expectations(lines[number - 1]):
        number += step
    return number


def _says(message: str, words: str, is_pattern: bool) -> bool:
    """In a pattern, what stands in double braces is a regular expression."""
    parts = re.split(r"\{\{(.*?)\}\}", words) if is_pattern else [words]
    pattern = "".join(part if number % 2 else re.escape(part) for number, part in enumerate(parts))
    try:
        return bool(re.search(pattern, message))
    except re.error as error:
        raise TealError(f"the expected error {words!r} is not a pattern: {error}") from None
