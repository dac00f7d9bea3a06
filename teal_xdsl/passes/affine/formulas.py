"""Affine expressions together with the values that they speak of, so that maps are easy to combine."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
    AffineSymExpr,
)

from teal_xdsl.dialects import affine


@dataclass(frozen=True)
class Leaf(AffineExpr):
    """Stands where a map has `d0` or `s0`."""

    value: SSAValue
    is_symbol: bool = False

    def is_pure_affine(self) -> bool:
        return True


def substitute(formula: AffineExpr, leaves: Mapping[AffineExpr, AffineExpr]) -> AffineExpr:
    if isinstance(formula, AffineBinaryOpExpr):
        return AffineExpr.binary(
            formula.kind, substitute(formula.lhs, leaves), substitute(formula.rhs, leaves)
        )
    return leaves.get(formula, formula)


def bind(results: Iterable[AffineExpr], operands: Sequence[SSAValue], dimensions: int) -> list[AffineExpr]:
    leaves: dict[AffineExpr, AffineExpr] = {
        AffineDimExpr(n) if n < dimensions else AffineSymExpr(n - dimensions): Leaf(value, n >= dimensions)
        for n, value in enumerate(operands)
    }
    return [substitute(result, leaves) for result in results]


def applied(map: AffineMapAttr, operands: Sequence[SSAValue]) -> list[AffineExpr]:
    return bind(map.data.results, operands, map.data.num_dims)


def starts(op: affine.ForOp) -> list[AffineExpr]:
    """The loop starts at the greatest."""
    return applied(op.lowerBoundMap, op.lowerBoundOperands)


def stops(op: affine.ForOp) -> list[AffineExpr]:
    """The loop stops at the least."""
    return applied(op.upperBoundMap, op.upperBoundOperands)


def leaves_of(formula: AffineExpr) -> list[Leaf]:
    return [part for part in formula.dfs() if isinstance(part, Leaf)]


def slope(formula: AffineExpr, value: SSAValue) -> int | None:
    """By how much the formula grows with the value, if it does so evenly."""
    match formula:
        case AffineBinaryOpExpr(AffineBinaryOpKind.Add, lhs, rhs):
            left, right = slope(lhs, value), slope(rhs, value)
            return None if left is None or right is None else left + right
        case AffineBinaryOpExpr(AffineBinaryOpKind.Mul, lhs, AffineConstantExpr(factor)):
            return (left := slope(lhs, value)) and left * factor
        case Leaf():
            return int(formula.value is value)
        case _:
            return None if any(leaf.value is value for leaf in leaves_of(formula)) else 0


def as_map(formulas: Sequence[AffineExpr]) -> tuple[list[SSAValue], AffineMapAttr]:
    leaves = dict.fromkeys(leaf for formula in formulas for leaf in leaves_of(formula))
    dimensions, symbols = ([leaf for leaf in leaves if leaf.is_symbol == kind] for kind in (False, True))
    names: dict[AffineExpr, AffineExpr] = {leaf: AffineDimExpr(n) for n, leaf in enumerate(dimensions)}
    names |= {leaf: AffineSymExpr(n) for n, leaf in enumerate(symbols)}
    map = AffineMap(len(dimensions), len(symbols), tuple(substitute(each, names) for each in formulas))
    return [leaf.value for leaf in (*dimensions, *symbols)], AffineMapAttr(map)


def as_set(nonnegatives: Sequence[AffineExpr]) -> tuple[AffineSetAttr, list[SSAValue]]:
    operands, map = as_map(nonnegatives)
    zero, at_least = AffineExpr.constant(0), AffineConstraintKind.ge
    constraints = tuple(AffineConstraintExpr(at_least, result, zero) for result in map.data.results)
    return AffineSetAttr(AffineSet(map.data.num_dims, map.data.num_symbols, constraints)), operands
