"""Graphs as lines of `source target [weight]`. The matrix is square, and vertices keep their numbers."""

import re
from collections.abc import Iterable, Iterator

from teal_xdsl.core.extents import MAX_EXTENT
from teal_xdsl.io import table
from teal_xdsl.io.cells import split_cells
from teal_xdsl.io.contents import Contents, Entries, least_shape
from teal_xdsl.io.dialect import Dialect
from teal_xdsl.io.entry_lines import read_entry_lines
from teal_xdsl.io.headings import find_edge_ends
from teal_xdsl.io.hints import EDGES, HEADER, NO_HEADER, Hints
from teal_xdsl.io.layout import Layout
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Block, Line, Text, decoded_head, quoted, without_comments

_COMMENTS = b"#%"
_MAX_TITLE_LINES = 8
_STARTS_WITH_NUMBER = re.compile(rb"[\s\"]*[-+.]*[0-9][-+.0-9eE]*([\s,;\"]|$)")
_FIELD = re.compile(rb'\{.*|(?<=;)[-+0-9]+,[0-9]+|[^\s,;"]+')
_KEY = re.compile(rb"""[{,] ?["']([^"'\n]*+)["']:""")


def read_edges_or_table(source: Source, hints: Hints) -> Contents:
    """For `.txt`, which says nothing: a file of two integers and perhaps a weight on each line is a graph."""
    lines = without_comments(decoded_head(source), _COMMENTS).splitlines()
    first = next(filter(_STARTS_WITH_NUMBER.match, lines), None)
    fields = _FIELD.findall(first or b"0 0")
    could_be_edge = len(fields) in (2, 3) and hints.labels is None
    if could_be_edge and all(map(bytes.isdigit, fields[:2])):
        return read(source, hints)
    matrix = table.read(source, hints)
    if could_be_edge and matrix.ndim == 2 and (abs(matrix[:, :2]).round() == matrix[:, :2]).all():
        source.warn(f"the file is read as a table; for a graph, end its name in .edges or pass {EDGES}", 1)
    return matrix


def read(source: Source, hints: Hints) -> Entries:
    text = Text(source)
    header, first = _first_edge(source, text, hints)
    if first is None and hints.shape is None:
        raise source.error("the file is empty of edges, so it has no shape; give one with shape=")
    example = first.content if first else b""
    dialect = _dialect(source, header, example, hints.labels)
    blocks = text.blocks(again=[first] if first else [])
    attributes: set[bytes] = set()
    if dialect and dialect.has_attributes:
        width, blocks = 3, _noting_attributes(source, blocks, attributes)
    elif dialect and dialect.separator and not dialect.columns:
        width = len(split_cells(without_comments(example, _COMMENTS), dialect.separator.decode()))
    else:
        width = len(
            (dialect.plain(example, _COMMENTS) if dialect else without_comments(example, _COMMENTS)).split()
        )
    dtype = hints.value_type if width > 2 else None
    surplus = "the fields after the weight are ignored" if width > 3 else None
    layout = Layout((MAX_EXTENT,) * 2, hints.base or 0, dtype, _COMMENTS, surplus, dialect)
    listed = read_entry_lines(source, blocks, layout)
    has_weights = b"weight" in attributes if dialect and dialect.has_attributes else width > 2
    is_pattern = not has_weights and bool((listed.values == 1).all())
    return Entries(listed.columns, (max(least_shape(listed.coords)),) * 2, is_pattern)


