"""The arithmetic of `loop.update`, on scalars and vectors."""

from xdsl.dialects import math
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.dialects import arith, vector
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.llvm_types import lanes_of
from teal_xdsl.ir.registers import emit_operator


def _operator(kind: str, type: Attribute) -> tuple[str, DType]:
    name, dtype = kind.removesuffix("_unsigned"), dtype_of(element_type(type))
    if OPERATORS[name].accepts(DType.BOOL) and not OPERATORS[name].accepts(dtype):
        return name, DType.BOOL  # They are bytes in memory.
    return name, dtype if name == kind else DType(f"u{dtype.bits}")


def identity(build: Builder, kind: str, type: Attribute) -> SSAValue:
    return build.constant(terms.identity(*_operator(kind, type)).value.real, type)


def combine(build: Builder, kind: str, old: SSAValue, new: SSAValue, has_fma: bool) -> SSAValue:
    """Multiply-adds are fused here and not by LLVM, so that two copies of a loop always round alike."""
    source = new.owner
    if kind == "add" and has_fma:
        if isinstance(source, arith.MulfOp):
            return build.value(math.FmaOp(source.lhs, source.rhs, old))
        if isinstance(source, arith.NegfOp) and isinstance(product := source.operand.owner, arith.MulfOp):
            return build.value(math.FmaOp(build.value(arith.NegfOp(product.lhs)), product.rhs, old))
        if isinstance(source, arith.SelectOp) and _is_zero(source.operands[2]):
            return build.select(
                source.operands[0], combine(build, kind, old, source.operands[1], has_fma), old
            )
    return emit_operator(build, *_operator(kind, new.type), [old, new])


def _is_zero(value: SSAValue) -> bool:
    op = value.owner
    if isinstance(op, vector.BroadcastOp):
        return _is_zero(op.source)
    if not isinstance(op, arith.ConstantOp):
        return False
    if isa(op.value, DenseIntOrFPElementsAttr):
        return not any(op.value.get_values())
    return isinstance(op.value, FloatAttr) and op.value.value.data == 0


def across_lanes(build: Builder, kind: str, lanes: SSAValue) -> SSAValue:
    name, dtype = _operator(kind, lanes.type)
    if not (reduction := dtype.among(OPERATORS[name].across_lanes)):
        element = element_type(lanes.type)
        scalars = [build.value(vector.ExtractOp(lanes, [n], element)) for n in range(lanes_of(lanes.type))]
        return emit_operator(build, name, dtype, scalars)
    op = vector.reduction(reduction, lanes)
    op.properties["fastmath"] = arith.FastMathFlagsAttr([FastMathFlag.REASSOC] if dtype.kind == "f" else [])
    return build.value(op)
