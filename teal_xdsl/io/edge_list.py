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
_FIELD = re.compile(rb'\{.*\}|(?<=;)[-+0-9]+,[0-9]+|[^\s,;"]+')
# NetworkX writes an edge's attributes as a dictionary.
_ATTRIBUTES = re.compile(rb"\{(?:'weight': *(?:np\.\w+\()?([^\s,()}]+)\)?)?\}")


def read_edges_or_table(source: Source, hints: Hints) -> Contents:
    """For `.txt`, which says nothing: a file of two integers and perhaps a weight on each line is a graph."""
    lines = without_comments(decoded_head(source), _COMMENTS).splitlines()
    first = next(filter(_STARTS_WITH_NUMBER.match, lines), None)
    fields = _FIELD.findall(first or b"0 0")
    could_be_edge = len(fields) in (2, 3)
    if could_be_edge and all(map(bytes.isdigit, fields[:2])):
        return read(source, hints)
    matrix = table.read(source, hints)
    if could_be_edge and matrix.ndim == 2 and (abs(matrix[:, :2]).round() == matrix[:, :2]).all():
        source.warn("the file is read as a table; if it is a graph, end its name in .edges", 1)
    return matrix


def read(source: Source, hints: Hints) -> Entries:
    text = Text(source)
    first = _first_edge(source, text)
    if first is None and hints.shape is None:
        raise source.error("the file is empty of edges, so it has no shape; give one with shape=")
    example = first.content if first else b""
    blocks = text.blocks(again=[first] if first else [])
    separator = match[1] if (match := re.match(rb'[\d"]+\s*([,;])', example)) else b""
    if separator or re.search(rb'[{"]', example):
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
            if titles and _is_damaged_edge(titles[-1].content, line.content):
                del titles[:-1]
                break
            return line
        titles.append(line)
        if len(titles) > _MAX_TITLE_LINES:
            break
    if titles:
        message = f"expected the numbers of two vertices, found {quoted(titles[0].content)}"
        raise source.error(message, titles[0].number)
    return None


def _is_damaged_edge(title: bytes, edge: bytes) -> bool:
    """Whether it ends as the edge does, so that to skip it might lose one."""
    fields, width = _FIELD.findall(title), len(_FIELD.findall(edge))
    return len(fields) - width in (0, 1) and all(map(_STARTS_WITH_NUMBER.match, fields[1 - width :]))


def _plain(separator: bytes, lines: bytes) -> bytes:
    lines = lines.replace(b'"', b"")
    if not separator:
        return _ATTRIBUTES.sub(lambda match: match[1] or b"", lines)
    # Semicolons separate fields where commas are decimal marks.
    return lines.replace(separator, b" ").replace(b",", b".")
