"""Decide quickly whether every line of a text is plain numbers.

SciPy's reader stops at the first character that it does not expect and drops the rest of the line, so it
may see only such text. A regular expression would take three times as long as the reader, so this matches
all lines at once: a big integer has one bit for each byte, each line has one cursor bit, and an addition
carries all cursors through their runs of digits.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Column = Literal["integer", "real"]

_PIECE_BYTES = 2**18  # stays in the processor's cache


def are_plain(lines: bytes, columns: Sequence[Column]) -> bool:
    """Whether each line has these columns alone: integers like `-12`, reals like `-12.5e+3`."""
    start = 0
    while start < len(lines):
        end = lines.find(b"\n", start + _PIECE_BYTES) + 1 or len(lines)
        if not _match(np.frombuffer(lines, np.uint8, end - start, start), columns):
            return False
        start = end
    return True


def _match(text: NDArray[np.uint8], columns: Sequence[Column]) -> bool:
    digit = _bits(text - np.uint8(ord("0")) < 10)
    blank = _bits((text == ord(" ")) | (text == ord("\t")) | (text == ord("\r")))
    newline = _bits(text == ord("\n"))
    sign = _bits((text == ord("-")) | (text == ord("+")))
    point = _bits(text == ord("."))
    exponent = _bits(text | 0x20 == ord("e"))

    # A line that fails to match loses its cursor.
    cursors = _skip_all(newline << 1 | 1, blank)
    for number, column in enumerate(columns):
        if number:
            cursors = _skip_all(cursors & blank, blank)
        cursors = _skip_one(cursors, sign)
        if column == "integer":
            cursors = _skip_all(cursors & digit, digit)
        else:
            cursors &= digit | (point & digit >> 1)
            cursors = _skip_all(_skip_one(_skip_all(cursors, digit), point), digit)
            marked = cursors & exponent
            cursors = cursors ^ marked | _skip_all(_skip_one(marked << 1, sign) & digit, digit)
    return _skip_all(cursors, blank) == newline


def _bits(mask: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def _skip_one(cursors: int, characters: int) -> int:
    return cursors + (cursors & characters)


def _skip_all(cursors: int, characters: int) -> int:
    return (cursors + characters | characters) ^ characters
