"""The tables by which the native scanner reads decimal numbers."""

from enum import IntEnum

POWERS = range(-326, 309)
"""The powers of ten that turn up to 19 digits into a normal float."""


class CharacterClass(IntEnum):
    OTHER = 0
    BLANK = 1
    EXPONENT = 2
    END = 3
    """Of a line's numbers: a newline, or the start of a comment."""


def character_classes(comments: bytes) -> bytes:
    """The class of each byte, where these start a comment."""
    classes = dict.fromkeys(b" \t\r", CharacterClass.BLANK)
    classes |= dict.fromkeys(b"eEdD", CharacterClass.EXPONENT)
    classes |= dict.fromkeys(b"\n" + comments, CharacterClass.END)
    return bytes(classes.get(byte, CharacterClass.OTHER) for byte in range(256))


def power_of_ten(power: int) -> tuple[int, int, int]:
    """Its leading 64 bits, the next 64, and the exponent of its leading bit."""
    guard = 2048
    scaled = (10 ** max(power, 0) << guard) // 10 ** max(-power, 0)
    high, low = divmod(scaled >> (scaled.bit_length() - 128), 2**64)
    return high, low, scaled.bit_length() - 1 - guard
