"""math to llvm: an intrinsic where LLVM has one, and otherwise a call, lane by lane."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects import llvm
from xdsl.dialects.builtin import VectorType, f32, f64, i1
from xdsl.ir import Attribute, Operation, SSAValue

from teal_xdsl.errors import TealError
from teal_xdsl.ir.llvm_builder import ModuleBuilder
from teal_xdsl.ir.llvm_types import element_of, lanes_of
from teal_xdsl.passes.llvm.to_llvm.arith import lower_to_intrinsic
from teal_xdsl.passes.llvm.to_llvm.conversion import Conversion, Pattern

_SAME_NAME = """sqrt exp exp2 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh
    floor ceil round roundeven trunc copysign fma ctpop"""
_INTRINSICS = {"absf": "fabs", "powf": "pow"} | {name: name for name in _SAME_NAME.split()}
_TOTAL_INTRINSICS = {"absi": "abs", "ctlz": "ctlz", "cttz": "cttz"}
_LIBM = ("cbrt", "asinh", "acosh", "atanh", "erf", "expm1", "log1p")


def _lower_to_total_intrinsic(name: str, op: Operation, build: Conversion) -> SSAValue:
    """These take a flag that would make their edge case, zero or the least integer, undefined."""
    return build.intrinsic(name, build.value(op.operands[0]), build.constant(0, i1))


def _call_lane_by_lane(function: str, operands: Sequence[SSAValue], build: Conversion) -> SSAValue:
    type = operands[0].type
    if not isinstance(type, VectorType):
        return build.call_for(type, function, *operands)
    result = build.poison(operands[0].type)
    for lane in range(lanes_of(result.type)):
        scalar = _call_lane_by_lane(function, [build.lane(operand, lane) for operand in operands], build)
        result = build.with_lane(result, lane, scalar)
    return result


def _lower_to_libm(name: str, op: Operation, build: Conversion) -> SSAValue:
    type = element_of(op.results[0].type)
    if type not in (f32, f64):
        raise TealError(f"expected f32 or f64, found {type}")
    return _call_lane_by_lane(f"{name}f" if type == f32 else name, build.each(op.operands), build)


def _define_power(name: str, type: Attribute, module: ModuleBuilder) -> None:
    """Square and multiply. A negative exponent gives 0, unless the base is 1 or -1."""
    with module.define(name, [type, type], type) as (build, (base, exponent)):
        is_unit = build.compare(build.intrinsic("abs", base, build.constant(0, i1)), "eq", 1)
        start = build.binary(llvm.OrOp, is_unit, build.compare(exponent, "sge", 0))
        variables = [build.stack_slot(type) for _ in range(3)]
        for variable, value in zip(
            variables, (build.resize(start, type, signed=False), base, exponent), strict=True
        ):
            build.store(value, variable)
        with build.forever():
            power, square, bits = (build.load(type, variable) for variable in variables)
            with build.when(build.compare(bits, "eq", 0)):
                build.return_(power)
            power = build.binary(llvm.MulOp, power, build.select(build.resize(bits, i1), square, 1))
            following = power, build.binary(llvm.MulOp, square, square), build.binary(llvm.LShrOp, bits, 1)
            for variable, value in zip(variables, following, strict=True):
                build.store(value, variable)


def _lower_ipowi(op: Operation, build: Conversion) -> SSAValue:
    operands = build.each(op.operands)
    type = element_of(operands[0].type)
    name = f"teal.ipowi.{type}"
    if name not in build.module.symbols:
        _define_power(name, type, build.module)
    return _call_lane_by_lane(name, operands, build)


PATTERNS: dict[str, Pattern] = {
    **{f"math.{name}": partial(lower_to_intrinsic, intrinsic) for name, intrinsic in _INTRINSICS.items()},
    **{
        f"math.{name}": partial(_lower_to_total_intrinsic, total) for name, total in _TOTAL_INTRINSICS.items()
    },
    **{f"math.{name}": partial(_lower_to_libm, name) for name in _LIBM},
    "math.ipowi": _lower_ipowi,
}
