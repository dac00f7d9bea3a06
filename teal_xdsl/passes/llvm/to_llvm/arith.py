"""arith to llvm. Most ops have a twin or an intrinsic; rounding divisions and wide products take more."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import (
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.dialects.arith import shaped_like
from teal_xdsl.dialects.llvm import FCmpOp, FPToSIOp, FPToUIOp, UIToFPOp
from teal_xdsl.errors import TealError
from teal_xdsl.ir.attributes import integer
from teal_xdsl.ir.llvm_types import llvm_type, width_of
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Descriptor, Pattern, Translated

_TWINS: dict[str, type[Operation]] = {
    "addi": llvm.AddOp,
    "subi": llvm.SubOp,
    "muli": llvm.MulOp,
    "divsi": llvm.SDivOp,
    "divui": llvm.UDivOp,
    "remsi": llvm.SRemOp,
    "remui": llvm.URemOp,
    "andi": llvm.AndOp,
    "ori": llvm.OrOp,
    "xori": llvm.XOrOp,
    "shli": llvm.ShlOp,
    "shrsi": llvm.AShrOp,
    "shrui": llvm.LShrOp,
    "addf": llvm.FAddOp,
    "subf": llvm.FSubOp,
    "mulf": llvm.FMulOp,
    "divf": llvm.FDivOp,
    "remf": llvm.FRemOp,
    "negf": llvm.FNegOp,
    "cmpi": llvm.ICmpOp,
    "cmpf": FCmpOp,
    "extf": llvm.FPExtOp,
    "truncf": llvm.FPTruncOp,
    "sitofp": llvm.SIToFPOp,
    "uitofp": UIToFPOp,
    "fptosi": FPToSIOp,
    "fptoui": FPToUIOp,
    "bitcast": llvm.BitcastOp,
}
_INTRINSICS = {
    "minsi": "smin",
    "maxsi": "smax",
    "minui": "umin",
    "maxui": "umax",
    "minimumf": "minimum",
    "maximumf": "maximum",
    "minnumf": "minnum",
    "maxnumf": "maxnum",
}
_OVERFLOW_BITS = {arith.IntegerOverflowFlag.NSW: 1, arith.IntegerOverflowFlag.NUW: 2}


def _properties(op: Operation) -> dict[str, Attribute]:
    """An op's flags and predicate, under the llvm dialect's names."""
    properties: dict[str, Attribute] = {}
    for name, value in op.properties.items():
        if type(value) is arith.FastMathFlagsAttr and value.data:
            properties["fastmathFlags"] = llvm.FastMathAttr(value.data)
        elif type(value) is arith.IntegerOverflowAttr and value.data:
            properties["overflowFlags"] = integer(sum(_OVERFLOW_BITS[flag] for flag in value.data), 32)
        elif name == "predicate":
            properties[name] = value
    return properties


def _lower_to_twin(twin: type[Operation], op: Operation, build: Conversion) -> SSAValue:
    return build.emit(twin, llvm_type(op.results[0].type), *build.each(op.operands), **_properties(op))


def lower_to_intrinsic(name: str, op: Operation, build: Conversion) -> SSAValue:
    return build.call_intrinsic(
        name, llvm_type(op.results[0].type), build.each(op.operands), **_properties(op)
    )


def _lower_constant(op: arith.ConstantOp, build: Conversion) -> SSAValue:
    literal, type = op.value, llvm_type(op.result.type)
    if isinstance(literal, IntegerAttr):
        return build.constant(literal.value.data, type)
    if type != op.result.type and isa(literal, DenseIntElementsAttr) and isa(type, VectorType[IntegerType]):
        literal = DenseIntOrFPElementsAttr.from_list(type, literal.get_values())
    elif not isinstance(literal, FloatAttr | DenseIntOrFPElementsAttr):
        raise TealError("expected a number or a dense vector")
    return build.literal(literal, type)


def _lower_select(op: Operation, build: Conversion) -> Sequence[Translated]:
    condition, if_true, if_false = op.operands
    if type(build.translated(if_true)) is not Descriptor:
        return [build.select(*build.each(op.operands))]
    pairs = zip(build.flatten([if_true]), build.flatten([if_false]), strict=True)
    return build.unflatten(op.result_types, [build.select(build.value(condition), *pair) for pair in pairs])


def _lower_resize(op: Operation, build: Conversion, *, signed: bool) -> SSAValue:
    return build.resize(build.value(op.operands[0]), llvm_type(op.results[0].type), signed=signed)


def _lower_rounding_division(op: Operation, build: Conversion, *, upwards: bool) -> SSAValue:
    """`sdiv` rounds towards zero, which is one step short if it is inexact and zero is the wrong way."""
    lhs, rhs = build.each(op.operands)
    inexact = build.compare(build.binary(llvm.SRemOp, lhs, rhs), "ne", 0)
    away_from_zero = build.compare(build.binary(llvm.XOrOp, lhs, rhs), "sge" if upwards else "slt", 0)
    step = build.resize(build.binary(llvm.AndOp, inexact, away_from_zero), lhs.type, signed=not upwards)
    return build.binary(llvm.AddOp, build.binary(llvm.SDivOp, lhs, rhs), step)


def _lower_ceildivui(op: Operation, build: Conversion) -> SSAValue:
    lhs, rhs = build.each(op.operands)
    step = build.resize(build.compare(build.binary(llvm.URemOp, lhs, rhs), "ne", 0), lhs.type, signed=False)
    return build.binary(llvm.AddOp, build.binary(llvm.UDivOp, lhs, rhs), step)


def _lower_extended_sum(op: Operation, build: Conversion) -> Sequence[SSAValue]:
    lhs, rhs = build.each(op.operands)
    total = build.binary(llvm.AddOp, lhs, rhs)
    return total, build.compare(total, "ult", lhs)


def _lower_extended_product(op: Operation, build: Conversion, *, signed: bool) -> Sequence[SSAValue]:
    narrow = llvm_type(op.results[0].type)
    wide = shaped_like(narrow, IntegerType(2 * width_of(narrow)))
    lhs, rhs = (build.resize(value, wide, signed=signed) for value in build.each(op.operands))
    product = build.binary(llvm.MulOp, lhs, rhs)
    return build.resize(product, narrow), build.resize(
        build.binary(llvm.LShrOp, product, width_of(narrow)), narrow
    )


PATTERNS: dict[str, Pattern] = {
    **{f"arith.{name}": partial(_lower_to_twin, twin) for name, twin in _TWINS.items()},
    **{f"arith.{name}": partial(lower_to_intrinsic, intrinsic) for name, intrinsic in _INTRINSICS.items()},
    **{f"arith.{name}": partial(_lower_resize, signed=True) for name in ("extsi", "trunci", "index_cast")},
    **{f"arith.{name}": partial(_lower_resize, signed=False) for name in ("extui", "index_castui")},
    "arith.constant": _lower_constant,
    "arith.select": _lower_select,
    "arith.floordivsi": partial(_lower_rounding_division, upwards=False),
    "arith.ceildivsi": partial(_lower_rounding_division, upwards=True),
    "arith.ceildivui": _lower_ceildivui,
    "arith.addui_extended": _lower_extended_sum,
    "arith.mulsi_extended": partial(_lower_extended_product, signed=True),
    "arith.mului_extended": partial(_lower_extended_product, signed=False),
}
