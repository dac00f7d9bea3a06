"""The steps of a dense contraction: a panel of one operand packed for the cache, and tiles of registers.

    for columns (parallel), depth { stage B;  for rows (unrolled), columns (vector), depth }

Only `split`, `reorder`, `stage`, `unroll` and `vectorize` or `tensorize` are needed to say it.
"""

from math import ceil

from teal_xdsl.core.intrinsic import Tile
from teal_xdsl.core.schedule import Step
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.orders import is_contiguous
from teal_xdsl.planner.register_tiles import DenseContraction
from teal_xdsl.planner.splitting import Splitter, stages

_COLUMNS_TO_REPAY_PACKING = 128
_DEPTH, _DEPTH_IN_PARTS = 1024, 256
"""Each further block in depth costs a pass over the target, which is nothing if that is small."""
_BRIEF, _BITS_TO_STREAM = 128, 2048
_STEPS_AHEAD, _LEAST_TO_PREFETCH = 8, 64
_STREAMS = 16
"""How many rows the processor's prefetcher follows at once."""
_PANEL_BYTES_PER_VECTOR_BIT = 1024
"""Half of a second-level cache: processors with wider vectors have larger ones."""
_PANELS_PER_CORE = 2
_TILES_IN_A_BLOCK, _SLIVERS_IN_A_BLOCK = 32, 16
_LEAST_FOR_AN_INTRINSIC = 16


