"""Constants and casts between dtypes."""

from xdsl.dialects import complex
from xdsl.dialects.builtin import ComplexType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from teal_xdsl.dialects import arith
from teal_xdsl.dialects.types import register_type
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.model.dtypes import DType, Scalar


def constant(build: Builder, value: Scalar, dtype: DType) -> SSAValue:
    if dtype.kind == "c":
        return join(
            build, constant(build, value.real, dtype.real), constant(build, value.imag, dtype.real), dtype
        )
    return build.constant(value.real, register_type(dtype))


def parts(build: Builder, number: SSAValue) -> tuple[SSAValue, SSAValue]:
    if isinstance(number.owner, complex.CreateOp):
        return number.owner.real, number.owner.imaginary
    return build.value(complex.ReOp(number)), build.value(complex.ImOp(number))


def join(build: Builder, real: SSAValue, imaginary: SSAValue, dtype: DType) -> SSAValue:
    type = register_type(dtype)
    assert isa(type, ComplexType)
    return build.value(complex.CreateOp(real, imaginary, type))


def cast(build: Builder, value: SSAValue, source: DType, result: DType) -> SSAValue:
    type = register_type(result)
    if value.type == type:
        return value
    if source.is_exact and (known := constant_value(value)) is not None:
        return constant(build, result.cast(source.cast(known)), result)
    if source.kind == "c" or result.kind == "c":
        halves = parts(build, value) if source.kind == "c" else (value, constant(build, 0, source))
        real, imaginary = (cast(build, half, source.real, result.real) for half in halves)
        return (
            join(build, real, imaginary, result)
            if result.kind == "c"
            else build.any(real, imaginary)
            if result is DType.BOOL
            else real
        )
    if result is DType.BOOL:
        zero = constant(build, 0, source)
        return (
            build.compare("ne", value, zero)
            if source.is_exact
            else build.value(arith.CmpfOp(value, zero, "une"))
        )
    is_signed, widens = source.kind == "i", source is DType.BOOL or source.bits < result.bits
    match source.is_exact, result.is_exact:
        case True, True:
            return build.value(
                ((arith.ExtSIOp if is_signed else arith.ExtUIOp) if widens else arith.TruncIOp)(value, type)
            )
        case True, False:
            return build.value((arith.SIToFPOp if is_signed else arith.UIToFPOp)(value, type))
        case False, False:
            return build.value(
                (arith.ExtFOp if widens else arith.TruncFOp).build(operands=[value], result_types=[type])
            )
        case _:
            return _saturate(build, value, source, result)


def _saturate(build: Builder, value: SSAValue, source: DType, result: DType) -> SSAValue:
    least, greatest = result.cast(-float("inf")).real, result.cast(float("inf")).real

    def compare(predicate: str, bound: float) -> SSAValue:
        return build.value(arith.CmpfOp(value, constant(build, bound, source), predicate))

    # Both bounds are powers of two, or zero, so a float holds them exactly. NaN passes neither test.
    fits = build.all(compare("oge", least), compare("olt", greatest + 1))
    safe = build.select(fits, value, constant(build, 0, source))
    whole = build.value(
        (arith.FPToSIOp if result.kind == "i" else arith.FPToUIOp)(safe, register_type(result))
    )
    whole = build.select(compare("olt", least), constant(build, least, result), whole)
    return build.select(compare("oge", greatest + 1), constant(build, greatest, result), whole)
