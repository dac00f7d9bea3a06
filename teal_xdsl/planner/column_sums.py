"""Blocks for a dense reduction across rows, whose result runs along them.

    y(j) = sum(i, A(i,j))   becomes   for a few rows (parallel), j (vector) { sum those rows in registers }

So the operand is read as it is stored, the target is touched once for many rows, and threads share the rows.
"""

from math import ceil

from teal_xdsl.core.schedule import Step
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.terms import read
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.nests import Nest
from teal_xdsl.planner.orders import is_contiguous
from teal_xdsl.planner.sketches import widest_bits
from teal_xdsl.planner.splitting import Splitter

_REGISTERS = 8
_STREAMS, _SHORT_ROWS = 8, 128
"""How many rows are summed together. Rows that fit in the registers make one stream."""


def column_steps(nest: Nest, estimates: Estimates, threads: bool) -> list[Step]:
    """None, unless the nest is such a one."""
    statement, order, size = nest.statement, nest.loops.order, estimates.size
    target, reads = read(statement.target, statement.indices), nest.loops.scope.accesses
    free = [index for index in order[-2:] if index in statement.indices]
    if len(order) < 2 or len(free) != 1 or not statement.is_formula or nest.loops.inner:
        return []
    if any(each.variable.type.is_sparse or each.children for each in (target, *reads)) or scatters(
        statement.body
    ):
        return []
    (column,), (row,) = free, set(order[-2:]) - set(free)
    dtype, large = statement.body.dtype, [each for each in reads if each.indices >= {row, column}]
    if dtype.half is not dtype or not large or estimates.if_short(column) or size([row]) < 4 * _STREAMS:
        return []
    if not all(is_contiguous(each, column) for each in (target, *reads) if column in each.indices):
        return []
    is_window = any(len(subscript.indices) > 1 for each in large for subscript in each.subscripts)
    lanes = estimates.target.lanes(widest_bits(statement))
    registers = ceil(size([column]) / lanes)
    is_narrow = registers <= _REGISTERS
    if is_window or size(order) < estimates.target.cached_entries or (column != order[-1] and not is_narrow):
        return []

    splitter = Splitter(order, estimates)
    blocks, in_block = splitter.split(row.name, row, "oi", _SHORT_ROWS if is_narrow else _STREAMS)
    loops = [*(index.name for index in order[:-2]), blocks, column.name, in_block]
    outer = order[:-2]
    shared = next((each.name for each in outer if each in statement.indices and size([each]) >= 8), loops[0])
    return [
        *splitter.splits,
        Step("reorder", tuple(loops)),
        Step("vectorize", (column.name,), min(lanes * min(registers, _REGISTERS), 256)),
        *([Step("parallelize", (shared,))] if threads else []),
    ]
