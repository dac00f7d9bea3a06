"""Users' names and text, made safe for C."""

import re
import unicodedata
from collections.abc import Iterable


def is_identifier(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def function_name(text: str) -> str:
    """A C identifier that resembles the text: `2d-stencil` gives `f_2d_stencil`."""
    name = _spell(text)
    return name if name[:1].isalpha() else f"f_{name}"


def distinct_identifiers(names: Iterable[str]) -> list[str]:
    """For names that start with a letter; a later one that would be spelt like an earlier gets a number."""
    taken: dict[str, None] = {}
    for name in names:
        candidate = spelling = _spell(name)
        number = 1
        while candidate in taken:
            number += 1
            candidate = f"{spelling}_{number}"
        taken[candidate] = None
    return list(taken)


def comment(lines: Iterable[str]) -> str:
    """A block comment that none of its lines can end, nest or continue."""
    safe = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line.expandtabs(4)) for line in lines)
    safe = [re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line) for line in safe]
    if len(safe) == 1:
        return f"/* {safe[0]} */"
    return "/*\n" + "".join(f" * {line}".rstrip() + "\n" for line in safe) + " */"


def _spell(text: str) -> str:
    """Accents are dropped, other letters become their code points, and the rest becomes `_`."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    coded = "".join(f"u{ord(c):04x}" if c.isalnum() and not c.isascii() else c for c in letters)
    return re.sub(r"[^A-Za-z0-9_]+", "_", coded)
