"""What each of PyTACO's operations means in TEAL."""

from collections.abc import Sequence

from teal_xdsl.core.dtypes import DType
from teal_xdsl.frontends.pytaco.dtypes import to_teal
from teal_xdsl.frontends.pytaco.expressions import Operation
from teal_xdsl.language.building import apply, cast, constant, subtract
from teal_xdsl.language.syntax import Expression

_RENAMED = {
    "cube_root": "cbrt",
    "logical_not": "not",
    "remainder": "fmod",
    "max": "maximum",
    "min": "minimum",
}
"""Any other function has the same name in TEAL."""


def translate(node: Operation, operands: Sequence[Expression]) -> Expression:
    """Any operation but a sum, on its translated operands."""
    first, last, dtype = operands[0], operands[-1], to_teal(node.datatype)
    match node.name:
        case "cast":
            return promoted(cast(first, dtype), dtype)
        case "sub":
            return subtract(first, last)
        case "div":  # Casting the denominator alone leaves the numerator open to implicit sums.
            return apply("div", first, cast(last, DType.C128 if dtype.kind == "c" else DType.F64))
        case "floordiv":
            return cast(apply("div", first, cast(last, DType.F64)), DType.I64)
        case "pow" if dtype.is_exact and (node.operands[1].constant or 0).real < 0:
            return apply("pow", cast(first, DType.F64), last)
        case "square":
            return apply("pow", first, constant(2))
        case "cube":
            return apply("pow", first, constant(3))
        case "heaviside":
            step = apply("maximum", apply("sign", first), constant(0))
            return apply("where", apply("eq", first, constant(0)), last, step)
        case name:
            return apply(_RENAMED.get(name, name), *operands)


def promoted(value: Expression, dtype: DType) -> Expression:
    """TACO generates C, which computes with narrow integers as `int`."""
    return cast(value, DType.I32) if dtype.is_integer and dtype.bits < 32 else value
