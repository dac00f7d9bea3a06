"""Graphs as lines of `source target [weight]`. The matrix is square, and vertices keep their numbers."""

import re

from teal_xdsl.io import table
from teal_xdsl.io.contents import Contents, Entries, Hints, least_shape
from teal_xdsl.io.entry_lines import read_entry_lines
from teal_xdsl.io.layout import Layout
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Block, Line, Text, decoded_head, quoted, without_comments
from teal_xdsl.model.extents import MAX_EXTENT

_COMMENTS = b"#%"
_MAX_TITLE_LINES = 8
_STARTS_WITH_NUMBER = re.compile(rb"[\s\"]*[-+.]*[0-9][-+.0-9eE]*([\s,;\"]|$)")
_EDGE = re.compile(rb"\s*[0-9]+[\s,;]+[0-9]+([\s,;]+([^\s,;]+|\{.*\}))?\s*")
# NetworkX writes an edge's attributes as a dictionary.
_ATTRIBUTES = re.compile(rb"\{(?:'weight': *(?:np\.\w+\()?([^\s,()}]+)\)?)?\}")


def read_edges_or_table(source: Source, hints: Hints) -> Contents:
    """For `.txt`, which says nothing: a file of two integers and perhaps a weight on each line is a graph."""
    lines = without_comments(decoded_head(source), _COMMENTS).splitlines()
    first = next(filter(_STARTS_WITH_NUMBER.match, lines), None)
    return (read if first is None or _EDGE.fullmatch(first) else table.read)(source, hints)


def read(source: Source, hints: Hints) -> Entries:
    text = Text(source)
    first = _first_edge(source, text)
    if first is None and hints.shape is None:
        raise source.error("the file is empty of edges, so it has no shape; give one with shape=")
    example = first.content if first else b""
    blocks = text.blocks(again=[first] if first else [])
    separator = match[1] if (match := re.match(rb"\d+\s*([,;])", example)) else b""
    if separator or b"{" in example:
        blocks = (Block(block.first_line, _plain(separator, block.content)) for block in blocks)
        example = _plain(separator, example)
    width = len(example.split())
    dtype = hints.value_type if width > 2 else None
    surplus = "the fields after the weight are ignored" if width > 3 else None
    layout = Layout((MAX_EXTENT,) * 2, hints.base or 0, dtype, _COMMENTS, surplus)
    listed = read_entry_lines(source, blocks, layout)
    return Entries(listed.columns, (max(least_shape(listed.coords)),) * 2, is_pattern=dtype is None)


def _first_edge(source: Source, text: Text) -> Line | None:
    """A title and the names of the columns may come before it."""
    titles: list[Line] = []
    for line in text.lines_without(_COMMENTS):
        if _STARTS_WITH_NUMBER.match(line.content):
            return line
        titles.append(line)
        if len(titles) > _MAX_TITLE_LINES:
            break
    if titles:
        message = f"expected the numbers of two vertices, found {quoted(titles[0].content)}"
        raise source.error(message, titles[0].number)
    return None


def _plain(separator: bytes, lines: bytes) -> bytes:
    if not separator:
        return _ATTRIBUTES.sub(lambda match: match[1] or b"", lines)
    # Semicolons separate fields where commas are decimal marks.
    return lines.replace(separator, b" ").replace(b",", b".")
