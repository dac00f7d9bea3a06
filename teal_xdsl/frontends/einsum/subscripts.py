"""The subscripts of `numpy.einsum`, as an index for each axis of the operands and of the result."""

import operator
import string
from collections import Counter
from collections.abc import Sequence
from typing import Any

from teal_xdsl.errors import TealError

Indices = tuple[str, ...]
"""Letters, and `_0`, `_1`, ... for the axes under `...`, counted from the last."""

_ELLIPSIS = "..."
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def from_sublists(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and operands that `A, [0, 1], x, [1], [0]` stands for."""
    pairs = len(arguments) // 2
    if not pairs:
        raise TealError("expected subscripts and operands, or operands each followed by a list of axes")
    text = ",".join(map(_spell_sublist, arguments[1 : 2 * pairs : 2]))
    if len(arguments) % 2:
        text += f"->{_spell_sublist(arguments[-1])}"
    return text, arguments[: 2 * pairs : 2]


def _spell_sublist(sublist: Any) -> str:
    letters = dict(enumerate(_LETTERS))
    try:
        return "".join(_ELLIPSIS if axis is ... else letters[operator.index(axis)] for axis in sublist)
    except (TypeError, KeyError):
        expected = f"a list of integers from 0 to {len(_LETTERS) - 1} or Ellipsis after each operand"
        raise TealError(f"expected {expected}, or a string of subscripts first") from None


def parse_subscripts(text: str, orders: Sequence[int]) -> tuple[list[Indices], Indices]:
    """The indices of each operand, and of the result."""
    left, arrow, right = text.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(orders):
        raise TealError(f"the subscripts are for {len(terms)} operand(s), but {len(orders)} were given")
    inputs = [_operand_indices(terms[n], n, order) for n, order in enumerate(orders)]
    counts = Counter(index for indices in inputs for index in indices)
    unnamed = _unnamed(sum(index not in _LETTERS for index in counts))
    if not arrow:
        return inputs, (*unnamed, *(letter for letter in _LETTERS if counts[letter] == 1))
    before, ellipsis, after = _split(right)
    if unnamed and not ellipsis:
        raise TealError(f"'...' stands for {len(unnamed)} axes of the operands, but the output has no '...'")
    for letter, count in Counter(before + after).items():
        if count > 1 or letter not in counts:
            raise TealError(f"the output subscript {letter} {'repeats' if count > 1 else 'is in no operand'}")
    return inputs, (*before, *unnamed, *after)


def _operand_indices(term: str, number: int, order: int) -> Indices:
    before, ellipsis, after = _split(term)
    spare = order - len(before + after)
    if spare < 0 or (spare and not ellipsis):
        raise TealError(f"operand {number} has {order} axes, but {term!r} names {len(before + after)}")
    return (*before, *_unnamed(spare), *after)


def _split(term: str) -> tuple[str, str, str]:
    before, ellipsis, after = term.partition(_ELLIPSIS)
    for character in before + after:
        if character not in _LETTERS:
            raise TealError(f"expected letters and at most one '...' in {term!r}, but found {character!r}")
    return before, ellipsis, after


def _unnamed(count: int) -> Indices:
    return tuple(f"_{n}" for n in reversed(range(count)))


def broadcast_extents(inputs: Sequence[Indices], shapes: Sequence[tuple[int, ...]]) -> dict[str, int]:
    """The extent of each index. An extent of 1 yields to any other, but not within one operand."""
    extents: dict[str, int] = {}
    sources: dict[str, int] = {}
    for number, (indices, shape) in enumerate(zip(inputs, shapes, strict=True)):
        for index, extent in zip(indices, shape, strict=True):
            name = f"subscript {index}" if index in _LETTERS else "an axis under '...'"
            if (first := shape[indices.index(index)]) != extent:
                raise TealError(f"{name} has the extents {first} and {extent} in operand {number}")
            if extents.get(index, 1) == 1:
                extents[index], sources[index] = extent, number
            elif extent not in (1, extents[index]):
                known = f"{extents[index]} in operand {sources[index]}"
                raise TealError(f"{name} has extent {known}, but {extent} in operand {number}")
    return extents
