"""What a traced function gets in place of each array: it has the operators and methods of one."""

import inspect
import operator
import sys
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import shapes
from teal_xdsl.frontends.arrays.entrywise import applied, broadcast, cast, where
from teal_xdsl.frontends.arrays.graph import Array, axes_of, constant
from teal_xdsl.frontends.arrays.indexing import Item, Key
from teal_xdsl.frontends.tracing import ufuncs
from teal_xdsl.frontends.tracing.trace import MAKE_INSIDE, current_trace
from teal_xdsl.frontends.tracing.values import Value, View, array_of, is_weak, teal_dtype
from teal_xdsl.runtime.array_operators import BINARY_UFUNCS, UNARY_UFUNCS, Traceable
from teal_xdsl.runtime.interop.scipy_matrices import is_scipy_matrix

FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}
"""What stands in for each of NumPy's functions. One may give an `Array` in place of a stand-in."""

_AS_METHODS = [
    "all",
    "any",
    "argmax",
    "argmin",
    "clip",
    "conj",
    "conjugate",
    "copy",
    "cumprod",
    "cumsum",
    "diagonal",
    "dot",
    "max",
    "mean",
    "min",
    "prod",
    "ravel",
    "repeat",
    "round",
    "squeeze",
    "std",
    "sum",
    "swapaxes",
    "take",
    "trace",
    "var",
]
_CONVERSIONS = [
    "toarray",
    "todense",
    "tocsr",
    "tocsc",
    "tocoo",
    "tobsr",
    "todia",
    "tolil",
    "todok",
    "to_numpy",
    "to_scipy",
]


class UntraceableError(TealError, AttributeError):
    pass


