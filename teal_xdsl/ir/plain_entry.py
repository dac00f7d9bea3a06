"""Calling a function on memrefs and scalars that has no signature, such as one written by hand.

Its arguments are the operands arg0, arg1, and so on. Its results are the arguments that it may write to,
under the same names, and the numbers that it returns. A wrapper gives it TEAL's convention:

    func.func @f(%a: memref<?xf64>, %b: memref<?xf64>) -> f64      which writes to %b
    gets   func.func @entry(%b_out, %result0, %a, %b) -> i32       which copies %b, and passes the copy
"""

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StridedLayoutAttr,
    StringAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.traits import MemoryEffectKind, get_effects
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from teal_xdsl.core.extents import Axis
from teal_xdsl.core.formats import Format
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Parameter, Signature, Status
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import memref
from teal_xdsl.dialects.types import array_type, dtype_of
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.ir.builder import INDEX, Builder

_READERS = (
    "memref.dim",
    "memref.load",
    "memref.prefetch",
    "vector.load",
    "vector.maskedload",
    "vector.transfer_read",
)


def wrap(module: ModuleOp, function: func.FuncOp, name: str) -> func.FuncOp:
    """Add a function of this name that has a signature, and calls `function`."""
    arguments, returned = function.body.blocks[0].args, function.function_type.outputs.data
    written = [each for each in arguments if _may_be_written(each)]
    has_status = bool(written) and returned == (i32,)
    numbers = () if has_status else returned
    if any(isa(type, MemRefType) for type in numbers) or not (written or numbers):
        raise error_at(function, "expected a function that writes to an argument, or returns numbers")
    operands = [_parameter(function, f"arg{each.index}", each.type) for each in arguments]
    results = [operands[each.index] for each in written]
    results += [_parameter(function, f"result{n}", type) for n, type in enumerate(numbers)]

    inputs = [*(each.type for each in written), *(array_type(type, 0) for type in numbers)]
    wrapper = func.FuncOp(name, ([*inputs, *(each.type for each in arguments)], [i32]))
    wrapper.attributes[SIGNATURE_ATTRIBUTE] = StringAttr(Signature(tuple(results), tuple(operands)).to_text())
    build, passed = Builder(InsertPoint.at_end(wrapper.body.block)), list(wrapper.args[len(results) :])
    for argument, copy in zip(written, wrapper.args, strict=False):
        _copy(build, passed[argument.index], copy, [])
        passed[argument.index] = copy
    call = build.insert(func.CallOp(function.sym_name.data, passed, returned))
    for value, place in zip(call.results, wrapper.args[len(written) : len(results)], strict=False):
        build.insert(memref.StoreOp.get(value, place, []))
    build.insert(func.ReturnOp(call.results[0] if has_status else build.constant(Status.OK, i32)))
    module.body.block.add_op(wrapper)
    return wrapper


def _parameter(function: func.FuncOp, name: str, type: Attribute) -> Parameter:
    element, extents = (type.element_type, type.get_shape()) if isa(type, MemRefType) else (type, ())
    if isa(type, MemRefType) and not (extents and _takes_any_array(type)):
        raise error_at(function, f"without a {SIGNATURE_ATTRIBUTE}, {name} cannot be of type {type}")
    try:
        dtype = dtype_of(i64 if element == INDEX else element)
    except VerifyException as error:
        raise error_at(function, f"{name}: {error}") from None
    shape = tuple(Axis(name, n) if extent == DYNAMIC_INDEX else extent for n, extent in enumerate(extents))
    return Parameter(name, TensorType(dtype, Format.dense(len(shape))), shape)


def _takes_any_array(type: MemRefType) -> bool:
    if isinstance(layout := type.layout, StridedLayoutAttr):
        *outer, last = layout.get_strides()
        return layout.get_offset() in (None, 0) and last in (None, 1) and set(outer) <= {None}
    return isinstance(layout, NoneAttr)


def _may_be_written(value: SSAValue) -> bool:
    """Through a view as well. An op that does not state its effects is taken to write."""
    for user in (use.operation for use in value.uses if isa(value.type, MemRefType)):
        effects = get_effects(user)
        may_write = effects is None or any(each.kind is MemoryEffectKind.WRITE for each in effects)
        is_passed_on = bool(user.regions or user.successors) or user.name.endswith(".yield")
        if (
            (may_write and user.name not in _READERS)
            or is_passed_on
            or any(map(_may_be_written, user.results))
        ):
            return True
    return False


def _copy(build: Builder, source: SSAValue, target: SSAValue, indices: list[SSAValue]) -> None:
    if len(indices) == SSAValue.get(source, type=MemRefType).type.get_num_dims():
        build.insert(memref.StoreOp.get(build.value(memref.LoadOp.get(source, indices)), target, indices))
        return
    body = Block([scf.YieldOp()], arg_types=[INDEX])
    build.insert(
        scf.ForOp(build.constant(0), build.length(source, len(indices)), build.constant(1), [], body)
    )
    with build.at(InsertPoint.at_start(body)):
        _copy(build, source, target, [*indices, body.args[0]])
