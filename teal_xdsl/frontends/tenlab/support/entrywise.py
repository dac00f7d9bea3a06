"""Entrywise operations and reductions on scalars, and as plain loops on boxes that no kernel is made for."""

from collections.abc import Sequence

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import SSAValue

from teal_xdsl.core.terms import Term, read
from teal_xdsl.frontends.tenlab.formulas import evaluate, formula
from teal_xdsl.frontends.tenlab.kernels import operand
from teal_xdsl.frontends.tenlab.signatures import ARITHMETIC, COMPARISONS, EQUALITIES, signature
from teal_xdsl.frontends.tenlab.support.boxes import Box, allocate_like, box_scalar, nil, release
from teal_xdsl.frontends.tenlab.support.checks import check_same_kind, expect, have_same_shape
from teal_xdsl.frontends.tenlab.support.code import loop, return_, routine, small_routine, when
from teal_xdsl.frontends.tenlab.support.context import builder
from teal_xdsl.frontends.tenlab.support.errors import Site, require
from teal_xdsl.frontends.tenlab.support.layout import Shape, broadcast
from teal_xdsl.frontends.tenlab.support.values import I32, Value, Variable, value
from teal_xdsl.frontends.tenlab.types import NUMERIC, Kind, Type


def kind_of(scalar: Value) -> Kind:
    return Kind.INT if scalar.type == i32 else Kind.FLOAT


def on_scalars(operator: str, *scalars: Value) -> Value:
    if operator == "//" and scalars[0].type == i32:
        # Unlike the formula's detour through floats, this becomes a shift or a product for a constant.
        return (scalars[0].to(i64) // scalars[1]).to(i32)
    leaves: dict[Term, SSAValue] = {
        read(operand(f"x{n}", kind_of(each), 0), ()): each.ssa for n, each in enumerate(scalars)
    }
    return Value(evaluate(builder(), formula(operator, *leaves), leaves))


@small_routine
def _check_divisor(site: Site, divisor: I32) -> None:
    require(divisor != 0, site, "integer division by zero")


@small_routine
def _check_exponent(site: Site, exponent: I32) -> None:
    require(exponent >= 0, site, "an int cannot be raised to the negative power %ld", exponent)


GUARDS = {"//": _check_divisor, "%": _check_divisor, ".^": _check_exponent, "^": _check_exponent}
"""What some operators require of their right operand, a scalar, when the left holds ints."""


def _fill(site: Value, operator: str, kind: Kind, operands: Sequence[tuple[Box, Kind, Value | int]]) -> None:
    """Returns the operator's result. Each operand is a box, its kind and its stride, which is 0 or 1."""
    result_kind = signature(operator, [Type(kind, 0) for _, kind, _ in operands]).result.kinds
    result = allocate_like(site, operands[0][0], result_kind)
    arrays = [(box.entries(kind), stride) for box, kind, stride in operands]
    target = result.entries(result_kind)
    with loop(result.size) as index:
        target[index] = on_scalars(operator, *(array[index * stride] for array, stride in arrays))
    return_(result)


@routine
def unary(site: Site, box: Box, *, operator: str, kinds: Kind) -> Box:
    for kind in box.each_kind(kinds):
        _fill(site, operator, kind, [(box, kind, 1)])
    return box


@routine
def binary(site: Site, left: Box, right: Box, *, operator: str, kinds: Kind) -> Box:
    if operator != ".^":
        check_same_kind(site, left, right, kinds, operator)
    if operator in (*ARITHMETIC, *COMPARISONS):
        agree = have_same_shape(left, right) != 0
        agree = agree | (right.rank == 0) if operator in ARITHMETIC else agree
        expect(agree, site, expected_shapes(operator), left, right)
    for kind in left.each_kind(kinds):
        if operator in GUARDS and kind is Kind.INT:
            GUARDS[operator](site, right.entries(kind)[0])
        right_kind = Kind.INT if operator == ".^" else kind
        _fill(site, operator, kind, [(left, kind, 1), (right, right_kind, (right.rank > 0).to(i64))])
    return left


def expected_shapes(operator: str) -> str:
    return f"operands of one shape for {operator}" + ", or a scalar on its right" * (operator in ARITHMETIC)


@routine
def equality(site: Site, left: Box, right: Box, *, operator: str, kinds: Kind) -> Box:
    """`kinds` are those that both operands may have."""
    assert operator in EQUALITIES
    with when((left.kind != right.kind) | (left == nil())):
        return_(box_scalar(site, ((left == right) ^ (operator == "!=")).to(i32)))
    expect(left.has_kind(NUMERIC), site, f"operands that {operator} can compare", left, right)
    if not kinds & NUMERIC:
        return left
    shape = Shape.new()
    for box in (left, right):
        expect(shape.widen(box), site, f"shapes that broadcast for {operator}", left, right)
    whole = [broadcast(site, box, shape) for box in (left, right)]
    result = binary(site, *whole, operator=operator, kinds=kinds & NUMERIC)
    for box in whole:
        release(box)
    return result


@routine
def reduce(site: Site, box: Box, *, operator: str, kinds: Kind) -> Box:
    for kind in box.each_kind(kinds):
        entries = box.entries(kind)
        total = Variable(value(int(operator == "all"), entries.element if operator == "sum" else i32))
        with loop(box.size) as index:
            entry = entries[index] if operator == "sum" else (entries[index] != 0).to(i32)
            total.value = on_scalars({"sum": "+", "any": "||", "all": "&&"}[operator], total.value, entry)
        return_(box_scalar(site, total.value))
    return box


@small_routine
def truth(site: Site, box: Box, *, kinds: Kind) -> I32:
    expect(box.size > 0, site, "a condition that is not empty", box)
    for kind in box.each_kind(kinds):
        return_(box.entries(kind)[0] != 0)
    return value(0)


@routine
def convert(site: Site, box: Box, kind: I32) -> Box:
    """A copy of a numeric tensor, with entries of this kind."""
    with when(kind == Kind.INT):
        return_(unary(site, box, operator="int_of", kinds=NUMERIC))
    return unary(site, box, operator="float_of", kinds=NUMERIC)
