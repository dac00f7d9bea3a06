"""A kernel that is called inside a traced function becomes part of its program."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from teal_xdsl.core import terms
from teal_xdsl.core.extents import Axis, evaluate
from teal_xdsl.core.interface import Declaration
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Literal
from teal_xdsl.frontends.arrays import blocks
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.values import array_of, is_weak
from teal_xdsl.runtime.array_operators import Traceable
from teal_xdsl.runtime.calling.operands import with_expected_names
from teal_xdsl.runtime.execution.dispatch import Dispatcher
from teal_xdsl.runtime.tensors.numbers import is_lower_kind


def _call(program: Dispatcher, given: Mapping[str, Any]) -> Any:
    interface, given = program.interface, with_expected_names(program, given)
    arrays = {name: array_of(value) for name, value in given.items()}
    axes = {Axis(name, n): size for name, each in arrays.items() for n, size in enumerate(each.shape)}
    for name in interface.operands:
        if name in interface.extent_operands:
            if not isinstance(given.get(name), int):
                raise program.error_at(
                    name, f"in a traced function the extent {name} must be a Python integer"
                )
            axes[Axis(name, 0)] = given[name]
        elif name in arrays and arrays[name].ndim != interface.orders[name]:
            message = f"the program uses it with order {interface.orders[name]}, not {arrays[name].ndim}"
            raise program.error_at(name, f"operand {name}: {message}")
    for name in (name for name in interface.operands if name not in given):
        given[name] = evaluate(interface.defaults[name], axes)
        arrays[name] = array_of(given[name])
    weak = {name for name, value in given.items() if is_weak(value)}

    def program_for(types: Mapping[str, TensorType]) -> terms.Program:
        declared = {name: _as_declared(program, name, type) for name, type in types.items()}
        typed = program.checked.specialize(
            declared, weak=weak, given=set(), index_bits=32, ahead_of_time=False
        )
        typed.check_shapes(axes)
        return typed.program

    results = tuple(map(StandIn, blocks.embedded(program_for, arrays, axes)))
    return results[0] if len(results) == 1 else results


def _as_declared(program: Dispatcher, name: str, type: TensorType) -> TensorType:
    declared = program.interface.declarations.get(name, Declaration())
    if declared.dtype and is_lower_kind(declared.dtype, type.dtype):
        raise program.error_at(
            name, f"operand {name}: it is declared {declared.dtype}, which cannot hold {type.dtype}"
        )
    if (
        type.is_sparse
        and declared.fill is not None
        and Literal(declared.fill, type.dtype) != Literal(type.fill, type.dtype)
    ):
        message = (
            f"it is declared with fill {declared.fill}, so in a traced function pass a Tensor with that fill"
        )
        raise program.error_at(name, f"operand {name}: {message}")
    fill = type.fill if declared.fill is None else declared.fill
    return replace(type, dtype=declared.dtype or type.dtype, format=declared.format or type.format, fill=fill)


FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {Traceable.call_kernel: _call}