class Tiler(Splitter):
    def __init__(self, contraction: DenseContraction, machine: Machine) -> None:
        super().__init__((*contraction.order, *contraction.depth), contraction.estimates)
        self.contraction, self.target = contraction, machine.target
        self.tile = next(filter(self.fits, machine.tiles()), None)
        self.panel_bytes = self.target.vector_bits * _PANEL_BYTES_PER_VECTOR_BIT
        row, depth = contraction.rows[-1], contraction.depth[-1]
        moving = [each for each in contraction.left if each.indices >= {row, depth}]
        self.with_borders = [each for each in moving if each.outside]
        self.across_memory = [each for each in moving if not (each.outside or is_contiguous(each, depth))]
        self.height, self.lanes, self.width = contraction.shape.height, contraction.lanes, contraction.width
        self.lines = 1 if self.tile else contraction.shape.lines
        if self.tile:
            self.height, self.lanes = 4, int(self.size(self.tile.statement.indices))
            vectors = max(int(self.size(contraction.columns[-1:])) // self.lanes, 1)
            self.width = self.lanes * min(vectors, self.target.vector_registers // 8)

    def fits(self, tile: Tile) -> bool:
        """Whether an intrinsic computes some columns of one row, over a little depth."""
        contraction, body, lanes = self.contraction, self.contraction.reduction, tile.statement.indices
        if (
            contraction.has_epilogue
            or body.operator != tile.kind
            or (len(lanes), len(tile.reduced)) != (1, 1)
        ):
            return False
        if min(self.size(contraction.rows), self.size(contraction.columns[-1:])) < _LEAST_FOR_AN_INTRINSIC:
            return False
        return all(access.indices for access in body.accesses) and any(
            all((lanes[0] in role.indices) == (access in contraction.right) for role, access in roles.items())
            and all(tile.reduced[0] in role.indices for role in roles)
            for roles in tile.matches(body.body)
        )

    def steps(self, threads: bool) -> list[Step]:
        contraction = self.contraction
        packs = contraction.packs or bool(self.tile)
        group = int(self.size(self.tile.reduced)) if self.tile else 1
        if contraction.has_epilogue:
            outside, inside = [], [index.name for index in contraction.depth]
        elif contraction.streams and not packs:
            outside, inside = self.block(contraction.depth, _STREAMS)
        else:
            most = _DEPTH_IN_PARTS if contraction.is_deep or self.tile or self.across_memory else _DEPTH
            most = (
                min(most, self.panel_bytes / (self.width * max(self.lines, 2) * contraction.column_bytes))
                * group
            )
            outside, inside = self.block(contraction.depth, most, slack=1.5)
        is_tall = not outside and self.is_tall(self.length(inside))
        panels, in_panel = self.split_columns(
            self.length(inside), threads and not (contraction.is_deep or is_tall)
        )
        tiles, in_tile, in_registers = self.split_panel(in_panel[-1], inside, group)
        rows, blocks = [index.name for index in contraction.rows], list[str]()
        if is_tall:
            blocks, rows = self.block(contraction.rows, _TILES_IN_A_BLOCK * self.height)
        rows, row_steps = self.split_rows(rows, self.length(in_panel))
        free = [*(index.name for index in contraction.batch), *blocks, *panels]
        around = [*outside, *free] if contraction.is_deep else [*free, *outside]
        order, depth = [*around, *rows, *in_panel[:-1], tiles, *in_tile], list[Step]()
        if contraction.has_epilogue:
            order = [name for name in order if name not in inside]
            depth = (
                [Step("reorder", tuple(inside))] if contraction.depth != contraction.reduction.bound else []
            )
        shared = around[0] if contraction.is_deep and outside else self.best_to_share(around, outside, rows)
        return [
            *self.splits,
            Step("reorder", tuple(order)),
            *depth,
            *(stages(contraction.right, around[-1]) if packs else []),
            *row_steps,
            *([Step("unroll", (in_panel[-2],), self.lines)] if self.lines > 1 else []),
            *in_registers,
            *(
                self.prefetch_panel(inside)
                if (contraction.packs or contraction.is_packed) and not self.tile
                else []
            ),
            *([Step("parallelize", (shared,))] if threads else []),
        ]

    def is_tall(self, depth: float) -> bool:
        """Whether all the columns make one small panel. Each block of rows then packs its own."""
        contraction = self.contraction
        size = self.size(contraction.columns) * depth * contraction.column_bytes
        is_long = self.size(contraction.rows) >= 2 * self.target.cores * _TILES_IN_A_BLOCK * self.height
        return is_long and size <= self.panel_bytes / 2

    def split_columns(self, depth: float, is_shared: bool) -> tuple[list[str], list[str]]:
        """The loops over panels, and those inside one."""
        contraction, (*others, column) = self.contraction, self.contraction.columns
        room = self.panel_bytes / (depth * contraction.column_bytes)
        if is_shared:
            columns = self.size([*contraction.batch, *contraction.columns])
            room = min(room, columns / (_PANELS_PER_CORE * self.target.cores))
        lines, line = self.lines, ceil(self.size([column]) / self.width) * self.width
        outside, inside = [index.name for index in others], list[str]()
        if others and (room >= 2 * line or lines > 1):
            outside, inside = self.block(others, max(int(room / line) // lines, 1) * lines)
            if outside:
                return outside, [*inside, column.name]
        outer, inner = self.split(column.name, column, "pq", self.width * max(int(room) // self.width, 1))
        return [*outside, outer], [*inside, inner]

    def split_panel(self, name: str, depth: list[str], group: int) -> tuple[str, list[str], list[Step]]:
        """The loop over tiles, the loops inside a tile, and the steps that they take."""
        contraction = self.contraction
        tiles, in_tile = self.split(
            name, contraction.columns[-1], "oi", self.lanes if self.tile else self.width
        )
        if not self.tile:
            steps = [Step("vectorize", (in_tile,), self.width)]
            last = contraction.depth[-1]
            if self.streams_target(depth):
                steps.append(Step("stream", (in_tile,)))
            if depth[-1:] == [last.name] and (count := self.estimates.if_short(last) or 0) > 1:
                steps.append(Step("unroll", (last.name,), count))
            return tiles, [in_tile, *depth], steps
        groups, in_group = self.split(depth[-1], contraction.depth[-1], "gh", group)
        steps = [
            Step("unroll", (tiles,), self.width // self.lanes),
            Step("tensorize", (in_tile, self.tile.intrinsic.name)),
        ]
        return tiles, [*depth[:-1], groups, in_tile, in_group], steps

    def streams_target(self, depth: list[str]) -> bool:
        """Where it is written once, in whole cache lines, and computing does not hide the writing."""
        contraction, target = self.contraction, self.contraction.statement.target
        is_brief = all(each.name in depth for each in contraction.depth) and self.length(depth) <= _BRIEF
        is_wide = self.size(contraction.columns[-1:]) * target.type.dtype.bits >= _BITS_TO_STREAM
        return is_brief and is_wide and self.estimates.may_stream(target)

    def prefetch_panel(self, depth: list[str]) -> list[Step]:
        """From the second level of cache to the first, if a tile's strip of it is too long to stay there."""
        long = [place for place, name in enumerate(depth) if self.trips[name] >= _STEPS_AHEAD]
        if not long or self.length(depth) < 2 * _LEAST_TO_PREFETCH:
            return []
        return [Step("prefetch", (depth[long[-1]],), ceil(_STEPS_AHEAD / self.length(depth[long[-1] + 1 :])))]

    def split_rows(self, rows: list[str], panel: float) -> tuple[list[str], list[Step]]:
        """The loops over rows, and their steps. Rows with borders, or that lie across memory, are packed."""
        contraction = self.contraction
        row, depth, name = contraction.rows[-1], contraction.depth[-1], rows[-1]
        across = self.across_memory if panel >= _COLUMNS_TO_REPAY_PACKING else []
        if not (across or self.with_borders):
            self.trips[name] /= self.height
            steps = [Step("unroll", (name,), self.height)]
            along = [each for each in contraction.left if row in each.indices and is_contiguous(each, depth)]
            size = sum(self.estimates.entries(each.variable) * each.dtype.bits / 8 for each in along)
            # A row that serves many tiles hides its own wait, and the next ones would only evict it.
            is_streamed = size > self.panel_bytes and self.size(contraction.columns) <= 3 * self.width
            if is_streamed and self.size([depth]) >= _LEAST_TO_PREFETCH and self.height > 1:
                steps.append(Step("prefetch", (name,), self.height))
            return rows, steps
        # A block of slivers is read in long runs. One sliver with borders stays in the first-level cache.
        blocks, in_block = (
            self.split(name, row, "bc", _SLIVERS_IN_A_BLOCK * self.height) if across else ("", name)
        )
        slivers, in_sliver = self.split(in_block, row, "oi", self.height)
        self.trips[in_sliver] = 1
        steps = [*stages(across, blocks), *stages(self.with_borders, slivers)]
        loops = [*rows[:-1], *[blocks] * bool(across), slivers, in_sliver]
        return loops, [*steps, Step("unroll", (in_sliver,), self.height)]

    def best_to_share(self, around: list[str], depth: list[str], rows: list[str]) -> str:
        """The loop that leaves the threads idle least, for want of iterations or while one of them packs."""
        contraction, loops = self.contraction, [*around, *rows]

        def time(name: str) -> float:
            return self.time_if_shared(name, loops, contraction.cost) + contraction.packing_cost * (
                name in rows
            )

        return min((name for name in loops if name not in depth), key=time)
