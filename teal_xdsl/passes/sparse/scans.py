"""Running sums and maxima of index arrays, in place. On a GPU, threads scan segments of them."""

from collections.abc import Callable

from xdsl.ir import SSAValue

from teal_xdsl.dialects import loop
from teal_xdsl.ir.analysis import ancestors, is_top_level
from teal_xdsl.ir.builder import INDEX, Builder, Operand
from teal_xdsl.ir.entries import allocate, before_loops
from teal_xdsl.ir.hosting import is_for_gpu

Combine = Callable[[Operand, Operand], SSAValue]
_SEGMENT = 64
_TIERS = 2


def scan(
    build: Builder, combine: Combine, array: SSAValue, length: SSAValue, *, is_inclusive: bool
) -> SSAValue:
    """Each entry becomes the combination of those before it, and of 0. Gives that of them all."""
    holder = build.point.block.parent_op()
    assert holder is not None
    is_on_host = not any(isinstance(each, loop.ParallelOp) for each in (holder, *ancestors(holder)))
    tiers = _TIERS if is_on_host and is_top_level(length) and is_for_gpu(holder) else 0
    return _scan(build, combine, array, length, is_inclusive, tiers)


def _scan(
    build: Builder, combine: Combine, array: SSAValue, length: SSAValue, is_inclusive: bool, tiers: int
) -> SSAValue:
    def run(start: Operand, stop: Operand, first: Operand, writes: bool) -> SSAValue:
        total = build.variable(first, "total")
        with build.loop(start, stop) as at:
            before = build.load(total)
            build.store(after := combine(before, build.load_index(array, at)), total)
            if writes:
                build.store_index(after if is_inclusive else before, array, at)
        return build.load(total)

    def bounds(segment: SSAValue) -> tuple[SSAValue, SSAValue]:
        start = build.mul(segment, _SEGMENT)
        return start, build.min(build.add(start, _SEGMENT), length)

    if not tiers:
        return run(0, length, 0, writes=True)
    with before_loops(build):
        segments = build.ceildiv(length, _SEGMENT)
        totals, workers = allocate(build, INDEX, segments, name="totals"), build.max(segments, 1)
    with build.inside(loop.ParallelOp(workers, segments)) as (_, segment):
        build.store(run(*bounds(segment), 0, writes=False), totals, segment)
    whole = _scan(build, combine, totals, segments, False, tiers - 1)
    with build.inside(loop.ParallelOp(workers, segments)) as (_, segment):
        run(*bounds(segment), build.load(totals, segment), writes=True)
    return whole
