"""Choose for each statement the index to split, by the bytes that would move.

Splitting an index of the target gives a sharded target. Splitting an index of the outermost reduction gives
partial results, which a tree combines. An inner reduction can be split once it is a statement of its own.
A statement that no split suits runs in one piece.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from teal_xdsl.core.extents import Axis
from teal_xdsl.core.sharding import Cuts, Layout, Sharding, even_cuts, tidy_cuts
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.target import Target
from teal_xdsl.core.terms import Access, Index, Program, Reduce, Statement, Term, Variable, fresh_name, read
from teal_xdsl.planner.algebra import Factorizer
from teal_xdsl.planner.estimates import Comparison, Estimates, leaves, required
from teal_xdsl.planner.inlining import inline_where_cheaper, without_dead
from teal_xdsl.planner.naming import free_indices, outer_reductions, with_own_indices, with_parts
from teal_xdsl.planner.partition.moves import Move, Read, Sizes, Split, reads_of
from teal_xdsl.planner.plan import with_formats
from teal_xdsl.planner.temporaries import StatementPlanner

LARGEST_UNSHARDED_BYTES = 2**26
"""Partial results are combined into one piece up to this size, and into shards beyond it."""
_MOST_CHOICES = 4


@dataclass(frozen=True, eq=False)
class Stage:
    """One statement as the cluster runs it."""

    statement: Statement
    split: Split | None
    reads: Mapping[Access, Read]
    sharding: Sharding | None
    """Of the target."""
    reduced_bytes: float
    cost: float

    @property
    def moves(self) -> list[Move]:
        return list(dict.fromkeys(each.move for each in self.reads.values()))

    @property
    def reduction(self) -> str | None:
        """The operator that combines partial results, if there are any."""
        body = self.statement.body
        is_split = self.split and isinstance(body, Reduce) and self.split.index in body.bound
        return body.operator if is_split and isinstance(body, Reduce) else None


@dataclass(frozen=True)
class Route:
    """Stages that end in the statement that was asked for."""

    stages: tuple[Stage, ...]
    cost: float


@dataclass(frozen=True)
class Partition:
    stages: tuple[Stage, ...]
    sizes: Sizes


def make_partition(
    program: Program,
    layouts: Mapping[str, Layout],
    given: Mapping[Axis, int],
    workers: int,
    index_bits: int,
    target: Target,
) -> Partition:
    statistics = {each.name: _statistics(each, layouts[each.name]) for each in program.operands}
    estimates = Estimates(program.operands, statistics, target)
    estimates.axes |= given
    sizes = Sizes(estimates, dict(estimates.axes), workers)
    sizes.shardings |= {each: layouts[each.name].sharding for each in program.operands}

    planner = StatementPlanner(estimates, index_bits)
    statements = with_formats(
        without_dead(program.statements, program.results), program.results, planner, False
    )
    statements = inline_where_cheaper(statements, planner, program.results, ())
    names = {each.name for each in (*program.operands, *(each.target for each in program.statements))}
    chooser = _Chooser(planner, sizes, names)
    stages = [stage for each in statements for stage in chooser.route(_factorized(each, planner)).stages]
    return Partition(tuple(dict.fromkeys(stages)), sizes)


def _statistics(operand: Variable, layout: Layout) -> Statistics:
    if not operand.type.is_sparse:
        return Statistics(layout.shape)
    positions = [1]
    for level in operand.type.format.levels:
        most = max(positions[-1] * level.extent(layout.shape[level.dimension]), 1)
        positions.append(min(most, max(layout.entries, 1)) if level.kind.is_walked else most)
    return Statistics(layout.shape, tuple(positions[1:]))


def _factorized(statement: Statement, planner: StatementPlanner) -> Statement:
    """With its sums nested as one machine would nest them. Each worker multiplies out its own part."""
    taken = {index.name for index in statement.indices}
    written = with_own_indices(statement.body, taken)
    factorized = Factorizer(planner.estimates, taken).rewrite(written)
    if factorized == written:
        return replace(statement, body=written)
    factorized = with_own_indices(factorized, {index.name for index in statement.indices})
    options = [replace(statement, body=body) for body in (factorized, written)]
    return min(options, key=lambda option: planner.split(option).cost)


class _Chooser:
    def __init__(self, planner: StatementPlanner, sizes: Sizes, names: set[str]) -> None:
        self.planner, self.sizes, self.names = planner, sizes, names
        self._temporaries: dict[Reduce, Route] = {}

    def route(self, statement: Statement) -> Route:
        body = statement.body
        inner = outer_reductions(body.body if isinstance(body, Reduce) else body)
        routes = {
            hoisted: self._hoisting(statement, [each for each in inner if each in hoisted])
            for hoisted in dict.fromkeys([frozenset[Reduce](), frozenset(inner)])
        }
        for each in inner[:_MOST_CHOICES] if len(inner) > 1 else ():
            flipped = min(routes, key=lambda hoisted: routes[hoisted].cost) ^ {each}
            routes[flipped] = self._hoisting(statement, [each for each in inner if each in flipped])
        best = min(routes.values(), key=lambda route: route.cost)
        self.sizes.shardings[statement.target] = best.stages[-1].sharding
        return best

    def _hoisting(self, statement: Statement, reductions: list[Reduce]) -> Route:
        """With a statement of its own for each of these. Holding a temporary costs as much as moving it."""
        before = [self._temporary(each) for each in reductions]
        temporaries = [route.stages[-1].statement for route in before]
        parts: dict[Term, Term] = {
            reduction: read(each.target, each.indices)
            for reduction, each in zip(reductions, temporaries, strict=True)
        }
        statement = replace(statement, body=with_parts(statement.body, parts))
        last = min(
            (self._stage(statement, split) for split in (*self._splits(statement), None)),
            key=lambda stage: stage.cost,
        )
        held = sum(self.sizes.bytes(each.target) for each in temporaries)
        stages = (*(stage for route in before for stage in route.stages), last)
        return Route(stages, sum(route.cost for route in before) + held + last.cost)

    def _temporary(self, reduction: Reduce) -> Route:
        if reduction not in self._temporaries:
            self.names.add(name := fresh_name("T", self.names))
            statement = self.planner.stored(name, free_indices(reduction), reduction)
            self._temporaries[reduction] = self.route(statement)
        return self._temporaries[reduction]

    def _shardings(self, statement: Statement) -> list[tuple[Access, Sharding]]:
        pairs = ((access, self.sizes.shardings[access.variable]) for access in statement.body.accesses)
        return [(access, sharding) for access, sharding in pairs if sharding]

    def _parts(self, statement: Statement) -> int:
        return max((sharding.parts for _, sharding in self._shardings(statement)), default=1)

    def _splits(self, statement: Statement) -> Iterator[Split]:
        """Each index at the cuts of the tensors that are sharded along it, or else at even ones."""
        body = statement.body
        for index in (*statement.indices, *(body.bound if isinstance(body, Reduce) else ())):
            if self._follows_a_diagonal(statement, index):
                continue
            extent, options = self.sizes.extent(index), dict[Cuts, None]()
            for access, sharding in self._shardings(statement):
                subscript = access.subscripts[sharding.axis]
                if (stride := dict(subscript.coefficients).get(index, 0)) > 0:
                    options[tidy_cuts([cut // stride for cut in sharding.cuts[1:-1]], extent)] = None
            parts = self._parts(statement)
            candidates = [cuts for cuts in options if len(cuts) > 2] or [even_cuts(extent, parts)]
            yield from (Split(index, cuts) for cuts in candidates if len(cuts) > 2)

    def _follows_a_diagonal(self, statement: Statement, index: Index) -> bool:
        """`i == j` bounds a loop. `i + offset == j` does not, so a part would visit every coordinate."""
        pattern = self.planner.estimates.pattern(statement.body)
        return statement.target.type.is_sparse and any(
            isinstance(leaf, Comparison)
            and leaf.is_equality
            and index in leaf.indices
            and not any(
                isinstance(each, Access) and leaf.indices <= each.indices for each in required(pattern)
            )
            for leaf in leaves(pattern)
        )

    def _stage(self, statement: Statement, split: Split | None) -> Stage:
        sizes, target = self.sizes, statement.target
        reads = reads_of(statement.body, split, sizes)
        moved = sum(sizes.moved(move) for move in dict.fromkeys(each.move for each in reads.values()))
        if split is None:
            # One worker holds everything and does the work of all, which counts as a cost for each part.
            cost = (moved + sizes.bytes(target)) * self._parts(statement)
            return Stage(statement, None, reads, None, 0, cost)
        if split.index in statement.indices:
            sharding = Sharding(statement.indices.index(split.index), split.cuts)
            return Stage(statement, split, reads, sharding, 0, moved)
        cuts = even_cuts(sizes.shape(target)[0], split.parts) if target.shape else ()
        is_large = sizes.bytes(target) > LARGEST_UNSHARDED_BYTES and len(cuts) > 2
        reduced = self._partial_bytes(statement, split) * (split.parts - 1)
        # Partial results are held as well as moved, and that in every call, where an operand's copy is kept.
        cost = moved + 2 * reduced
        return Stage(statement, split, reads, Sharding(0, cuts) if is_large else None, reduced, cost)

    def _partial_bytes(self, statement: Statement, split: Split) -> float:
        """A sparse partial result holds no more entries than its part visits."""
        sizes, body = self.sizes, statement.body
        if not statement.target.type.is_sparse:
            return sizes.bytes(statement.target)
        (inside,) = body.children
        visits = sizes.estimates.visits(sizes.estimates.pattern(inside), inside.indices)
        return min(sizes.bytes(statement.target), visits / split.parts * sizes.entry_bytes(statement.target))