def _first_edge(source: Source, text: Text, hints: Hints) -> tuple[bytes, Line | None]:
    """And the line above it, if that is a title or the names of the columns."""
    titles: list[Line] = []
    for line in text.raw_lines():
        content = without_comments(line.content, _COMMENTS).rstrip()
        if not content.strip(b",; \t"):
            continue
        above = without_comments(titles[-1].content, _COMMENTS) if titles else b""
        has_names = len(_FIELD.findall(above)) > 1
        has_label = bool(hints.labels) or above.startswith((b",", b";", b"\t", b'""'))
        if _starts_with_vertex(content, has_label) and (has_names or not hints.header):
            if titles and not (hints.header or has_label) and _is_damaged_edge(above, content):
                del titles[:-1]
                break
            if not titles and hints.header is None and re.fullmatch(rb"0[,;\t]1[,;\t]2", content):
                message = "the row 0, 1, 2 is read as an edge, but could name the columns"
                source.warn(f"{message}; pass {HEADER} or {NO_HEADER} to say which", line.number)
            return above, line
        titles.append(line)
        if len(titles) > _MAX_TITLE_LINES:
            break
    if titles:
        message = f"expected the numbers of two vertices, found {quoted(titles[0].content)}"
        raise source.error(message, titles[0].number)
    return b"", None


def _starts_with_vertex(line: bytes, has_label: bool) -> bool:
    if re.fullmatch(rb"\t0\t1(\t2)?", line):  # pandas' default names
        return False
    if has_label and not line.startswith((b",", b";", b'""')):
        return any(map(_STARTS_WITH_NUMBER.match, _FIELD.findall(line)[1:]))
    return bool(_STARTS_WITH_NUMBER.match(line))


def _is_damaged_edge(title: bytes, edge: bytes) -> bool:
    """Whether it ends as the edge does, so that to skip it might lose one."""
    fields, width = _FIELD.findall(title), len(_FIELD.findall(edge))
    return len(fields) - width in (0, 1) and all(map(_STARTS_WITH_NUMBER.match, fields[1 - width :]))


def _dialect(source: Source, header: bytes, edge: bytes, labels: int | None) -> Dialect | None:
    """None for plain numbers between spaces."""
    match = re.match(rb'\s*(?:"[^"]*"|[^\s,;]+)\s*([,;])', edge)
    separator = match[1] if match else b""
    has_attributes = b"{" in without_comments(edge, _COMMENTS) or bool(
        re.search(rb"(?m)^[-+.\d \t,;]++\{", decoded_head(source))
    )
    # Tabs are spaces like any others, except that only they show where a cell is empty.
    exact = b"\t" if not separator and b"\t" in header and b"\t" in edge else separator
    if not has_attributes and (columns := _columns(header, edge, exact, labels)):
        return Dialect(exact, columns=columns)
    if separator or has_attributes or b'"' in edge:
        return Dialect(separator, has_attributes)
    return None


def _columns(header: bytes, edge: bytes, separator: bytes, labels: int | None) -> tuple[int, ...]:
    """Those of the source, the target and any weight. Empty where they simply come first."""
    names = [name.lower() for name in split_cells(header, separator.decode() or None)]
    width = len(split_cells(without_comments(edge, _COMMENTS), separator.decode() or None))
    lacks_corner = header[:1] == edge[:1] == b'"' or (header.startswith(b" ") and find_edge_ends(names))
    if len(names) == width - 1 and lacks_corner:
        names.insert(0, "")  # as R and pandas write between spaces
    is_title = len(names) < width or (not separator and len(names) > width) or not all(names[1:])
    names = [] if is_title else names
    if labels is None:
        labels = int(names[:1] == [""])
    ends = find_edge_ends(names) or (labels, labels + 1)
    weight = names.index("weight") if "weight" in names else max(ends) + 1
    # Without a name for the weight, a further column is kept, so that it gets its warning.
    rest = range(weight, max(width, len(names)))[: 1 if "weight" in names else 2]
    if (*ends, weight) == (0, 1, 2) and not ("weight" in names and len(names) > 3):
        return ()
    return (*ends, *rest)


def _noting_attributes(source: Source, blocks: Iterable[Block], names: set[bytes]) -> Iterator[Block]:
    for block in blocks:
        found = set(_KEY.findall(block.content))
        if (others := found - {b"weight"}) and not names - {b"weight"}:
            source.warn(f"attributes other than 'weight', such as {quoted(min(others))}, are ignored")
        names |= found
        yield block
