"""Repeats a call in a few lines of Python, where its arguments look like those of an earlier one.

A key holds all that the checks and the choice of code depend on: classes, dtypes, shapes, strides and so on.
What a key cannot hold is checked every time: SciPy's indices, and whether `out` overlaps an operand.
Anything unusual is left to the general path, which alone converts operands and raises errors.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.dispatch import MAX_CALLS, Dispatcher, Outputs, Shortcut
from teal_xdsl.runtime.execution.index_check import is_canonical
from teal_xdsl.runtime.interop.scipy_matrices import is_scipy
from teal_xdsl.runtime.tensor import Tensor, storage_of, wrap_result
from teal_xdsl.runtime.tensors.memory import Array, address_of
from teal_xdsl.runtime.tensors.statistics import SKEWS
from teal_xdsl.runtime.tensors.storage import Storage, index_vector

_Indices = tuple[Array, Array, int]
"""The positions and coordinates of a SciPy matrix, and the extent that bounds the coordinates."""

_SCALARS: dict[type, Any] = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}
_compressed_axes: dict[type, int] = {}
"""For SciPy's CSR and CSC classes, as calls bring them."""


def take_shortcut(program: Dispatcher, out: Any, operands: Mapping[str, Any]) -> Any:
    """What the call returns, or None if it has to take the general path."""
    key, arguments, matrices = _recognize(program, out, operands)
    shortcut = program.shortcuts.get(key)
    if shortcut is None or (matrices and not all(map(_is_sound, matrices))):
        return None
    if out is not None:
        for argument in arguments:
            if np.may_share_memory(out, argument):
                return None
    if shortcut.plain_result:
        array = shortcut.plain_result.allocate() if out is None else out
        return None if shortcut.routine.call(array, *arguments) else array
    written = [result.allocate() for result in shortcut.results]
    if shortcut.routine.call(*written, *arguments):
        return None
    tensors = [value._storage for value in operands.values() if value.__class__ is Tensor]
    if len(written) == 1:
        return wrap_result(shortcut.results[0].collect(written[0], tensors))
    pairs = zip(shortcut.results, written, strict=True)
    return tuple(wrap_result(result.collect(array, tensors)) for result, array in pairs)


def direct_call(
    program: Dispatcher, operands: Mapping[str, Any], names: Sequence[str]
) -> Callable[[Sequence[Array]], Any] | None:
    """A shortcut with one dense result, for a caller that recognizes its arrays itself.

    It takes them in the order of `names`, and gives None where the general path must word an error.
    """
    key, arguments, _ = _recognize(program, None, operands)
    shortcut, needed = program.shortcuts.get(key), program.interface.operands
    if not shortcut or len(shortcut.results) != 1 or shortcut.results[0].is_sparse:
        return None
    if not all(
        name in names and operands[name] is each for name, each in zip(needed, arguments, strict=False)
    ):
        return None
    routine, (result,), places = shortcut.routine, shortcut.results, [*map(names.index, needed)]

    def call(arrays: Sequence[Array]) -> Any:
        if routine.call(written := result.allocate(), *map(arrays.__getitem__, places)):
            return None
        return result.collect(written) if result.shape else written[0]

    return call


def _recognize(
    program: Dispatcher, out: Any, operands: Mapping[str, Any]
) -> tuple[Hashable, list[Any], list[_Indices]]:
    """A key, which is None for an unusual call, the function's arguments, and the indices to check.

    It is all in one function because a call of a helper would cost as much as a small kernel.
    """
    key: list[Hashable] = [len(operands)]
    arguments: list[Any] = []
    matrices: list[_Indices] = []
    for name in program.interface.operands:
        value: Any = operands.get(name)
        kind: type = value.__class__
        if kind is np.ndarray and name not in program.interface.extent_operands:
            flags = value.flags
            key.append((value.dtype, value.shape, value.strides, flags.aligned))
            arguments.append(value.T if flags.fnc else value)
        elif kind is Tensor:
            storage = value._storage
            key += storage.key, storage.skew
            arguments += storage.arguments
        elif kind in _compressed_axes:
            shape, arrays = value.shape, (value.indptr, value.indices, value.data)
            key += kind, shape, SKEWS.get(id(arrays[1]))
            for array in arrays:
                if array.__class__ is not np.ndarray:
                    return None, [], []
                key.append((array.dtype, array.shape, array.strides, array.flags.aligned))
            arguments += index_vector(shape), *arrays
            matrices.append((arrays[0], arrays[1], shape[_compressed_axes[kind]]))
        elif kind in _SCALARS and (kind is not int or -(2**63) <= value < 2**63):
            key.append((kind, value) if name in program.interface.extent_operands else kind)
            arguments.append(_SCALARS[kind](value))
        elif issubclass(kind, np.number):
            key.append((value.dtype, value) if name in program.interface.extent_operands else value.dtype)
            arguments.append(value)
        else:
            return None, [], []
    if out is not None:
        if out.__class__ is not np.ndarray:
            return None, [], []
        key.append((out.dtype, out.shape, out.flags.carray))
    return tuple(key), arguments, matrices


def _is_sound(indices: _Indices) -> bool:
    positions, coordinates, _ = indices
    try:
        return positions.item(0) == 0 and positions.item(-1) == len(coordinates) and is_canonical(*indices)
    except TealError:
        return False


def remember_call(
    program: Dispatcher, out: Any, operands: Mapping[str, Any], bound: Sequence[Storage], outputs: Outputs
) -> None:
    """Make a shortcut from a call that succeeded, if the general path passed everything just as it came."""
    for value in filter(is_scipy, operands.values()):
        if value.format in ("csr", "csc"):
            _compressed_axes[value.__class__] = -1 if value.format == "csr" else 0
    key, arguments, _ = _recognize(program, out, operands)
    if key is None or key in program.shortcuts:
        return
    call = program.call_for(bound, outputs)
    tensors = [storage_of(value) for value in operands.values() if isinstance(value, Tensor)]
    if call.variant.narrowings:
        return
    passed = [array for operand in bound for array in operand.arguments]
    if len(passed) != len(arguments) or not all(map(_is_same, passed, arguments)):
        return
    plain = call.results[0] if len(call.results) == 1 and call.results[0].is_plain else None
    if out is not None and not (outputs and plain and plain.within(out) is not None):
        return
    if len(program.shortcuts) >= MAX_CALLS:
        program.shortcuts.clear()
    routine = call.routine or call.variant.routine(bound)
    if not routine.copies:  # Those are for operands so large that the general path does not count.
        program.shortcuts[key] = Shortcut(routine, call.results, plain, [each.type for each in tensors])


def _is_same(passed: Array, argument: Any) -> bool:
    if passed is argument:
        return True
    if (passed.dtype, passed.shape, passed.strides) != (argument.dtype, argument.shape, argument.strides):
        return False
    return isinstance(argument, np.generic) or address_of(passed) == address_of(argument)
