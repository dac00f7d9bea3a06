"""A call's arguments, as the program declares them."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.extents import MAX_EXTENT, Axis, axes_in, evaluate
from teal_xdsl.core.formats import Format
from teal_xdsl.core.interface import Declaration
from teal_xdsl.core.signature import Signature
from teal_xdsl.errors import TealError, closest
from teal_xdsl.runtime.execution.conversion import convert
from teal_xdsl.runtime.execution.dispatch import Dispatcher, Outputs
from teal_xdsl.runtime.interop.scipy_matrices import format_in_place
from teal_xdsl.runtime.tensor import Tensor, storage_of
from teal_xdsl.runtime.tensors.memory import Array
from teal_xdsl.runtime.tensors.numbers import NATIVE_DTYPES, as_number, describe, is_lower_kind
from teal_xdsl.runtime.tensors.storage import Storage, dense_storage, dense_type

_WEAK_DTYPES: dict[type, DType] = {bool: DType.BOOL, int: DType.I64, float: DType.F64, complex: DType.C128}


def bind_operands(program: Dispatcher, given: Mapping[str, Any], outputs: Outputs = ()) -> list[Storage]:
    """In the order that the compiled function takes them."""
    interface = program.interface
    if set(given) != set(interface.operands):
        given = with_expected_names(program, given)
    operands = {name: _operand(program, name, given[name]) for name in interface.operands if name in given}
    if len(operands) < len(interface.operands):
        axes = {
            Axis(name, n): extent for name, each in operands.items() for n, extent in enumerate(each.shape)
        }
        for name, output in zip(interface.results, outputs, strict=False):
            axes |= {
                Axis(name, n, True): extent for n, extent in enumerate(() if output is None else output.shape)
            }
        for name in (name for name in interface.operands if name not in operands):
            if not axes.keys() >= set(axes_in([interface.defaults[name]])):
                raise _missing(program, name, [])
            operands[name] = _operand(program, name, evaluate(interface.defaults[name], axes))
    return [operands[name] for name in interface.operands]


def _operand(program: Dispatcher, name: str, value: Any) -> Storage:
    interface = program.interface
    try:
        operand = as_operand(value, interface.orders[name], interface.declarations.get(name))
        return _as_extent(operand) if name in interface.extent_operands else operand
    except TealError as error:
        raise program.error_at(name, f"operand {name}: {error}") from None


def _as_extent(operand: Storage) -> Storage:
    """Its value counts as its shape, since the shapes of the results and the choice of code depend on it."""
    value = operand.values.item()
    if not operand.type.dtype.is_integer or not 0 <= value <= MAX_EXTENT:
        raise TealError(f"it is an extent, so it must be an integer from 0 to below 2^62, but it is {value}")
    array = np.array(value, np.int64)
    return Storage(dense_type(array.dtype, ()), (value,), (array,), is_weak=True)


def _missing(program: Dispatcher, name: str, unknown: Sequence[str]) -> TealError:
    hint = program.interface.hints.get(name)
    if name in program.interface.extent_operands:
        hint = f"no operand tells the extent {name}, so pass it, as in {name}=10, or pass out="
    if unknown and (not hint or closest(name, unknown)):
        hint = f"is {closest(name, unknown) or unknown[0]} meant to be {name}?"
    return program.error_at(
        name, f"no value was given for the operand {name}" + (f"; {hint}" if hint else "")
    )


def with_expected_names(program: Dispatcher, given: Mapping[str, Any]) -> dict[str, Any]:
    """Raises an error for a missing or unknown operand."""
    expected = program.interface.operands
    # Python rewrites some letters in keywords, such as the micro sign to a Greek mu.
    as_written = {unicodedata.normalize("NFKC", name): name for name in expected}
    matched = {name if name in expected else as_written.get(name, name): given[name] for name in given}
    unknown = [name for name in matched if name not in expected]
    for name in expected:
        if name not in matched and name not in program.interface.defaults:
            raise _missing(program, name, unknown)
    if unknown and unknown[0] in program.interface.orders:
        message = f"{unknown[0]} is computed, so it is no operand; to store a result in an array, pass out="
        raise program.error_at(unknown[0], message)
    if unknown:
        message = f"the program has no operand {unknown[0]}; it takes {', '.join(expected) or 'none'}"
        is_option = unknown[0] in ("formats", "schedule", "backend")
        raise TealError(message + f"; {unknown[0]}= is an option of compile" * is_option)
    return matched


def as_operand(value: Any, order: int, declaration: Declaration | None) -> Storage:
    kind = value.__class__
    if kind is np.ndarray and value.dtype in NATIVE_DTYPES:
        storage = dense_storage(value)
    elif kind in _WEAK_DTYPES:
        storage = _scalar(value, _WEAK_DTYPES[kind], declaration and declaration.dtype)
    else:
        storage = storage_of(value, (declaration and declaration.format) or format_in_place(value))
    if len(storage.shape) != order:
        found = f"order {len(storage.shape)}, with shape {storage.shape}"
        raise TealError(f"the program uses it with order {order}, but it has {found}")
    if not declaration:
        return storage
    return _as_declared(storage, declaration, isinstance(value, Tensor) or storage.type.fill != 0)


def _scalar(value: Any, dtype: DType, declared: DType | None) -> Storage:
    if declared and not is_lower_kind(declared, dtype):
        return dense_storage(np.array(as_number(value, declared, "value"), declared.numpy))
    if dtype is DType.I64 and not -(2**63) <= value < 2**63:
        if not 0 < value < 2**64:
            raise TealError(f"{describe(value)} does not fit in 64 bits; pass it as a float")
        dtype = DType.U64
    array = np.array(value, dtype.numpy)
    return Storage(dense_type(array.dtype, ()), (), (array,), is_weak=True)


def _as_declared(storage: Storage, declaration: Declaration, knows_its_fill: bool) -> Storage:
    type, dtype, format, fill = storage.type, declaration.dtype, declaration.format, declaration.fill
    if dtype and is_lower_kind(dtype, type.dtype):
        hint = f"cast it in the program with {dtype}(...)"
        raise TealError(f"it is declared {dtype}, which cannot hold the {type.dtype} that was passed; {hint}")
    if knows_its_fill and type.is_sparse and fill is not None:
        own, declared = ((dtype or type.dtype).cast(each) for each in (type.fill, fill))
        if own != declared and (own == own or declared == declared):
            raise TealError(f"it is declared with fill {fill}, but the Tensor has fill {type.fill}")
    if format and format.is_dense and not type.is_sparse:
        format = None  # any strides will do
    return convert(storage, dtype, format, fill)


def bind_outputs(program: Dispatcher, out: object) -> Outputs:
    names, orders = program.interface.results, program.interface.orders
    given = cast(Sequence[object], out) if isinstance(out, tuple) else (out,)
    if len(given) != len(names):
        raise TealError(f"out must have an array for each result ({', '.join(names)}), but has {len(given)}")
    outputs: list[Array | None] = []
    for name, output in zip(names, given, strict=True):
        format = program.interface.declarations.get(name, Declaration()).format
        try:
            outputs.append(None if output is None else _output(output, orders[name], format, outputs))
        except TealError as error:
            raise program.error_at(name, f"out for {name}: {error}") from None
    return outputs


def _output(output: object, order: int, format: Format | None, others: Outputs) -> Array:
    if format and not format.is_dense:
        raise TealError(f"only a dense result can go into an array, but this one is {format}")
    if not isinstance(output, np.ndarray):
        raise TealError(f"expected a NumPy array, but found {describe(output)}")
    array = cast(Array, output)
    if array.ndim != order:
        raise TealError(f"expected order {order}, but found shape {array.shape}")
    if not array.flags.writeable:
        raise TealError("the array is read-only")
    if any(other is not None and np.shares_memory(array, other) for other in others):
        raise TealError("the array overlaps that of another result")
    return array


def check_output_dtypes(program: Dispatcher, signature: Signature, outputs: Outputs) -> None:
    for result, output in zip(signature.results, outputs, strict=False):
        dtype = result.type.dtype.numpy
        if output is None or output.dtype == dtype:
            continue
        if output.dtype.kind not in "biufc" or not np.can_cast(dtype, output.dtype, "same_kind"):
            message = f"out for {result.name}: an array of {output.dtype} cannot hold a result of {dtype}"
            raise program.error_at(result.name, message)
