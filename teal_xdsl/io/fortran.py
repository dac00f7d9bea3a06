"""Numbers in the columns that a Fortran format such as (10I8) or (1X,1P,4D20.12) declares."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, pairwise
from typing import NamedTuple

from teal_xdsl.io.numbers import parse_integer, parse_real
from teal_xdsl.io.text import quoted

_MAX_DESCRIPTORS = 10**5
"""Once the repeats are written out."""
_DESCRIPTOR = re.compile(
    rb"(?P<scale>[-+]?\d{1,2})P|(?P<skip>\d{0,3})X|T(?P<side>[LR]?)(?P<tab>\d{1,3})|B[NZ]|S[PS]?|[,:/)]"
    rb"|(?P<repeat>[1-9]\d{0,5})?"
    rb"(?:\(|(?P<letter>E[SN]?|[IDFG])(?P<width>[1-9]\d{0,2})(?:\.(?P<decimals>\d{1,2})(?:E\d)?)?)"
)


class Field(NamedTuple):
    start: int
    width: int
    is_integer: bool
    decimals: int
    """The digits after a point that is left out. Only F implies one: under E, a bare 5 comes from C."""
    scale: int
    """The power of ten by which a number without an exponent was multiplied."""


@dataclass(frozen=True)
class Card:
    """The fields of one line."""

    fields: list[Field]

    @cached_property
    def _widest(self) -> int:
        """With the columns that are skipped before it."""
        ends = [0, *(field.start + field.width for field in self.fields)]
        return max(end - before for before, end in pairwise(ends))

    @cached_property
    def _is_scaled(self) -> bool:
        return any(field.scale for field in self.fields)

    def numbers(self, line: bytes, count: int) -> Sequence[int | float]:
        texts = line.split()
        if len(texts) != count or max(map(len, texts)) > self._widest:
            texts = self._by_columns(line, self.fields[:count])
        if self.fields[0].is_integer:
            return list(map(parse_integer, texts))
        if not self._is_scaled and line.count(b".") == count and b"_" not in line:
            with suppress(ValueError):
                return list(map(float, texts))
        return list(map(_real, texts, self.fields))

    def _by_columns(self, line: bytes, fields: list[Field]) -> list[bytes]:
        spans = [(field.start, field.start + field.width) for field in fields]
        # SciPy writes reals one column narrower than it declares.
        if not fields[0].is_integer and len(line) == sum(field.width - 1 for field in fields):
            spans = [(start - n, stop - n - 1) for n, (start, stop) in enumerate(spans)]
        texts = [line[start:stop].strip() for start, stop in spans]
        # Punched cards carry a label past column 72.
        has_more = line[spans[-1][1] : max(72, self.fields[-1].start + self.fields[-1].width)].strip()
        # A number that reaches into skipped columns would lose its sign or first digits.
        is_cut = any(
            start > before and re.fullmatch(rb"[-+.\d][.\d]", line[start - 1 : start + 1])
            for (_, before), (start, _) in pairwise(spans)
        )
        if has_more or is_cut or not all(texts):
            raise ValueError(
                f"expected {len(fields)} numbers, {fields[0].width} columns wide, found {quoted(line)}"
            )
        return texts


def _real(text: bytes, field: Field) -> float:
    text = re.sub(rb"(?<=[EDed]) ", b"+", text)  # old compilers write 1.5E 02
    value = parse_real(text)
    if re.fullmatch(rb"[-+]?[0-9.]+", text):
        shift = field.scale + (0 if b"." in text else field.decimals)
        return float(b"%be%d" % (text, -shift))
    return value


@dataclass(frozen=True)
class FortranFormat:
    first: list[Card]
    later: list[Card]
    """When a format runs out, Fortran starts a new line at its last group, and keeps the scale."""

    @staticmethod
    def parse(text: bytes) -> "FortranFormat":
        with suppress(ValueError):
            descriptors, last_group = _expand(b"".join(text.upper().split()))
            first, scale = _cards(descriptors, 0)
            later, _ = _cards(descriptors[last_group:], scale)
            if later and len({field.is_integer for card in first for field in card.fields}) == 1:
                return FortranFormat(first, later)
        raise ValueError(f"expected a Fortran format such as (10I8) or (4E20.12), found {quoted(text)}")

    @property
    def is_integer(self) -> bool:
        return self.first[0].fields[0].is_integer

    def cards(self) -> Iterator[Card]:
        return chain(self.first, cycle(self.later))


def find_formats(line: bytes) -> Iterator[bytes]:
    """The outermost pairs of parentheses."""
    depth = start = 0
    for match in re.finditer(rb"[()]", line):
        if match[0] == b"(":
            start, depth = start if depth else match.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield line[start : match.end()]


def _expand(spelling: bytes) -> tuple[list[re.Match[bytes]], int]:
    """The descriptors with their repeats written out, and the place where the last outer group starts."""
    matches = list(_DESCRIPTOR.finditer(spelling))
    if b"".join(match[0] for match in matches) != spelling:
        raise ValueError
    descriptors: list[re.Match[bytes]] = []
    groups: list[tuple[int, int]] = []
    last_group = 0
    for match in matches:
        start, repeat = len(descriptors), int(match["repeat"] or 1)
        if match[0].endswith(b"("):
            groups.append((start, repeat))
            last_group = start if len(groups) == 2 else last_group
            continue
        if match[0] == b")":
            start, repeat = groups.pop()
        else:
            descriptors.append(match)
        if start + repeat * (len(descriptors) - start) > _MAX_DESCRIPTORS:
            raise ValueError
        descriptors[start:] *= repeat
    return descriptors, last_group


def _cards(descriptors: list[re.Match[bytes]], scale: int) -> tuple[list[Card], int]:
    """And the scale at their end."""
    lines: list[list[Field]] = [[]]
    column = 0
    for match in descriptors:
        if letter := match["letter"]:
            decimals = int(match["decimals"] or 0) if letter == b"F" else 0
            lines[-1].append(Field(column, int(match["width"]), letter == b"I", decimals, scale))
            column += int(match["width"])
        elif match["scale"]:
            scale = int(match["scale"])
        elif match["skip"] is not None:
            column += int(match["skip"] or 1)
        elif match["tab"]:
            tab = int(match["tab"])
            column = max({b"": tab - 1, b"R": column + tab, b"L": column - tab}[match["side"]], 0)
        elif match[0] == b"/":
            lines.append([])
            column = 0
    return [Card(fields) for fields in lines if fields], scale
