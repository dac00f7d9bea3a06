"""The operators on bools, integers and floats, with NumPy's meaning. None of them can trap."""

from collections.abc import Callable, Sequence

from xdsl.dialects import math
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from teal_xdsl.dialects import arith
from teal_xdsl.ir.builder import Builder
from teal_xdsl.model.dtypes import DType

_Table = dict[str, Callable[..., Operation]]
_ON_FLOATS: _Table = {
    "add": arith.AddfOp, "mul": arith.MulfOp, "div": arith.DivfOp, "neg": arith.NegfOp, "fmod": arith.RemfOp,
    "pow": math.PowFOp, "abs": math.AbsFOp, "sqrt": math.SqrtOp, "cbrt": math.CbrtOp,
    "exp": math.ExpOp, "log": math.LogOp, "log10": math.Log10Op,
    "sin": math.SinOp, "cos": math.CosOp, "tan": math.TanOp,
    "asin": math.AsinOp, "acos": math.AcosOp, "atan": math.AtanOp, "atan2": math.Atan2Op,
    "sinh": math.SinhOp, "cosh": math.CoshOp, "tanh": math.TanhOp,
    "asinh": math.AsinhOp, "acosh": math.AcoshOp, "atanh": math.AtanhOp,
    "floor": math.FloorOp, "ceil": math.CeilOp, "round": math.RoundEvenOp,
}  # fmt: skip
_ON_SIGNED: _Table = {
    "minimum": arith.MinSIOp,
    "maximum": arith.MaxSIOp,
    "abs": math.AbsIOp,
    "pow": math.IPowIOp,
}
_ON_UNSIGNED: _Table = {"minimum": arith.MinUIOp, "maximum": arith.MaxUIOp}
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def emit(build: Builder, name: str, dtype: DType, operands: Sequence[SSAValue]) -> SSAValue:
    return (
        _on_floats(build, name, operands) if dtype.kind == "f" else _on_integers(build, name, dtype, operands)
    )


def _on_floats(build: Builder, name: str, operands: Sequence[SSAValue]) -> SSAValue:
    first, last = operands[0], operands[-1]

    def compare(predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
        return build.value(arith.CmpfOp(left, right, predicate))

    if name in _COMPARISONS:
        return compare("une" if name == "ne" else f"o{name}", first, last)
    match name:
        case "isnan":
            return compare("uno", first, first)
        case "minimum" | "maximum":
            # One instruction on x86, which passes on a NaN in the second operand, and a test for the first.
            best = build.select(compare("olt" if name == "minimum" else "ogt", first, last), first, last)
            return build.select(compare("uno", first, first), first, best)
        case "sign":
            zero, plus, minus = (build.constant(value, first.type) for value in (0, 1, -1))
            return build.select(
                compare("ogt", first, zero), plus, build.select(compare("olt", first, zero), minus, first)
            )
        case _:
            return build.value(_ON_FLOATS[name](*operands))


def _on_integers(build: Builder, name: str, dtype: DType, operands: Sequence[SSAValue]) -> SSAValue:
    first, last, is_signed = operands[0], operands[-1], dtype.kind == "i"
    if name in _COMPARISONS:
        return build.compare(name if name in ("eq", "ne") else "su"[not is_signed] + name, first, last)
    if name in (table := _ON_SIGNED if is_signed else _ON_UNSIGNED):
        return build.value(table[name](*operands))
    match name:
        case "and" | "or" if dtype is not DType.BOOL:  # bools in memory, which are bytes
            return build.value((arith.AndIOp if name == "and" else arith.OrIOp)(first, last))
        case "and" | "or" | "add" | "mul":
            return {"and": build.all, "or": build.any, "add": build.add, "mul": build.mul}[name](first, last)
        case "not":
            return build.negate(first)
        case "neg":
            return build.sub(0, first)
        case "abs":
            return first
        case "sign":
            return (
                build.max(build.min(first, 1), -1)
                if is_signed
                else build.select(build.compare("ne", first, 0), build.constant(1, first.type), 0)
            )
        case "fmod":
            # Dividing by 0, or the least integer by -1, would trap; the remainder is 0, as it is for 1.
            traps = build.compare("ule", build.add(last, 1), 1) if is_signed else build.compare("eq", last, 0)
            divisor = build.select(traps, 1, last)
            return build.value((arith.RemSIOp if is_signed else arith.RemUIOp)(first, divisor))
        case _:
            assert name == "pow", name
            return _unsigned_power(build, first, last, dtype)


def _unsigned_power(build: Builder, base: SSAValue, exponent: SSAValue, dtype: DType) -> SSAValue:
    """`math.ipowi` would take the exponent's top bit for a sign."""
    if dtype.bits < 64:
        wide = [build.value(arith.ExtUIOp(each, i64)) for each in (base, exponent)]
        return build.value(arith.TruncIOp(build.value(math.IPowIOp(*wide)), base.type))
    # Modulo 2^64, powers repeat with the period 2^62.
    reduced = build.add(build.rem(exponent, 2**62), 2**62)
    return build.value(math.IPowIOp(base, build.select(build.compare("slt", exponent, 0), reduced, exponent)))
