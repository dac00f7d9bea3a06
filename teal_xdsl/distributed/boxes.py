"""TENLab's boxes as plain data, and back. What is shared stays shared, and cycles stay cycles."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from teal_xdsl.backend.loader import LoadedObject
from teal_xdsl.frontends.tenlab.report import ALLOCATE_SYMBOL, RELEASE_SYMBOL
from teal_xdsl.frontends.tenlab.types import Kind
from teal_xdsl.runtime.tensors.memory import Array


class _Header(ctypes.Structure):
    """As `tenlab.support.boxes.Box` lays it out. The extents follow."""

    _fields_ = tuple(
        (name, ctypes.c_int64) for name in ("references", "kind", "rank", "size", "data", "previous", "next")
    )


@dataclass(frozen=True)
class Node:
    kind: Kind
    extents: tuple[int, ...]
    entries: Array
    """The bits of its numbers, the bytes of a string, or the numbers of a var-tensor's boxes."""


@dataclass(frozen=True)
class Change:
    """Entries that a map block has assigned in a box that it was given."""

    box: int
    places: Array
    entries: Array


class Heap:
    """Numbers the boxes of a running program as it meets them, and holds on to each until it is closed."""

    def __init__(self, program: LoadedObject, strings: dict[bytes, bytes]) -> None:
        """A box does not own its characters: `strings` must last as long as the program."""
        words = [ctypes.c_int64] * 2 + [ctypes.c_void_p] * 2
        self._allocate = ctypes.CFUNCTYPE(None, *words)(program.address(ALLOCATE_SYMBOL))
        self.release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(program.address(RELEASE_SYMBOL))
        self._strings = strings
        self.boxes: list[int] = []
        self._numbers: dict[int, int] = {}

    def close(self, kept: int = 0) -> None:
        """Let go of all but the first boxes."""
        while len(self.boxes) > kept:
            self._numbers.pop(box := self.boxes.pop(), None)
            self.release(box)

    def number(self, box: int) -> int:
        if box not in self._numbers:
            self._add(retained(box))
        return self._numbers[box]

    def _add(self, box: int) -> None:
        self._numbers.setdefault(box, len(self.boxes))
        self.boxes.append(box)

    def read(self) -> list[Node]:
        """The boxes met so far, and all that they lead to."""
        nodes: list[Node] = []
        while len(nodes) < len(self.boxes):
            box = self.boxes[len(nodes)]
            header, entries = _Header.from_address(box), _entries(box)
            extents = tuple((ctypes.c_int64 * header.rank).from_address(box + ctypes.sizeof(_Header)))
            if header.kind == Kind.VAR:
                entries = np.array([self.number(item) for item in entries.tolist()], np.int64)
            elif header.kind == Kind.STRING:
                entries = np.frombuffer(ctypes.string_at(*entries.tolist()), np.uint8)
            nodes.append(Node(Kind(header.kind), extents, entries.copy()))
        return nodes

    def write(self, nodes: Sequence[Node]) -> None:
        """New boxes, which take the next numbers."""
        first = len(self.boxes)
        for node in nodes:
            extents, box = (2,) if node.kind == Kind.STRING else node.extents, ctypes.c_int64()
            self._allocate(
                node.kind, len(extents), (ctypes.c_int64 * len(extents))(*extents), ctypes.byref(box)
            )
            if not box.value:
                raise MemoryError("a value of a map block does not fit in memory")
            self._add(box.value)
        for node, box in zip(nodes, self.boxes[first:], strict=True):
            if node.kind == Kind.STRING:
                text = self._strings.setdefault(node.entries.tobytes(), node.entries.tobytes())
                _Header.from_address(box).rank = 0
                _entries(box)[:] = np.frombuffer(text, np.uint8).ctypes.data, len(text)
            else:
                _entries(box)[:] = self._links(node.entries) if node.kind == Kind.VAR else node.entries

    def apply(self, change: Change) -> None:
        entries = _entries(box := self.boxes[change.box])
        if _Header.from_address(box).kind != Kind.VAR:
            entries[change.places] = change.entries
            return
        old, entries[change.places] = entries[change.places].tolist(), self._links(change.entries)
        for item in old:
            self.release(item)

    def _links(self, numbers: Array) -> list[int]:
        listed: list[int] = numbers.tolist()
        return [retained(self.boxes[number]) for number in listed]


def retained(box: int) -> int:
    """The program is waiting for its host, so no other thread counts."""
    header = _Header.from_address(box)
    header.references += header.kind != Kind.NIL
    return box


def _entries(box: int) -> Array:
    header = _Header.from_address(box)
    entry = ctypes.c_int32 if header.kind == Kind.INT else ctypes.c_int64
    return (
        np.frombuffer((entry * header.size).from_address(header.data), entry)
        if header.size
        else np.empty(0, entry)
    )


def changes(before: Sequence[Node], after: Sequence[Node]) -> list[Change]:
    found: list[Change] = []
    for box, (old, new) in enumerate(zip(before, after, strict=False)):
        if (places := np.flatnonzero(old.entries != new.entries)).size:
            found.append(Change(box, places, new.entries[places]))
    return found
