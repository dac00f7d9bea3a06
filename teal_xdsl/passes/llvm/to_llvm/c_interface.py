"""The entry point that C calls: `_mlir_ciface_F`.

A memref arrives as a pointer to its descriptor, and a scalar by value. As upstream, a function that returns
a memref or several values stores them through an extra first argument.
"""

from collections.abc import Sequence
from enum import Enum, auto

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    ComplexType,
    DictionaryAttr,
    MemRefType,
    UnitAttr,
    VectorType,
    f32,
    f64,
    i1,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.core.target import Target
from teal_xdsl.ir.entry import C_PREFIX
from teal_xdsl.ir.llvm_builder import Builder, ModuleBuilder
from teal_xdsl.ir.llvm_types import POINTER, flat_types, llvm_type, packed_type
from teal_xdsl.passes.llvm.to_llvm.func import returned_type

_FLOAT_REGISTERS = 8


class _Passing(Enum):
    """How the C ABI passes an argument, where LLVM does not do so by itself."""

    AS_IT_IS = auto()
    DESCRIPTOR = auto()
    ONE_REGISTER = auto()
    """On x86-64, both parts of a `float _Complex`."""
    ON_THE_STACK = auto()
    """On x86-64, a `double _Complex` that finds fewer than two registers free: it is never split."""
    ARRAY = auto()
    """On AArch64, any complex number. LLVM gives an array a register for each part, or none at all."""


def _classify(types: Sequence[Attribute], target: Target) -> list[_Passing]:
    passings: list[_Passing] = []
    free = _FLOAT_REGISTERS
    for type in types:
        passing = _Passing.AS_IT_IS
        if isinstance(type, MemRefType):
            passing = _Passing.DESCRIPTOR
        elif isinstance(type, ComplexType) and target.splits_complex:
            passing = _Passing.ARRAY
        elif type == ComplexType(f64):
            passing, free = (passing, free - 2) if free >= 2 else (_Passing.ON_THE_STACK, free)
        elif type == ComplexType(f32):
            passing, free = _Passing.ONE_REGISTER, free - 1
        elif isinstance(type, AnyFloat | VectorType):
            free -= 1
        passings.append(passing)
    return passings


def _parameter_type(type: Attribute, passing: _Passing) -> Attribute:
    match passing:
        case _Passing.AS_IT_IS:
            return llvm_type(type)
        case _Passing.DESCRIPTOR | _Passing.ON_THE_STACK:
            return POINTER
        case _Passing.ONE_REGISTER:
            return VectorType(f32, [2])
        case _Passing.ARRAY:
            assert isa(type, ComplexType)
            return llvm.LLVMArrayType(2, type.element_type)


def _receive(parameter: SSAValue, type: Attribute, passing: _Passing, build: Builder) -> list[SSAValue]:
    match passing:
        case _Passing.AS_IT_IS:
            return [parameter]
        case _Passing.DESCRIPTOR:
            return build.fields(build.load(packed_type([type]), parameter))
        case _Passing.ONE_REGISTER:
            return [build.struct([build.lane(parameter, 0), build.lane(parameter, 1)])]
        case _Passing.ON_THE_STACK:
            return [build.load(llvm_type(type), parameter)]
        case _Passing.ARRAY:
            slot = build.stack_slot(parameter.type)
            build.store(parameter, slot)
            return [build.load(llvm_type(type), slot)]


def define_c_interface(
    source: func.FuncOp, callee: str, module: ModuleBuilder, target: Target
) -> llvm.FuncOp:
    types, results = source.function_type.inputs.data, source.function_type.outputs.data
    passings, returned = _classify(types, target), returned_type(results)
    result_pointer = [POINTER] if len(flat_types(results)) > 1 else []
    inputs = [*result_pointer, *map(_parameter_type, types, passings)]
    output = None if result_pointer else returned
    if results == (ComplexType(f32),) and not target.splits_complex:
        output = VectorType(f32, [2])

    name = C_PREFIX + source.sym_name.data
    with module.define(name, inputs, output, "external", source.location) as (build, parameters):
        received = zip(parameters[len(result_pointer) :], types, passings, strict=True)
        arguments = [value for argument in received for value in _receive(*argument, build)]
        result = next(iter(build.add(llvm.CallOp(callee, *arguments, return_type=returned)).results), None)
        if result and result_pointer:
            build.store(result, parameters[0], alignment=1)
        elif result and output and output != returned:
            real, imaginary = build.fields(result)
            build.return_(build.with_lane(build.with_lane(build.poison(output), 0, real), 1, imaginary))
        else:
            build.return_(result)

    if _Passing.ON_THE_STACK in passings:
        by_value = DictionaryAttr({"llvm.byval": llvm_type(ComplexType(f64))})
        each = [by_value if passing is _Passing.ON_THE_STACK else DictionaryAttr({}) for passing in passings]
        build.function.arg_attrs = ArrayAttr([DictionaryAttr({})] * len(result_pointer) + each)
    if output == i1:
        build.function.res_attrs = ArrayAttr([DictionaryAttr({"llvm.zeroext": UnitAttr()})])
    return build.function
