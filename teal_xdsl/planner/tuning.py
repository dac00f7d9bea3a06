"""The steps that make a nest fast once its order is chosen: vectors, unrolling, threads, workspaces.

Each rule proposes what would pay; the step itself says whether it applies.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from math import ceil

from teal_xdsl.core.assembly import fits_workspace, unsorted_levels
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.statistics import LARGEST_FIXED, SHORT
from teal_xdsl.core.target import Target
from teal_xdsl.core.terms import Access, Index, read
from teal_xdsl.planner.estimates import Estimates, required
from teal_xdsl.planner.nests import (
    Loops,
    Nest,
    completed,
    loop_to_share,
    most_copies,
    paths,
    written_order,
)
from teal_xdsl.planner.orders import (
    Order,
    fills_vectors,
    is_contiguous,
    is_walkable,
    run_together,
    stored_order,
)
from teal_xdsl.planner.sharing import shared_access
from teal_xdsl.planner.sketches import widest_bits

_WORK_FOR_THREADS = 4000
"""Below this no size in the plan's bucket would start a thread, so the code for it is left out."""
_REGISTERS_PER_TILE = 8
_ACCUMULATORS = 4
"""Enough to hide the latency of an addition."""
_GATHER_FROM_LENGTH = 6
_VECTORS_TO_STREAM = 16
_LONG_ROW, _LEAST_TO_COLLAPSE = 256, 2**11
_WORTH_GATHERS = 3
"""Operations that take so long gain more from vectors than gathers lose."""
_LONG_CHAIN = 10
"""Those that take so long wait on their own results, unless two vectors take turns."""
_ROWS_AHEAD, _ENTRIES_AHEAD = 12, 256
_DENSE_WORKSPACE_UP_TO = 2**26


