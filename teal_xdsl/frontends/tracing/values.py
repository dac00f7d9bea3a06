"""What a stand-in holds: an array that may be changed in place, or a view of one."""

# A user's values may be anything, and `isinstance` tells nothing of what they hold.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
# pyright: reportUnknownVariableType=false

import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays.entrywise import cast
from teal_xdsl.frontends.arrays.graph import Array, constant, current_scope
from teal_xdsl.frontends.arrays.joining import concatenate
from teal_xdsl.frontends.arrays.shapes import with_axes
from teal_xdsl.frontends.tracing.trace import current_trace


@dataclass(eq=False)
class Cell:
    array: Array
    argument: str | None = None
    """Its name, if it is the caller's."""

    def __post_init__(self) -> None:
        self.scope = current_scope.get()


@dataclass(frozen=True)
class View:
    read: Callable[[Array], Array]
    write: Callable[[Array, Array], Array] | None
    """Takes the whole and the view's new entries, and gives the new whole."""
    is_contiguous: bool = False
    """Whether the view of a contiguous array is, so that NumPy would reshape it without a copy."""


class Value:
    def __init__(self, array: Array | Cell, views: Sequence[View] = (), *, is_weak: bool = False) -> None:
        self._cell, self._views = array if isinstance(array, Cell) else Cell(array), views
        self._is_weak = is_weak
        """Whether it stands for a Python number."""
        self._latest: tuple[Array, Array] | None = None

    @property
    def _array(self) -> Array:
        whole = array = self._cell.array
        if not whole.scope.is_open:
            raise TealError(
                "this value was made inside a loop, a branch or a trace that has ended; return it"
            )
        if not (self._latest and self._latest[0] is whole and self._latest[1].scope.is_open):
            for view in self._views:
                array = view.read(array)
            self._latest = whole, array
        return self._latest[1]

    def _assign(self, new: Array) -> None:
        cell = self._cell
        if cell.argument:
            raise TealError(
                f"a traced function cannot change its argument {cell.argument}; change a copy, and return it"
            )
        if cell.scope is not current_scope.get():
            raise TealError(
                "a loop or a branch cannot change an array from outside; change a copy, and return it"
            )
        wholes = [cell.array]
        for view in self._views[:-1]:
            wholes.append(view.read(wholes[-1]))
        for view, whole in zip(reversed(self._views), reversed(wholes), strict=False):
            if not view.write:
                raise TealError("this view of an array is read-only; change a copy")
            new = view.write(whole, new)
        cell.array = new


def array_of(value: Any, dtype: DType | None = None) -> Array:
    """Anything that NumPy would take as an array."""
    if isinstance(value, Value):
        array = value._array  # pyright: ignore[reportPrivateUsage]
    elif isinstance(value, bool | int | float | complex | np.generic):
        return _constant(value, dtype)
    elif isinstance(value, list | tuple) and _holds_values(value):
        parts = arrays_of(*typing.cast(Sequence[Any], value))
        array = concatenate([with_axes(each, [0]) for each in parts], 0)
    else:
        data = value if hasattr(value, "shape") else np.asarray(value)
        if not isinstance(data, np.ndarray):
            array = current_trace().capture(data)
        elif (successor := current_trace().successor(data)) is None:
            array = current_trace().capture_as_it_is(data)
        else:
            array = array_of(successor)
    return cast(array, dtype or array.dtype)


def _constant(value: Any, dtype: DType | None) -> Array:
    dtype = dtype or teal_dtype(np.asarray(value).dtype)
    if type(value) is int and dtype.is_integer and dtype.cast(value) != value:
        raise TealError(f"the Python integer {value} does not fit {dtype.numpy}")
    return constant(value.item() if isinstance(value, np.generic) else value, dtype)


def _holds_values(items: Any) -> bool:
    return any(
        isinstance(each, Value) or (isinstance(each, list | tuple) and _holds_values(each)) for each in items
    )


def arrays_of(*values: Any) -> list[Array]:
    """With the dtype that they promote to."""
    dtype = teal_dtype(np.result_type(*map(sample_of, values)))
    return [array_of(each, dtype) for each in values]


def is_weak(value: Any) -> bool:
    return type(value) in (int, float, complex) or (isinstance(value, Value) and value._is_weak)  # pyright: ignore[reportPrivateUsage]


def sample_of(value: Any) -> Any:
    """What promotes as the value does: a dtype, or a Python number."""
    if not is_weak(value):
        is_plain = isinstance(value, np.ndarray | np.generic) and not value.dtype.names
        return value.dtype if is_plain else array_of(value).dtype.numpy
    return array_of(value).dtype.cast(0) if isinstance(value, Value) else value


def teal_dtype(given: Any) -> DType:
    """TEAL has no half precision, so what NumPy would compute in it is single."""
    dtype = np.dtype(given)
    if dtype.kind not in "biufc" or dtype.itemsize > (16 if dtype.kind == "c" else 8):
        raise TealError(f"TEAL has no dtype {dtype}")
    return DType.F32 if dtype == np.float16 else DType.from_numpy(dtype)
