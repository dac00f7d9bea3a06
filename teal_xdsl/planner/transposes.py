"""Tiles for a dense nest whose tensors are stored along two different indices.

B(i,j) = A(j,i)   becomes   for a few j, all i { load a square of A by rows; transpose it; store it }
"""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.terms import Access, Index, fresh_name, read
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.nests import Nest
from teal_xdsl.planner.orders import is_contiguous
from teal_xdsl.planner.sketches import widest_bits

_LONGEST_SIDE = 16
_MOST_OPERATIONS = 160
"""In all the copies of the body that a square takes."""
_ROWS = 16
"""How many the processor's prefetcher follows at once."""
_LONGEST_RUN = 256
"""Along the rows, where other operands are read across them, and so want to be revisited soon."""


def transposing_steps(nest: Nest, estimates: Estimates, threads: bool) -> list[Step]:
    """None, unless the nest is such a one."""
    statement, order, size = nest.statement, nest.loops.order, estimates.size
    accesses = [read(statement.target, statement.indices), *nest.loops.scope.accesses]
    if not statement.is_formula or nest.loops.inner or not 2 <= len(order) == len(statement.indices):
        return []
    if any(
        each.variable.type.is_sparse or each.dtype.kind == "c" or each.outside or each.children
        for each in accesses
    ):
        return []
    lane = statement.indices[statement.target.type.format.dimensions[-1]]
    across = [each for each in accesses if lane in each.indices and not is_contiguous(each, lane)]
    side = min(estimates.target.lanes(widest_bits(statement)), _LONGEST_SIDE)
    while side > 4 and side * statement.body.size > _MOST_OPERATIONS:
        side //= 2
    along = next((index for index in order if across and _all_along(across, index)), None)
    if along is None or along == lane or min(size([along]), size([lane])) < side or size(order) < 2**10:
        return []
    taken = {index.name for index in order}
    strips, in_strip, runs, in_run = (
        fresh_name(each.name + s, taken) for each in (lane, along) for s in "oi"
    )
    others = [index for index in order if index not in (lane, along)]
    loops = [*(index.name for index in others), strips, runs, in_run, in_strip]
    shared = next((index.name for index in others if size([index]) >= 4 * estimates.target.cores), strips)
    return [
        Step("split", (lane.name, strips, in_strip), max(_ROWS, side)),
        Step("split", (along.name, runs, in_run), _LONGEST_RUN),
        Step("reorder", tuple(loops)),
        Step("unroll", (in_run,), side),
        Step("vectorize", (in_strip,), side),
        *([Step("stream", (in_strip,))] if estimates.may_stream(statement.target) else []),
        *([Step("parallelize", (shared,))] if threads else []),
    ]


def _all_along(accesses: list[Access], index: Index) -> bool:
    return all(is_contiguous(access, index) for access in accesses)
