"""Tiles for a dense contraction: a block of one operand packed for the cache, and of the result in registers.

    for columns (parallel), depth { stage B;  for rows (unrolled), columns (vector), depth }

Only `split`, `reorder`, `stage`, `unroll` and `vectorize` or `tensorize` are needed to say it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.intrinsic import Tile
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.terms import Access, Index, Reduce, Statement, fresh_name, read
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.naming import outer_reductions
from teal_xdsl.planner.orders import Order, follow_storage, is_contiguous
from teal_xdsl.planner.sketches import widest_bits

_LEAST_REUSE = 16
_SHORTEST_PANEL = 4
"""Enough tiles to repay reading the rows."""
_COLUMNS_TO_REPAY_PACKING = 128
_DEPTH = 256
"""A few rows of this length stay in the first-level cache."""
_PANEL_BYTES_PER_VECTOR_BIT = 1024
"""Half of a second-level cache: processors with wider vectors have larger ones."""


@dataclass(frozen=True)
class DenseContraction:
    """`target(batch, rows, columns) = reduce(depth, f(left(rows, depth), right(depth, columns)))`."""

    statement: Statement
    batch: Order
    rows: Order
    columns: Order
    depth: Order
    right: tuple[Access, ...]

    @property
    def order(self) -> Order:
        return (*self.batch, *self.columns[:-1], *self.rows, self.columns[-1], *self.depth)

    def cost(self, estimates: Estimates) -> float:
        """In the units of `nests.py`: the multiply-adds near their peak, and one pass over each tensor."""
        tensors = [self.statement.target, *(access.variable for access in self.statement.body.accesses)]
        costs, is_double_double = estimates.target.costs, self.statement.body.dtype is DType.DOUBLE_DOUBLE
        each = costs.tiled_multiply_add + costs.double_double / 2 * is_double_double
        return estimates.size(self.order) * each + sum(map(estimates.entries, tensors))


def as_dense_contraction(statement: Statement, estimates: Estimates) -> DenseContraction | None:
    body, target = statement.body, read(statement.target, statement.indices)
    if not statement.is_formula or scatters(body) or any(each.children for each in body.accesses):
        return None
    if not isinstance(body, Reduce) or len(statement.indices) < 2 or outer_reductions(body.body):
        return None
    if any(each.variable.type.is_sparse for each in (*body.accesses, target)) or any(
        not each.dtype.has_vectors for each in body.walk()
    ):
        return None
    free = [statement.indices[dimension] for dimension in statement.target.type.format.dimensions]
    right = tuple(access for access in body.accesses if free[-1] in access.indices)
    left = [access for access in body.accesses if free[-1] not in access.indices]
    rows = tuple(index for index in free if not any(index in access.indices for access in right))
    batch = tuple(
        index for index in free if index not in rows and any(index in access.indices for access in left)
    )
    columns = tuple(index for index in free if index not in (*rows, *batch))
    if not right or not rows or min(estimates.size(rows), estimates.size(columns[-1:])) < _LEAST_REUSE:
        return None
    return DenseContraction(statement, batch, rows, columns, follow_storage(body.bound, left), right)


class Tiler:
    def __init__(self, contraction: DenseContraction, estimates: Estimates, machine: Machine) -> None:
        self.contraction, self.estimates, self.target = contraction, estimates, machine.target
        self.tile = next(filter(self.fits, machine.tiles()), None)
        self.taken = {index.name for index in contraction.order}
        self.least_panels = 2 * machine.target.cores
        self.splits: list[Step] = []

    def fits(self, tile: Tile) -> bool:
        """Whether an intrinsic computes some columns of one row, over a little depth."""
        body, lanes = self.contraction.statement.body, tile.statement.indices
        if (
            not isinstance(body, Reduce)
            or body.operator != tile.kind
            or len(lanes) != 1
            or len(tile.reduced) != 1
        ):
            return False
        return all(access.indices for access in body.accesses) and any(
            all(
                (lanes[0] in role.indices) == (access in self.contraction.right)
                for role, access in roles.items()
            )
            and all(tile.reduced[0] in role.indices for role in roles)
            for roles in tile.matches(body.body)
        )

    def split(self, name: str, index: Index, suffixes: str, size: int) -> tuple[str, str]:
        outer, inner = (fresh_name(index.name.rstrip("'") + suffix, self.taken) for suffix in suffixes)
        self.taken |= {outer, inner}
        self.splits.append(Step("split", (name, outer, inner), size))
        return outer, inner

    def split_depth(self, most: int) -> tuple[list[str], list[str], float]:
        """The reduction loops outside and inside the tile of registers, and the length of those inside."""
        outside, inside, length = list[str](), list[str](), 1.0
        for index in reversed(self.contraction.depth):
            room, extent = int(most // length), self.estimates.size([index])
            if extent <= 2 * room and not outside:
                inside, length = [index.name, *inside], length * extent
            elif room >= 2 and not outside:
                outer, inner = self.split(index.name, index, "oi", room)
                outside, inside, length = [outer], [inner, *inside], length * room
            else:
                outside.insert(0, index.name)
        return outside, inside, length

    def steps(self, threads: bool) -> list[Step]:
        contraction, size = self.contraction, self.estimates.size
        group = int(size(self.tile.reduced)) if self.tile else 1
        outside, inside, length = self.split_depth(_DEPTH * group)
        panels, panel, inner, in_registers = self.split_columns(inside, length, group)
        rows, row_steps = self.split_rows()
        leading = (*contraction.batch, *contraction.columns[:-1])
        around = [*(index.name for index in leading), panels, *outside]
        if outside and size(contraction.depth) > 4 * size(contraction.statement.indices):
            # A small result over a great depth is better summed in parts, one for each thread.
            around = [*outside, *around[: -len(outside)]]
            shared = around[0]
        elif size([*leading, contraction.columns[-1]]) < self.least_panels * panel:
            shared = rows[0]
        else:
            shared = around[0] if size(leading) >= self.least_panels else panels
        return [
            *self.splits,
            Step("reorder", (*around, *rows, *inner)),
            *_pack(contraction.right, around[-1]),
            *row_steps,
            *in_registers,
            *([Step("parallelize", (shared,))] if threads else []),
        ]

    def split_columns(
        self, inside: list[str], length: float, group: int
    ) -> tuple[str, int, list[str], list[Step]]:
        """The loop over panels and a panel's width; the loops inside a row, and the steps that they take."""
        contraction, size, target = self.contraction, self.estimates.size, self.target
        column = contraction.columns[-1]
        lanes = target.lanes(widest_bits(contraction.statement))
        lanes = int(size(self.tile.statement.indices)) if self.tile else lanes
        vectors = min(4 if target.vector_registers >= 32 else 2, max(int(size([column])) // lanes, 1))
        width, column_bits = vectors * lanes, length * sum(access.dtype.bits for access in contraction.right)
        fitting = int(target.vector_bits * _PANEL_BYTES_PER_VECTOR_BIT * 8 / column_bits) // width
        share = size([*contraction.batch, *contraction.columns]) / self.least_panels
        panel = width * max(min(fitting, max(int(share) // width, _SHORTEST_PANEL)), 1)
        panels, in_panel = self.split(column.name, column, "pq", panel)
        tiles, in_tile = self.split(in_panel, column, "oi", lanes if self.tile else width)
        if not self.tile:
            return panels, panel, [tiles, in_tile, *inside], [Step("vectorize", (in_tile,), width)]
        groups, in_group = self.split(inside[-1], contraction.depth[-1], "gh", group)
        steps = [Step("unroll", (tiles,), vectors), Step("tensorize", (in_tile, self.tile.intrinsic.name))]
        return panels, panel, [tiles, *inside[:-1], groups, in_tile, in_group], steps

    def split_rows(self) -> tuple[list[str], list[Step]]:
        """The loops over rows, and their steps. Rows that lie across memory are packed, a few at a time."""
        contraction = self.contraction
        (*rows, row), depth = contraction.rows, contraction.depth[-1]
        height = 6 if self.estimates.size([row]) > 32 and not self.tile else 4
        left = [each for each in contraction.statement.body.accesses if each.indices >= {row, depth}]
        # A step names a tensor, so one that is on both sides is packed for both at once.
        packed = {each.variable for each in contraction.right}
        strided = [each for each in left if not is_contiguous(each, depth) and each.variable not in packed]
        if not strided or self.estimates.size(contraction.columns[-1:]) < _COLUMNS_TO_REPAY_PACKING:
            return [index.name for index in contraction.rows], [Step("unroll", (row.name,), height)]
        slivers, in_sliver = self.split(row.name, row, "oi", height)
        steps = [*_pack(strided, slivers), Step("unroll", (in_sliver,), height)]
        return [*(index.name for index in rows), slivers, in_sliver], steps


def _pack(accesses: Sequence[Access], loop: str) -> list[Step]:
    return [
        Step("stage", (name, loop)) for name in dict.fromkeys(access.variable.name for access in accesses)
    ]
