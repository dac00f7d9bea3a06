"""Decide which inner reductions of a statement to compute beforehand, as temporaries, and in what format.

A reduction left in place costs no memory and is spared by the masks around it. A temporary is computed just
once, and its loops can take any order.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import count

from teal_xdsl.core.formats import Format
from teal_xdsl.core.recurrences import own_reads
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Access, Index, Literal, Reduce, Statement, Term, Variable, read
from teal_xdsl.planner.algebra import Factorizer
from teal_xdsl.planner.borders import with_border
from teal_xdsl.planner.cancellation import Recomputation
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.in_place import as_accumulation, as_update
from teal_xdsl.planner.lookups import with_inverse_maps
from teal_xdsl.planner.naming import free_indices, outer_reductions, with_own_indices, with_parts
from teal_xdsl.planner.nests import NestPlanner
from teal_xdsl.planner.orders import batches_first, follow_storage
from teal_xdsl.planner.register_tiles import DenseContraction, as_dense_contraction
from teal_xdsl.planner.unstored import count_unstored

_DENSE_ABOVE = 1 / 8
_ALWAYS_DENSE_UP_TO = 64
_DENSE_LEVEL_WITHIN = 8
_MOST_CHOICES = 4
UNNAMED = "#T"


@dataclass(frozen=True)
class Route:
    """Statements of one nest each, which end in the one that was asked for."""

    statements: tuple[Statement, ...]
    cost: float


def _in_turn(routes: list[Route]) -> Route:
    statements = dict.fromkeys(each for route in routes for each in route.statements)
    return Route(tuple(statements), sum(route.cost for route in routes))


def sparse_format(dimensions: tuple[int, ...], first_extent: float, entries: float) -> Format:
    """A dense first level is quicker to enter, as long as it is not much longer than the entries."""
    has_dense_level = len(dimensions) > 1 and first_extent <= _DENSE_LEVEL_WITHIN * entries
    return Format.of("sd"[has_dense_level] + "s" * (len(dimensions) - 1), dimensions)


class StatementPlanner:
    def __init__(
        self,
        estimates: Estimates,
        index_bits: int,
        scatters_sparsely: bool = False,
        named: Set[str] = frozenset(),
    ) -> None:
        """Without `scatters_sparsely`, only what is computed from sparse tensors is stored sparse."""
        self.estimates, self.index_bits, self.scatters_sparsely = estimates, index_bits, scatters_sparsely
        self.named = named
        """The tensors that the user's steps name, which must be read as they are written."""
        self._numbers = count()
        self._routes: dict[Statement, Route] = {}
        self._temporaries: dict[tuple[Term, bool], Statement] = {}
        self._stored_early: dict[Variable, Statement] = {}

    def new_name(self) -> str:
        return f"{UNNAMED}{next(self._numbers)}"

    def stored(
        self, name: str, indices: tuple[Index, ...], body: Term, *, is_dense: bool = False
    ) -> Statement:
        """A statement whose target has the format that suits its estimated density."""
        estimates, support = self.estimates, self.estimates.support.of(body)
        dimensions = tuple(map(indices.index, batches_first(follow_storage(indices, body.accesses), body)))
        type = TensorType(body.dtype, Format.of("d" * len(indices), dimensions))
        entries, size = (
            estimates.survivors(estimates.pattern(body), frozenset(indices)),
            estimates.size(indices),
        )
        is_sparse = not is_dense and size > _ALWAYS_DENSE_UP_TO and entries < size * _DENSE_ABOVE
        is_scattered = self.scatters_sparsely and name.startswith(UNNAMED) and scatters(body)
        is_structured = is_scattered or any(each.variable.type.is_sparse for each in body.accesses)
        if is_sparse and is_structured and isinstance(support.background, Literal):
            format = sparse_format(dimensions, estimates.size([indices[dimensions[0]]]), entries)
            type = TensorType(body.dtype, format, support.background.value, self.index_bits, self.index_bits)
        statement = Statement(
            Variable(name, type, tuple(index.extent for index in indices)), indices, body, body.location
        )
        self.learn(statement)
        return statement

    def learn(self, statement: Statement) -> None:
        self.estimates.support.record(statement)
        if self.estimates.varying and not self.estimates.varying.isdisjoint(statement.reads):
            self.estimates.varying.add(statement.target)
        if statement.target.type.is_sparse:
            self.estimates.learn(statement.target, statement.indices, self.estimates.pattern(statement.body))

    def plan(self, statement: Statement) -> Route:
        """The cheapest of the ways to write the statement."""
        if statement not in self._routes:
            routes = map(self.after_its_temporaries, dict.fromkeys(self.alternatives(statement)))
            self._routes[statement] = min(routes, key=lambda route: route.cost)
        return self._routes[statement]

    def alternatives(self, statement: Statement) -> Iterator[Statement]:
        free = {index.name for index in statement.loop_indices}
        taken = set(free)
        written = replace(statement, body=with_own_indices(statement.body, taken))
        if accumulation := as_accumulation(written, self.estimates):
            yield accumulation
        if not (statement.start or statement.sweeps):
            walked = with_inverse_maps(written.body, taken, self.read_stored)
            for body in dict.fromkeys([written.body, walked]):
                factorized = Factorizer(self.estimates, taken, self.read_stored).rewrite(body)
                if factorized != written.body:
                    yield replace(statement, body=with_own_indices(factorized, set(free)))
        yield written

    def read_stored(self, reduction: Term) -> Term:
        temporary = self.temporary(reduction, is_dense=False)
        self._stored_early[temporary.target] = temporary
        return read(temporary.target, temporary.indices)

    def after_its_temporaries(self, statement: Statement) -> Route:
        """Those that the factorizer has asked for."""
        needed = dict.fromkeys(self._stored_early.get(access.variable) for access in statement.body.accesses)
        return _in_turn([*(self.route_to(each) for each in needed if each), self.split(statement)])

    def split(self, statement: Statement) -> Route:
        statement = replace(statement, body=count_unstored(statement.body, self.estimates.support))
        body, scope = statement.body, frozenset(statement.loop_indices)
        is_in_place = isinstance(body, Reduce) and self.estimates.support.accumulates_in_place(statement)
        if isinstance(body, Reduce) and is_in_place:
            body, scope = body.body, scope | set(body.bound)
        inner = [each for each in _movable(body) if not own_reads(replace(statement, body=each))]

        def route(stored: frozenset[Reduce]) -> Route:
            return self.with_temporaries(
                statement,
                [r for each in inner for r in ([each] if each in stored else _repeated_inside(each, scope))],
            )

        # A scalar gets a nest of its own, so that it can run in parallel.
        scalars, everything = frozenset(each for each in inner if not each.indices), frozenset(inner)
        routes = {stored: route(stored) for stored in dict.fromkeys([scalars, everything])}
        for each in [each for each in inner if each.indices][:_MOST_CHOICES] if len(inner) > 1 else ():
            flipped = min(routes, key=lambda stored: routes[stored].cost) ^ {each}
            routes[flipped] = routes.get(flipped) or route(flipped)
        options = list(routes.values())
        # A sparse target that is nearly full is best accumulated densely, and compressed afterwards.
        is_small = self.estimates.size(statement.indices) < min(option.cost for option in options)
        if isinstance(statement.body, Reduce) and statement.target.type.is_sparse and is_small:
            options.append(self.with_temporaries(statement, [statement.body], is_dense=True))
        return min(options, key=lambda option: option.cost)

    def with_temporaries(
        self, statement: Statement, reductions: Sequence[Term], is_dense: bool = False
    ) -> Route:
        if not reductions and (update := as_update(statement, self.estimates)) is not statement:
            # Single entries are read beforehand, so that nothing needs the old tensor meanwhile.
            singles = [
                each for each in update.body.accesses if each.variable == update.start and not each.indices
            ]
            return self.with_temporaries(update, singles)
        if not reductions:
            contraction = as_dense_contraction(statement, self.estimates)
            if contraction and not self.estimates.target.is_device and (route := self.bordered(contraction)):
                return route
            cost = contraction.cost if contraction else NestPlanner(statement, self.estimates).best().cost
            return Route((statement,), cost)
        temporaries = {reduction: self.temporary(reduction, is_dense) for reduction in reductions}
        before = [self.route_to(temporary) for temporary in temporaries.values()]
        body = with_parts(
            statement.body, {reduction: read(t.target, t.indices) for reduction, t in temporaries.items()}
        )
        # With its inner reductions stored, an outer one may now be able to count its unstored entries.
        is_final = count_unstored(body, self.estimates.support) == body
        last = (
            self.with_temporaries(replace(statement, body=body), [])
            if is_final
            else self.split(replace(statement, body=body))
        )
        return _in_turn([*before, last])

    def bordered(self, contraction: DenseContraction) -> Route | None:
        """The columns' operands are staged, borders and all. The rows' would be staged for each panel."""
        statement = contraction.statement
        staged = {*self.named, *(each.variable.name for each in contraction.right)}
        for access in contraction.left:
            if access.variable.name not in staged and (border := with_border(access, self.estimates)):
                copy = self.stored(self.new_name(), border.indices, border.source, is_dense=True)
                body = with_parts(statement.body, {access: Access(copy.target, border.subscripts)})
                return _in_turn(
                    [self.with_temporaries(each, []) for each in (copy, replace(statement, body=body))]
                )
        return None

    def temporary(self, reduction: Term, is_dense: bool) -> Statement:
        if (key := (reduction, is_dense)) not in self._temporaries:
            indices = free_indices(reduction)
            self._temporaries[key] = self.stored(self.new_name(), indices, reduction, is_dense=is_dense)
        self.learn(self._temporaries[key])  # It may have been made outside the loop that is being planned.
        return self._temporaries[key]

    def route_to(self, temporary: Statement) -> Route:
        if temporary not in self._routes:
            self._routes[temporary] = self.after_its_temporaries(temporary)
        return self._routes[temporary]


def _movable(term: Term) -> list[Reduce]:
    return [each for each in outer_reductions(term) if not isinstance(each, Recomputation)]


def _repeated_inside(reduction: Reduce, scope: frozenset[Index]) -> list[Reduce]:
    """The reductions inside one left in place that its loops would compute again and again."""
    scope = (scope & reduction.indices) | set(reduction.bound)
    inner = _movable(reduction.body)
    return [r for each in inner for r in (_repeated_inside(each, scope) if each.indices >= scope else [each])]
