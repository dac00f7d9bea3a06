"""Bytes to text, for programs and data files alike."""

import json


def encoding_of(start: bytes) -> str:
    """The codec for UTF-8, UTF-16 or UTF-32, which drops any byte-order mark, from the first four bytes.

    JSON's rule tells these apart for any text that starts in ASCII. A statistical detector would also take on
    code pages, but it has few letters to go by in a file of numbers, and a wrong guess changes the digits.
    """
    return json.detect_encoding(start)
