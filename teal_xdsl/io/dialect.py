"""Lines of entries as spreadsheets, pandas, R and NetworkX write them, respelt as numbers between spaces."""

import re
from dataclasses import dataclass

from teal_xdsl.io.cells import split_cells
from teal_xdsl.io.text import without_comments

_NO_NUMBER = b"?"
"""Takes the place of a cell that would otherwise vanish or split, so that its line is refused."""
_DICTIONARY = re.compile(rb"\{.*\}")
_WEIGHT_ALONE = re.compile(rb"\{'weight': ([-+.\w]+)\}")
_TOKEN = re.compile(
    rb"""["']weight["']:\s*(?:np\.\w+\()?(?P<weight>'[^']*'|[^\s,(){}]*)"""
    rb"""|'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[{}]"""
)


@dataclass(frozen=True)
class Dialect:
    separator: bytes = b""
    """Empty for spaces. Between semicolons, a comma is a decimal mark."""
    has_attributes: bool = False
    """Whether lines end in NetworkX's dictionaries."""
    columns: tuple[int, ...] = ()
    """Those to read, unless it is all."""

    def plain(self, lines: bytes, comments: bytes) -> bytes:
        """Every line keeps its place."""
        if self.has_attributes:
            lines = _DICTIONARY.sub(_weight, _WEIGHT_ALONE.sub(rb"\1", lines))
        if self.columns:  # the other cells may hold any text
            lines = re.sub(rb"(?m)^[ \t]*+[%b].*" % comments, b"", lines)
        elif any(start in lines for start in comments):
            lines = without_comments(lines, comments)
        if self.separator == b";" and b"\n;" in b"\n" + lines:
            lines = re.sub(rb"(?m)^;++(?![ \t]*+[-+.\d]++[ \t]*+(?:;|\r?$)).*", b"", lines)  # a comment
        if self.columns:
            lines = b"\n".join(map(self._chosen_cells, lines.split(b"\n")))
        else:
            lines = self._all_cells(lines)
        if self.has_attributes:
            lines = re.sub(rb"(?m)^[ \t]*+\S++[ \t]++\S++(?=[ \t\r]*+$)", rb"\g<0> 1", lines)
        return lines.replace(b",", b".") if self.separator == b";" else lines

    def _chosen_cells(self, line: bytes) -> bytes:
        cells = [cell.encode() for cell in split_cells(line, self.separator.decode() or None)]
        chosen = (b"".join(cells[column : column + 1]) for column in self.columns)
        return b" ".join(cell if len(cell.split()) == 1 else _NO_NUMBER for cell in chosen) if cells else b""

    def _all_cells(self, lines: bytes) -> bytes:
        separator = self.separator
        if b'"' in lines:
            lines = re.sub(rb'"([^"\s%b]*)"' % separator, rb"\1", lines)
        if not separator:
            return lines
        compact = b"\n" + lines.translate(None, b" \t\r")
        if separator * 2 in compact or b"\n" + separator in compact:
            lines = re.sub(rb"(?m)[ \t\r%b]++(?:$|(.))" % separator, _between_cells, lines)
        return lines.replace(separator, b" ")


def _between_cells(match: re.Match[bytes]) -> bytes:
    """Empty cells count unless they end the line."""
    if match[1] is None:
        return b""
    starts_line = match.string[match.start() - 1 : match.start()] in (b"", b"\n")
    has_empty = len(b"".join(match[0][:-1].split())) + starts_line > 1
    return b" %b %b" % (_NO_NUMBER * has_empty, match[1])


def _weight(dictionary: re.Match[bytes]) -> bytes:
    """The attributes may be any Python objects, so they are scanned rather than parsed."""
    depth = 0
    for token in _TOKEN.finditer(dictionary[0]):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if depth == 1 and token["weight"] is not None:
            return token["weight"].strip(b"'") or _NO_NUMBER
    return b"1"
