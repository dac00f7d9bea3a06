"""How a function calls a nest that `loop-outline-nests` has given a function of its own.

A tensor is passed as its extents and its arrays, and nothing is checked again. The memory for a dense result
comes first. The nest returns a status, and then the arrays of a sparse result.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, TensorType, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.utils.hints import isa

from teal_xdsl.core.signature import Status
from teal_xdsl.dialects import memref
from teal_xdsl.dialects.sparse_tensor import array_types
from teal_xdsl.dialects.types import dtype_of, memory_type, register_type, tensor_type_of
from teal_xdsl.ir import entries
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.functions import set_inlined
from teal_xdsl.passes.memory.convention import NEST, CallingConvention, Memory


def _types_of_arrays(tensor: Attribute) -> Sequence[Attribute]:
    type = tensor_type_of(tensor)
    return (
        array_types(tensor) if type.is_sparse else [entries.strided_type(memory_type(type.dtype), type.order)]
    )


def type_in_a_register(type: Attribute) -> Attribute:
    return type if type == INDEX or isa(type, MemRefType) else register_type(dtype_of(type))


def passed_arrays(build: Builder, tensor: Attribute, arrays: Sequence[SSAValue]) -> list[SSAValue]:
    pairs = zip(arrays, _types_of_arrays(tensor), strict=True)
    return [array if array.type == type else build.value(memref.CastOp(array, type)) for array, type in pairs]


def passed_values(
    build: Builder, values: Sequence[SSAValue], memory: Mapping[SSAValue, Memory]
) -> list[SSAValue]:
    passed: list[SSAValue] = []
    for value in values:
        if isa(value.type, TensorType):
            passed += [*memory[value].shape, *passed_arrays(build, value.type, memory[value].arrays)]
        else:
            passed.append(entries.convert(build, value, type_in_a_register(value.type)))
    return passed


class NestConvention(CallingConvention):
    def enter(self) -> dict[SSAValue, Memory]:
        (result,) = self.returned
        if not tensor_type_of(result.type).is_sparse:
            self.results.append(Memory([], self.add_arrays(result)))
        for argument in self.old_arguments:
            self.borrow(argument)
        return self.memory

    def borrow(self, argument: SSAValue) -> None:
        if isa(argument.type, TensorType):
            self.memory[argument] = Memory(self.add_extents(argument), self.add_arrays(argument))
        else:
            scalar = self.add_argument(type_in_a_register(argument.type), argument.name_hint)
            argument.replace_all_uses_with(entries.convert(self.build, scalar, argument.type))

    def add_extents(self, tensor: SSAValue) -> list[SSAValue]:
        return [self.add_argument(INDEX, "extent") for _ in range(tensor_type_of(tensor.type).order)]

    def add_arrays(self, tensor: SSAValue) -> list[SSAValue]:
        return [self.add_argument(type, tensor.name_hint) for type in _types_of_arrays(tensor.type)]

    def place_of_result(
        self, build: Builder, tensor: SSAValue, extents: Sequence[SSAValue]
    ) -> SSAValue | None:
        return self.results[0].arrays[0] if extents and tensor in self.returned else None

    def lower_return(self, op: func.ReturnOp, rewriter: PatternRewriter) -> None:
        build, (value,) = Builder(rewriter), op.operands
        arrays: Sequence[SSAValue] = []
        if tensor_type_of(value.type).is_sparse:
            arrays = self.let_escape(build, self.memory[value].arrays)
        elif not isinstance(value.type, TensorType):
            entries.update_entry(build, "assign", self.results[0].arrays[0], [], value)
        rewriter.replace(op, func.ReturnOp(build.constant(Status.OK, i32), *arrays))

    def leave(self) -> None:
        self.drop_old_arguments()
        self.function.attributes.pop(NEST, None)
        set_inlined(self.function, False)
