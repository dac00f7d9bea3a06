"""How a function runs the body of a loop or a branch.

A body takes the arrays and scalars that it owns, the extents of those tensors, and then what it borrows, as a
nest would. It returns a status, and then arrays and scalars for its caller to own.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import IntAttr, TensorType, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.utils.hints import isa

from teal_xdsl.core.signature import Status
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.sparse_tensor import array_types
from teal_xdsl.dialects.types import array_type, memory_type, tensor_type_of
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.ownership import BODY, owned_arguments
from teal_xdsl.passes.memory.convention import Memory
from teal_xdsl.passes.memory.nest_convention import NestConvention, passed_values, type_in_a_register


def owned_types(type: Attribute) -> Sequence[Attribute]:
    if not isa(type, TensorType):
        return [type_in_a_register(type)]
    tensor = tensor_type_of(type)
    return array_types(type) if tensor.is_sparse else [array_type(memory_type(tensor.dtype), tensor.order)]


def given_away(
    build: Builder, values: Sequence[SSAValue], memory: Mapping[SSAValue, Memory]
) -> list[SSAValue]:
    """Each array is copied, and `loop-reuse-memory` drops the copies of those that are not needed again."""
    given: list[SSAValue] = []
    for value in values:
        if isa(value.type, TensorType):
            given += [build.value(loop.CopyOp(array)) for array in memory[value].arrays]
        else:
            given += passed_values(build, [value], memory)
    return given


class BodyConvention(NestConvention):
    def enter(self) -> dict[SSAValue, Memory]:
        owned, arrays = owned_arguments(self.function), dict[SSAValue, list[SSAValue]]()
        for argument in owned:
            if isa(argument.type, TensorType):
                arrays[argument] = [
                    self.add_argument(each, argument.name_hint) for each in owned_types(argument.type)
                ]
            else:
                self.borrow(argument)
        self.function.attributes[BODY] = IntAttr(len(self.block.args) - len(self.old_arguments))
        self.memory |= {tensor: Memory(self.add_extents(tensor), own) for tensor, own in arrays.items()}
        for argument in self.old_arguments[len(owned) :]:
            self.borrow(argument)
        return self.memory

    def place_of_result(
        self, build: Builder, tensor: SSAValue, extents: Sequence[SSAValue]
    ) -> SSAValue | None:
        return None

    def lower_return(self, op: func.ReturnOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        rewriter.replace(
            op, func.ReturnOp(build.constant(Status.OK, i32), *given_away(build, op.operands, self.memory))
        )
