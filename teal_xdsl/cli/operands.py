"""Operands from the command line's `NAME=VALUE`: files, numbers, `ones`, `random` and `random:DENSITY`."""

import math
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from teal_xdsl.core.dtypes import DType, Scalar
from teal_xdsl.core.extents import Axis, Requirement, axes_in, evaluate
from teal_xdsl.core.interface import Declaration, Interface
from teal_xdsl.errors import TealError
from teal_xdsl.io.files import as_path, read_with
from teal_xdsl.io.hints import Hints
from teal_xdsl.runtime.tensor import Tensor, from_coo, tensor
from teal_xdsl.runtime.tensors.memory import require_dense, require_memory
from teal_xdsl.runtime.tensors.numbers import as_number, is_lower_kind

MADE_UP = ("ones", "random")


class Program(Protocol):
    interface: Interface

    def error_at(self, name: str, message: str) -> TealError: ...


def make_operands(
    program: Program,
    values: Mapping[str, str],
    hints: Mapping[str, Hints],
    requirements: Callable[[], Iterable[Requirement]],
    load: Callable[[str, str], Any] | None = None,
) -> dict[str, Any]:
    """`load` gives the operand of a name from a path, where another process is to read the files."""
    _check_names(program, values)
    orders, declarations = program.interface.orders, program.interface.declarations
    files = {name: path for name, path in values.items() if not _is_made_up(path)}
    read_once = cache(read_with)
    load = load or (
        lambda name, path: fitted(program, name, read_once(as_path(path), None, hints[name]), path)
    )
    tensors = {name: load(name, path) for name, path in files.items()}
    operands: dict[str, Any] = dict(tensors)
    if len(tensors) == len(values):
        return operands

    axes = {Axis(name, n): extent for name, each in tensors.items() for n, extent in enumerate(each.shape)}
    for name in program.interface.extent_operands:
        if isinstance(extent := _number(values[name]), int):
            axes[Axis(name, 0)] = extent
    _propagate(requirements(), axes)
    for name, value in values.items():
        if name in files:
            continue
        own_axes = [Axis(name, n) for n in range(orders[name])]
        if not all(axis in axes for axis in own_axes):
            example = f"{name}: [{','.join(str(axes.get(axis, 100)) for axis in own_axes)}]"
            message = (
                f"nothing tells the shape of {name}={value}; declare it in the program, as in '{example}'"
            )
            raise program.error_at(name, message)
        shape = tuple(axes[axis] for axis in own_axes)
        try:
            operands[name] = _made_up(name, value, shape, declarations.get(name, Declaration()))
        except TealError as error:
            raise program.error_at(name, f"operand {name}: {error}") from None
    return operands


def _check_names(program: Program, values: Mapping[str, str]) -> None:
    """Before any file is read, which may take a while."""
    interface, expected = program.interface, program.interface.operands
    for name in values:
        if name not in expected:
            hint = f"; to write {name}, use -o {name}=FILE" if name in program.interface.results else ""
            raise TealError(
                f"the program has no operand {name}; it takes {', '.join(expected) or 'none'}{hint}"
            )
    for name in expected:
        if name not in values and (name in interface.extent_operands or name not in interface.defaults):
            ways = f"{name}=10" if name in interface.extent_operands else f"{name}=FILE or {name}=ones"
            raise program.error_at(
                name, f"the operand {name} has no value; {interface.hints.get(name, f'add {ways}')}"
            )


def _is_made_up(value: str) -> bool:
    return value in MADE_UP or value.startswith("random:") or _number(value) is not None


def _number(text: str) -> Scalar | None:
    for parse in (int, float, complex):
        with suppress(ValueError):
            return parse(text)
    return {"true": True, "false": False}.get(text.lower())


def fitted(program: Program, name: str, found: Tensor, path: str) -> Tensor:
    """A file can say neither that it holds a vector nor what its missing entries mean; the program does."""
    order = program.interface.orders[name]
    if found.ndim != order:
        kept = [n for n, extent in enumerate(found.shape) if extent != 1] or [0] * min(order, found.ndim)
        if order > 1 or len(kept) != order:
            raise program.error_at(name, f"{name} has order {order} here, but {path} has shape {found.shape}")
        shape = [found.shape[n] for n in kept]
        if found.format == "dense" or order == 0:
            found = tensor(found.to_numpy().reshape(shape))
        else:
            coords, entries = found.to_coo()
            found = from_coo(coords[kept], entries, shape)
    return with_declared_fill(program, name, found, path, tensor)


def with_declared_fill(
    program: Program, name: str, found: Any, path: str, convert: Callable[..., Any]
) -> Any:
    declaration = program.interface.declarations.get(name, Declaration())
    if declaration.fill is None or found.format == "dense":
        return found
    dtype = DType.from_numpy(found.dtype)
    if declaration.dtype and not is_lower_kind(declaration.dtype, dtype):
        dtype = declaration.dtype
    try:
        return convert(found, dtype=dtype.numpy, fill=declaration.fill)
    except TealError as error:
        raise program.error_at(name, f"{path}: {error}; declare a dtype for {name}, such as f64") from None


def _propagate(requirements: Iterable[Requirement], axes: dict[Axis, int]) -> None:
    """Add each extent that must equal a known one."""
    equalities = [(each.left, each.right) for each in requirements if each.is_equality]
    known = -1
    while known < len(axes):
        known = len(axes)
        for left, right in (*equalities, *(pair[::-1] for pair in equalities)):
            if isinstance(left, Axis) and left not in axes and all(axis in axes for axis in axes_in([right])):
                axes[left] = max(evaluate(right, axes), 0)


def _made_up(name: str, value: str, shape: tuple[int, ...], declaration: Declaration) -> object:
    number = _number(value)
    if number is not None and not shape:
        return number
    dtype = declaration.dtype or (DType.C128 if isinstance(number, complex) else DType.F64)
    random = np.random.default_rng(zlib.crc32(name.encode()))  # the same on every run
    if value.startswith("random:"):
        coordinates = _random_places(random, shape, _density(value))
        values = _random_values(random, coordinates.shape[1:], dtype, least=1)
        return from_coo(coordinates, values, shape, fill=declaration.fill or 0)
    require_dense(shape, dtype.numpy, f"{name}={value}")
    if value == "random":
        return _random_values(random, shape, dtype, least=0)
    return np.full(shape, as_number(1 if number is None else number, dtype, "value"), dtype.numpy)


def _random_values(
    random: np.random.Generator, shape: tuple[int, ...], dtype: DType, least: int
) -> NDArray[Any]:
    if dtype.is_exact:
        return random.integers(least, 2 if dtype is DType.BOOL else 10, size=shape, dtype=dtype.numpy)
    return random.random(shape).astype(dtype.numpy, copy=False)


def _density(value: str) -> float:
    with suppress(ValueError):
        if 0 <= (density := float(value.removeprefix("random:"))) <= 1:
            return density
    raise TealError(f"expected a density from 0 to 1, as in random:0.01, but found {value}")


def _random_places(random: np.random.Generator, shape: tuple[int, ...], density: float) -> NDArray[Any]:
    """Different ones, with a row for each dimension."""
    size = math.prod(shape)
    if not shape or size >= 2**63:
        raise TealError(f"a density needs a shape with from one dimension to 2^63 entries, but it is {shape}")
    count = round(size * density)
    require_memory(8 * count * (len(shape) + 2), f"{count} random entries")
    return np.array(np.unravel_index(random.choice(size, count, replace=False, shuffle=False), shape))
