"""Formats: a kind for each level, and the dimension that it stores."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Integral
from typing import Any, cast

from teal_xdsl.core.formats import Format
from teal_xdsl.frontends.pytaco.errors import UsageError

__all__ = [  # noqa: RUF022
    "mode_format", "dense", "Dense", "compressed", "Compressed", "mode_format_pack", "mode_ordering",
    "format", "csr", "CSR", "csc", "CSC", "is_dense",
]  # fmt: skip


class mode_format(Enum):
    """The kind of one level."""

    dense = DENSE = "d"
    compressed = COMPRESSED = "s"

    def __repr__(self) -> str:
        return f"mode_format({self.name})"


dense = Dense = mode_format.dense
compressed = Compressed = mode_format.compressed


@dataclass
class mode_format_pack:
    """The kinds of several levels."""

    formats: list[mode_format]

    def __post_init__(self) -> None:
        self.formats = _modes(self.formats)

    def rank(self) -> int:
        return len(self.formats)


@dataclass
class mode_ordering:
    """The dimension that each level stores."""

    ordering: list[int]

    def __post_init__(self) -> None:
        self.ordering = as_permutation(self.ordering)

    def rank(self) -> int:
        return len(self.ordering)


class format:
    """Level k has the kind `modes[k]` and stores the dimension `ordering[k]`."""

    def __init__(self, modes: Any = (), ordering: Any = None) -> None:
        self.format_pack = mode_format_pack(modes)
        if not isinstance(ordering, mode_ordering):
            ordering = mode_ordering(list(range(self.order)) if ordering is None else ordering)
        if ordering.rank() != self.order:
            raise UsageError(f"there are {self.order} modes, but the ordering is {ordering.ordering}")
        self.ordering = ordering

    @property
    def order(self) -> int:
        return self.format_pack.rank()

    @property
    def mode_formats(self) -> list[mode_format]:
        return list(self.format_pack.formats)

    @property
    def mode_ordering(self) -> list[int]:
        return list(self.ordering.ordering)

    def rank(self) -> int:
        return self.order

    def __len__(self) -> int:
        return self.order

    def __eq__(self, other: object) -> bool:
        return isinstance(other, format) and levels_of(self) == levels_of(other)

    def __hash__(self) -> int:
        return hash(levels_of(self))

    def __repr__(self) -> str:
        return f"format([{', '.join(mode.name for mode in self.mode_formats)}], {self.mode_ordering})"


def is_dense(fmt: format) -> bool:
    """Whether every level is dense."""
    return levels_of(fmt).is_dense


def levels_of(fmt: format) -> Format:
    return Format.of("".join(mode.value for mode in fmt.mode_formats), tuple(fmt.mode_ordering))


def as_format(fmt: object, order: int) -> format:
    """From a format, a list of modes, or one mode for every level."""
    if isinstance(fmt, mode_format):
        return format([fmt] * order)
    result = fmt if isinstance(fmt, format) else format(fmt)
    if order and result.order != order:
        raise UsageError(f"the tensor has order {order}, but its format has {result.order} modes")
    return result if order else format()


def as_permutation(ordering: Any) -> list[int]:
    axes = list(cast(Sequence[Any], ordering)) if isinstance(ordering, Sequence) else [None]
    if not all(isinstance(axis, Integral) for axis in axes) or set(axes) != set(range(len(axes))):
        raise UsageError(f"expected an ordering with each of 0, 1, ... once, but found {ordering!r}")
    return list(map(int, cast(list[int], axes)))


def _modes(modes: object) -> list[mode_format]:
    if isinstance(modes, mode_format):
        return [modes]
    if isinstance(modes, mode_format_pack):
        return list(modes.formats)
    if isinstance(modes, list | tuple):
        return [mode for each in cast(Sequence[object], modes) for mode in _modes(each)]
    raise UsageError(f"expected a format, or modes such as [dense, compressed], but found {modes!r}")


csr = CSR = format([dense, compressed])
csc = CSC = format([dense, compressed], [1, 0])
