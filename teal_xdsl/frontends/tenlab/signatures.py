"""The typing rules: what an operation requires of its operands, and what it then gives.

A rule never fails, since a wrong type is an error only when the operation runs. It narrows the operands'
types instead, and the program checks each narrowing. So in `total + node[0]`, an int scalar on the left
makes the right an int scalar, and the sum is one instruction.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from teal_xdsl.frontends.tenlab.types import ANY, INT, MAX_RANK, NIL, NUMERIC, UNREACHED, VAR, Kind, Type

ARITHMETIC = ("+", "-", ".*")
DIVISIONS = ("/", "//", "%")
COMPARISONS = ("<", "<=", ">", ">=", "&&", "||")
EQUALITIES = ("==", "!=")
REDUCTIONS = ("sum", "any", "all")
_FUNCTIONS = {"abs": None, "round": None, "int_of": Kind.INT} | dict.fromkeys(
    ("floor", "ceil", "log", "float_of"), Kind.FLOAT
)
UNARY: dict[str, Kind | None] = {"neg": None, "square": None, "!": Kind.INT, **_FUNCTIONS}
"""The entrywise operations with one operand, and the kind of the result where it is not the operand's."""
ENTRYWISE = (*ARITHMETIC, *DIVISIONS, *COMPARISONS, *EQUALITIES, ".^", *UNARY)

BUILT_INS = {"cat": 3, "print_error": 2} | dict.fromkeys(
    ("print", "shape", "zeros", "ones", "rand", "inverse", *REDUCTIONS, *_FUNCTIONS), 1
)
ARITIES: dict[str, int | None] = {
    **dict.fromkeys((*ENTRYWISE, "*", "'*", "^"), 2),
    **dict.fromkeys((*UNARY, "'", "truth", "length", "step"), 1),
    **BUILT_INS,
    ":": 3,
    "var": None,
}
"""Every operation. Those that no program names are `square`, `'*` for `A' * x`, the `truth` of a condition,
the `length` of a loop's sequence, and `step`, which checks that of a loop's range."""


class Signature(NamedTuple):
    operands: Sequence[Type]
    result: Type


def signature(operator: str, types: Sequence[Type]) -> Signature:
    first = types[0].narrowed(NUMERIC)
    match operator:
        case _ if operator in UNARY:
            return Signature([first], replace(first, kinds=UNARY[operator] or first.kinds))
        case _ if operator in EQUALITIES:
            return Signature(types, _equality(*types))
        case ".^":
            return Signature([first, INT], first)
        case "^":
            return Signature([matrix := first.narrowed(NUMERIC, 2), INT], matrix)
        case "inverse":
            return Signature([first.narrowed(NUMERIC, 2)], Type(Kind.FLOAT, 2))
        case "'":
            return Signature([first], first)
        case "sum":
            return Signature([first], Type(first.kinds, 0))
        case "any" | "all" | "truth":
            return Signature([first], INT)
        case ":" | "step":
            return Signature([INT] * len(types), INT if operator == "step" else Type(Kind.INT, 1))
        case "zeros" | "ones" | "rand":
            shape = first.narrowed(Kind.INT, 1)
            rank = shape.length if (shape.length or 0) <= MAX_RANK else None
            return Signature([shape], Type(Kind.FLOAT if operator == "rand" else Kind.INT, rank))
        case "shape":
            value = types[0].narrowed(NUMERIC | Kind.VAR)
            extents = Type(Kind.INT, 1, value.rank) if value.kinds & NUMERIC else UNREACHED
            return Signature([value], extents.join(INT) if Kind.VAR in value.kinds else extents)
        case "length":
            return Signature([types[0].narrowed(NUMERIC | Kind.VAR)], INT)
        case "print" | "var":
            return Signature(types, NIL if operator == "print" else VAR)
        case "print_error":
            return Signature([INT, types[1].narrowed(NUMERIC, 0)], NIL)
        case _:
            kinds = first.kinds & types[1].kinds or first.kinds
            return _of_one_kind(operator, first.narrowed(kinds), types[1].narrowed(kinds))


def _of_one_kind(operator: str, left: Type, right: Type) -> Signature:
    kinds, either_rank = left.kinds, right.rank if left.rank is None else left.rank
    if operator in DIVISIONS:
        result = replace(left, kinds=Kind.FLOAT if operator == "/" else kinds)
        return Signature([left, right.narrowed(kinds, 0)], result)
    if operator in ARITHMETIC:
        left = left.narrowed(kinds, either_rank or None)
        return Signature([left, right.narrowed(kinds, 0 if left.rank == 0 else None)], left)
    if operator == "'*":
        return Signature([left.narrowed(kinds, 2), right.narrowed(kinds, 1)], Type(kinds, 1))
    if operator == "*":
        is_known = left.rank in (1, 2) and right.rank in (1, 2)
        return Signature(
            [left, right], Type(kinds, (left.rank or 0) + (right.rank or 0) - 2 if is_known else None)
        )
    left, right = left.narrowed(kinds, either_rank), right.narrowed(kinds, either_rank)
    if operator == "cat":
        length = left.length + right.length if left.length and right.length else None
        return Signature([left, right, INT], Type(kinds, either_rank, length))
    return Signature([left, right], replace(left, kinds=Kind.INT))


def _equality(left: Type, right: Type) -> Type:
    if not left.kinds & right.kinds & NUMERIC:
        return INT
    if left.rank is None or right.rank is None:
        return Type(Kind.INT)
    broadcast = Type(Kind.INT, max(left.rank, right.rank))
    return broadcast if left.has_known_entries and left.kinds == right.kinds else broadcast.join(INT)


def subscript_signature(form: str, types: Sequence[Type]) -> Signature:
    """Of `t[...]`: the tensor's type, then those of the subscripts, with three for a slice."""
    tensor, given = types[0].narrowed(NUMERIC | Kind.VAR), iter(types[1:])
    in_slice = [letter == "s" for letter in form for _ in range(3 if letter == "s" else 1)]
    subscripts = [next(given).narrowed(Kind.INT, 0 if is_bound else None) for is_bound in in_slice]
    ranks = [each.rank for each, is_bound in zip(subscripts, in_slice, strict=True) if not is_bound]
    result = UNREACHED
    if tensor.kinds & NUMERIC:
        rank = None
        if tensor.rank is not None and tensor.rank >= len(form) and None not in ranks:
            rank = tensor.rank - len(ranks) + max((each or 0 for each in ranks), default=0)
        result = Type(tensor.kinds & NUMERIC, rank)
    if Kind.VAR in tensor.kinds:
        result = ANY if ranks and not ranks[0] else result.join(VAR)
    return Signature([tensor, *subscripts], result)
