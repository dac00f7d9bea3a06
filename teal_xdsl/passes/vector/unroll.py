"""Unroll the loops marked `unroll`, and jam the copies of the loops inside them together.

    for i {unroll = 2} { for j { A[i, j] * x[j] } }
    becomes   for i step 2 { for j { A[i, j] * x[j]; A[i + 1, j] * x[j] } }

What the copies share, here `x[j]`, is read once. Where the inner loops differ, the copies follow one another.
The iterations left over get the loop as it was, or pad a last group by repeating the last of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import find, is_defined_in
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.vector import lanes


@dataclass(frozen=True)
class _Copy:
    values: dict[SSAValue, SSAValue]
    is_real: SSAValue
    """False for one that pads the last group, and so must leave no trace."""


class UnrollAndJam(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        factor = op.number(Mark.UNROLL) or 1
        is_complete = is_unrolled_completely(op)
        Mark.UNROLL.take(op)
        if factor == 1 and not is_complete:
            return
        build, varying = Builder(rewriter), lanes.varying_values(op)
        can_jam = not lanes.obstacle(op, varying)
        if is_complete:
            copies = [_Copy({op.counter: build.constant(n)}, build.all()) for n in range(factor)]
            _emit(build, op, varying, copies, can_jam)
            rewriter.erase(op)
            return
        if can_jam and _pads_cheaply(op, varying):
            groups, rest = loop.ForOp(op.label.data, op.start, op.stop, factor), None
        else:
            groups, rest = lanes.whole_groups(build, op, factor)
        if op.has(Mark.PREFETCH):
            groups.attributes[Mark.PREFETCH] = op.attributes.pop(Mark.PREFETCH)
        with build.inside(groups):
            copies = [_copy(build, op, groups, number, may_pad=not rest) for number in range(factor)]
            _emit(build, op, varying, copies, can_jam)
        if rest:
            op.operands = [rest, op.stop]
        else:
            rewriter.erase(op)


def is_unrolled_completely(op: loop.ForOp) -> bool:
    count = op.number(Mark.UNROLL)
    return bool(count) and (constant_value(op.start), constant_value(op.stop), op.step) == (0, count, 1)


def _emit(
    build: Builder, header: loop.ForOp, varying: set[SSAValue], copies: list[_Copy], jams: bool
) -> None:
    if jams:
        _jam(build, header, varying, header.body.block, copies)
        return
    for copy in copies:
        for each in header.body.block.ops:
            build.insert(each.clone(copy.values))


def _pads_cheaply(header: loop.ForOp, varying: set[SSAValue]) -> bool:
    """Whether the inner loops only feed accumulators. A single iteration would wait on its own sums."""
    inner = find(header, loop.ForOp)
    innermost = [each for each in inner if not find(each, loop.ForOp)]
    return (
        header.step == 1
        and bool(inner)
        and not any(_leaves_a_trace(op, header, varying) for each in innermost for op in each.body.walk())
    )


def _leaves_a_trace(op: Operation, header: loop.ForOp, varying: set[SSAValue]) -> bool:
    memory = lanes.written_memory(op)
    is_local = memory is not None and is_defined_in(memory, header)
    return lanes.is_per_iteration(op, header, varying) and not op.results and not is_local


def _copy(build: Builder, header: loop.ForOp, groups: loop.ForOp, number: int, may_pad: bool) -> _Copy:
    counter = build.add(groups.counter, number * header.step)
    if not (may_pad and number):
        return _Copy({header.counter: counter}, build.all())
    clamped = build.min(counter, build.sub(header.stop, 1))
    return _Copy({header.counter: clamped}, build.compare("slt", counter, header.stop))


def _jam(
    build: Builder, header: loop.ForOp, varying: set[SSAValue], block: Block, copies: list[_Copy]
) -> None:
    # Each copy does all that it can in one go, so that few of its values are alive beside the others'.
    for is_own, ops in groupby(block.ops, lambda op: lanes.is_per_iteration(op, header, varying)):
        if not is_own:
            _share(build, header, varying, ops, copies)
            continue
        guarded = {op: _leaves_a_trace(op, header, varying) for op in ops}
        for copy in copies:
            for op, needs_guard in guarded.items():
                with build.when(copy.is_real if needs_guard else copies[0].is_real):
                    build.insert(op.clone(copy.values))


def _share(
    build: Builder, header: loop.ForOp, varying: set[SSAValue], ops: Iterable[Operation], copies: list[_Copy]
) -> None:
    first = copies[0].values
    for op in ops:
        shared = lanes.copy_header(build, op, first)
        arguments = (argument for region in op.regions for inner in region.blocks for argument in inner.args)
        for value in (*op.results, *arguments):
            for copy in copies[1:]:
                copy.values[value] = first[value]
        for old, new in zip(op.regions, shared.regions, strict=True):
            for inner in old.blocks:
                with build.at(InsertPoint.at_end(new.block)):
                    _jam(build, header, varying, inner, copies)


@dataclass(frozen=True)
class UnrollLoops(ModulePass):
    name = "loop-unroll"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, UnrollAndJam(), inner_first=True)
