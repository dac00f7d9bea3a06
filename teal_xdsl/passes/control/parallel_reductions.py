"""An `affine.parallel` with reductions becomes serial loops that carry the results."""

import math
from collections.abc import Callable, Sequence

from xdsl.dialects import scf
from xdsl.dialects.arith import MaximumfOp, MaxnumfOp, MinimumfOp
from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint
from xdsl.utils.hints import isa

from teal_xdsl.dialects import arith
from teal_xdsl.dialects.affine_syntax import REDUCTION_KINDS, ReducingParallelOp
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.ir.unsupported import unsupported

Reduction = tuple[Callable[[SSAValue, SSAValue], Operation], float]
"""The op that combines two values, and its identity."""


def _reductions_on(type: Attribute) -> dict[str, Reduction]:
    if isa(type, AnyFloat):
        return {
            "addf": (arith.AddfOp, 0.0),
            "mulf": (arith.MulfOp, 1.0),
            "maximumf": (MaximumfOp, -math.inf),
            "minimumf": (MinimumfOp, math.inf),
            "maxnumf": (MaxnumfOp, math.nan),
            "minnumf": (arith.MinnumfOp, math.nan),
        }
    least = -(2 ** ((type.bitwidth if isinstance(type, IntegerType) else 64) - 1))
    return {
        "addi": (arith.AddiOp, 0),
        "muli": (arith.MuliOp, 1),
        "andi": (arith.AndIOp, -1),
        "ori": (arith.OrIOp, 0),
        "xori": (arith.XOrIOp, 0),
        "maxs": (arith.MaxSIOp, least),
        "mins": (arith.MinSIOp, -least - 1),
        "maxu": (arith.MaxUIOp, 0),
        "minu": (arith.MinUIOp, -1),
    }


def reduce_serially(
    op: ReducingParallelOp, ranges: Sequence[Sequence[SSAValue]], rewriter: PatternRewriter
) -> None:
    """`ranges` holds each loop's start, stop and step."""
    build, reductions = Builder(rewriter), list[Reduction]()
    for number, type in zip(op.reductions, op.result_types, strict=True):
        kind = dict(enumerate(REDUCTION_KINDS)).get(number.value.data, "")
        if kind not in _reductions_on(type):
            raise unsupported(op, f"it has the reduction {kind!r} of {type}")
        reductions.append(_reductions_on(type)[kind])

    def nest(counters: Sequence[SSAValue], carried: Sequence[SSAValue]) -> Sequence[SSAValue]:
        if len(counters) < len(ranges):
            body, (start, stop, step) = Block(arg_types=[INDEX, *op.result_types]), ranges[len(counters)]
            loop = build.insert(scf.ForOp(start, stop, step, carried, body))
            with build.at(InsertPoint.at_end(body)):
                build.insert(scf.YieldOp(*nest([*counters, body.args[0]], body.args[1:])))
            return loop.results
        end = op.body.block.last_op
        assert end is not None
        build.inline(op.body.block, counters)
        parts = zip(reductions, carried, end.operands, strict=True)
        combined = [build.value(combine(old, new)) for (combine, _), old, new in parts]
        build.erase(end)
        return combined

    initial = [build.constant(each[1], type) for each, type in zip(reductions, op.result_types, strict=True)]
    rewriter.replace(op, [], nest([], initial))
