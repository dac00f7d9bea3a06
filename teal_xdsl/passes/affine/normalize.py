"""Give memrefs whose layout is an affine map the plain layout, by moving the map into their subscripts.

    memref<16xf64, affine_map<(i) -> (i floordiv 4, i mod 4)>>, %a[%i]
    becomes   memref<4x4xf64>, %a[%i floordiv 4, %i mod 4]

An allocation and the arguments that it is passed to change together. Strided layouts stay as they are.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, AffineMapAttr, MemRefType, ModuleOp, NoneAttr
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import SymbolTable

from teal_xdsl.dialects import affine, memref
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.passes.affine.formulas import Leaf, applied, as_map, substitute
from teal_xdsl.passes.affine.loops import AffinePass


def _type_of(memory: SSAValue) -> MemRefType:
    return SSAValue.get(memory, type=MemRefType).type


def _laid_out(type: MemRefType, subscripts: list[AffineExpr]) -> list[AffineExpr]:
    assert isinstance(type.layout, AffineMapAttr)
    names: dict[AffineExpr, AffineExpr] = {AffineDimExpr(n): each for n, each in enumerate(subscripts)}
    return [substitute(result, names) for result in type.layout.data.results]


def _greatest(result: AffineExpr, extents: list[AffineExpr]) -> AffineExpr | None:
    """Of a result of a layout, if it is made of parts that cannot be negative."""
    match result:
        case AffineDimExpr(position):
            return extents[position] - 1
        case AffineConstantExpr(value) if value >= 0:
            return result
        case AffineBinaryOpExpr(AffineBinaryOpKind.Mod, lhs, AffineConstantExpr(modulus)) if modulus > 0:
            return _greatest(lhs, extents) and AffineExpr.constant(modulus - 1)
        case AffineBinaryOpExpr(kind, lhs, rhs) if kind is AffineBinaryOpKind.Add or isinstance(
            rhs, AffineConstantExpr
        ):
            left, right = _greatest(lhs, extents), _greatest(rhs, extents)
            return left and right and AffineExpr.binary(kind, left, right)
        case _:
            return None


def _new_extents(memory: SSAValue) -> list[AffineExpr] | None:
    """A dynamic extent of an argument stands as the argument itself, which serves only to mark it dynamic."""
    type, op = _type_of(memory), memory.owner
    assert isinstance(type.layout, AffineMapAttr)
    sizes = iter(op.operands if isinstance(op, Operation) else ())
    extents = [
        Leaf(next(sizes, memory), is_symbol=True) if n == DYNAMIC_INDEX else AffineExpr.constant(n)
        for n in type.get_shape()
    ]
    greatest = [_greatest(result, extents) for result in type.layout.data.results]
    return None if None in greatest else [each + 1 for each in greatest if each]


def _passed_along(memory: SSAValue, module: ModuleOp) -> list[SSAValue]:
    """The values that calls tie to this one, so that all must have one type."""
    ties: list[tuple[SSAValue, SSAValue]] = []
    for call in find(module, func.CallOp):
        callee = SymbolTable.lookup_symbol(call, call.callee)
        if isinstance(callee, func.FuncOp) and not callee.is_declaration:
            ties += zip(call.arguments, callee.args, strict=True)
    group = [memory]
    for member in group:
        group += {each for tie in ties if member in tie for each in tie} - set(group)
    return group


def _obstacle(memory: SSAValue) -> str | None:
    is_argument = isinstance(parent := memory.owner.parent_op(), func.FuncOp) and memory in parent.args
    if not is_argument and not isinstance(memory.owner, memref.AllocOp | memref.AllocaOp):
        return "it is neither an allocation nor an argument"
    if _new_extents(memory) is None:
        return "its layout has symbols or negative parts"
    for user in (use.operation for use in memory.uses):
        callee = SymbolTable.lookup_symbol(user, user.callee) if isinstance(user, func.CallOp) else None
        can_follow = isinstance(callee, func.FuncOp) and not callee.is_declaration
        if not can_follow and not isinstance(user, affine.LoadOp | affine.StoreOp | memref.DeallocOp):
            return f"{user.name} uses it"
    return None


def _normalize(memory: SSAValue) -> None:
    old, extents = _type_of(memory), _new_extents(memory) or []
    shape = [
        max(0, each.value) if isinstance(each, AffineConstantExpr) else DYNAMIC_INDEX for each in extents
    ]
    new = MemRefType(old.element_type, shape, NoneAttr(), old.memory_space)
    if isinstance(memory, BlockArgument):
        function = memory.block.parent_op()
        assert isinstance(function, func.FuncOp)
        memory = Rewriter.replace_value_with_new_type(memory, new)
        function.function_type = function.function_type.from_lists(
            [each.type for each in function.args], function.function_type.outputs.data
        )
    else:
        op = memory.owner
        assert isinstance(op, Operation)
        build, zero = Builder(InsertPoint.before(op)), AffineExpr.constant(0)
        dynamic = [each for each in extents if not isinstance(each, AffineConstantExpr)]
        sizes = [build.value(affine.MaxOp(*as_map([each, zero]))) for each in dynamic]
        alignment = {"alignment": op.properties.get("alignment")}
        fresh = memref.AllocOp if isinstance(op, memref.AllocOp) else memref.AllocaOp
        Rewriter.replace_op(
            op, made := fresh.build(operands=[sizes, []], result_types=[new], properties=alignment)
        )
        memory = made.memref
    for user in [use.operation for use in memory.uses]:
        if isinstance(user, affine.LoadOp | affine.StoreOp):
            indices, user.map = as_map(_laid_out(old, applied(user.map, user.indices)))
            user.operands = [*user.operands[: len(user.operands) - len(user.indices)], *indices]


@dataclass(frozen=True)
class NormalizeMemRefs(AffinePass):
    name = "normalize-memrefs"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        mapped: dict[SSAValue, Operation] = {}
        for each in op.walk():
            for value in (
                each.args if isinstance(each, func.FuncOp) and not each.is_declaration else each.results
            ):
                if isinstance(value.type, MemRefType) and isinstance(_type_of(value).layout, AffineMapAttr):
                    mapped[value] = each
        while mapped:
            group = _passed_along(first := next(iter(mapped)), op)
            if reason := next(filter(None, map(_obstacle, group)), None):
                self.decline(mapped[first], f"a memref keeps its layout: {reason}")
            for memory in group:
                mapped.pop(memory, None)
                if not reason:
                    _normalize(memory)
