"""Reading a statement as a dense contraction, and choosing the block of its target that stays in registers.

Any nest qualifies in which some operands are the same for all rows of that block, and the others for all its
columns: products with any operators, batches, convolutions, distances. Times here are in cycles.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import ceil, inf

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.terms import Access, Apply, Index, Reduce, Statement, Term, read
from teal_xdsl.planner.cancellation import Recomputation
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.naming import outer_reductions
from teal_xdsl.planner.orders import Order, follow_storage, is_contiguous, is_interleaved, stored_order

_LEAST_WORK = 2**13
_MOST_ROWS, _MOST_VECTORS = 8, 6
"""Each row needs a register for its address."""
_ROWS_TO_REPAY_PACKING = 48
_LATENCY = 4
_OTHER_COLUMN_PENALTY = 1.25
"""The target's own last dimension is preferred, since the others' scatters are slow to compile."""


@dataclass(frozen=True)
class Shape:
    height: int
    vectors: int
    lines: int
    """Where the last of the columns is short, the values of the one before that run together."""
    cycles: float
    """For one step in depth of all the tiles in a plane."""


@dataclass(frozen=True)
class Side:
    """The rows or the columns of a plane, and what a step in depth does for each."""

    extent: float
    is_exact: bool
    reads: int = 0
    operations: float = 0

    def tiles(self, size: int) -> float:
        return ceil(self.extent / size) if self.is_exact else max((self.extent + (size - 1) / 2) / size, 1)


@lru_cache(maxsize=1024)
def _best_shape(
    rows: Side, columns: Side, lines: Side, operations: float, parts: int, lanes: int, registers: int
) -> Shape:
    """Two operations and two loads start in each cycle. A number takes `parts` registers."""
    shapes = [Shape(1, 1, 1, inf)]
    spare = registers // parts - (operations > parts * parts)
    spare -= (parts - 1) * registers // 16  # For the shuffles that take the parts apart.
    in_line = ceil(columns.extent / lanes)
    widths = [(vectors, 1) for vectors in range(1, min(_MOST_VECTORS, in_line) + 1)]
    widths += [(in_line, count) for count in range(2, min(4 // in_line, ceil(lines.extent)) + 1)]
    for height, (vectors, count) in product(range(1, min(_MOST_ROWS, ceil(rows.extent)) + 1), widths):
        across = vectors * count
        if (height + columns.reads) * across + max(rows.reads, 1) <= spare:
            arithmetic = height * (across * operations + rows.operations) + across * columns.operations
            loads = (height * rows.reads + 2 * across * columns.reads) * parts
            # A width that is no power of two takes longer to compile.
            step = max(arithmetic / 2, loads / 2, _LATENCY) + loads / 8 + 1 + 0.5 * (vectors.bit_count() > 1)
            tiles = rows.tiles(height) * columns.tiles(vectors * lanes) * lines.tiles(count) / lines.extent
            shapes.append(Shape(height, vectors, count, step * tiles))
    return min(shapes, key=lambda shape: shape.cycles)


@dataclass(frozen=True)
class DenseContraction:
    """`target(batch, rows, columns) = epilogue(reduce(depth, f(left(rows, depth), right(depth, columns))))`.

    The last of the columns runs along the lanes, and the last of the rows is unrolled.
    """

    statement: Statement
    reduction: Reduce
    estimates: Estimates
    batch: Order
    rows: Order
    columns: Order
    depth: Order
    left: tuple[Access, ...]
    right: tuple[Access, ...]

    @property
    def order(self) -> Order:
        return (*self.batch, *self.columns[:-1], *self.rows, self.columns[-1], *self.own_depth)

    @property
    def has_epilogue(self) -> bool:
        return self.reduction is not self.statement.body

    @property
    def own_depth(self) -> Order:
        """Under an epilogue the depth belongs to an inner reduction."""
        return () if self.has_epilogue else self.depth

    @cached_property
    def lanes(self) -> int:
        """Of one register, or of the part of it that few columns fill."""
        whole = self.estimates.target.lanes(max(term.dtype.real.bits for term in self.reduction.walk()))
        return min(whole, 1 << (ceil(self.estimates.size(self.columns[-1:])) - 1).bit_length())

    @cached_property
    def shape(self) -> Shape:
        estimates, row, column = self.estimates, self.rows[-1], self.columns[-1]
        body, operations = self.reduction.body, defaultdict[tuple[bool, bool], float](float)
        for term in body.walk():
            operations[row in term.indices, column in term.indices] += _slots(term)
        is_fused = self.reduction.operator == "add" and isinstance(body, Apply) and body.operator in _PRODUCTS
        parts = 1 if body.dtype.half is body.dtype else 2
        by_row = sum(row in access.indices for access in self.left)
        rows = Side(estimates.size([row]), estimates.is_known(row), by_row, operations[True, False])
        is_bounded = estimates.most(column.extent) < 1.5 * estimates.size([column])
        columns = Side(estimates.size([column]), is_bounded, len(self.right), operations[False, True])
        both = operations[True, True] + parts * (not is_fused)
        before = self.columns[-2:-1]
        lines = Side(estimates.size(before), all(map(estimates.is_known, before)))
        return _best_shape(rows, columns, lines, both, parts, self.lanes, estimates.target.vector_registers)

    @property
    def width(self) -> int:
        return self.shape.vectors * self.lanes

    @property
    def column_bytes(self) -> float:
        """What one column takes of the right operands, for each step in depth."""
        return sum(access.dtype.bits for access in self.right) / 8

    @cached_property
    def packs(self) -> bool:
        """Whether the right operands are copied, in the order that the tiles read them."""
        is_awkward = any(each.outside or not is_contiguous(each, self.columns[-1]) for each in self.right)
        return is_awkward or (self.estimates.size(self.rows) >= _ROWS_TO_REPAY_PACKING and not self.is_packed)

    @property
    def is_packed(self) -> bool:
        """Whether the right operands' rows are so short that they follow one another as in a panel."""
        column = self.columns[-1]
        if any(
            each.subscripts[each.variable.type.format.dimensions[-1]].alone != column for each in self.right
        ):
            return False
        if self.is_deep:
            return self.estimates.size(self.columns) <= 2 * self.width
        is_in_order = all(
            set(stored_order(each)[-1 - len(self.depth) : -1]) == {*self.depth} for each in self.right
        )
        return is_in_order and self.estimates.size([column]) == self.width

    @property
    def streams(self) -> bool:
        """Whether long rows are read where they lie, from beyond the cache."""
        size = self.estimates.size
        is_large = (
            size([*self.depth, *self.columns]) * self.column_bytes > self.estimates.target.cache_bytes / 2
        )
        is_window = any(len(each.indices) > 1 for access in self.right for each in access.subscripts)
        return not (self.packs or is_window) and is_large and size(self.columns[-1:]) > 2 * self.width

    @property
    def is_deep(self) -> bool:
        """A small result over a great depth is better summed in parts, one for each thread."""
        return self.estimates.size(self.depth) > max(4 * self.estimates.size(self.statement.indices), 512)

    @property
    def fits_in_depth(self) -> bool:
        """Whether a tile may run through the whole depth at once, as an epilogue needs."""
        strip = self.estimates.size(self.depth) * self.width * self.shape.lines * self.column_bytes
        return strip <= self.estimates.target.cache_bytes * 0.6 and not (self.streams or self.is_deep)

    @cached_property
    def packing_cost(self) -> float:
        vectors = self.estimates.size([*self.batch, *self.columns, *self.depth]) / self.lanes
        return self.packs * vectors * sum(map(self._to_load, self.right)) * self.estimates.target.costs.cycle

    @cached_property
    def cost(self) -> float:
        """In the units of `nests.py`: the tiles near their peak, and one pass over each tensor."""
        statement, size = self.statement, self.estimates.size
        planes = size([*self.batch, *self.rows[:-1], *self.columns[:-1]])
        target, inside = read(statement.target, statement.indices), set(self.reduction.walk())
        around = [target, *(term for term in statement.body.walk() if term not in inside)]
        each_entry = sum(self._to_load(t) if isinstance(t, Access) else _slots(t) / 2 for t in around)
        cycles = planes * size(self.depth) * self.shape.cycles
        cycles += size(statement.indices) * each_entry / self.lanes
        tensors = {statement.target, *(access.variable for access in self.reduction.accesses)}
        return (
            cycles * self.estimates.target.costs.cycle
            + self.packing_cost
            + sum(map(self.estimates.entries, tensors))
        )

    def _to_load(self, access: Access) -> float:
        column = self.columns[-1]
        if column not in access.indices or is_contiguous(access, column):
            return 2
        if is_interleaved(access, column):
            return 4
        is_transposed = any(is_contiguous(access, d) and self.estimates.size([d]) >= 16 for d in self.depth)
        return self.lanes * (0.5 if is_transposed else 1.25)


