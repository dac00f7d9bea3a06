"""The step `widen`: accumulate the single-precision sum that a loop belongs to in double precision.

    widen(i):   y = buffer f32 { for i, j { y[j] += v } }
    becomes     wide = buffer f64 { for i, j { wide[j] += f64(v) } };  y = f32(wide)

With a number, runs of so many iterations are first summed in single precision, which keeps the conversions
out of the inner loop. `loop-sum-in-runs` carries that out.
"""

from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Chain, Loop, Sketch
from teal_xdsl.core.steps import Phase, StepKind
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, ir_type, scalar_type, tensor_type_of
from teal_xdsl.ir.analysis import enclosing, find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.nests import NestRewriter, over_entries

_COPY_LANES = 8


class Widen(StepKind):
    name = "widen"
    usage = "widen(LOOP) or widen(LOOP, RUN)"
    form = "n#?"
    largest = 2**20
    phase = Phase.RETYPE

    def obstacle(self, step: Step, nest: Sketch) -> str | None:
        if not (sums := _single_precision_sums(step, nest)):
            return f"loop {step.names[0]} is not part of a sum in single precision"
        for chain, marked in sums:
            if any("tensorize" in each.marks for each in chain.loops):
                return "an intrinsic computes this sum"
            if step.number and (chain.dtype.kind == "c" or marked not in chain.trailing_reductions):
                return "only a real sum whose loops are the innermost can be taken in runs"
        return None

    def after(self, step: Step, nest: Sketch, target: Target) -> Sketch:
        sums = _single_precision_sums(step, nest)
        is_in_memory = any(each not in chain.trailing_reductions for chain, each in sums)
        return replace(super().after(step, nest, target), is_copied=nest.is_copied or is_in_memory)

    def apply(self, step: Step, nest: NestRewriter) -> None:
        if step.number:
            nest.mark(step.names[0], Mark.RUN, step.number)
            return
        for marked in nest.loops_named(step.names[0]):
            narrow = enclosing(marked, loop.BufferOp)
            assert narrow is not None
            is_sum = Mark.REDUCTION.on(marked) and narrow.updates[0].kind.data == "add"
            if is_sum and dtype_of(narrow.result.type).real is DType.F32:
                wide = _accumulate_wider(nest.build, narrow)
                (_copy_back if narrow.extents else _convert_back)(nest.build, wide, narrow)
                nest.op = wide if narrow is nest.op else nest.op


def _single_precision_sums(step: Step, nest: Sketch) -> list[tuple[Chain, Loop]]:
    named = nest.named(step.names[0])
    return [
        (chain, each) for chain, each in named if each.dimension is None and chain.is_single_precision_sum
    ]


def _cast(build: Builder, value: SSAValue, dtype: DType) -> SSAValue:
    return build.value(teal.ApplyOp("cast", [value], scalar_type(dtype)))


def _accumulate_wider(build: Builder, narrow: loop.BufferOp) -> loop.BufferOp:
    """Move the loops of a buffer into a new one before it."""
    type = tensor_type_of(narrow.result.type)
    dtype = type.dtype.wider
    with build.at(InsertPoint.before(narrow)):
        zero = build.value(teal.ConstantOp(0, dtype))
        wide = loop.BufferOp("wide", narrow.extents, zero, ir_type(replace(type, dtype=dtype)))
        wide.attributes, narrow.attributes = narrow.attributes, {}
        with build.inside(wide):
            for update in narrow.updates:
                with build.at(InsertPoint.before(update)):
                    value = _cast(build, update.value, dtype)
                    build.insert(loop.UpdateOp("add", wide.target, update.subscripts, value, update.mask))
                build.erase(update)
            build.inline(narrow.body.block, [narrow.target])
    return wide


def _convert_back(build: Builder, wide: loop.BufferOp, narrow: loop.BufferOp) -> None:
    for user in [use.operation for use in narrow.result.uses]:
        if isinstance(user, teal.PresentOp):
            user.operands = [wide.result]
    with build.at(InsertPoint.after(wide)):
        narrow.result.replace_all_uses_with(_cast(build, wide.result, dtype_of(narrow.result.type)))
    build.erase(narrow)


def _copy_back(build: Builder, wide: loop.BufferOp, narrow: loop.BufferOp) -> None:
    type = tensor_type_of(narrow.result.type)
    with build.at(InsertPoint.at_end(narrow.body.block)), over_entries(build, narrow) as (loops, subscripts):
        entry = build.value(teal.AccessOp(wide.result, subscripts))
        mask = build.value(teal.PresentOp(entry)) if type.is_sparse else None
        kind = "add" if narrow.start else "assign"
        build.insert(loop.UpdateOp(kind, narrow.target, subscripts, _cast(build, entry, type.dtype), mask))
    for each in loops:
        Mark.TO_END.put(each)
    if any(map(Mark.PARALLEL.on, find(wide, loop.ForOp))):
        Mark.PARALLEL.put(loops[0])
    if not type.is_sparse:
        if not narrow.start:
            Mark.OVERWRITTEN.put(narrow)
        Mark.VECTORIZE.put(loops[-1], _COPY_LANES)
