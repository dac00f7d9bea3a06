"""What each entrywise operation means, as a term. Kernels and scalar code are both made from these."""

from collections.abc import Mapping

from xdsl.ir import SSAValue

from teal_xdsl.core import terms
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.terms import Term, apply, cast
from teal_xdsl.frontends.tenlab.types import Kind
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.registers import emit_operator

DTYPES = {Kind.INT: DType.I32, Kind.FLOAT: DType.F64}
_SAME = {"%": "fmod", "neg": "neg", "abs": "abs"}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
REDUCERS = {"sum": "add", "any": "or", "all": "and"}


def _commuting(operator: str, left: Term, right: Term) -> Term:
    """The planner takes a chain from left to right, so `a + (b + c)` must be written `(b + c) + a`."""
    is_chain = isinstance(right, terms.Apply) and right.operator == operator
    return apply(operator, right, left) if is_chain else apply(operator, left, right)


def formula(operator: str, *operands: Term) -> Term:
    first, last = operands[0], operands[-1]
    is_int = first.dtype is DType.I32
    match operator:
        case _ if operator in _SAME:
            return apply(_SAME[operator], *operands)
        case _ if operator in _COMPARISONS:
            return cast(apply(_COMPARISONS[operator], first, last), DType.I32)
        case "+" | ".*":
            return _commuting("add" if operator == "+" else "mul", first, last)
        case "-":
            return _commuting("add", first, apply("neg", last))
        case "square":
            return apply("mul", first, first)
        case ".^":
            return apply("pow", first, cast(last, first.dtype))
        case "/":
            return apply("div", cast(first, DType.F64), cast(last, DType.F64))
        case "//":
            # Exact for ints, which a double holds with room to spare. The detour makes 2^31 wrap.
            quotient = apply("floor", formula("/", first, last))
            return cast(cast(quotient, DType.I64), DType.I32) if is_int else quotient
        case "&&" | "||":
            both = cast(first, DType.BOOL), cast(last, DType.BOOL)
            return cast(apply("and" if operator == "&&" else "or", *both), DType.I32)
        case "!":
            return cast(apply("not", cast(first, DType.BOOL)), DType.I32)
        case "round":
            return first if is_int else apply("round", first)
        case "int_of" | "float_of":
            return cast(first, DType.I32 if operator == "int_of" else DType.F64)
        case _:
            return apply(operator, cast(first, DType.F64))


def evaluate(build: Builder, term: Term, scalars: Mapping[Term, SSAValue]) -> SSAValue:
    """Scalar code for a formula whose leaves have these values."""
    if term in scalars:
        return scalars[term]
    assert isinstance(term, terms.Apply)
    operands, dtype = [evaluate(build, each, scalars) for each in term.operands], term.operands[-1].dtype
    return emit_operator(build, term.operator, dtype, operands, term.dtype)
