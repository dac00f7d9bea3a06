"""Sort entries by their coordinates, in little more memory than they take."""

from collections.abc import Sequence

import numpy as np

from teal_xdsl.runtime.memory import Array
from teal_xdsl.runtime.parallel import map_slices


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
    """By all columns but the last, and stably. Each is replaced in turn, so that the old one can be freed."""
    order = _sorting_order(columns[:-1])
    for n in range(len(columns)):
        columns[n] = _gather(columns[n], order)


def _gather(column: Array, order: Array) -> Array:
    column, result = np.ascontiguousarray(column), np.empty(len(order), column.dtype)
    map_slices(lambda part: column.take(order[part], out=result[part], mode="clip"), len(order))
    return result


def _sorting_order(keys: Sequence[Array]) -> Array:
    """`sort` is several times faster than `argsort`, so it sorts words of leading key bits and a place."""
    count = len(keys[0])
    place_bits = (count - 1).bit_length()
    widths = [int(key.max()).bit_length() for key in keys]
    words = np.empty(count, np.uint64)

    def make_words(part: slice) -> None:
        word, room = np.arange(part.start, part.stop, dtype=np.uint64), 64
        for key, width in zip(keys, widths, strict=True):
            if kept := min(width, room - place_bits):
                room -= kept
                bits = key[part].astype(np.uint64)
                bits >>= width - kept
                bits <<= room
                word |= bits
        words[part] = word

    map_slices(make_words, count)
    words.sort()
    tied = _tied(words, place_bits) if sum(widths) + place_bits > 64 else np.empty(0, np.intp)
    words &= 2**place_bits - 1
    order = words.astype(np.uint32) if place_bits <= 32 else words.view(np.int64)
    entries = order[tied]
    order[tied] = entries[np.lexsort([key[entries] for key in reversed(keys)])]
    return order


def _tied(words: Array, place_bits: int) -> Array:
    """The places whose key bits equal a neighbour's."""
    before, after = words[:-1], words[1:]
    pairs = map_slices(lambda part: (before[part] ^ after[part]) < 2**place_bits, len(before))
    is_tied = np.concatenate([*pairs, [False]])
    is_tied[1:] |= is_tied[:-1].copy()
    return np.flatnonzero(is_tied)
