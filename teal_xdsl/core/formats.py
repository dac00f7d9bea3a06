"""Storage formats: a tensor is a tree with one level per dimension, or two where it has blocks."""

import re
from dataclasses import dataclass
from enum import StrEnum

from teal_xdsl.errors import TealError, suggestion

MAX_BLOCK = 2**20


class LevelKind(StrEnum):
    DENSE = "d"
    """Every coordinate has a position; nothing is stored."""
    COMPRESSED = "s"
    """`positions` delimits each parent's sorted run of `coordinates`."""
    SINGLETON = "q"
    """One coordinate for each position of the parent, whose own coordinates therefore repeat."""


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
        """From the letters d, s and q, and the dimension of each level."""
        pairs = zip(kinds, dimensions or range(len(kinds)), strict=True)
        return Format(tuple(Level(LevelKind(kind), dimension) for kind, dimension in pairs))

    @staticmethod
    def dense(order: int) -> "Format":
        return Format.of("d" * order)

    @property
    def order(self) -> int:
        return len(set(self.dimensions))

    @property
    def dimensions(self) -> tuple[int, ...]:
        return tuple(level.dimension for level in self.levels)

    @property
    def is_dense(self) -> bool:
        return all(level.kind is LevelKind.DENSE for level in self.levels)

    @property
    def block(self) -> tuple[int, ...]:
        """The extents of a block; empty for a format without blocks."""
        return tuple(level.modulus for level in self.levels if level.modulus)

    @property
    def stores_padding(self) -> bool:
        """Whether storing one entry also stores its neighbours, as in a block."""
        return not self.is_dense and self.levels[-1].kind is LevelKind.DENSE

    def has_repeats(self, level: int) -> bool:
        """Whether a coordinate can occur more than once in a fiber of this level."""
        return level + 1 < len(self.levels) and self.levels[level + 1].kind is LevelKind.SINGLETON

    @property
    def spelling(self) -> str:
        """TACO's level string, such as `ds:1,0`."""
        with_repeats = {"d": "d", "s": "u", "q": "c"}
        letters = "".join(
            with_repeats[level.kind] if self.has_repeats(n) else level.kind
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
        names = {spelling: name for name, spelling in _MATRIX_FORMATS.items()}
        names.setdefault("s" * max(self.order, 3), "csf")
        names["u" + "c" * (self.order - 2) + "q"] = "coo"
        return names.get(self.spelling, self.spelling)


_MATRIX_FORMATS = {"csr": "ds", "csc": "ds:1,0", "dcsr": "ss", "dcsc": "ss:1,0"}
FORMAT_NAMES = ("dense", *_MATRIX_FORMATS, "csf", "coo", "bsr")
_BSR = re.compile(r"bsr\(([0-9]{1,20}),([0-9]{1,20})\)")
_LEVEL_STRING = re.compile(r"([dsuqc]+)(?::([0-9]{1,9}(?:,[0-9]{1,9})*))?")


def parse_format(text: str, order: int) -> Format:
    """The format that a name or a level string gives a tensor of this order."""
    name = "".join(text.split())
    any_order = {"dense": "d" * order, "csf": "s" * order, "coo": ("s" + "q" * order)[:order]}
    if name in any_order:
        return Format.of(any_order[name])
    if match := _BSR.fullmatch(name):
        result = _blocked(int(match[1]), int(match[2]))
    elif match := _LEVEL_STRING.fullmatch(_MATRIX_FORMATS.get(name, name)):
        result = _from_level_string(name, match[1], match[2])
    else:
        raise TealError(_unknown_format(name))
    if result.order != order:
        raise TealError(f"format {name} is for tensors of order {result.order}, but the order is {order}")
    return result


def _blocked(rows: int, columns: int) -> Format:
    if not 0 < rows * columns <= MAX_BLOCK:
        raise TealError(f"format bsr({rows},{columns}): a block holds from 1 to {MAX_BLOCK} entries")
    dense, compressed = LevelKind.DENSE, LevelKind.COMPRESSED
    blocks = Level(dense, 0, divisor=rows), Level(compressed, 1, divisor=columns)
    return Format((*blocks, Level(dense, 0, modulus=rows), Level(dense, 1, modulus=columns)))


def _from_level_string(name: str, letters: str, listed: str | None) -> Format:
    dimensions = tuple(map(int, listed.split(","))) if listed else tuple(range(len(letters)))
    if sorted(dimensions) != list(range(len(letters))):
        raise TealError(f"format {name}: expected each of the dimensions 0 to {len(letters) - 1} once")
    # Repeats need no letter of their own: a level has them exactly when a singleton follows it.
    kinds = letters.replace("u", "s").replace("c", "q")
    if kinds.startswith("q") or "dq" in kinds:
        raise TealError(f"format {name}: a singleton level (q or c) must follow a level u or c")
    return Format.of(kinds, dimensions)


def _unknown_format(name: str) -> str:
    if name.startswith("bsr"):
        return f"format {name}: expected the extents of a block, as in bsr(2,2)"
    known = f"expected one of {', '.join(FORMAT_NAMES)}(r,c), or levels such as dss:2,0,1"
    return f"unknown format {name!r}{suggestion(name, FORMAT_NAMES, known)}"
