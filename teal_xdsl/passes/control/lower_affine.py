"""Spell affine ops out as scf, arith and memref ops.

    affine.for %i = 0 to min affine_map<()[s0] -> (s0, 8)>()[%n] {
      affine.store %x, %a[%i + 1] : memref<?xf64>
    }

becomes

    %stop = arith.minsi %n, %c8 : index
    scf.for %i = %c0 to %stop step %c1 {
      %next = arith.addi %i, %c1 : index
      memref.store %x, %a[%next] : memref<?xf64>
    }
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.affine import ParallelOp
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import affine, memref
from teal_xdsl.dialects.affine_syntax import ReducingParallelOp
from teal_xdsl.dialects.arith import CmpiOp
from teal_xdsl.ir.attributes import number
from teal_xdsl.ir.builder import INDEX
from teal_xdsl.ir.rewriting import ByType, Patterns, apply_patterns
from teal_xdsl.ir.unsupported import unsupported
from teal_xdsl.passes.control.parallel_reductions import reduce_serially

Binary = Callable[[SSAValue, SSAValue], Operation]

_OPERATORS: dict[AffineBinaryOpKind, Binary] = {
    AffineBinaryOpKind.Add: arith.AddiOp,
    AffineBinaryOpKind.Mul: arith.MuliOp,
    AffineBinaryOpKind.FloorDiv: arith.FloorDivSIOp,
    AffineBinaryOpKind.CeilDiv: arith.CeilDivSIOp,
}
_PREDICATES = {AffineConstraintKind.eq: "eq", AffineConstraintKind.ge: "sge", AffineConstraintKind.le: "sle"}


@dataclass
class _Evaluator:
    """Emits the arithmetic of affine expressions over `operands`: first the dimensions, then the symbols."""

    rewriter: PatternRewriter
    operands: Sequence[SSAValue] = ()
    dimensions: int = 0

    def emit(self, op: Operation) -> SSAValue:
        return self.rewriter.insert(op).results[0]

    def constant(self, value: int) -> SSAValue:
        return self.emit(arith.ConstantOp(number(value, INDEX)))

    def __call__(self, expression: AffineExpr) -> SSAValue:
        match expression:
            case AffineConstantExpr(value):
                return self.constant(value)
            case AffineDimExpr(position):
                return self.operands[position]
            case AffineSymExpr(position):
                return self.operands[self.dimensions + position]
            case AffineBinaryOpExpr(AffineBinaryOpKind.Mod, lhs, rhs):
                # Unlike `remsi`, an affine remainder is never negative.
                dividend, divisor = self(lhs), self(rhs)
                quotient = self.emit(arith.FloorDivSIOp(dividend, divisor))
                return self.emit(arith.SubiOp(dividend, self.emit(arith.MuliOp(quotient, divisor))))
            case _:
                assert isinstance(expression, AffineBinaryOpExpr)
                return self.emit(_OPERATORS[expression.kind](self(expression.lhs), self(expression.rhs)))


def evaluate_map(map: AffineMap, operands: Sequence[SSAValue], rewriter: PatternRewriter) -> list[SSAValue]:
    evaluate = _Evaluator(rewriter, operands, map.num_dims)
    return [evaluate(result) for result in map.results]


def _combine(combine: Binary, values: Sequence[SSAValue], rewriter: PatternRewriter) -> SSAValue:
    result, *others = values
    for value in others:
        result = rewriter.insert(combine(result, value)).results[0]
    return result


def _extremum(
    choose: Binary, op: Operation, map: AffineMap, operands: Sequence[SSAValue], rewriter: PatternRewriter
) -> SSAValue:
    if not map.results:
        raise unsupported(op, "expected a map with at least one result")
    return _combine(choose, evaluate_map(map, operands, rewriter), rewriter)


def _lower_apply(op: affine.ApplyOp, rewriter: PatternRewriter) -> None:
    rewriter.replace(op, [], evaluate_map(op.map.data, op.operands, rewriter))


def _lower_extremum(op: affine.MinOp | affine.MaxOp, rewriter: PatternRewriter) -> None:
    choose = arith.MinSIOp if isinstance(op, affine.MinOp) else arith.MaxSIOp
    rewriter.replace(op, [], [_extremum(choose, op, op.map.data, op.operands, rewriter)])


def _lower_load(op: affine.LoadOp, rewriter: PatternRewriter) -> None:
    rewriter.replace(op, memref.LoadOp.get(op.memref, evaluate_map(op.map.data, op.indices, rewriter)))


def _lower_store(op: affine.StoreOp, rewriter: PatternRewriter) -> None:
    rewriter.replace(
        op, memref.StoreOp.get(op.value, op.memref, evaluate_map(op.map.data, op.indices, rewriter))
    )


def bounds_of(op: affine.ForOp, rewriter: PatternRewriter) -> tuple[SSAValue, SSAValue]:
    start = _extremum(arith.MaxSIOp, op, op.lowerBoundMap.data, op.lowerBoundOperands, rewriter)
    stop = _extremum(arith.MinSIOp, op, op.upperBoundMap.data, op.upperBoundOperands, rewriter)
    return start, stop


def _lower_for(op: affine.ForOp, rewriter: PatternRewriter) -> None:
    start, stop = bounds_of(op, rewriter)
    step = _Evaluator(rewriter).constant(op.step.value.data)
    body = rewriter.move_region_contents_to_new_regions(op.body)
    rewriter.replace(op, scf.ForOp(start, stop, step, op.inits, body))


def _lower_parallel(op: ParallelOp | ReducingParallelOp, rewriter: PatternRewriter) -> None:
    operands, bounds = iter(op.operands), list[list[SSAValue]]()
    for choose, map, groups in (
        (arith.MaxSIOp, op.lowerBoundsMap.data, op.lowerBoundsGroups),
        (arith.MinSIOp, op.upperBoundsMap.data, op.upperBoundsGroups),
    ):
        values = iter(evaluate_map(map, [*islice(operands, map.num_dims + map.num_symbols)], rewriter))
        bounds.append([_combine(choose, [*islice(values, count)], rewriter) for count in groups.get_values()])
    steps = [_Evaluator(rewriter).constant(step.value.data) for step in op.steps]
    if isinstance(op, ReducingParallelOp):
        reduce_serially(op, list(zip(*bounds, steps, strict=True)), rewriter)
        return
    rewriter.replace(
        op, scf.ParallelOp(bounds[0], bounds[1], steps, rewriter.move_region_contents_to_new_regions(op.body))
    )


def _lower_if(op: affine.IfOp, rewriter: PatternRewriter) -> None:
    evaluate = _Evaluator(rewriter, op.args, op.condition.data.num_dims)
    tests = [
        evaluate.emit(
            CmpiOp(evaluate(constraint.lhs), evaluate(constraint.rhs), _PREDICATES[constraint.kind])
        )
        for constraint in op.condition.data.constraints
    ]
    holds = _combine(arith.AndIOp, tests or [evaluate.emit(arith.ConstantOp(IntegerAttr(1, 1)))], rewriter)
    then, otherwise = (rewriter.move_region_contents_to_new_regions(region) for region in op.regions)
    rewriter.replace(op, scf.IfOp(holds, op.result_types, then, otherwise))


def _lower_yield(op: affine.YieldOp, rewriter: PatternRewriter) -> None:
    # The parent has been lowered already, unless it is one that this pass leaves alone.
    if isinstance(op.parent_op(), scf.ForOp | scf.IfOp):
        rewriter.replace(op, scf.YieldOp(*op.operands))
    elif isinstance(op.parent_op(), scf.ParallelOp):
        rewriter.replace(op, scf.ReduceOp())


PATTERNS: Patterns = {
    affine.ApplyOp: _lower_apply,
    affine.MinOp: _lower_extremum,
    affine.MaxOp: _lower_extremum,
    affine.LoadOp: _lower_load,
    affine.StoreOp: _lower_store,
    affine.ForOp: _lower_for,
    affine.IfOp: _lower_if,
    ParallelOp: _lower_parallel,
    ReducingParallelOp: _lower_parallel,
    affine.YieldOp: _lower_yield,
}


@dataclass(frozen=True)
class LowerAffine(ModulePass):
    """Spell affine ops out as scf, arith and memref ops."""

    name = "lower-affine"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ByType(PATTERNS))
