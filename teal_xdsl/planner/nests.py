"""The cost of one statement's loops, and the search for their best order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import inf, prod

from teal_xdsl.core.assembly import fits_workspace, unsorted_levels
from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.operators import OPERATORS
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.support import Masked
from teal_xdsl.core.terms import Access, Apply, Index, Reduce, Statement, Term, read
from teal_xdsl.planner.cancellation import Recomputation
from teal_xdsl.planner.estimates import (
    EVERYWHERE,
    Comparison,
    Estimates,
    Pattern,
    Pick,
    intersection,
    leaves,
    pattern_of,
    required,
    without,
)
from teal_xdsl.planner.naming import outer_reductions
from teal_xdsl.planner.orders import (
    Order,
    after_sources,
    fills_vectors,
    follow_storage,
    has_short_rows,
    is_contiguous,
    is_walkable,
    rearrangements,
    run_together,
    stored_order,
    with_steps_in_order,
)
from teal_xdsl.planner.sharing import shared_access

_LONG = 16
_MOST_STARTS = 16
_PASSES_OVER_COPIES = 3
_OUT_OF_ORDER = 0.05
"""Jumping about in memory costs more than the reads of the innermost loop show."""
_MOST_COPIES, _MOST_COPIED_TERMS = 32, 1000


@dataclass(frozen=True)
class Scope:
    """The indices of a statement or a reduction, and what their loops compute."""

    indices: Order
    pattern: Pattern
    accesses: tuple[Access, ...]
    """Those that stand in no inner reduction."""
    operations: tuple[Apply, ...]
    inner: tuple["Scope", ...]
    free: frozenset[Index]
    is_rare: bool = False
    """Whether its loops are hoped never to run."""

    @property
    def has_rare_loops(self) -> bool:
        """The lanes of a vector would have to run them together."""
        return self.is_rare or any(scope.has_rare_loops for scope in self.inner)

    @cached_property
    def picks(self) -> list[Pick]:
        return [leaf for leaf in leaves(self.pattern) if isinstance(leaf, Pick)]

    @property
    def all_indices(self) -> list[Index]:
        return [*self.indices, *(index for scope in self.inner for index in scope.all_indices)]

    @property
    def all_accesses(self) -> list[Access]:
        return [*self.accesses, *(access for scope in self.inner for access in scope.all_accesses)]


@dataclass(frozen=True)
class Loops:
    """A scope, with its loops in order."""

    scope: Scope
    outer: Order
    order: Order
    inner: tuple["Loops", ...]
    work: float


@dataclass(frozen=True)
class Nest:
    statement: Statement
    loops: Loops
    tile: Index | None
    """An index whose lanes stay in registers while the loops inside it run."""
    transposed: frozenset[Access]
    cost: float


def scope_of(statement: Statement, estimates: Estimates) -> Scope:
    def scope(indices: Order, body: Term, pattern: Pattern, free: frozenset[Index]) -> Scope:
        own = _outside_reductions(body)
        accesses = tuple(term for term in own if isinstance(term, Access) and term.indices)
        operations = tuple(term for term in own if isinstance(term, Apply))
        return Scope(indices, pattern, accesses, operations, tuple(map(inner, outer_reductions(body))), free)

    def inner(reduction: Reduce) -> Scope:
        own = scope(reduction.bound, reduction.body, pattern_inside(reduction), reduction.indices)
        return replace(own, is_rare=isinstance(reduction, Recomputation))

    def pattern_inside(reduction: Reduce) -> Pattern:
        body = estimates.support.of(reduction).value.children[0]
        return pattern_of(body) if isinstance(body, Masked) else EVERYWHERE

    body = statement.body
    if isinstance(body, Reduce) and estimates.support.accumulates_in_place(statement):
        return scope(statement.indices + body.bound, body.body, pattern_inside(body), frozenset())
    masked = estimates.support.masked_body(statement)
    return scope(
        statement.loop_indices,
        body,
        pattern_of(masked) if isinstance(masked, Masked) else EVERYWHERE,
        frozenset(),
    )


def _outside_reductions(term: Term) -> dict[Term, None]:
    parts = () if isinstance(term, Reduce) else map(_outside_reductions, term.children)
    return {each: None for part in parts for each in part} | {term: None}


class NestPlanner:
    def __init__(self, statement: Statement, estimates: Estimates, may_transpose: bool = True) -> None:
        self.statement, self.estimates, self.costs = statement, estimates, estimates.target.costs
        self.may_transpose = may_transpose and not isinstance(statement.body, Access)  # It is a copy itself.
        self.scope = scope_of(statement, estimates)
        self.target = read(statement.target, statement.indices)
        self.accesses = self.scope.all_accesses
        self.in_sequence = {each.index for each in (*statement.sweeps, *self.scope.picks)}
        """The indices whose values come one at a time."""
        self.sparse = [access for access in self.accesses if access.variable.type.is_sparse]

    def natural_order(self) -> Order:
        return self.sensible(follow_storage(self.scope.indices, [*self.accesses, self.target]))

    def sensible(self, order: Order) -> Order:
        """The nearest order that a recurrence allows, and in which a scatter need not search."""
        for pick in self.scope.picks:
            if pick.index in order and pick.indices <= set(order):
                order = after_sources(order, pick.index, pick.indices)
        return with_steps_in_order(order, self.statement)

    def best(self) -> Nest:
        natural = self.natural_order()
        stored = tuple(
            self.statement.indices[each]
            for each in dict.fromkeys(self.target.variable.type.format.dimensions)
        )
        by_target = stored + tuple(index for index in natural if index not in stored)
        if run_together(self.statement, by_target):
            return self.with_order(by_target)
        orders = dict.fromkeys(map(self.sensible, [natural, by_target, *rearrangements(natural)]))
        return min(map(self.with_order, orders), key=lambda nest: nest.cost)

    def with_order(self, order: Order) -> Nest:
        options = [self.cost(order, transposes=self.may_transpose)]
        # Searching in place of walking only adds work, so it is no rival where the copies are a small part.
        if self.cost_of_copies(options[0].transposed) > options[0].cost / 2:
            options.append(self.cost(order, transposes=False))
        return min(options, key=lambda nest: nest.cost)

    def cost(self, order: Order, transposes: bool) -> Nest:
        tile = self.tile_in(order)
        loops = self.loops(self.scope, (), order, EVERYWHERE, tile, transposes)
        transposed = frozenset(_conflicts(loops) if transposes else ())
        shared = loop_to_share(self.statement, order, self.estimates)
        is_parallel = shared and self.estimates.size([shared]) >= 8 and shared not in self.in_sequence
        cost = self.with_target(loops, tile) * (1 + _OUT_OF_ORDER * self.inversions(order))
        cost = cost / (self.costs.thread_gain if is_parallel else 1) + self.costs.nest
        if is_parallel and shared not in self.statement.indices and self.sparse:
            cost += self.cost_of_private_copies()
        cost = cost * self.estimates.weight(self.statement.reads) + self.cost_of_copies(transposed)
        return Nest(self.statement, loops, tile, transposed, cost)

    def cost_of_private_copies(self) -> float:
        """Each thread that scatters clears a target of its own, in double precision, and all are added up."""
        type = self.statement.target.type
        if type.is_sparse:
            return 0
        passes = _PASSES_OVER_COPIES * (2 if type.dtype.real is DType.F32 else 1)
        return self.estimates.size(self.statement.indices) * passes * self.costs.dense_entry

    def inversions(self, order: Order) -> int:
        """The pairs of loops that a dense nest takes against the order of its target's storage."""
        stored = [index for index in stored_order(self.target) if not self.sparse]
        places = [order.index(index) for index in stored if index in order]
        return sum(first > second for first, second in combinations(places, 2))

    def cost_of_copies(self, transposed: frozenset[Access]) -> float:
        return sum(
            (self.estimates.entries(access.variable) * self.costs.transpose + self.costs.nest)
            * self.estimates.weight([access.variable])
            for access in transposed
        )

    def tile_around_short_loops(self, order: Order) -> Index | None:
        """The innermost long loop, if all that it holds unrolls, and reads whole vectors or short rows."""
        short = self.estimates.if_short
        index = next((each for each in reversed(order) if not short(each)), None)
        if index is None or self.estimates.size([index]) < _LONG or self.scope.has_rare_loops:
            return None
        if index != order[-1] and index in run_together(self.statement, order):
            return None
        inside = [*order[order.index(index) + 1 :]]
        scopes = [each for each in self.scope.inner if not each.free.isdisjoint([index, *inside])]
        copies = prod(short(each) or inf for each in inside) * max(map(self.copies_of, scopes), default=1)
        if (
            copies > most_copies(self.statement)
            or not (inside or scopes)
            or self.statement.target.type.is_sparse
        ):
            return None
        moving = {index, *inside, *(each for scope in scopes for each in scope.all_indices)}
        bounds = (*self.sparse, *_comparisons(self.scope))
        if moving & self.in_sequence or any(each.indices & moving for each in bounds):
            return None
        readers = [each for each in (*self.accesses, self.target) if index in each.indices]
        is_near = all(fills_vectors(each, index) or has_short_rows(each, index, short) for each in readers)
        return index if is_near else None

    def copies_of(self, scope: Scope) -> float:
        """How many its body takes if all its loops are unrolled."""
        own = prod(self.estimates.if_short(index) or inf for index in scope.indices)
        return own * max(map(self.copies_of, scope.inner), default=1)

    def tile_in(self, order: Order) -> Index | None:
        if thin := self.tile_around_short_loops(order):
            return thin
        free = [index for index in order if index in self.statement.indices]
        if not free or self.statement.target.type.is_sparse or self.estimates.size(free[-1:]) < 3:
            return None
        index, inside = free[-1], frozenset(order[: order.index(free[-1]) + 1])
        has_loops = index != order[-1] or any(index in scope.free for scope in self.scope.inner)
        readers = [access for access in (*self.accesses, self.target) if index in access.indices]
        is_bound = any(
            index in each.indices and not each.indices <= inside for each in _comparisons(self.scope)
        )
        is_dense = all(
            self.walks_in_step(access, index, inside)
            if access.variable.type.is_sparse
            else fills_vectors(access, index)
            for access in readers
        )
        is_bound = is_bound or index in self.in_sequence or self.scope.has_rare_loops
        return index if has_loops and is_dense and not is_bound else None

    def walks_in_step(self, access: Access, index: Index, around: frozenset[Index]) -> bool:
        """Whether a vector's lanes can take a row each of a matrix whose rows all have the same cursors."""
        format = access.variable.type.format
        if self.sparse != [access] or len(format.levels) != 2 or not format.levels[1].kind.is_lockstep:
            return False
        row, column = (access.subscripts[dimension].alone for dimension in format.dimensions)
        scope = next((each for each in (self.scope, *self.scope.inner) if access in each.accesses), None)
        if scope is None or column in around or column not in scope.indices or scope.inner:
            return False
        is_plain = not any(each.computed_from for read in self.accesses for each in read.subscripts)
        return format.levels[0].kind.is_full and row == index and scope.pattern == access and is_plain

    def loops(
        self, scope: Scope, outer: Order, order: Order, around: Pattern, tile: Index | None, transposes: bool
    ) -> Loops:
        estimates, path = self.estimates, outer + order
        sparse = [access for access in scope.all_accesses if access.variable.type.is_sparse]
        searched = frozenset(
            () if transposes else (a for a in sparse if not is_walkable(a, completed(path, a)))
        )
        searched |= {access for access in sparse if _is_searched_anyway(access, completed(path, access))}
        scanned = {pick for pick in scope.picks if not _goes_straight(pick, path)}
        pattern = intersection([around, without(scope.pattern, {*searched, *scanned})])
        work, visits = 0.0, estimates.visits(pattern, frozenset(outer))
        for depth in range(len(outer), len(path)):
            index, known = path[depth], frozenset(path[: depth + 1])
            starts, visits = visits, estimates.visits(pattern, known)
            walked = [access for access in sparse if index in access.indices and access not in searched]
            steps = visits * (
                1 + self.costs.merge_step * len(walked) * (len(walked) > 1 or not _guides(pattern, walked))
            )
            is_unrolled = estimates.if_short(index) and not walked and index not in {tile, *self.in_sequence}
            if is_unrolled:
                starts, steps = 0, steps * (index == path[-1])
            if len(guides := [access for access in walked if access in required(pattern)]) > 1:
                lengths = (
                    estimates.distinct(a, known)[0] / estimates.distinct(a, known - {index})[0]
                    for a in guides
                )
                steps += starts * min(lengths) * self.costs.merge_step * len(guides)
            reads = [
                access for access in scope.accesses if index in access.indices and access.indices <= known
            ]
            steps += visits * sum(
                self.costs.search if a in searched else self.read_cost(a, index, tile) for a in reads
            )
            done = [each for each in scope.operations if index in each.indices and each.indices <= known]
            steps += visits * sum(map(self.operation_cost, done))
            if tile is not None and tile in known:
                gain = min(self.costs.tile_gain, estimates.size([tile]))
                work += (
                    steps + starts * self.costs.loop_start * (index != tile)
                ) / gain + starts * self.costs.loop_start * (index == tile)
            else:
                is_vector = (
                    index == path[-1] and not walked and not any(index in each.free for each in scope.inner)
                )
                is_vector = is_vector and index not in self.in_sequence
                is_vector = is_vector and all(fills_vectors(access, index) for access in reads)
                work += (
                    steps / (min(self.costs.vector_gain, estimates.size([index])) if is_vector else 1)
                    + starts * self.costs.loop_start
                )
        inner = tuple(self.inner_loops(each, path, pattern, tile, transposes) for each in scope.inner)
        return Loops(
            scope, outer, order, inner, work + sum(each.work for each in inner if not each.scope.is_rare)
        )

    def inner_loops(
        self, scope: Scope, path: Order, around: Pattern, tile: Index | None, transposes: bool
    ) -> Loops:
        """A reduction is hoisted to the innermost loop that it depends on."""
        outer = path[: max((n + 1 for n, index in enumerate(path) if index in scope.free), default=0)]
        return self.loops(
            scope, outer, follow_storage(scope.indices, scope.all_accesses), around, tile, transposes
        )

    def operation_cost(self, term: Apply) -> float:
        return OPERATORS[term.operator].cost + self.costs.double_double * (term.dtype is DType.DOUBLE_DOUBLE)

    def read_cost(self, access: Access, index: Index, tile: Index | None) -> float:
        if (
            access.variable.type.is_sparse
            or fills_vectors(access, index)
            or has_short_rows(access, index, self.estimates.if_short)
            or self.estimates.entries(access.variable) < self.estimates.target.cached_entries
        ):
            return self.costs.read
        if tile in access.indices:  # Each read brings whole cache lines, if not adjacent ones.
            is_streamed = (
                not self.sparse
                and self.estimates.size([tile]) > 64
                and access.indices >= set(self.scope.indices)
            )
            return self.costs.strided_read if is_streamed else self.costs.read
        return self.costs.strided_read

    def with_target(self, loops: Loops, tile: Index | None) -> float:
        """The work of the loops, and of writing the target."""
        estimates, indices, type = self.estimates, self.statement.indices, self.statement.target.type
        order = written_order(loops.order, indices)
        if not type.is_sparse:
            is_reused = self.statement.start in (estimates.varying or ())
            each = 0.0
            if order:
                last = tile if tile and tile in order else order[-1]
                each = 2 * self.read_cost(self.target, last, None)
                is_near = is_contiguous(self.target, last) or last == tile
                if is_near and not any(last in access.indices for access in self.sparse):
                    each /= self.costs.vector_gain
            return (
                loops.work
                + estimates.visits(self.scope.pattern, frozenset(order)) * each
                + (0 if is_reused else estimates.size(indices) * self.costs.dense_entry)
            )
        if self.statement.start:
            return (
                loops.work
                + estimates.visits(self.scope.pattern, frozenset(loops.order)) * self.costs.strided_read
            )
        if shared := shared_access(self.statement, estimates.support):
            return loops.work + estimates.entries(shared.variable) * self.costs.read
        dimensions = [indices.index(index) if index in indices else None for index in order]
        each = self.costs.append
        if unsorted_levels(type.format, dimensions):
            each = (
                self.costs.accumulate if fits_workspace(type.format, dimensions, False) else self.costs.sort
            )
        return 2 * loops.work + estimates.survivors(self.scope.pattern, frozenset(order)) * each


