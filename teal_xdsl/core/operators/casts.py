"""The cast between any two dtypes. Its lowering takes the dtype to give as well."""

# A formula takes as many operands as its operator, so its lambda has no types.
# pyright: reportUnknownLambdaType=false, reportUnknownMemberType=false, reportUnknownArgumentType=false

import math

import numpy as np

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators.definition import Operator
from teal_xdsl.core.operators.numbers import Register


def _cast(value: Register, result: DType) -> Register:
    source = value.dtype
    if source is result or (source.is_integer and result.is_integer and source.bits == result.bits):
        return value.reread(result)
    if source.is_exact and value.known is not None:
        return value.constant(result.cast(value.known), result)
    if source is DType.DOUBLE_DOUBLE:
        high, low = value.halves()
        return (high + low).to(result)
    if result is DType.DOUBLE_DOUBLE:
        return value.to(DType.F64).join(value.constant(0, DType.F64), result)
    if source.kind == "c" or result.kind == "c":
        return _cast_complex(value, result)
    if result is DType.BOOL:
        return value.apply("ne", 0)
    if result.is_exact and not source.is_exact:
        return _saturate(value, result)
    return value.instruction(_conversion(source, result), gives=result)


def _conversion(source: DType, result: DType) -> str:
    widens = source is DType.BOOL or source.bits < result.bits
    if not source.is_exact:
        return "arith.extf" if widens else "arith.truncf"
    sign = "si" if source.kind == "i" else "ui"
    if not result.is_exact:
        return f"arith.{sign}tofp"
    return f"arith.ext{sign}" if widens else "arith.trunci"


def _cast_complex(value: Register, result: DType) -> Register:
    halves = value.halves() if value.dtype.kind == "c" else (value, value.constant(0))
    real, imaginary = (half.to(result.real) for half in halves)
    if result.kind == "c":
        return real.join(imaginary, result)
    return real | imaginary if result is DType.BOOL else real


def _saturate(value: Register, result: DType) -> Register:
    # Both bounds are powers of two, or zero, so a float holds them exactly. NaN passes neither test.
    least, greatest = result.cast(-math.inf).real, result.cast(math.inf).real
    safe = ((value >= least) & (value < greatest + 1)).choose(value, 0)
    whole = safe.instruction("arith.fptosi" if result.kind == "i" else "arith.fptoui", gives=result)
    whole = (value < least).choose(whole.constant(least), whole)
    return (value >= greatest + 1).choose(whole.constant(greatest), whole)


CAST = Operator(
    name="cast",
    evaluate=np.asarray,
    lowerings={"biufcd": _cast},
    derivative=lambda a, result: (1,),
    is_internal=True,
    gives=None,
)

OPERATORS = (CAST,)