class StandIn(Value, Traceable):
    """Formats are the planner's affair, so a sparse operand has the methods of a dense one, and SciPy's."""

    is_matrix = False
    """Whether it stands for one of SciPy's matrices, whose `*` is not entrywise."""
    __hash__ = None  # pyright: ignore[reportAssignmentType]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype.numpy

    @property
    def ndim(self) -> int:
        return self._array.ndim

    @property
    def size(self) -> int:
        return self._array.size

    @property
    def T(self) -> Self:
        return self.transpose()

    @property
    def mT(self) -> Any:
        return np.swapaxes(self, -1, -2)

    @property
    def real(self) -> Self:
        return self._part("real") if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Self:
        return self._part("imag")

    def _part(self, name: str) -> Self:
        return self.viewed(View(partial(applied, name), None))

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(getattr(StandIn, name, None), property):
            raise UntraceableError(f"assigning to .{name} cannot be traced; make a new array")
        super().__setattr__(name, value)

    def __round__(self, digits: int = 0) -> Any:
        return np.round(self, digits)

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[n] for n in range(len(self)))

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"

    def _converted(self, *arguments: object, **options: object) -> Any:
        """To another format, which is the planner's to choose."""
        return self.copy()

    def __getattr__(self, name: str) -> Any:
        if name in _AS_METHODS:
            return partial(getattr(np, name), self)
        if name in _CONVERSIONS:
            return self._converted
        if name in ("multiply", "power", "maximum", "minimum"):
            return partial(getattr(np, name), self)
        raise UntraceableError(
            f".{name} cannot be traced; use NumPy's functions, or use it outside the function"
        )

    def viewed(self, view: View) -> Self:
        seen = type(self)(self._cell, [*self._views, view])
        seen.is_matrix = self.is_matrix
        array_of(seen)  # Mistakes are found at once.
        return seen

    def transpose(self, *axes: Any) -> Self:
        listed = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes
        order = axes_of(tuple(listed), self.ndim) if listed else tuple(reversed(range(self.ndim)))
        back = np.argsort(order).tolist()
        return self.viewed(
            View(lambda a: shapes.transpose(a, order), lambda _, new: shapes.transpose(new, back))
        )

    def reshape(self, *shape: Any, order: str = "C") -> Self:
        sizes = [operator.index(n) for n in (shape[0] if len(shape) == 1 and np.ndim(shape[0]) else shape)]
        if order == "F":
            return self.T.reshape(sizes[::-1]).T
        if order != "C" and self.ndim > 1:
            raise TealError(f"order={order!r} depends on memory that a traced value lacks; use 'C' or 'F'")
        result = self.viewed(
            View(lambda a: shapes.reshape(a, sizes), lambda a, new: shapes.reshape(new, a.shape), True)
        )
        only_ones = [n for n in self.shape if n != 1] == [n for n in result.shape if n != 1]
        return result if only_ones or all(view.is_contiguous for view in self._views) else result.copy()

    def flatten(self, order: str = "C") -> Self:
        return self.reshape(-1, order=order).copy()

    def astype(self, dtype: Any, *, copy: bool = True) -> Self:
        wanted = teal_dtype(dtype)
        return self if not copy and wanted.numpy == self.dtype else type(self)(cast(self._array, wanted))

    def fill(self, value: Any) -> None:
        self[...] = value

    def __getitem__(self, items: Any) -> Self:
        key = _key(items, self)
        if not key.is_basic or not key.shape:
            return type(self)(key.read(self._array))
        cut = [n for n, each in enumerate(key.ranges) if each != range(self.shape[n])]
        is_contiguous = all(key.ranges[n].step == 1 and all(len(r) == 1 for r in key.ranges[:n]) for n in cut)
        return self.viewed(View(key.read, key.written, is_contiguous))

    def __setitem__(self, items: Any, value: Any) -> None:
        old = self._array
        *before, last = typing.cast(Sequence[Any], items if isinstance(items, tuple) and items else [items])
        is_mask = isinstance(last, Value) and array_of(last).dtype is DType.BOOL
        if is_mask and all(isinstance(each, slice) and each == slice(None) for each in before):
            mask, new = array_of(last), array_of(value, old.dtype)
            end = len(before) + mask.ndim
            if mask.shape != old.shape[len(before) : end] or new.ndim > old.ndim - end:
                raise TealError(_BY_MASK)
            mask = shapes.with_axes(mask, [*range(len(before)), *range(end, old.ndim)])
            self._assign(where(mask, broadcast(new, old.shape), old))
        elif not _is_same_view(value, self, key := _key(items, self)):
            self._assign(key.written(old, array_of(value, old.dtype)))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        if method == "at":
            return _apply_at(ufunc, *inputs)
        if method == "__call__":
            function = partial(_call_ufunc, ufunc)
        elif method in ("reduce", "accumulate", "outer"):
            function = partial(getattr(ufuncs, method), ufunc)
        else:
            raise TealError(f"{ufunc.__name__}.{method} cannot be traced")
        return _deliver(_call(ufunc.__name__, function, inputs, options), out and out[0])

    def __array_function__(
        self, function: Any, types: Any, arguments: Sequence[Any], options: Mapping[str, Any]
    ) -> Any:
        name = f"{function.__module__}.{function.__name__}"
        if function not in FUNCTIONS:
            raise TealError(f"{name} cannot be traced; call it outside the function, and pass its result in")
        given = {key: value for key, value in options.items() if key != "out" and value is not np._NoValue}  # pyright: ignore
        return _deliver(_call(name, FUNCTIONS[function], arguments, given), options.get("out"))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        caller = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
        if caller.f_code.co_name == "_matmul_dispatch":  # SciPy yields `@` to what NumPy cannot convert.
            return np.empty((), object)
        raise TealError(
            "NumPy or SciPy asked for the entries of a traced value, which has none yet. To assign into an "
            f"array, {MAKE_INSIDE}. Pass an array that it indexes as an argument. Leave out np.asarray, "
            "write np.stack for np.array, and .astype for np.float32 and the like"
        )

    def __bool__(self) -> NoReturn:
        raise TealError("Python cannot branch on a traced value; use np.where, teal.cond or teal.while_loop")

    def __float__(self) -> NoReturn:
        raise TealError(
            "a traced value is no Python number; use NumPy's functions on it, such as np.sqrt or astype"
        )

    __int__ = __complex__ = __index__ = __float__

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return np.floor_divide(self, other), np.remainder(self, other)

    def call_kernel(self, program: Any, operands: Mapping[str, Any]) -> Any:
        return FUNCTIONS[Traceable.call_kernel](program, operands)


_BY_MASK = (
    "the shape of x[mask] depends on the data; use np.where(mask, x, 0), or assign one value to x[mask]"
)