@dataclass
class Tuner:
    nest: Nest
    estimates: Estimates
    target: Target

    @property
    def lanes(self) -> int:
        return self.target.lanes(widest_bits(self.nest.statement))

    @property
    def is_worth_threads(self) -> bool:
        return self.nest.loops.work >= _WORK_FOR_THREADS

    @cached_property
    def shared(self) -> Access | None:
        return shared_access(self.nest.statement, self.estimates.support)

    def extent(self, index: Index) -> float:
        return self.estimates.size([index])

    @cached_property
    def collapsed(self) -> Order:
        """The innermost loops that run as one, so that short rows fill whole vectors."""
        loops = run_together(self.nest.statement, self.nest.loops.order)
        shared = loop_to_share(self.nest.statement, self.nest.loops.order, self.estimates)
        loops = loops[loops.index(shared) :] if shared in loops else loops
        while len(loops) > 1 and self.estimates.size(loops[1:]) >= _LONG_ROW:
            loops = loops[1:]
        return (
            loops
            if len(loops) > 1 and self.estimates.size(self.nest.loops.order) >= _LEAST_TO_COLLAPSE
            else ()
        )

    def collapse(self) -> list[Step]:
        return [Step("collapse", (index.name,)) for index in self.collapsed[:-1]]

    def vectorize(self) -> list[Step]:
        if self.collapsed:
            return [Step("vectorize", (self.collapsed[-1].name,), self.lanes)]
        if tile := self.nest.tile:
            return [Step("vectorize", (tile.name,), self.tile_lanes(tile))]
        choices: dict[str, set[int | None]] = {}
        for loops in _all_loops(self.nest.loops):
            for index in loops.order:
                choices.setdefault(index.name, set()).add(
                    self.innermost_lanes(loops) if index == loops.order[-1] else None
                )
        return [
            Step("vectorize", (name,), lanes)
            for name, (lanes, *others) in choices.items()
            if lanes and not others
        ]

    def holds_short_loops(self, tile: Index) -> bool:
        order = self.nest.loops.order
        own = order[order.index(tile) :]
        inner = [each.scope for each in self.nest.loops.inner if not each.scope.free.isdisjoint(own)]
        inside = [*own[1:], *(index for scope in inner for index in scope.all_indices)]
        return all(map(self.estimates.if_short, inside))

    def tile_lanes(self, tile: Index) -> int:
        """Several registers hide the latency of a sum, and share what does not change along the tile."""
        extent = ceil(self.extent(tile))
        if extent < self.lanes:
            return _power_of_two_above(extent)
        if self.holds_short_loops(tile):
            return self.lanes
        body = self.nest.statement.body
        needs_masks = any(each.variable.type.is_sparse and tile in each.indices for each in body.accesses)
        most = _REGISTERS_PER_TILE // (1 if body.dtype.half is body.dtype and not needs_masks else 2)
        return min(min(ceil(extent / self.lanes), most) * self.lanes, 256)

    def unroll_short_loops(self, vectorized: list[Step]) -> list[Step]:
        """From the innermost outwards, as long as the code stays small."""
        steps, taken = list[Step](), {step.names[0] for step in vectorized}
        accesses = self.nest.loops.scope.all_accesses
        walked = {index for each in accesses if each.variable.type.is_sparse for index in each.indices}
        walked |= {pick.index for loops in _all_loops(self.nest.loops) for pick in loops.scope.picks}

        def unroll(loops: Loops) -> int:
            """Gives how many copies of the innermost body there then are."""
            copies = max(map(unroll, loops.inner), default=1)
            for index in reversed(loops.order):
                # The masks at the borders of a window are computed once, if its last loop is gone.
                longest = LARGEST_FIXED if self.nest.tile and copies == 1 else SHORT
                count = self.estimates.if_short(index, longest)
                if not count or index in walked or index.name in taken or copies * count > most:
                    break
                copies *= count
                steps.append(Step("unroll", (index.name,), count))
            return copies

        most = most_copies(self.nest.statement)
        if not self.nest.statement.target.type.is_sparse:
            unroll(self.nest.loops)
        return steps

    def stream(self, vectorized: list[Step]) -> list[Step]:
        """Long rows of a large target that is written once."""
        statement, order = self.nest.statement, self.nest.loops.order
        written = written_order(order, statement.indices)
        is_once = statement.is_formula and set(written) <= set(statement.indices)
        if not is_once or not self.estimates.may_stream(statement.target):
            return []
        long = {index.name for index in written if self.extent(index) >= _VECTORS_TO_STREAM * self.lanes}
        long |= {index.name for index in self.collapsed}
        tile = self.nest.tile
        if tile and tile in written and self.extent(tile) >= self.lanes and not self.holds_short_loops(tile):
            long.add(tile.name)
        return [Step("stream", step.names) for step in vectorized if step.names[0] in long]

    def innermost_lanes(self, loops: Loops) -> int | None:
        statement, index, path = self.nest.statement, loops.order[-1], loops.outer + loops.order
        is_short = self.extent(index) <= min(SHORT, self.lanes / 2 - 1)
        if is_short or any(index in inner.scope.free for inner in loops.inner):
            return None
        if any(index in pick.indices for pick in loops.scope.picks):
            return None
        # With a shared pattern, it is as good as a sum along a fiber.
        is_written = index in statement.indices and not self.shared
        if is_written and (
            statement.target.type.is_sparse
            or not is_contiguous(read(statement.target, statement.indices), index)
        ):
            return None
        readers = [access for access in loops.scope.accesses if index in access.indices]
        sparse = [each for each in readers if each.variable.type.is_sparse and not _ends_located(each, index)]
        if not sparse:
            return self.dense_lanes(loops, readers)
        if len(sparse) == 1 and index not in statement.indices and (width := _block_width(sparse[0], index)):
            is_walked = loops.scope.pattern == sparse[0] and is_walkable(
                sparse[0], completed(path, sparse[0])
            )
            return min(_power_of_two_above(width), _ACCUMULATORS * self.lanes) if is_walked else None
        if is_written or len(sparse) > 1 or not self.is_counted(sparse[0], index, loops):
            return None
        stored = (self.estimates.distinct(sparse[0], frozenset(each))[0] for each in (path, path[:-1]))
        is_long = next(stored) / next(stored) >= _GATHER_FROM_LENGTH
        # Without a fast gather the lanes are loaded one by one, and a long vector wastes more in its tail.
        return None if not is_long else self.lanes if self.target.has_fast_gather or readers == sparse else 4

    def dense_lanes(self, loops: Loops, readers: list[Access]) -> int | None:
        index, cost = loops.order[-1], _cost_of_operations(loops)
        if cost < _WORTH_GATHERS and not all(fills_vectors(access, index) for access in readers):
            return None
        if self.extent(index) < self.lanes or self.estimates.if_short(index, 2 * self.lanes):
            return _power_of_two_above(self.extent(index))
        if self.extent(index) < 8 * self.lanes:
            return self.lanes
        if cost >= _LONG_CHAIN:
            return 2 * self.lanes
        # A complex product is summed in four parts as it is.
        is_one = index in self.nest.statement.indices or self.nest.statement.body.dtype.kind == "c"
        return self.lanes * (1 if is_one else _ACCUMULATORS)

    def is_counted(self, access: Access, index: Index, loops: Loops) -> bool:
        """Whether a loop simply runs along the positions of this access's last level."""
        format = access.variable.type.format
        is_last = is_contiguous(access, index) and format.levels[-1].kind.is_listed
        return (
            is_last
            and access in required(loops.scope.pattern)
            and is_walkable(access, completed(loops.outer + loops.order, access))
        )

    def counts(self, name: str) -> bool:
        """Whether the loop over this index has a length that is known before it runs."""
        found = [
            (each, index)
            for each in _all_loops(self.nest.loops)
            for index in each.order
            if index.name == name
        ]
        if len(found) != 1:
            return False
        loops, index = found[0]
        sparse = [
            each
            for each in loops.scope.all_accesses
            if index in each.indices and each.variable.type.is_sparse
        ]
        return not sparse or (len(sparse) == 1 and self.is_counted(sparse[0], index, loops))

    def unroll(self, vectorized: list[Step]) -> list[Step]:
        """Rows of a dense matrix that share a vector run together, so that it is read once for several."""
        loops = self.nest.loops
        statement = self.nest.statement
        accesses = [read(statement.target, statement.indices), *(access for access, _ in paths(loops))]
        if self.collapsed:
            return []
        if short := self.unroll_short_loops(vectorized):
            return short
        if len(loops.order) < 2 or loops.scope.picks or self.nest.tile or statement.target.type.is_sparse:
            return []
        *_, outer, inner = loops.order
        is_dense = not any(access.variable.type.is_sparse for access in accesses)
        swept = {sweep.index for sweep in statement.sweeps}
        if inner in swept:  # A step waits for the one before.
            outer = next((each for each in reversed(loops.order) if each not in swept), outer)
            return (
                [Step("unroll", (outer.name,), _ACCUMULATORS)] if is_dense and self.extent(outer) >= 8 else []
            )
        if loops.inner:
            return []
        if not vectorized:  # A scatter stays scalar; unrolled, it prefetches once for several entries.
            is_scatter = inner in statement.indices and self.is_streamed(inner, loops)
            return [Step("unroll", (inner.name,), 4)] if is_scatter else []
        is_shared = any(inner in access.indices and outer not in access.indices for access in accesses)
        if is_shared and is_dense and {outer, inner} - set(statement.indices) and self.extent(outer) >= 16:
            return [Step("unroll", (outer.name,), 4 if self.target.vector_registers >= 32 else 2)]
        return []

    def prefetch(self) -> list[Step]:
        """The rows that a sparse loop picks from an operand too large for the cache, or a long stream."""
        steps: list[Step] = []
        for loops in _all_loops(self.nest.loops):
            for depth, index in enumerate(loops.order):
                inside = {
                    *loops.order[depth + 1 :],
                    *(i for each in _all_loops(loops)[1:] for i in each.order),
                    self.nest.tile,
                }
                readers = [access for access, _ in paths(loops) if index in access.indices]
                rows = [
                    access
                    for access in readers
                    if stored_order(access)[0] == index and access.indices & inside
                ]
                walked = [
                    access for access in readers if access.variable.type.is_sparse and access not in rows
                ]
                is_entered = all(_has_dense_top(each, index) for each in rows)
                size = self.bytes_in(rows)
                if (
                    size > self.target.cache_bytes
                    and is_entered
                    and len(walked) == 1
                    and self.is_counted(walked[0], index, loops)
                ):
                    steps.append(Step("prefetch", (index.name,), _ROWS_AHEAD))
                elif (
                    index == loops.order[-1]
                    and not loops.inner
                    and not self.nest.tile
                    and self.is_streamed(index, loops)
                ):
                    steps.append(Step("prefetch", (index.name,), _ENTRIES_AHEAD))
        return steps or self.prefetch_gathered_rows()

    def prefetch_gathered_rows(self) -> list[Step]:
        """Along the innermost loop that picks them and is long enough to look ahead in."""
        for access, path in paths(self.nest.loops):
            if not access.children or access.variable.type.is_sparse or len(access.subscripts) < 2:
                continue
            *picking, last = (access.subscripts[each] for each in access.variable.type.format.dimensions)
            if not last.alone or self.bytes_in([access]) <= self.target.cache_bytes:
                continue
            rows = 1.0
            for index in (i for i in reversed(path) if any(i in each.computed_from for each in picking)):
                if self.extent(index) >= 8 * _ROWS_AHEAD:
                    return [Step("prefetch", (index.name,), ceil(_ROWS_AHEAD / rows))]
                rows *= self.extent(index)
        return []

    def bytes_in(self, accesses: Iterable[Access]) -> float:
        sizes = {each.variable: each.dtype.bits / 8 + 4 * each.variable.type.is_sparse for each in accesses}
        return sum(self.estimates.entries(variable) * size for variable, size in sizes.items())

    def is_streamed(self, index: Index, loops: Loops) -> bool:
        """Whether the loops read a large sparse operand from start to end, this one moving along it."""
        readers = [access for access in loops.scope.accesses if index in access.indices]
        sparse = [access for access in readers if access.variable.type.is_sparse]
        is_counted = len(sparse) == 1 and self.is_counted(sparse[0], index, loops)
        return (
            is_counted
            and stored_order(sparse[0]) == loops.outer + loops.order
            and self.bytes_in(sparse) > self.target.streamed_bytes
        )

    def stage(self) -> list[Step]:
        """A fiber that is intersected with many others is probed in a dense table instead."""
        steps: list[Step] = []
        for loops in _all_loops(self.nest.loops):
            path = loops.outer + loops.order
            readers = [access for access in loops.scope.accesses if path and path[-1] in access.indices]
            sparse = [access for access in readers if access.variable.type.is_sparse]
            if len(sparse) != 2 or not all(
                self.is_counted(each, path[-1], loops) and each.outside is None for each in sparse
            ):
                continue
            picked_at = {
                each: max((path.index(index) for index in each.indices - {path[-1]}), default=-1)
                for each in sparse
            }
            reused, other = sorted(sparse, key=picked_at.__getitem__)
            is_plain = all(subscript.alone for subscript in reused.subscripts)
            is_small = self.extent(path[-1]) <= min(self.nest.loops.work, _DENSE_WORKSPACE_UP_TO)
            is_reduced = path[-1] not in self.nest.statement.indices and not self.workspace()
            if 0 <= picked_at[reused] < picked_at[other] and is_plain and is_small and is_reduced:
                steps.append(Step("stage", (reused.variable.name, path[picked_at[reused]].name)))
        return steps

    def dimensions(self) -> list[int | None]:
        indices = self.nest.statement.indices
        return [
            indices.index(each) if each in indices else None
            for each in written_order(self.nest.loops.order, indices)
        ]

    def workspace(self) -> list[Step]:
        statement = self.nest.statement
        format = statement.target.type.format
        if (
            format.is_dense
            or self.shared
            or statement.start
            or not unsorted_levels(format, self.dimensions())
            or not fits_workspace(format, self.dimensions(), False)
        ):
            return []
        extent = self.extent(statement.indices[format.dimensions[-1]])
        if extent > min(_DENSE_WORKSPACE_UP_TO, max(4 * self.nest.loops.work, 2**12)):
            return [Step("workspace", ("hashed",))]
        # Each fiber scans the top of the bitmap, and each of its terms sets a bit in every tier.
        order, pattern = self.nest.loops.order, self.nest.loops.scope.pattern
        fibers = self.estimates.visits(pattern, frozenset(order[: len(format.levels) - 1]))
        words = max(32, self.estimates.visits(pattern, frozenset(order)) / fibers)
        depth = next(depth for depth in (1, 2, 3, 4) if extent <= words * 64**depth)
        return [Step("workspace", ("dense",), depth)]

    def parallelize(self) -> list[Step]:
        statement, order, work = self.nest.statement, self.nest.loops.order, self.nest.loops.work
        while any(order[:1] == (sweep.index,) for sweep in statement.sweeps):
            order, work = order[1:], work / self.extent(order[0])
        shared = loop_to_share(statement, order, self.estimates)
        if not shared or work < _WORK_FOR_THREADS or self.extent(shared) < 2:
            return []
        format = statement.target.type.format
        if not format.is_dense and unsorted_levels(format, self.dimensions()):
            # A vector has one fiber, and so one workspace, which beats sorting on many threads.
            if len(format.levels) == 1 and fits_workspace(format, self.dimensions(), False):
                return []
        elif order[0] not in statement.indices and self.estimates.size(statement.indices) > work:
            return []
        return [Step("parallelize", (shared.name,))]


