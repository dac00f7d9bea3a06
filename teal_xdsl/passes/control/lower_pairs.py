"""Lower the halves of a double-double to shuffles, now that it is known which values are vectors.

    teal.half %wide[1] : vector<2xi128>   becomes   vector.shuffle (vector.bitcast %wide) [1, 3]

LLVM cancels the shuffles between one operation and the next.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, VectorType, f64
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import teal, vector
from teal_xdsl.ir.builder import Builder, element_type
from teal_xdsl.ir.llvm_types import lanes_of
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.vector.shuffles import shuffle


def _as_vector(build: Builder, value: SSAValue) -> SSAValue:
    if isinstance(value.type, VectorType):
        return value
    return build.value(vector.BroadcastOp(value, VectorType(value.type, [1])))


def _as_type(build: Builder, lanes: SSAValue, type: Attribute) -> SSAValue:
    return lanes if lanes.type == type else build.value(vector.ExtractOp(lanes, [0], type))


def lower_half(op: teal.HalfOp, rewriter: PatternRewriter) -> None:
    build, count = Builder(rewriter), 2 * lanes_of(op.result.type)
    doubles = build.value(vector.BitcastOp(_as_vector(build, op.pair), VectorType(f64, [count])))
    halves = shuffle(build, doubles, doubles, range(op.number.data, count, 2))
    rewriter.replace(op, [], [_as_type(build, halves, op.result.type)])


def lower_pair(op: teal.PairOp, rewriter: PatternRewriter) -> None:
    build, type, count = Builder(rewriter), op.result.type, lanes_of(op.result.type)
    in_turn = [lane + side for lane in range(count) for side in (0, count)]
    doubles = shuffle(build, _as_vector(build, op.high), _as_vector(build, op.low), in_turn)
    pairs = build.value(vector.BitcastOp(doubles, VectorType(element_type(type), [count])))
    rewriter.replace(op, [], [_as_type(build, pairs, type)])


@dataclass(frozen=True)
class LowerPairs(ModulePass):
    name = "teal-lower-pairs"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ByType({teal.HalfOp: lower_half, teal.PairOp: lower_pair}))
