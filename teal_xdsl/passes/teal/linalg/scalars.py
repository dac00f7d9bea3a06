"""The meaning of arith and math ops, as terms. An `index` counts as an i64."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from teal_xdsl.core.dtypes import DTYPES, DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.operators.definition import Instruction, Operator
from teal_xdsl.core.terms import Literal, Term, apply, cast
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.ir.builder import INDEX

# Beside these, an op means the operator whose lowering on floats or signed integers it is.
_OTHER_OPS = {
    "arith.remsi": "fmod", "arith.minimumf": "minimum", "arith.maximumf": "maximum", "arith.select": "where",
    "math.powf": "pow", "math.ipowi": "pow",
    "complex.add": "add", "complex.mul": "mul", "complex.div": "div", "complex.neg": "neg",
    "complex.abs": "abs", "complex.conj": "conj", "complex.re": "real", "complex.im": "imag",
    "complex.sqrt": "sqrt", "complex.exp": "exp", "complex.log": "log", "complex.sin": "sin",
    "complex.cos": "cos", "complex.tanh": "tanh", "complex.log1p": "log1p", "complex.expm1": "expm1",
    "math.absi": "abs", "math.roundeven": "round", "arith.floordivsi": "floordiv",
    "arith.andi": "bitwise_and", "arith.ori": "bitwise_or", "arith.xori": "bitwise_xor",
    "arith.shli": "left_shift", "arith.shrsi": "right_shift",
}  # fmt: skip
_ON_UNSIGNED = {
    "arith.minui": "minimum",
    "arith.maxui": "maximum",
    "arith.remui": "fmod",
    "arith.divui": "floordiv",
    "arith.shrui": "right_shift",
}
_SIGNED_CASTS = ("extsi", "sitofp", "index_cast", "extf", "truncf", "fptosi")

# In the order of upstream's enumerations.
_CMPI = "eq ne slt sle sgt sge ult ule ugt uge"
_CMPF = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


def _operator_of(op: Operation, dtype: DType) -> Operator | None:
    for operator in OPERATORS.values():
        if dtype.among(operator.lowerings) == Instruction(op.name):
            return operator
    return OPERATORS.get(_OTHER_OPS.get(op.name, op.name.removeprefix("math.")))


def dtype_at(op: Operation, type: Attribute) -> DType:
    try:
        if (dtype := DType.I64 if type == INDEX else dtype_of(type)) not in DTYPES:
            raise VerifyException(f"{type} is not one of TEAL's dtypes")
        return dtype
    except VerifyException as error:
        raise error_at(op, str(error)) from None


def _unsigned(term: Term) -> Term:
    return cast(term, DType(f"u{term.dtype.bits}")) if term.dtype.kind == "i" else term


def _signed(term: Term) -> Term:
    """A true i1 is -1."""
    return apply("neg", cast(term, DType.I8)) if term.dtype is DType.BOOL else term


def _composed(name: str, operands: Sequence[Term]) -> Term | None:
    """The ops that take more than one operator."""
    match name, operands:
        case "arith.subf" | "arith.subi" | "complex.sub", [a, b]:
            return apply("add", a, apply("neg", b))
        case "arith.minnumf" | "arith.maxnumf", [a, b]:
            best = apply("minimum" if name == "arith.minnumf" else "maximum", a, b)
            return apply("where", apply("isnan", a), b, apply("where", apply("isnan", b), a, best))
        case "arith.divsi", [a, b]:
            return apply("floordiv", apply("add", a, apply("neg", apply("fmod", a, b))), b)
        case "math.round", [a]:
            whole = apply("trunc", a)
            is_far = apply("ge", apply("abs", apply("add", a, apply("neg", whole))), Literal(0.5, a.dtype))
            return apply("where", is_far, apply("add", whole, apply("sign", a)), whole)
        case "math.fma", [a, b, c]:
            return apply("add", apply("mul", a, b), c)
        case "math.rsqrt", [a]:
            return apply("div", Literal(1, a.dtype), apply("sqrt", a))
        case _:
            return None


def _compare_floats(predicate: str, a: Term, b: Term) -> Term:
    unordered = apply("or", apply("isnan", a), apply("isnan", b))
    match predicate:
        case "false" | "true":
            return Literal(predicate == "true", DType.BOOL)
        case "uno":
            return unordered
        case "ord":
            return apply("not", unordered)
        case "one":
            return apply("or", apply("lt", a, b), apply("gt", a, b))
        case _ if predicate[0] == "o" or predicate == "une":
            return apply(predicate[1:], a, b)
        case _:
            return apply("or", unordered, apply(predicate[1:], a, b))


def meaning_of(op: Operation, operands: Sequence[Term]) -> Term:
    name, dtype = op.name.removeprefix("arith."), dtype_at(op, op.results[0].type)
    if name in ("cmpi", "cmpf") and isa(number := op.properties["predicate"], IntegerAttr):
        predicate = (_CMPI if name == "cmpi" else _CMPF).split()[number.value.data]
        if name == "cmpf":
            return _compare_floats(predicate, *operands)
        return apply(predicate[-2:], *map(_signed if predicate[0] == "s" else _unsigned, operands))
    if name in _SIGNED_CASTS:
        return cast(_signed(operands[0]), dtype)
    if name in ("extui", "uitofp", "index_castui"):
        return cast(_unsigned(operands[0]), dtype)
    if name in ("trunci", "fptoui") and dtype is not DType.BOOL:
        return cast(cast(operands[0], DType(f"u{dtype.bits}")), dtype)
    if name == "xori" and dtype is DType.BOOL:
        return apply("ne", *operands)
    if op.name == "math.round":  # Unlike the operator, it rounds halves away from zero.
        return _composed(op.name, operands) or operands[0]
    if (
        operands
        and (operator := _operator_of(op, operands[-1].dtype))
        and operator.accepts(operands[-1].dtype)
    ):
        return apply(operator.name, *operands)
    if op.name in _ON_UNSIGNED and dtype.is_integer:
        return cast(apply(_ON_UNSIGNED[op.name], *map(_unsigned, operands)), dtype)
    if dtype is not DType.BOOL and (term := _composed(op.name, operands)):
        return term
    raise error_at(op, f"TEAL has no operator for {op.name} on {op.results[0].type}")
