"""Tiles for a dense contraction: a block of one operand packed for the cache, and of the result in registers.

    for columns (parallel) { for depth { stage B;  for rows (unrolled) { for columns (vector) { for depth } } } }

Only `split`, `reorder`, `stage`, `unroll` and `vectorize` are needed to say it.
"""

from collections.abc import Collection
from dataclasses import dataclass

from teal_xdsl.backend.target import Target
from teal_xdsl.model.schedule import Step
from teal_xdsl.model.terms import Access, Index, Reduce, Statement, fresh_name, read
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.naming import outer_reductions
from teal_xdsl.planner.orders import Order, follow_storage

_MULTIPLY_ADD = 0.03
_LEAST_REUSE = 16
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
        return estimates.size(self.order) * _MULTIPLY_ADD + sum(map(estimates.entries, tensors))


def as_dense_contraction(statement: Statement, estimates: Estimates) -> DenseContraction | None:
    body, target = statement.body, read(statement.target, statement.indices)
    if not isinstance(body, Reduce) or len(statement.indices) < 2 or outer_reductions(body.body):
        return None
    if any(each.variable.type.is_sparse for each in (*body.accesses, target)) or any(
        each.dtype.kind == "c" for each in body.walk()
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


def tile(
    contraction: DenseContraction, estimates: Estimates, target: Target, taken: Collection[str], threads: bool
) -> list[Step]:
    bits = max(term.dtype.bits for term in contraction.statement.body.walk())
    lanes, column, row = target.vector_bits // bits, contraction.columns[-1], contraction.rows[-1]
    vectors = min(4 if target.vector_registers >= 32 else 2, max(int(estimates.size([column])) // lanes, 1))
    width = vectors * lanes
    steps: list[Step] = []

    def split(name: str, index: Index, suffixes: tuple[str, str], size: int) -> tuple[str, str]:
        outer, inner = (
            fresh_name(index.name.rstrip("'") + suffix, {*taken, *(n for s in steps for n in s.names)})
            for suffix in suffixes
        )
        steps.append(Step("split", (name, outer, inner), size))
        return outer, inner

    # The innermost reductions that fit the depth run inside; the first that does not is split.
    inside, outside, length = list[str](), list[str](), 1.0
    for index in reversed(contraction.depth):
        room = int(_DEPTH // length)
        if estimates.size([index]) <= 2 * room and not outside:
            inside.insert(0, index.name)
            length *= estimates.size([index])
        elif room >= 2 and not outside:
            outer, inner = split(index.name, index, ("o", "i"), room)
            inside, outside, length = [inner, *inside], [outer], length * room
        else:
            outside.insert(0, index.name)
    panel = max(int(target.vector_bits * _PANEL_BYTES_PER_VECTOR_BIT * 8 / bits / length) // width, 1)
    others = estimates.size((*contraction.batch, *contraction.columns[:-1]))
    # With few panels, threads share the rows of each instead.
    shares_rows = others * estimates.size([column]) < 4 * panel * width
    panels, in_panel = split(column.name, column, ("p", "q"), panel * width)
    tiles, in_tile = split(in_panel, column, ("o", "i"), width)
    leading = [index.name for index in (*contraction.batch, *contraction.columns[:-1])]
    rows = [index.name for index in contraction.rows]
    # A small result over a great depth is better summed in parts, one for each thread.
    shares_depth = outside and estimates.size(contraction.depth) > 4 * estimates.size(
        contraction.statement.indices
    )
    around = [*outside, *leading, panels] if shares_depth else [*leading, panels, *outside]
    steps.append(Step("reorder", (*around, *rows, tiles, in_tile, *inside)))
    staged = {access.variable.name: None for access in contraction.right}
    is_only_right = [
        name
        for name in staged
        if all(a in contraction.right for a in contraction.statement.body.accesses if a.variable.name == name)
    ]
    steps += [Step("stage", (name, around[-1])) for name in is_only_right]
    steps += [
        Step("unroll", (row.name,), 6 if estimates.size([row]) > 32 else 4),
        Step("vectorize", (in_tile,), width),
    ]
    if threads and shares_depth:
        steps.append(Step("parallelize", (around[0],)))
    elif threads:
        steps.append(
            Step(
                "parallelize",
                (rows[0] if shares_rows else leading[0] if leading and others >= 8 else panels,),
            )
        )
    return steps
