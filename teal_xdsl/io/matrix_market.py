"""Read Matrix Market files, and TACO's extension of them to any order."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.dtypes import DType
from teal_xdsl.io.contents import Contents, Entries, shaped
from teal_xdsl.io.entry_lines import read_entry_lines
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.layout import FIELD_OF, Layout
from teal_xdsl.io.numbers import parse_sizes
from teal_xdsl.io.source import Source
from teal_xdsl.io.symmetry import MIRRORS, mirror
from teal_xdsl.io.text import Text, decoded_head, quoted
from teal_xdsl.runtime.tensors.numbers import MAX_ORDER

ORDER_COMMENT = "TEAL: a tensor of order {}"
"""Marks a vector or a scalar that is written as one column, since most tools read only matrices."""

_PATTERN_WITH_VALUES = "the file is a pattern, so the values in it are ignored"

_BANNER = re.compile(rb"%+[ \t]*MatrixMarket\b", re.IGNORECASE)
_EXAMPLE = "%%MatrixMarket matrix coordinate real general"
_DTYPES = {field: dtype for dtype, field in FIELD_OF.items()} | {"double": DType.F64, "pattern": None}
_WORDS = (("matrix", "vector", "tensor"), ("coordinate", "array"), tuple(_DTYPES), ("general", *MIRRORS))


@dataclass(frozen=True)
class Header:
    is_array: bool
    dtype: DType | None
    symmetry: str
    shape: tuple[int, ...]
    count: int
    """Of the entries that the file lists."""
    order: int


def recognizes(source: Source) -> bool:
    return any(_BANNER.match(line.lstrip()) for line in decoded_head(source).splitlines())


def read(source: Source, hints: Hints) -> Contents:
    text = Text(source)
    header = read_header(source, text)
    size_line = text.line
    layout = layout_of(header, hints)
    if header.is_array and hints.base is not None:
        source.warn("base= is ignored, since an array has no coordinates")
    listed = read_entry_lines(source, text.blocks(), layout)
    listed.require_count(source, header.count, size_line)
    shape = header.shape[: header.order]
    if header.is_array:
        return shaped(_as_array(listed.values, header), shape, "F")
    if header.symmetry != "general":
        mirror(source, listed.columns, header.symmetry, listed.line_of)
    del listed.columns[header.order : -1]
    return Entries(listed.columns, shape, is_pattern=header.dtype is None)


def layout_of(header: Header, hints: Hints) -> Layout:
    dtype = header.dtype
    if dtype is DType.I64 and hints.dtype is DType.U64 and header.symmetry != "skew-symmetric":
        dtype = DType.U64  # `integer` says nothing of a sign or a width
    base = 1 if hints.base is None else hints.base
    surplus = None if dtype else _PATTERN_WITH_VALUES
    return Layout(() if header.is_array else header.shape, base, dtype, surplus=surplus)


def read_header(source: Source, text: Text) -> Header:
    banner: list[str] | None = None
    comments: set[bytes] = set()
    try:
        for line in text.lines():
            if banner is None and (match := _BANNER.match(line)):
                words = line[match.end() :].lower().split()
                banner, rest = _parse_banner(words[: len(_WORDS)]), b" ".join(words[len(_WORDS) :])
                if rest:
                    source.warn(f"the end of the banner is ignored: {quoted(rest)}", text.line)
            elif line.startswith((b"%", b"#")):
                comments |= {line.lstrip(b"% ")} if b"TEAL" in line else set()
            elif banner is None:
                raise ValueError(f"expected a banner such as '{_EXAMPLE}', found {quoted(line)}")
            else:
                return _parse_sizes(re.split(rb"[%#]", line)[0], banner, comments)
    except ValueError as error:
        raise source.error(str(error), text.line) from None
    if text.line == 0:
        raise source.error("the file is empty")
    raise source.error("the file ends before the line with its sizes", text.line)


def _parse_banner(words: list[bytes]) -> list[str]:
    words += [b"general"] * (len(words) == 3)
    if len(words) != len(_WORDS):
        raise ValueError(f"expected a banner such as '{_EXAMPLE}', but it has too few words")
    for word, known in zip(words, _WORDS, strict=True):
        if word.decode(errors="replace") not in known:
            raise ValueError(f"expected one of {', '.join(known)} in the banner, found {quoted(word)}")
    if words[1:3] == [b"array", b"pattern"]:
        raise ValueError("an array cannot be a pattern: it lists values alone")
    if words[2:] == [b"unsigned-integer", b"skew-symmetric"]:
        words[2] = b"integer"
    return [word.decode() for word in words]


def _parse_sizes(line: bytes, banner: list[str], comments: set[bytes]) -> Header:
    kind, storage, field, symmetry = banner
    is_array = storage == "array"
    fields = line.split()
    order = len(fields) - (not is_array)
    if order not in {"matrix": (2,), "vector": (1, 2), "tensor": range(1, MAX_ORDER + 1)}[kind]:
        sizes = {"matrix": "the rows and columns", "vector": "the length"}.get(
            kind, f"up to {MAX_ORDER} extents"
        )
        raise ValueError(
            f"expected {sizes}{'' if is_array else ', then the number of entries'}, found {quoted(line)}"
        )
    numbers = parse_sizes(fields)
    shape = numbers[:order]
    if symmetry != "general" and shape != (shape[0], shape[0]):
        raise ValueError(f"a {symmetry} matrix must be square, but the shape is {shape}")
    if not is_array:
        count = numbers[-1]
    elif symmetry == "general":
        count = math.prod(shape)
    else:
        count = shape[0] * (shape[0] + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    for lower in range(order) if is_array else range(1, order):
        if ORDER_COMMENT.format(lower).encode() in comments and set(shape[lower:]) == {1}:
            order = lower
    return Header(is_array, _DTYPES[field], symmetry, shape, count, order)


def _as_array(values: NDArray[Any], header: Header) -> NDArray[Any]:
    if header.symmetry == "general":
        return values
    # The lower triangle by columns is the upper one by rows, transposed.
    columns, rows = np.triu_indices(header.shape[0], k=int(header.symmetry == "skew-symmetric"))
    matrix = np.zeros(header.shape, values.dtype)
    matrix[columns, rows] = MIRRORS[header.symmetry](values)
    matrix[rows, columns] = values
    return matrix
