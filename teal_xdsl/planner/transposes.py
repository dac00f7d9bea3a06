"""Blocks for a dense nest whose tensors are stored along different indices.

    B(i,j) = A(j,i)   becomes   for each block { stage A, which transposes it; run along the rows of B }

So both tensors are visited in long runs, however their rows are aligned.
"""

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.terms import read
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.nests import Nest
from teal_xdsl.planner.orders import is_contiguous, stored_order
from teal_xdsl.planner.sketches import widest_bits
from teal_xdsl.planner.splitting import Splitter, stages

_RUN = 256
_BLOCK_BYTES = 2**18
_SHORTEST_SIDE, _LEAST_ENTRIES = 8, 2**11


def transposing_steps(nest: Nest, estimates: Estimates, threads: bool) -> list[Step]:
    """None, unless the nest is such a one."""
    statement, order, size = nest.statement, nest.loops.order, estimates.size
    target, reads = read(statement.target, statement.indices), nest.loops.scope.accesses
    if (
        not statement.is_formula
        or nest.loops.inner
        or nest.tile
        or len(order) < 2
        or scatters(statement.body)
    ):
        return []
    if any(each.variable.type.is_sparse or each.children for each in (target, *reads)):
        return []
    is_entrywise = len(order) == len(statement.indices)
    lane = stored_order(target)[-1] if is_entrywise else order[-1]
    across = [each for each in reads if lane in each.indices and lane != stored_order(each)[-1]]
    if not across or (lane in target.indices and not is_contiguous(target, lane)):
        return []
    stored = stored_order(across[0])
    after = stored[stored.index(lane) + 1 :]
    if min(size(after), size([lane])) < _SHORTEST_SIDE or size(order) < _LEAST_ENTRIES:
        return []
    if statement.body.dtype.kind == "c" and not is_entrywise:
        return []

    splitter, bytes_each = Splitter(order, estimates), sum(each.dtype.bits for each in across) / 8
    # Narrow entries take several passes to fill a cache line, so fewer lines may be open.
    room = _BLOCK_BYTES / bytes_each / min(size([lane]), _RUN) if bytes_each >= 4 else _RUN / 2
    outside, inside = splitter.block(after, room)
    runs, in_run = splitter.split(lane.name, lane, "oi", _RUN)
    around = [*(index.name for index in order if index not in (lane, *after)), *outside, runs]
    # A reduction runs in parallel only as the outermost loop.
    choices = around if is_entrywise else around[:1]
    shared = min(choices, key=lambda name: splitter.time_if_shared(name, around, nest.loops.work))
    return [
        *splitter.splits,
        Step("reorder", (*around, *inside, in_run)),
        *stages(across, runs),
        Step("vectorize", (in_run,), estimates.target.lanes(widest_bits(statement))),
        *([Step("stream", (in_run,))] if is_entrywise and estimates.may_stream(statement.target) else []),
        *([Step("parallelize", (shared,))] if threads else []),
    ]
