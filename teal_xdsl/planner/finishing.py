"""Turn statements into named nests with steps: the planner's own, or the user's and what those leave open."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from teal_xdsl.model.schedule import Step
from teal_xdsl.model.terms import Index, Statement, Term, Variable, fresh_name, read
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.naming import with_parts
from teal_xdsl.planner.nests import Loops, Nest, NestPlanner, paths
from teal_xdsl.planner.orders import Order, dimensions_in
from teal_xdsl.planner.temporaries import StatementPlanner, sparse_format
from teal_xdsl.planner.tiling import Tiler, as_dense_contraction
from teal_xdsl.planner.tuning import Tuner


@dataclass
class Finisher:
    planner: StatementPlanner
    machine: Machine
    is_plain: bool
    user_steps: dict[str, list[Step]]
    names: set[str]
    nests: list[Nest] = field(default_factory=list[Nest])
    copies: dict[tuple[Variable, tuple[int, ...]], Variable] = field(
        default_factory=dict[tuple[Variable, tuple[int, ...]], Variable]
    )

    def add(self, statement: Statement, may_transpose: bool = True) -> None:
        estimates, given = self.planner.estimates, self.user_steps.pop(statement.target.name, [])
        search = NestPlanner(statement, estimates, may_transpose and not self.is_plain)
        contraction = None if given or self.is_plain else as_dense_contraction(statement, estimates)
        if contraction:
            first = contraction.order
        elif self.is_plain:
            first = search.natural_order() if search.sparse else search.scope.indices
        else:
            first = search.best().loops.order
        order = _order_after(first, given)
        nest = search.with_order(order)
        if nest.transposed:
            statement = self.with_copies(nest)
            nest = NestPlanner(statement, estimates, may_transpose=False).with_order(order)
        tuner = Tuner(nest, estimates, self.machine.target)
        if contraction:
            steps = Tiler(contraction, estimates, self.machine).steps(bool(self.parallelize(tuner)))
        else:
            steps = [*_reorders(nest.loops, first, given), *given, *self.completion(tuner, given)]
        self.nests.append(replace(nest, statement=replace(statement, steps=tuple(steps))))

    def parallelize(self, tuner: Tuner) -> list[Step]:
        return tuner.parallelize() if self.machine.threads and not self.is_plain else []

    def completion(self, tuner: Tuner, given: Sequence[Step]) -> list[Step]:
        """Steps of the kinds that the user left open. Split or staged loops are the user's to tune."""
        kinds = {step.kind for step in given}
        steps = [] if "workspace" in kinds or self.is_plain else tuner.workspace()
        if self.is_plain or "split" in kinds:
            return steps
        if not kinds & {"vectorize", "stage", "tensorize"}:
            vectorized = tuner.vectorize()
            steps += [*vectorized, *([] if "unroll" in kinds else tuner.unroll(vectorized))]
        if not kinds & {"vectorize", "stage", "prefetch", "unroll"}:
            steps += [*tuner.stage(), *tuner.prefetch()]
        if "parallelize" not in kinds:
            steps += self.parallelize(tuner)
        return steps

    def with_copies(self, nest: Nest) -> Statement:
        """Read each operand whose order conflicts with the loops from a copy in their order."""
        replacements: dict[Term, Term] = {
            access: replace(access, variable=self.copy(access.variable, dimensions_in(path, access)))
            for access, path in paths(nest.loops)
            if access in nest.transposed
        }
        return replace(nest.statement, body=with_parts(nest.statement.body, replacements))

    def copy(self, source: Variable, dimensions: tuple[int, ...]) -> Variable:
        if (source, dimensions) not in self.copies:
            estimates, bits = self.planner.estimates, self.planner.index_bits
            format = sparse_format(
                dimensions, estimates.extent(source.shape[dimensions[0]]), estimates.entries(source)
            )
            name = fresh_name(source.name.rstrip("'") + "_t", self.names)
            self.names.add(name)
            copy = Variable(
                name,
                replace(source.type, format=format, position_bits=bits, coordinate_bits=bits),
                source.shape,
            )
            indices = tuple(
                Index("ijkl"[n] if len(source.shape) <= 4 else f"i{n}", e) for n, e in enumerate(source.shape)
            )
            statement = Statement(copy, indices, read(source, indices))
            self.planner.learn(statement)
            self.add(statement, may_transpose=False)
            self.copies[source, dimensions] = copy
        return self.copies[source, dimensions]


def _order_after(order: Order, steps: Sequence[Step]) -> Order:
    """Where the steps leave each index; for one that is split, its innermost part."""
    loops: list[tuple[str, Index | None]] = [(index.name, index) for index in order]
    for step in steps:
        by_name = dict(loops)
        if step.kind == "split" and step.names[0] in by_name:
            place = list(by_name).index(step.names[0])
            loops[place : place + 1] = [(step.names[1], None), (step.names[2], by_name[step.names[0]])]
        elif step.kind == "reorder" and len(set(step.names) & by_name.keys()) == len(step.names):
            wanted = iter(step.names)
            loops = [
                (name := next(wanted), by_name[name]) if each[0] in step.names else each for each in loops
            ]
    after = tuple(index for _, index in loops if index)
    return after if set(after) == set(order) else order  # The step itself will say what is wrong with it.


def _reorders(loops: Loops, order: Order, given: Sequence[Step]) -> list[Step]:
    names = tuple(index.name for index in order)
    is_given = any(step.kind == "reorder" and set(step.names) >= set(names) for step in given)
    own = [Step("reorder", names)] if order != loops.scope.indices and not is_given else []
    return own + [step for inner in loops.inner for step in _reorders(inner, inner.order, given)]
