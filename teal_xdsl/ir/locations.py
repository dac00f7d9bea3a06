"""Reading locations as upstream writes them.

It refers to aliases before it defines them, and has ranges, names, call sites and fusions. A message needs
only one place, so each location is read as the first `"file":line:column` in it.
"""

import re

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr, StringAttr, UnknownLoc

_DEFINITION = re.compile(r"^(#[\w$.-]+) *= *loc(\(.*)$", re.MULTILINE)
_PART = re.compile(r'"((?:[^"\\\n]|\\.)*)"(?::(\d{1,9})(?::(\d{1,9}))?)?|(#[\w$.-]+)')
_MOST_ALIASES = 100


class Locations:
    def __init__(self, module_text: str) -> None:
        self._aliases: dict[str, str] = dict(_DEFINITION.findall(module_text))

    def read(self, text: str) -> LocationAttr:
        for _ in range(_MOST_ALIASES):
            place = next((part for part in _PART.finditer(text) if part[2] or part[4] in self._aliases), None)
            if place is None:
                break
            if place[2]:
                name = re.sub(rb"\\([0-9A-Fa-f]{2}|.)", _unescaped, place[1].encode()).decode(
                    errors="replace"
                )
                return FileLineColLoc(StringAttr(name), IntAttr(int(place[2])), IntAttr(int(place[3] or 1)))
            text = self._aliases[place[4]] + text[place.end() :]
        return UnknownLoc()


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if len(escape[1]) == 2 else escape[1]
