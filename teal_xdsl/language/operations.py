"""Builds the typed term for an operator or a function, with every cast explicit.

a(i) - 2 * b(i)   with a: f32, b: u8   becomes   add(a(i), neg(cast(mul(2, b(i)))))
"""

import math
from collections.abc import Sequence, Set

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS, Promotion
from teal_xdsl.core.terms import Apply, Index, IndexValue, Literal, Reduce, Subscript, Term, apply, cast
from teal_xdsl.errors import Location
from teal_xdsl.language import vocabulary
from teal_xdsl.language.diagnostics import Mistake
from teal_xdsl.language.promotion import (
    Value,
    Weak,
    common_dtype,
    convert,
    counting,
    fits,
    inexact_dtype,
    integer_constant,
    weaken,
)

_MAX_LITERALS = 8
"""A chain with more has them folded into one. A shorter one rounds in the order that it is written."""
_MAX_AFFINE_NUMBER = 2**20


def operate(name: str, values: Sequence[Value], at: Location, subtracted: Set[int] = frozenset()) -> Value:
    if name in vocabulary.DTYPES:
        return convert(values[0], vocabulary.DTYPES[name])
    if name in ("add", "mul"):
        return _chain(name, values, subtracted, at)
    if name == "pow":
        _check_power(*values, at=at)
    if (constant := _exactly(name, values, at)) is not None:
        return constant
    term = _build(name, values, at)
    return weaken(term, at) if all(isinstance(value, Weak) for value in values) else term


def reduce(name: str, bound: tuple[Index, ...], body: Term, at: Location) -> Term:
    if body.dtype is DType.BOOL:
        name = OPERATORS[name].on_bools or name
    if isinstance(body, Reduce) and body.operator == name:
        return Reduce(name, bound + body.bound, body.body, location=at)
    return Reduce(name, bound, body, location=at)


def _exactly(name: str, values: Sequence[Value], at: Location) -> Weak | None:
    numbers = [number for value in values if (number := integer_constant(value)) is not None]
    entry = OPERATORS[name]
    if not entry.on_integer_constants or len(numbers) < len(values):
        return None
    if name == "pow" and numbers[1] * math.log2(abs(numbers[0]) or 1) > vocabulary.MAX_INTEGER_BITS:
        raise Mistake(at, vocabulary.TOO_LARGE)
    result = entry.on_integer_constants(*numbers)
    if result.bit_length() > vocabulary.MAX_INTEGER_BITS:
        raise Mistake(at, vocabulary.TOO_LARGE)
    may_be_bool = common_dtype(*values) is DType.BOOL or entry.promotion is Promotion.COMPARISON
    return Weak(result if may_be_bool else int(result), at)


def _check_power(base: Value, exponent: Value, *, at: Location) -> None:
    power = exponent.value if isinstance(exponent, Literal) else integer_constant(exponent)
    if common_dtype(base, exponent).is_exact and isinstance(power, int) and power < 0:
        raise Mistake(at, f"an integer cannot be raised to the negative power {power}; write {power}.0")


def _build(name: str, values: Sequence[Value], at: Location) -> Term:
    entry = OPERATORS[name]
    if entry.promotion is Promotion.COMPARISON:
        return _compare(name, *values, at=at)
    conditions = [convert(values[0], DType.BOOL)] if entry.takes_condition else []
    values = values[len(conditions) :]
    dtype = _computing_dtype(entry.promotion, values)
    operands = [*conditions, *(convert(value, dtype) for value in values)]
    if dtype.kind in entry.unchanged_on:
        return operands[0]
    if entry.gives and (constant := dtype.among(entry.constant_on)) is not None:
        return Literal(constant, entry.gives(dtype), location=at)
    if dtype is DType.BOOL and entry.on_bools:
        return _join(entry.on_bools, operands, at)
    if not entry.accepts(dtype):
        advice = "; take real(...) or abs(...) first" if dtype.kind == "c" else ""
        expected = "real" if dtype.kind == "c" else "other"
        raise Mistake(at, f"{name} expects {expected} operands, found {dtype}{advice}")
    if name == "neg":
        return _negate(operands[0], at)
    return _join(name, operands, at) if name in ("and", "or") else apply(name, *operands, location=at)


def _computing_dtype(promotion: Promotion, values: Sequence[Value]) -> DType:
    dtype = common_dtype(*values)
    match promotion:
        case Promotion.LOGICAL:
            return DType.BOOL
        case Promotion.COUNTING:
            return counting(dtype)
        case Promotion.SMALL_COUNTING:
            return DType.I8 if dtype is DType.BOOL else dtype
        case Promotion.DIVISION:
            return DType.F64 if dtype.is_exact else dtype
        case Promotion.INEXACT:
            return inexact_dtype(*values)
        case Promotion.COMMON | Promotion.COMPARISON:
            return dtype


