"""The C convention of a compiled function, which `model.signature.Signature` describes."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, TensorType, UnitAttr, i32
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Status
from teal_xdsl.dialects import arith, loop, memref
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.sparse_tensor import array_types
from teal_xdsl.dialects.types import array_type, memory_type, register_type, tensor_type_of
from teal_xdsl.ir import entries
from teal_xdsl.ir.analysis import erase_unused, error_at
from teal_xdsl.ir.builder import INDEX, Builder, element_type
from teal_xdsl.ir.hosting import is_hosted
from teal_xdsl.ir.ownership import BODY, is_owned
from teal_xdsl.ir.static_memory import Weight, embedded_in, put_at, weights_symbol
from teal_xdsl.ir.to_terms import signature_of
from teal_xdsl.passes.memory import blocked_layout

C_INTERFACE = "llvm.emit_c_interface"
NEST = "teal.nest"
"""Marks a function that `loop.call` calls, until it has its convention."""


@dataclass(frozen=True)
class Memory:
    shape: Sequence[SSAValue]
    arrays: Sequence[SSAValue]
    """One memref for a dense tensor, with its dimensions in storage order."""


def needs_convention(function: func.FuncOp) -> bool:
    if function.is_declaration or C_INTERFACE in function.attributes or "passthrough" in function.attributes:
        return False
    types = (*function.function_type.inputs, *function.function_type.outputs)
    is_marked = any(mark in function.attributes for mark in (NEST, BODY, SIGNATURE_ATTRIBUTE))
    return is_marked or any(isinstance(type, TensorType) for type in types)


class CallingConvention:
    def __init__(self, function: func.FuncOp, rewriter: PatternRewriter) -> None:
        self.function, self.block = function, function.body.block
        self.old_arguments = self.block.args
        first = next(op for op in self.block.ops if not isinstance(op, arith.ConstantOp))
        rewriter.insertion_point = InsertPoint.before(first)
        self.build = Builder(rewriter)
        self.memory: dict[SSAValue, Memory] = {}
        self.results: list[Memory] = []
        self.signature = signature_of(function)
        assert self.block.last_op is not None
        self.returned = list(self.block.last_op.operands)
        self.blocked: dict[SSAValue, SSAValue] = {}
        """For each plain copy of a tensor, the caller's blocked array."""

    def add_argument(self, type: Attribute, name: str | None) -> SSAValue:
        argument = self.block.insert_arg(type, len(self.block.args))
        argument.name_hint = name
        return argument

    def enter(self) -> dict[SSAValue, Memory]:
        """Add the new arguments, and give the memory of each old one."""
        signature = self.signature
        for value in self.returned:
            is_sparse = tensor_type_of(value.type).is_sparse
            self.results.append(
                Memory([], [self.add_argument(array_type(INDEX), "table")])
                if is_sparse
                else self.dense(value)
            )
        given = iter(signature.given_axes if signature else ())
        _, weights = embedded_in(self.function)
        for argument in self.old_arguments:
            if argument.index in weights:
                self.embedded(argument, weights[argument.index])
            elif signature and argument.type == INDEX:
                axis, names = next(given), [result.name for result in signature.results]
                argument.replace_all_uses_with(self.results[names.index(axis.tensor)].shape[axis.dimension])
            elif not (type := tensor_type_of(argument.type)).order:
                scalar = self.add_argument(register_type(type.dtype), argument.name_hint)
                argument.replace_all_uses_with(entries.convert(self.build, scalar, argument.type))
            else:
                self.memory[argument] = self.sparse(argument) if type.is_sparse else self.dense(argument)
        return self.memory

    def dense(self, tensor: SSAValue) -> Memory:
        build, type = self.build, tensor_type_of(tensor.type)
        element = memory_type(type.dtype)
        if not type.order:
            return Memory([], [self.add_argument(entries.strided_type(element, 0), tensor.name_hint)])
        is_blocked = self.signature is not None and self.signature.is_blocked
        rank = type.order * (2 if is_blocked else 1)
        array = self.add_argument(entries.strided_type(element, rank, unit_stride=False), tensor.name_hint)
        contiguous, extents = entries.with_unit_stride(build, array)
        if is_blocked:
            plain, shape = blocked_layout.new_plain_array(build, contiguous, type.format)
            if tensor in self.old_arguments:
                blocked_layout.copy(build, contiguous, plain, type.format, to_blocks=False)
            self.blocked[plain] = contiguous
            return Memory(shape, [plain])
        contiguous.name_hint = tensor.name_hint
        return Memory(
            [extents[type.format.dimensions.index(dimension)] for dimension in range(type.order)],
            [contiguous],
        )

    def embedded(self, argument: SSAValue, weight: Weight) -> None:
        build, type, arrays = self.build, tensor_type_of(argument.type), list[SSAValue]()
        dtypes = [array.dtype for array in type.arrays()] if type.is_sparse else [type.dtype]
        for dtype, (offset, extents) in zip(dtypes, weight.arrays, strict=True):
            allocation = loop.AllocateOp(
                [*map(build.constant, extents or [1])], array_type(memory_type(dtype), len(extents) or 1)
            )
            put_at(allocation, weights_symbol(self.function.sym_name.data), offset)
            arrays.append(build.value(allocation))
        if type.order:
            self.memory[argument] = Memory([*map(build.constant, weight.shape)], arrays)
        else:
            argument.replace_all_uses_with(
                entries.read_entry(build, arrays[0], [build.constant(0)], type.dtype)
            )

    def sparse(self, tensor: SSAValue) -> Memory:
        type, extents = tensor_type_of(tensor.type), self.add_argument(array_type(INDEX), "shape")
        pairs = zip(array_types(tensor.type), type.arrays(), strict=True)
        arrays = [self.add_argument(memory, array.role) for memory, array in pairs]
        return Memory([self.build.load(extents, dimension) for dimension in range(type.order)], arrays)

    def place_of_result(
        self, build: Builder, tensor: SSAValue, extents: Sequence[SSAValue]
    ) -> SSAValue | None:
        """The caller's memory for a dense result, checked as soon as the extents are known."""
        if not extents or tensor not in self.returned:
            return None
        place = self.results[self.returned.index(tensor)]
        early, needed = tensor.owner, {*extents, *place.arrays}
        assert isinstance(early, Operation)
        while (before := early.prev_op) is not None and needed.isdisjoint(before.results):
            early = before
        with build.at(InsertPoint.before(early)):
            agree = [build.compare("eq", *pair) for pair in zip(extents, place.shape, strict=True)]
            build.insert(loop.CheckOp(build.all(*agree), Status.EXTENTS_DISAGREE))
        return place.arrays[0]

    def lower_return(self, op: func.ReturnOp, rewriter: PatternRewriter) -> None:
        build = Builder(rewriter)
        for value, place in zip(op.operands, self.results, strict=True):
            type, (destination,) = tensor_type_of(value.type), place.arrays
            if not type.order:
                entries.update_entry(build, "assign", destination, [], value)
            elif type.is_sparse:
                self.hand_over(build, self.memory[value], destination)
            elif self.memory[value].arrays[0] is not destination:
                raise error_at(op, "expected each result to be a buffer of its own; run teal-plan first")
            elif destination in self.blocked:
                blocked_layout.copy(
                    build, self.blocked[destination], destination, type.format, to_blocks=True
                )
        rewriter.replace(op, func.ReturnOp(build.constant(Status.OK, i32)))

    def hand_over(self, build: Builder, memory: Memory, table: SSAValue) -> None:
        lent = [
            array for array in memory.arrays if isinstance(array.owner, Block) and is_hosted(self.function)
        ]
        own = iter(self.let_escape(build, [array for array in memory.arrays if array not in lent]))
        fields = list(memory.shape)
        for array in memory.arrays:
            # Python can keep an operand's array alive. A length of -1 - n tells it to.
            length = build.sub(-1, build.length(array)) if array in lent else build.length(array)
            address = build.value(
                memref.ExtractAlignedPointerAsIndexOp(array if array in lent else next(own))
            )
            fields += [address, length]
        for number, field in enumerate(fields):
            build.store(field, table, number)

    def let_escape(self, build: Builder, arrays: Sequence[SSAValue]) -> list[SSAValue]:
        """For the caller to free. An array that another tensor has too is copied."""
        given: list[SSAValue] = []
        for array in arrays:
            owner = array.owner
            if not (isinstance(owner, Operation) and is_owned(array) and set(owner.results) <= set(arrays)):
                extents = [build.length(array)]
                copy = entries.allocate(build, element_type(array.type), *extents, name="copy")
                entries.copy(build, array, copy, extents)
                array = copy
            given.append(array)
        for owner in dict.fromkeys(array.owner for array in given):
            assert isinstance(owner, Operation)
            Mark.ESCAPES.put(owner)
        return given

    def leave(self) -> None:
        self.drop_old_arguments()
        self.function.attributes[C_INTERFACE] = UnitAttr()

    def drop_old_arguments(self) -> None:
        erase_unused(self.function)
        for argument in self.old_arguments:
            self.block.erase_arg(argument)
        assert self.block.last_op is not None
        outputs = self.block.last_op.operand_types
        self.function.function_type = FunctionType.from_lists(self.block.arg_types, outputs)