def _key(items: Any, array: StandIn) -> Key:
    listed: list[Item] = []
    for item in typing.cast(Sequence[Any], items) if isinstance(items, tuple) else [items]:
        if item is None or item is ...:
            listed.append(item)
        elif isinstance(item, slice):
            listed.append(_bounds(typing.cast(Any, item)))
        elif isinstance(item, int | np.integer) and not isinstance(item, bool):
            listed.append(operator.index(typing.cast(Any, item)))
        elif isinstance(item, Value) or hasattr(item, "_storage"):
            if (coordinates := array_of(item)).dtype is DType.BOOL:
                raise TealError(_BY_MASK)
            listed.append(coordinates)
        elif (known := np.asarray(item)).dtype == bool and known.ndim:
            listed += map(array_of, known.nonzero())
        else:
            listed.append(array_of(item if known.size else known.astype(int)))
    return Key(listed, array.shape)


def _bounds(part: Any) -> slice:
    if any(isinstance(each, Value) for each in (part.start, part.stop, part.step)):
        raise TealError("a slice needs Python integers as bounds; index with start + np.arange(length)")
    if part.step == 0:
        raise TealError("the step of a slice cannot be 0")
    return part


def _is_same_view(value: Any, array: StandIn, key: Key) -> bool:
    """After `x[1:] += y`, Python assigns the view that has been changed to itself."""
    if not (isinstance(value, StandIn) and value._cell is array._cell and value._views):  # pyright: ignore[reportPrivateUsage]
        return False
    *earlier, last = value._views  # pyright: ignore[reportPrivateUsage]
    own = getattr(last.read, "__self__", None)
    return earlier == list(array._views) and isinstance(own, Key) and vars(own) == vars(key)  # pyright: ignore[reportPrivateUsage]


def _call_ufunc(ufunc: Any, *inputs: Any, dtype: Any = None) -> Array:
    return ufuncs.call(ufunc, inputs, dtype)


def _call(
    name: str, function: Callable[..., Any], arguments: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        raise TealError(f"{name} cannot be traced with these arguments: {error}") from None
    result = function(*arguments, **options)
    return StandIn(result) if isinstance(result, Array) else result


def _deliver(result: Any, out: Any) -> Any:
    if out is None:
        return result
    if not isinstance(out, StandIn):
        trace, array = current_trace(), out
        if (out := trace.successor(array)) is None:
            if array.base is not None:
                raise TealError(f"a traced value cannot go into part of a NumPy array; {MAKE_INSIDE}")
            out = StandIn(constant(0, teal_dtype(array.dtype), array.shape))
            trace.retire(array, out)
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TealError(f"an array of {out.dtype} cannot hold a result of {result.dtype}; write a = a + b")
    out[...] = result
    return out


def _apply_at(ufunc: Any, array: Any, items: Any, values: Any) -> None:
    if not isinstance(array, StandIn):
        raise TealError(f"{ufunc.__name__}.at cannot change a NumPy array; {MAKE_INSIDE}")
    if ufunc is np.subtract:
        ufunc, values = np.add, np.negative(typing.cast(Any, StandIn(array_of(values))))
    name, _ = ufuncs.associative(ufunc, old := array_of(array), None)
    array._assign(_key(items, array).written(old, array_of(values), name))  # pyright: ignore[reportPrivateUsage]


def _operator(ufunc: Any, is_reflected: bool = False) -> Callable[..., Any]:
    def apply(self: StandIn, *others: Any) -> Any:
        inputs = [*others, self] if is_reflected else [self, *others]
        is_matrix = any(getattr(each, "is_matrix", False) or is_scipy_matrix(each) for each in inputs)
        if is_matrix and (ufunc is np.power or (ufunc is np.multiply and all(map(np.ndim, inputs)))):
            raise TealError(
                "* and ** are not entrywise for SciPy's matrices; write @ or .multiply, or pass an array"
            )
        result = StandIn(ufuncs.call(ufunc, inputs), is_weak=all(map(is_weak, inputs)))
        result.is_matrix = is_matrix and all(getattr(each, "is_matrix", not np.ndim(each)) for each in inputs)
        return result

    return apply


def _in_place(ufunc: Any) -> Callable[..., Any]:
    """NumPy's scalars do not change, so there it makes a new one."""

    def apply(self: StandIn, other: Any) -> Any:
        return ufunc(self, other, out=self) if self.ndim else _operator(ufunc)(self, other)

    return apply


for _name, _ufunc in (BINARY_UFUNCS | UNARY_UFUNCS | {"eq": np.equal, "ne": np.not_equal}).items():
    setattr(StandIn, f"__{_name}__", _operator(_ufunc))
    if hasattr(operator, f"i{_name}"):
        setattr(StandIn, f"__r{_name}__", _operator(_ufunc, is_reflected=True))
        setattr(StandIn, f"__i{_name}__", _in_place(_ufunc))
