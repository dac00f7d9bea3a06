"""Read lines that hold one entry each: its coordinates, then its value.

The blocks of a large file go to the native scanner, on all threads. The careful reader takes small files, the
lines that the scanner declines, and any block with a mistake. Blocks are independent of one another, so any
run of whole lines can be read on its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.io.layout import CarefulReader, Layout
from teal_xdsl.io.scanner import Scanner, shared_scanner
from teal_xdsl.io.source import Source
from teal_xdsl.io.text import Block
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.parallel import map_in_order

WORTH_COMPILING = 2**17
"""In bytes. Less is read in the time that loading the scanner from the cache would take."""


@dataclass(frozen=True)
class EntryLines:
    columns: list[Array]
    """The coordinates in each dimension, counting from 0, and then the values."""
    lines: list[Sequence[int] | Array] = field(repr=False)
    """The line of each entry, in runs."""

    @property
    def coords(self) -> list[Array]:
        return self.columns[:-1]

    @property
    def values(self) -> Array:
        return self.columns[-1]

    def require_count(self, source: Source, count: int, header_line: int) -> None:
        if (found := len(self.values)) != count:
            line = self.line_of(count) if found > count else header_line
            raise source.error(f"the number of entries is {count} by the header, but {found} follow it", line)

    def line_of(self, entry: int) -> int:
        for run in self.lines:
            if entry < len(run):
                return int(run[entry])
            entry -= len(run)
        raise IndexError(entry)


def read_entry_lines(source: Source, blocks: Iterable[Block], layout: Layout) -> EntryLines:
    careful, collector = CarefulReader(source, layout), _Collector(source, layout)
    remaining, size = (block for block in blocks if block.content), 0
    for block in remaining:
        size += len(block.content)
        if max(size, source.size) < WORTH_COMPILING:
            collector.add(*careful.read_block(block))
            continue
        for scanned in map_in_order(partial(_scan, shared_scanner(), layout), chain([block], remaining)):
            collector.add(*scanned.finish(careful))
    return collector.finish()


@dataclass(frozen=True)
class _Scanned:
    block: Block
    columns: list[Array] | None
    """None if a number is out of range."""
    lines: Array
    """As the scanner gives them."""

    def finish(self, careful: CarefulReader) -> tuple[list[Array], Sequence[int] | Array]:
        block, lines = self.block, self.lines
        if self.columns is None:
            return careful.read_block(block)
        if (declined := np.flatnonzero(lines < 0)).size:
            lines[declined] = ~lines[declined]
            places: list[int] = lines[declined].tolist()
            patches, found = careful.read_lines(block, places)
            if len(found) != len(places):  # some hold only unusual blanks
                return careful.read_block(block)
            for column, patch in zip(self.columns, patches, strict=True):
                column[declined] = patch
        if len(lines) == block.line_count:
            return self.columns, range(block.first_line, block.end_line)
        return self.columns, lines.astype(np.min_scalar_type(block.end_line)) + block.first_line


def _scan(scanner: Scanner, layout: Layout, block: Block) -> _Scanned:
    order = len(layout.extents)
    plain = Block(block.first_line, layout.plain(block.content)) if layout.dialect else block
    table, lines = scanner.scan(plain, layout.width - layout.reals, layout.reals, layout.comments)
    table[:, np.flatnonzero(lines < 0)] = layout.base
    coords, words = table[:order], table[order:]
    coords -= layout.base
    # As unsigned, a negative number is too large.
    largest = coords.view(np.uint64).max(axis=1, initial=0).tolist()
    if any(map(int.__ge__, largest, layout.extents)) or (layout.dtype is DType.U64 and (words < 0).any()):
        return _Scanned(block, None, lines)
    values = (
        np.ascontiguousarray(words.T).view(layout.value_type)[:, 0] if layout.dtype else np.ones(len(lines))
    )
    return _Scanned(block, [*coords, values], lines)


class _Collector:
    """Columns that grow. Memory that is reserved but not yet written costs nothing."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._count = source, 0
        self._columns = [*(np.empty(0, np.int32) for _ in layout.extents), np.empty(0, layout.value_type)]
        self._may_be_wide = [extent >= 2**31 for extent in layout.extents] + [False]
        self._lines: list[Sequence[int] | Array] = []

    def add(self, columns: list[Array], lines: Sequence[int] | Array) -> None:
        start, stop = self._count, self._count + len(lines)
        for n, new in enumerate(columns):
            old = self._columns[n]
            is_wide = self._may_be_wide[n] and new.max(initial=0) >= 2**31
            dtype = np.dtype(np.int64) if is_wide else old.dtype
            if stop > len(old) or dtype != old.dtype:
                self._columns[n] = np.empty(int(stop * self._growth()), dtype)
                self._columns[n][:start] = old[:start]
            self._columns[n][start:stop] = new
        self._count = stop
        self._lines.append(lines)

    def _growth(self) -> float:
        """Enough for the rest of the file, as far as its start can be trusted."""
        return min(max(1.25 / (self._source.fraction_read() or 1), 2), 16)

    def finish(self) -> EntryLines:
        for column in self._columns:
            column.resize(self._count, refcheck=False)
        return EntryLines(self._columns, self._lines)
