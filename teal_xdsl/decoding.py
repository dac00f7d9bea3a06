"""Bytes to text, for programs and data files alike."""

import codecs
import json
from collections.abc import Iterable, Iterator


def decode(chunks: Iterable[bytes], start: bytes, errors: str = "strict") -> Iterator[str]:
    """UTF-8, UTF-16 or UTF-32, without any byte-order mark. `start` is the first four bytes or more.

    JSON's rule tells these apart for any text that starts in ASCII. A statistical detector would also take on
    code pages, but it has few letters to go by in a file of numbers, and a wrong guess changes the digits.
    """
    return codecs.iterdecode(chunks, json.detect_encoding(start), errors)