def _compare(name: str, left: Value, right: Value, *, at: Location) -> Term:
    """Integers compare by their mathematical values, whatever their dtypes."""
    dtype = common_dtype(left, right)
    if left.dtype.is_exact and right.dtype.is_exact:
        numbers = [integer_constant(left), integer_constant(right)]
        if numbers == [None, None]:
            left, right = convert(left, left.dtype), convert(right, right.dtype)
            dtype = common_dtype(left, right)
            if not dtype.is_exact:
                return apply(name, _rank(left, at), _rank(right, at), location=at)
        elif not all(fits(number or 0, dtype) for number in numbers):
            # A number beyond the dtype's range compares with every entry as it does with 0.
            compare = OPERATORS[name].on_integer_constants
            assert compare is not None
            return Literal(compare(numbers[0] or 0, numbers[1] or 0), DType.BOOL, location=at)
    if dtype is DType.BOOL and name not in ("eq", "ne"):
        dtype = DType.U8
    return apply(name, convert(left, dtype), convert(right, dtype), location=at)


def _rank(term: Term, at: Location) -> Term:
    """A u64 that orders signed integers against u64 ones: 1 + the value, held between -1 and 2^63."""
    name, limit = ("minimum", 2**63) if term.dtype is DType.U64 else ("maximum", -1)
    held = apply(name, term, Literal(limit, term.dtype), location=at)
    return apply("add", cast(held, DType.U64), Literal(1, DType.U64), location=at)


def _chain(name: str, values: Sequence[Value], subtracted: Set[int], at: Location) -> Value:
    """Promotes from left to right, and gathers each run of operands that share a dtype into one term."""
    total = values[0]
    run: list[Term] = []  # while this is not empty, `total` only stands for its type

    def finish() -> Value:
        if not run:
            return total
        joined = _join(name, run, at)
        return weaken(joined, at) if isinstance(total, Weak) else joined

    for n, value in enumerate(values[1:], 1):
        dtype = counting(common_dtype(total, value))
        is_weak = isinstance(total, Weak) and isinstance(value, Weak)
        if not run or dtype is not total.dtype or is_weak != isinstance(total, Weak):
            total, run = finish(), []
            if integer_constant(total) is not None and (number := integer_constant(value)) is not None:
                total = (
                    _exactly(name, [total, Weak(-number if n in subtracted else int(number), at)], at)
                    or total
                )
                continue
            run = [convert(total, dtype)]
            total = Weak(run[0], at) if is_weak else run[0]
        term = convert(value, dtype)
        run.append(_negate(term, at) if n in subtracted else term)
    return finish()


def _negate(term: Term, at: Location) -> Term:
    return _affine("mul", [term, Literal(-1, DType.I64)], at) or apply("neg", term, location=at)


def _join(name: str, terms: Sequence[Term], at: Location) -> Term:
    """One application of an associative operator to terms of one dtype."""
    operands: list[Term] = []
    for term in terms:
        # Parentheses around a float sum are kept: `a + (b - c)` may hold digits that `a + b` would lose.
        is_grouped = name == "add" and not term.dtype.is_exact and bool(operands)
        is_same = isinstance(term, Apply) and term.operator == name
        operands += term.children if is_same and not is_grouped else [term]
    literals = [operand for operand in operands if isinstance(operand, Literal)]
    if len(literals) > _MAX_LITERALS:
        operands = [operand for operand in operands if not isinstance(operand, Literal)]
        operands.append(apply(name, *literals, location=at))
    return _affine(name, operands, at) or apply(name, *operands, location=at)


def _affine(name: str, operands: Sequence[Term], at: Location) -> Term | None:
    """A sum or product of index values and small integers as one index value, from which loops get bounds."""
    forms = [operand.subscript for operand in operands if isinstance(operand, IndexValue)]
    numbers = [int(each.value.real) for each in operands if forms and isinstance(each, Literal)]
    if not forms or len(forms) + len(numbers) < len(operands) or (name == "mul" and len(forms) > 1):
        return None
    scale = math.prod(numbers) if name == "mul" else 1
    constant = scale * sum(form.constant for form in forms) + (sum(numbers) if name == "add" else 0)
    coefficients: dict[Index, int] = {}
    for form in forms:
        for index, factor in form.coefficients:
            coefficients[index] = coefficients.get(index, 0) + scale * factor
    if max(map(abs, (constant, *coefficients.values()))) > _MAX_AFFINE_NUMBER:
        return None
    if pairs := tuple(pair for pair in coefficients.items() if pair[1]):
        return IndexValue(Subscript(pairs, constant), location=at)
    return Literal(constant, DType.I64, location=at)