_PRODUCTS = ("mul", "pow")


def _slots(term: Term) -> float:
    """How many instructions an operation takes."""
    if not isinstance(term, Apply) or term.operator == "neg":
        return 0
    is_square = term.operator == "pow" and not term.operands[1].indices and term.operands[1].size == 1
    slots = max(len(term.operands) - 1, 1) + (0 if is_square else 2.5 * OPERATORS[term.operator].cost)
    if term.dtype.kind == "c":
        return slots * (4 if term.operator in _PRODUCTS else 2)
    return slots * (12 if term.dtype is DType.DOUBLE_DOUBLE else 1)


def as_dense_contraction(statement: Statement, estimates: Estimates) -> DenseContraction | None:
    body, reductions = statement.body, outer_reductions(statement.body)
    if not statement.is_formula or scatters(body) or any(each.children for each in body.accesses):
        return None
    if len(reductions) != 1 or len(statement.indices) < 2 or outer_reductions(reductions[0].body):
        return None
    (reduction,), variables = reductions, [statement.target, *(each.variable for each in body.accesses)]
    if isinstance(reduction, Recomputation) or any(each.type.is_sparse for each in variables):
        return None
    if reduction.dtype.kind == "c" and reduction.operator != "add":
        return None
    # An intrinsic, which sums integers, takes no epilogue.
    if reduction is not body and (
        reduction.dtype.is_exact or reduction.indices != frozenset(statement.indices)
    ):
        return None
    if estimates.size([*statement.indices, *reduction.bound]) < _LEAST_WORK:
        return None
    free = [statement.indices[dimension] for dimension in statement.target.type.format.dimensions]
    options = [each for column in free if (each := _along(column, free, statement, reduction, estimates))]
    if not any(each.columns[-1] == free[-1] for each in options) and estimates.size(free[-1:]) > 1:
        return None
    best = min(
        options,
        key=lambda each: each.cost * (1 if each.columns[-1] == free[-1] else _OTHER_COLUMN_PENALTY),
        default=None,
    )
    return best if best and (not best.has_epilogue or best.fits_in_depth) else None


def _along(
    column: Index, free: list[Index], statement: Statement, reduction: Reduce, estimates: Estimates
) -> DenseContraction | None:
    def length(index: Index) -> float:
        return estimates.size([index])

    right = tuple(access for access in reduction.accesses if column in access.indices)
    left = tuple(access for access in reduction.accesses if column not in access.indices)
    rows = [index for index in free if not any(index in access.indices for access in right)]
    if not right or estimates.size(rows) < 2 or length(column) < 2:
        return None
    row = max(reversed(rows), key=lambda index: min(length(index), _MOST_ROWS - 2))
    batch = tuple(index for index in free if index not in rows and any(index in a.indices for a in left))
    columns = (*(index for index in free if index not in (*rows, *batch, column)), column)
    in_order = (*(index for index in rows if index != row), row)
    depth = follow_storage(reduction.bound, left)
    return DenseContraction(statement, reduction, estimates, batch, in_order, columns, depth, left, right)
