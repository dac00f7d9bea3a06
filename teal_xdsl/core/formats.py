"""Storage formats: a tensor is a tree with one level per dimension, or two where it has blocks."""

import re
from dataclasses import dataclass
from functools import cached_property

from teal_xdsl.core.finders import find_more
from teal_xdsl.core.levels import DENSE, LEVELS, LevelKind
from teal_xdsl.errors import TealError, suggestion

MAX_BLOCK = 2**20


@dataclass(frozen=True)
class Level:
    """Stores `coordinate // divisor` or `coordinate % modulus` of a dimension; most store all of it."""

    kind: LevelKind
    dimension: int
    divisor: int = 1
    modulus: int | None = None

    def extent(self, dimension_extent: int) -> int:
        return self.modulus or -(-dimension_extent // self.divisor)


@dataclass(frozen=True)
class Format:
    levels: tuple[Level, ...]

    @staticmethod
    def of(kinds: str, dimensions: tuple[int, ...] | None = None) -> "Format":
        """From the letter of each level's kind, and its dimension."""
        by_letter = _kinds_by_letter()
        pairs = zip(kinds, dimensions or range(len(kinds)), strict=True)
        return Format(tuple(Level(by_letter[kind], dimension) for kind, dimension in pairs))

    @staticmethod
    def dense(order: int) -> "Format":
        return Format.of("d" * order)

    @property
    def order(self) -> int:
        return len(set(self.dimensions))

    @property
    def dimensions(self) -> tuple[int, ...]:
        return tuple(level.dimension for level in self.levels)

    @cached_property
    def is_dense(self) -> bool:
        return all(level.kind is DENSE for level in self.levels)

    @property
    def block(self) -> tuple[int, ...]:
        """The extents of a block; empty for a format without blocks."""
        return tuple(level.modulus for level in self.levels if level.modulus)

    @property
    def stores_padding(self) -> bool:
        """Whether storing one entry also stores its neighbours, as in a block."""
        return not self.is_dense and self.levels[-1].kind.stores_padding

    def has_repeats(self, level: int) -> bool:
        """Whether a coordinate can occur more than once in a fiber of this level."""
        return level + 1 < len(self.levels) and self.levels[level + 1].kind.is_branchless

    def sharing_positions(self, level: int) -> range:
        """A level and the branchless levels that follow it."""
        last = level
        while self.has_repeats(last):
            last += 1
        return range(level, last + 1)

    @property
    def spelling(self) -> str:
        """TACO's level string, such as `ds:1,0`."""
        letters = "".join(
            level.kind.letter_with_repeats if self.has_repeats(n) else level.kind.letter
            for n, level in enumerate(self.levels)
        )
        in_order = self.dimensions == tuple(range(len(self.levels)))
        return letters if in_order else f"{letters}:{','.join(map(str, self.dimensions))}"

    def __str__(self) -> str:
        """The shortest name that `parse_format` reads back as this format."""
        if self.block:
            return f"bsr({self.block[0]},{self.block[1]})"
        if self == Format.dense(self.order):
            return "dense"
        names = {spelling: name for name, spelling in _named_spellings().items()}
        names.setdefault("s" * max(self.order, 3), "csf")
        names["u" + "c" * (self.order - 2) + "q"] = "coo"
        return names.get(self.spelling, self.spelling)


_BSR = re.compile(r"bsr\(([0-9]{1,20}),([0-9]{1,20})\)")
_LEVEL_STRING = re.compile(r"([a-z]+)(?::([0-9]{1,9}(?:,[0-9]{1,9})*))?")


def _kinds_by_letter() -> dict[str, LevelKind]:
    """Repeats need no kind of their own: a level has them exactly when a branchless one follows it."""
    return {
        letter: kind
        for kind in LEVELS.values()
        for letter in (kind.letter, kind.letter_with_repeats)
        if letter
    }


def _named_spellings() -> dict[str, str]:
    return {name: spelling for kind in LEVELS.values() for name, spelling in kind.formats.items()}


def format_names() -> tuple[str, ...]:
    return "dense", *_named_spellings(), "csf", "coo", "bsr"


def are_level_letters(text: str) -> bool:
    return _kinds_by_letter().keys() >= set(text)


def parse_format(text: str, order: int) -> Format:
    """The format that a name or a level string gives a tensor of this order."""
    name = "".join(text.split())
    any_order = {"dense": "d" * order, "csf": "s" * order, "coo": ("s" + "q" * order)[:order]}
    if name in any_order:
        return Format.of(any_order[name])
    if not _is_known(name):
        find_more()
    if match := _BSR.fullmatch(name):
        result = _blocked(int(match[1]), int(match[2]))
    elif (match := _LEVEL_STRING.fullmatch(_named_spellings().get(name, name))) and are_level_letters(
        match[1]
    ):
        result = _from_level_string(name, match[1], match[2])
    else:
        raise TealError(_unknown_format(name))
    if result.order != order:
        raise TealError(f"format {name} is for tensors of order {result.order}, but the order is {order}")
    return result


def _is_known(name: str) -> bool:
    return name.startswith("bsr(") or name in _named_spellings() or are_level_letters(name.partition(":")[0])


def _blocked(rows: int, columns: int) -> Format:
    if not 0 < rows * columns <= MAX_BLOCK:
        raise TealError(f"format bsr({rows},{columns}): a block holds from 1 to {MAX_BLOCK} entries")
    dense, compressed = DENSE, LEVELS["compressed"]
    blocks = Level(dense, 0, divisor=rows), Level(compressed, 1, divisor=columns)
    return Format((*blocks, Level(dense, 0, modulus=rows), Level(dense, 1, modulus=columns)))


def _from_level_string(name: str, letters: str, listed: str | None) -> Format:
    dimensions = tuple(map(int, listed.split(","))) if listed else tuple(range(len(letters)))
    if sorted(dimensions) != list(range(len(letters))):
        raise TealError(f"format {name}: expected each of the dimensions 0 to {len(letters) - 1} once")
    format = Format.of(letters, dimensions)
    kinds = [level.kind for level in format.levels]
    for n, kind in enumerate(kinds):
        if kind.is_branchless and not (n and kinds[n - 1].letter_with_repeats):
            raise TealError(f"format {name}: a singleton level (q or c) must follow a level u or c")
        if kind.must_be_last and not 0 < n == len(kinds) - 1:
            raise TealError(f"format {name}: the level {kind.letter} must come last, under another level")
    return format


def _unknown_format(name: str) -> str:
    if name.startswith("bsr"):
        return f"format {name}: expected the extents of a block, as in bsr(2,2)"
    known = f"expected one of {', '.join(format_names())}(r,c), or levels such as dss:2,0,1"
    return f"unknown format {name!r}{suggestion(name, format_names(), known)}"