def most_copies(statement: Statement) -> int:
    """Of its body, that unrolling short loops may make."""
    return min(_MOST_COPIES, _MOST_COPIED_TERMS // statement.body.size)


def loop_to_share(statement: Statement, order: Order, estimates: Estimates) -> Index | None:
    """The outermost; but inside a few short ones, such as a small batch, a long one of a dense target."""
    starts = 1.0
    is_plain = not (statement.target.type.is_sparse or statement.sweeps or scatters(statement.body))
    for index in order if is_plain else ():
        if index not in statement.indices or starts > _MOST_STARTS:
            break
        if estimates.size([index]) >= 4 * estimates.target.cores:
            return index
        starts *= estimates.size([index])
    return order[0] if order else None


def written_order(order: Order, indices: Sequence[Index]) -> Order:
    """The loops around the update of the target. Reductions inside them all accumulate in a register."""
    return order[: max((n + 1 for n, index in enumerate(order) if index in indices), default=0)]


def _goes_straight(pick: Pick, path: Order) -> bool:
    return pick.index in path and pick.indices <= set(path[: path.index(pick.index) + 1])


def _is_searched_anyway(access: Access, path: Order) -> bool:
    """No copy helps where the innermost coordinate is computed, or on a diagonal under a dense level."""
    innermost = max(access.indices, key=path.index, default=None)
    if any(innermost in subscript.computed_from for subscript in access.subscripts):
        return True
    is_diagonal = len(access.indices) < sum(bool(each.indices) for each in access.subscripts)
    return is_diagonal and not access.variable.type.format.levels[0].kind.is_walked


def _guides(pattern: Pattern, walked: Sequence[Access]) -> bool:
    return all(access in required(pattern) for access in walked)


def completed(path: Order, access: Access) -> Order:
    """With the indices of inner reductions, which are taken to come in the access's own order."""
    return path + tuple(index for index in stored_order(access) if index not in path)


def paths(loops: Loops) -> list[tuple[Access, Order]]:
    """Each access that is likely to be read, with the loops around it."""
    own = [(access, loops.outer + loops.order) for access in loops.scope.accesses]
    return own + [pair for inner in loops.inner if not inner.scope.is_rare for pair in paths(inner)]


def _conflicts(loops: Loops) -> list[Access]:
    return [
        access
        for access, path in paths(loops)
        if access.variable.type.is_sparse and not is_walkable(access, path)
    ]


def _comparisons(scope: Scope) -> list[Comparison]:
    own = [leaf for leaf in leaves(scope.pattern) if isinstance(leaf, Comparison)]
    return own + [each for inner in scope.inner for each in _comparisons(inner)]
