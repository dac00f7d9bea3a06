"""Sort entries by their coordinates, in little more memory than they take."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.parallel import map_in_order, map_slices, thread_count

_WORTH_HALVING = 2**19


def is_sorted(keys: Sequence[Array]) -> bool:
    if not keys:
        return True
    if (keys[0][1:] < keys[0][:-1]).any():
        return False
    is_tied = keys[0][1:] == keys[0][:-1]
    for key in keys[1:]:
        if (is_tied & (key[1:] < key[:-1])).any():
            return False
        is_tied &= key[1:] == key[:-1]
    return True


def sort_columns(columns: list[Array]) -> None:
    """By all columns but the last, and stably. Each is replaced in turn, so that the old one can be freed.

    `sort` is several times faster than `argsort`, so it sorts one word for each entry: the leading bits of
    its keys, and then its place. A key that fits in the word is read back from it, which saves a gather.
    """
    place_bits = (len(columns[0]) - 1).bit_length()
    widths = [int(key.max()).bit_length() for key in columns[:-1]]
    shifts = [64 - used for used in accumulate(widths)]
    whole = sum(shift >= place_bits for shift in shifts)
    words = _words(columns[: min(whole + 1, len(widths))], shifts, place_bits)
    columns[:whole] = [np.empty(0, key.dtype) for key in columns[:whole]]
    _sort_on_threads(words)
    if whole < len(widths):
        tied = _tied(words, place_bits)
        places = _field(words[tied], 0, place_bits)
        rest = (key[places] for key in reversed(columns[whole:-1]))
        words[tied] = words[tied[np.lexsort([*rest, words[tied] >> place_bits])]]
    for n in reversed(range(len(columns))):
        if n < whole:
            columns[n] = _extract(words, shifts[n], widths[n], columns[n].dtype)
        else:
            columns[n] = _gather(np.ascontiguousarray(columns[n]), words, place_bits)


def _sort_on_threads(words: Array) -> None:
    """Halve the words around their median until each thread has a part to sort."""

    def halves(part: Array) -> list[Array]:
        part.partition(len(part) // 2)
        return np.split(part, [len(part) // 2])

    parts = [words]
    while 2 * len(parts) <= thread_count() and len(parts[0]) >= _WORTH_HALVING:
        parts = [half for pair in map_in_order(halves, parts) for half in pair]
    list((map_in_order if len(parts) > 1 else map)(np.ndarray.sort, parts))


def _words(keys: list[Array], shifts: list[int], place_bits: int) -> Array:
    words = np.empty(len(keys[0]), np.uint64)

    def fill(part: slice) -> None:
        words[part] = np.arange(part.start, part.stop, dtype=np.uint64)
        for key, shift in zip(keys, shifts, strict=False):
            bits = key[part].astype(np.uint64)
            if shift < place_bits:
                bits >>= place_bits - shift
            bits <<= max(shift, place_bits)
            words[part] |= bits

    map_slices(fill, len(words))
    return words


def _field(words: Array, shift: int, width: int) -> Array:
    return ((words >> shift if shift else words) & (2**width - 1)).view(np.int64)


def _extract(words: Array, shift: int, width: int, dtype: np.dtype[Any]) -> Array:
    result = np.empty(len(words), dtype)
    map_slices(lambda part: np.copyto(result[part], _field(words[part], shift, width), "unsafe"), len(words))
    return result


def _gather(column: Array, words: Array, place_bits: int) -> Array:
    result = np.empty_like(column)

    def fill(part: slice) -> None:
        column.take(_field(words[part], 0, place_bits), out=result[part], mode="clip")

    map_slices(fill, len(words))
    return result


def _tied(words: Array, place_bits: int) -> Array:
    """The places whose key bits equal a neighbour's."""
    before, after = words[:-1], words[1:]
    pairs = map_slices(lambda part: (before[part] ^ after[part]) < 2**place_bits, len(before))
    is_tied = np.concatenate([*pairs, [False]])
    is_tied[1:] |= is_tied[:-1].copy()
    return np.flatnonzero(is_tied)
