"""The values that a level format is written with, so that it reads as formulas on integers and arrays.

The compiler supplies two meanings. In one an `Index` is a value in generated code; in the other it is a NumPy
vector with an entry for each node. So one definition serves kernels and Python alike.
"""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, Protocol


class Index(Protocol):
    """An integer of 64 bits, or what a comparison of two gives. Python's `if` cannot test one."""

    def __add__(self, other: "Integer", /) -> "Index": ...
    def __radd__(self, other: int, /) -> "Index": ...
    def __sub__(self, other: "Integer", /) -> "Index": ...
    def __rsub__(self, other: int, /) -> "Index": ...
    def __mul__(self, other: "Integer", /) -> "Index": ...
    def __rmul__(self, other: int, /) -> "Index": ...
    def __floordiv__(self, other: "Integer", /) -> "Index": ...
    def __mod__(self, other: "Integer", /) -> "Index": ...
    def __lshift__(self, other: "Integer", /) -> "Index": ...
    def __rshift__(self, other: "Integer", /) -> "Index": ...
    def __and__(self, other: "Integer", /) -> "Index": ...
    def __or__(self, other: "Integer", /) -> "Index": ...
    def __lt__(self, other: "Integer", /) -> "Index": ...
    def __le__(self, other: "Integer", /) -> "Index": ...
    def __gt__(self, other: "Integer", /) -> "Index": ...
    def __ge__(self, other: "Integer", /) -> "Index": ...


Integer = Index | int


class IndexArray(Protocol):
    @property
    def size(self) -> Index: ...

    def __getitem__(self, at: Integer, /) -> Index: ...
    def __setitem__(self, at: Integer, value: Integer, /) -> None: ...


class LevelView(ABC):
    """One level of one tensor. Its arrays are attributes, as in `level.positions[parent]`."""

    extent: Any
    """An `Index`: how many coordinates it could hold under one parent."""
    parents: Any
    """An `Index`: how many positions the level above has."""
    nodes: Any
    """An `Index`: while a sequential level without a survey is built, how many nodes it will be given."""

    @abstractmethod
    def __getattr__(self, name: str) -> Any:
        """An `IndexArray`."""

    @abstractmethod
    def select(self, condition: Index, if_true: Integer, if_false: Integer) -> Index: ...

    @abstractmethod
    def allocate(self, name: str, length: Integer, initial: Integer | None = None) -> None:
        """Make one of the level's arrays. Under any other name it is scratch memory, freed afterwards."""

    @abstractmethod
    def each(self, count: Integer) -> AbstractContextManager[Index]:
        """`with level.each(n) as k` does its body for each k below n, all at once."""

    @abstractmethod
    def maximize(self, array: IndexArray, parent: Index, value: Integer) -> None:
        """Raise a parent's entry of an array to at least a value."""

    @abstractmethod
    def running_sum(self, array: IndexArray) -> Index:
        """Replace each entry by the sum of those before it, and give the sum of all."""

    @abstractmethod
    def running_max(self, array: IndexArray) -> Index:
        """Replace each entry by the greatest so far, and give the greatest of all, or 0."""


class Node(Protocol):
    """A coordinate that a level is given to store."""

    @property
    def parent(self) -> Index:
        """Its position in the level above."""
        ...

    @property
    def coordinate(self) -> Index: ...

    @property
    def number(self) -> Index:
        """In a sequential level without a survey, how many nodes come before it."""
        ...

    @property
    def rank(self) -> Index:
        """In a sequential level with a survey, how many come before it under its parent."""
        ...
