"""The graph that array operations build. A node says how to compute one of its entries from its inputs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from math import prod
from types import FrameType
from typing import Protocol

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Extent
from teal_xdsl.core.formulas import Entry
from teal_xdsl.core.terms import Index, Line, Literal, Subscript, Term, Variable
from teal_xdsl.errors import Location, TealError

Shape = tuple[int, ...]
Subscripts = Sequence[Subscript]
Factors = tuple[tuple[int, ...], ...]
"""For each dimension, the extents of the loops that should run over it.

A reshape that joins dimensions keeps their loops apart, so that no subscript has to divide.
"""
ZERO = Subscript(())
_LIBRARIES = ("teal_xdsl", "numpy", "scipy", "contextlib", "functools", "torch")


class Kind(Enum):
    VIEW = auto()
    """Costs nothing, so it is never stored."""
    ENTRYWISE = auto()
    """Stored only if its entries are read more than once."""
    STORED = auto()
    """Has a statement of its own, which the planner may yet inline."""


@dataclass(eq=False)
class Scope:
    """A function that is being traced, or the body of a block in one."""

    arrays: list[Array] = field(default_factory=lambda: [])
    is_open: bool = True


current_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def new_scope() -> Generator[Scope]:
    token = current_scope.set(scope := Scope())
    try:
        yield scope
    finally:
        scope.is_open = False
        current_scope.reset(token)


@dataclass(eq=False)
class Array:
    name: str
    """For its variable."""
    shape: Shape
    dtype: DType
    entry: Callable[[Writer, Subscripts], Entry] | None = None
    kind: Kind = Kind.STORED
    inputs: Sequence[Array] = ()
    reread: Sequence[Array] = ()
    """The inputs of which it reads entries more than once."""
    factors: Factors = ()
    emit: Callable[[Writer], Variable | None] | None = None
    """Writes its lines itself, unless it gives None."""

    def __post_init__(self) -> None:
        scope = current_scope.get()
        assert scope is not None, "arrays are made while a function is traced"
        self.scope, self.location = scope, user_location()
        self.factors = self.factors or tuple(map(whole, self.shape))
        scope.arrays.append(self)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)


class Writer(Protocol):
    """What an `Array` may ask for while its terms are written. `Emitter` says more."""

    draft: Draft

    def at(self, array: Array, subscripts: Subscripts) -> Entry: ...

    def read(
        self, array: Array, subscripts: Subscripts, loose: Sequence[int], outside: Scalar | None = None
    ) -> Entry: ...

    def loops(self, factors: Factors) -> tuple[tuple[Index, ...], list[Subscript]]: ...

    def split(self, subscript: Subscript, extents: Sequence[int]) -> list[Subscript]: ...

    def extent(self, size: int) -> Extent: ...

    def count(self, size: int) -> Term: ...

    def offset(self, size: int) -> Subscript: ...

    def variable(self, array: Array) -> Variable: ...

    def is_sparse(self, array: Array) -> bool: ...

    def body(
        self, scope: Scope, given: Mapping[Array, Variable], outputs: Sequence[Array]
    ) -> tuple[list[Line], list[Variable]]: ...

    def bind(self, arrays: Sequence[Array], variables: Sequence[Variable]) -> None: ...


def whole(extent: int) -> tuple[int, ...]:
    """The factors of a dimension that is not joined. One of extent 1 needs no loop."""
    return () if extent == 1 else (extent,)


def constant(value: Scalar, dtype: DType, shape: Shape = ()) -> Array:
    return Array("constant", shape, dtype, lambda write, at: Entry(Literal(value, dtype)), Kind.VIEW)


def from_coordinates(shape: Shape, dtype: DType, formula: Callable[..., Entry]) -> Array:
    """`formula` takes an i64 for each dimension."""

    def entry(write: Writer, at: Subscripts) -> Entry:
        return formula(*(Entry(each.value) for each in at)).to(dtype)

    return Array("coordinates", shape, dtype, entry, Kind.VIEW)


def axis_of(axis: int, order: int) -> int:
    if not -order <= axis < order:
        raise TealError(f"axis {axis} is out of range for an array of {order} dimensions")
    return axis % order


def axes_of(axes: int | Sequence[int] | None, order: int) -> tuple[int, ...]:
    """None stands for all of them."""
    listed = range(order) if axes is None else axes if isinstance(axes, Sequence) else [axes]
    found = tuple(axis_of(int(axis), order) for axis in listed)
    if len(set(found)) < len(found):
        raise TealError(f"the axes {axes} name a dimension twice")
    return found


def is_library(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES


given_location: ContextVar[Location | None] = ContextVar("location", default=None)
"""Where arrays come from while a model is traced, which has no lines of Python."""


def user_location() -> Location | None:
    if given := given_location.get():
        return given
    frame = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
    while frame and is_library(frame):
        frame = frame.f_back
    return frame and Location(frame.f_code.co_filename, frame.f_lineno, 1)