def _block_width(access: Access, index: Index) -> int | None:
    """If the index runs along the rows of blocks that are wide enough for a vector."""
    block = access.variable.type.format.block
    if not block or block[1] == 1 or index in access.subscripts[0].indices:
        return None
    return block[1] if access.subscripts[1].alone == index else None


def _ends_located(access: Access, index: Index) -> bool:
    """Whether the index runs along a last level that is laid out like a dense row."""
    format = access.variable.type.format
    return not (format.levels[-1].kind.is_walked or format.block) and is_contiguous(access, index)


def _has_dense_top(access: Access, index: Index) -> bool:
    """Whether the index alone picks a position of a dense first level, so that its loop need not walk it."""
    top = access.variable.type.format.levels[0]
    return not top.kind.is_walked and access.subscripts[top.dimension].alone == index


def _cost_of_operations(loops: Loops) -> float:
    """Of those in its innermost loop."""
    return sum(
        OPERATORS[each.operator].cost for each in loops.scope.operations if loops.order[-1] in each.indices
    )


def _all_loops(loops: Loops) -> list[Loops]:
    return [loops, *(each for inner in loops.inner for each in _all_loops(inner))]


def _power_of_two_above(number: float) -> int:
    return 1 << max(ceil(number) - 1, 0).bit_length()
