"""func and cf to llvm: calls, returns and branches, across which a memref travels as its fields."""

from collections.abc import Sequence

from xdsl.dialects import cf, func, llvm
from xdsl.dialects.builtin import MemRefType, UnrealizedConversionCastOp
from xdsl.ir import Attribute

from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_types import POINTER, flat_types, packed_type
from teal_xdsl.passes.llvm.to_llvm.context import load_context, store_context
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Pattern, Translated


def returned_type(results: Sequence[Attribute]) -> Attribute | None:
    """An LLVM function returns at most one value, so several become a struct."""
    flat = flat_types(results)
    return packed_type(results) if len(flat) > 1 else next(iter(flat), None)


def _lower_call(op: func.CallOp, build: Conversion) -> Sequence[Translated]:
    name, type = op.callee.string_value(), returned_type(op.result_types)
    call = build.add(
        llvm.CallOp(build.renamed.get(name, name), *build.flatten(op.arguments), return_type=type)
    )
    is_packed = len(flat_types(op.result_types)) > 1
    return build.unflatten(op.result_types, build.fields(call.results[0]) if is_packed else call.results)


def _lower_return(op: func.ReturnOp, build: Conversion) -> None:
    flat = build.flatten(op.arguments)
    build.return_(build.struct(flat) if len(flat) > 1 else next(iter(flat), None))


def _lower_branch(op: cf.BranchOp, build: Conversion) -> None:
    build.jump(build.blocks[op.successor], *build.flatten(op.arguments))


def _lower_conditional_branch(op: cf.ConditionalBranchOp, build: Conversion) -> None:
    then = build.blocks[op.then_block], build.flatten(op.then_arguments)
    otherwise = build.blocks[op.else_block], build.flatten(op.else_arguments)
    build.branch(build.value(op.cond), then, otherwise)


def _lower_packing(op: UnrealizedConversionCastOp, build: Conversion) -> Sequence[Translated]:
    """The casts between values and a pointer to them, which `outline-parallel` makes, or a struct of them."""
    if op.operand_types == (POINTER,) and isinstance(op.parent_op(), llvm.FuncOp):
        return load_context(build.value(op.inputs[0]), op.results, build)
    if all(isinstance(type, MemRefType) for type in (*op.operand_types, *op.result_types)):
        return [build.memref(op.inputs[0])]  # The same memory with another type of element.
    if op.result_types == (POINTER,):
        return [store_context(op.inputs, build)]
    if op.result_types == (packed_type(op.operand_types),):
        return [build.struct(build.flatten(op.inputs))]
    if op.operand_types == (packed_type(op.result_types),):
        return build.unflatten(op.result_types, build.fields(build.value(op.inputs[0])))
    raise TealError("expected a cast between values and the struct that holds them")


PATTERNS: dict[str, Pattern] = {
    "func.call": _lower_call,
    "func.return": _lower_return,
    "cf.br": _lower_branch,
    "cf.cond_br": _lower_conditional_branch,
    "builtin.unrealized_conversion_cast": _lower_packing,
}
