"""The operators on complex numbers, through their halves and libm. As in NumPy, real parts order first."""

import math
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import f64
from xdsl.ir import SSAValue

from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.functions import declare
from teal_xdsl.model.dtypes import DType
from teal_xdsl.passes.operators import reals
from teal_xdsl.passes.operators.casts import cast, constant, join, parts


def emit(build: Builder, name: str, dtype: DType, operands: Sequence[SSAValue]) -> SSAValue:
    (a, b), (c, d) = parts(build, operands[0]), parts(build, operands[-1])

    def real(name: str, *halves: SSAValue) -> SSAValue:
        return reals.emit(build, name, dtype.real, halves)

    def again(name: str, *numbers: SSAValue) -> SSAValue:
        return emit(build, name, dtype, numbers)

    def libm(function: str, results: int, *halves: SSAValue) -> list[SSAValue]:
        declare(build.point.block, function, [f64] * len(halves), [f64] * results)
        wide = [cast(build, half, dtype.real, DType.F64) for half in halves]
        call = build.insert(func.CallOp(function, wide, [f64] * results))
        return [cast(build, half, DType.F64, dtype.real) for half in call.results]

    zero = constant(build, 0, dtype)
    match name:
        case "real" | "imag":
            return a if name == "real" else b
        case "abs":
            return libm("hypot", 1, a, b)[0]
        case "isnan":
            return build.any(real(name, a), real(name, b))
        case "eq" | "ne":
            return (build.all if name == "eq" else build.any)(real(name, a, c), real(name, b, d))
        case "lt" | "le" | "gt" | "ge":
            by_real = build.all(real(f"{name[0]}t", a, c), real("eq", b, b), real("eq", d, d))
            return build.any(by_real, build.all(real("eq", a, c), real(name, b, d)))
        case "minimum" | "maximum":
            keeps_first = build.any(
                again("isnan", operands[0]), again("le" if name == "minimum" else "ge", *operands)
            )
            return build.select(keeps_first, *operands)
        case "pow":
            power = join(build, *libm("cpow", 2, a, b, c, d), dtype=dtype)
            return build.select(again("eq", operands[1], zero), constant(build, 1, dtype), power)
        case "sign":
            length = again("abs", *operands)
            return build.select(
                again("eq", operands[0], zero),
                zero,
                join(build, real("div", a, length), real("div", b, length), dtype),
            )
        case "add":
            halves = real(name, a, c), real(name, b, d)
        case "neg" | "round":
            halves = real(name, a), real(name, b)
        case "conj":
            halves = a, real("neg", b)
        case "mul":
            halves = (
                real("add", real("mul", a, c), real("neg", real("mul", b, d))),
                real("add", real("mul", a, d), real("mul", b, c)),
            )
        case "div":
            halves = _divide(build, dtype.real, a, b, c, d)
        case "log10":
            halves = [
                real("div", half, constant(build, math.log(10), dtype.real)) for half in libm("clog", 2, a, b)
            ]
        case _:
            halves = libm(f"c{name}", 2, a, b)
    return join(build, halves[0], halves[1], dtype)


def _divide(
    build: Builder, dtype: DType, a: SSAValue, b: SSAValue, c: SSAValue, d: SSAValue
) -> tuple[SSAValue, SSAValue]:
    """Smith's method: scale by the divisor's larger half, so that no square overflows."""

    def real(name: str, *halves: SSAValue) -> SSAValue:
        return reals.emit(build, name, dtype, halves)

    # Multiplying both numbers by -i swaps the halves.
    swaps = real("lt", real("abs", c), real("abs", d))
    a, b, c, d = (
        build.select(swaps, new, old)
        for new, old in ((b, a), (real("neg", a), b), (d, c), (real("neg", c), d))
    )
    zero = constant(build, 0, dtype)
    ratio = build.select(real("eq", d, zero), zero, real("div", d, c))
    scale = real("add", c, real("mul", d, ratio))
    top = real("add", a, real("mul", b, ratio)), real("add", b, real("neg", real("mul", a, ratio)))
    return real("div", top[0], scale), real("div", top[1], scale)
