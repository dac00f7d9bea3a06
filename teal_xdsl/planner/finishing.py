"""Turn statements into named nests with steps: the planner's own, or the user's and what those leave open."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from teal_xdsl.core.draft import indices_for
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.steps import Phase
from teal_xdsl.core.terms import Reduce, Statement, Term, Variable, fresh_name, is_applied, read
from teal_xdsl.planner.column_sums import column_steps
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.long_sums import widenings
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.naming import with_parts
from teal_xdsl.planner.nests import Loops, Nest, NestPlanner, paths
from teal_xdsl.planner.orders import Order, dimensions_in
from teal_xdsl.planner.register_tiles import as_dense_contraction
from teal_xdsl.planner.sketches import sketch_of
from teal_xdsl.planner.temporaries import StatementPlanner, sparse_format
from teal_xdsl.planner.tiling import Tiler
from teal_xdsl.planner.transposes import transposing_steps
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
            first = search.natural_order() if search.sparse else search.sensible(search.scope.indices)
        else:
            first = search.best().loops.order
        order = self.order_after(sketch_of(statement, estimates.support), first, given)
        nest = search.with_order(order)
        if nest.transposed:
            statement = self.with_copies(nest)
            nest = NestPlanner(statement, estimates, may_transpose=False).with_order(order)
        tuner = Tuner(nest, estimates, self.machine.target)
        sketch = sketch_of(statement, estimates.support)
        threads = self.machine.threads and tuner.is_worth_threads
        if contraction:
            steps = Tiler(contraction, self.machine).steps(threads)
        elif given or self.is_plain or not (steps := _blocks(nest, estimates, threads)):
            steps = [*reorders(nest.loops, first, given), *given]
            if (
                tuner.shared
                and not self.is_plain
                and {"share", "workspace"}.isdisjoint(s.kind for s in given)
            ):
                steps.append(Step("share", (tuner.shared.variable.name,)))
            steps += self.completion(tuner, given, self.sketch_after(sketch, steps))
        if not self.is_plain and not any(step.kind == "widen" for step in given):
            steps += self.widenings(tuner, self.sketch_after(sketch, steps))
        self.nests.append(replace(nest, statement=replace(statement, steps=tuple(steps))))

    def sketch_after(self, sketch: Sketch, steps: Sequence[Step]) -> Sketch:
        """Steps that place memory change no loop, and may concern nests that are not planned yet."""
        table = self.machine.steps
        own = [step for step in steps if table.kind_of(step).phase is not Phase.PLACE]
        return table.after(own, sketch, self.machine.target)

    def applicable(self, proposed: Iterable[Step], sketch: Sketch) -> list[Step]:
        return [step for step in dict.fromkeys(proposed) if not self.machine.steps.obstacle(step, sketch)]

    def order_after(self, sketch: Sketch, order: Order, given: Sequence[Step]) -> Order:
        """Where the user's steps leave each index; for one that is split, its innermost part."""
        table, by_name = self.machine.steps, {index.name: index for index in order}
        for step in [Step("reorder", tuple(by_name)), *given] if given and order else ():
            if table.kind_of(step).phase is Phase.RESHAPE and not table.obstacle(step, sketch):
                sketch = table.after([step], sketch, self.machine.target)
        loops = sketch.chains[0].loops
        split = {each.tile_of for each in loops}
        return tuple(by_name[each.index] for each in loops if each.name not in split) if given else order

    def widenings(self, tuner: Tuner, sketch: Sketch) -> list[Step]:
        most: dict[str, float] = {}
        for term in tuner.nest.statement.body.walk():
            for index in term.bound if isinstance(term, Reduce) else ():
                most[index.name] = max(most.get(index.name, 0), tuner.estimates.most(index.extent))
        return self.applicable(widenings(sketch, most, tuner.counts), sketch)

    def parallelize(self, tuner: Tuner) -> list[Step]:
        return tuner.parallelize() if self.machine.threads and not self.is_plain else []

    def completion(self, tuner: Tuner, given: Sequence[Step], sketch: Sketch) -> list[Step]:
        """Steps of the kinds that the user left open. Split or staged loops are the user's to tune."""
        kinds = {step.kind for step in given}
        steps = [] if "workspace" in kinds or self.is_plain else tuner.workspace()
        reshaping = {step.kind for step in given if self.machine.steps.kind_of(step).phase is Phase.RESHAPE}
        if self.is_plain or reshaping - {"reorder"}:
            return steps
        if not kinds & {"vectorize", "stage", "tensorize"}:
            vectorized = self.applicable(tuner.vectorize(), sketch)
            steps += [*vectorized, *([] if "unroll" in kinds else tuner.unroll(vectorized))]
            steps += [] if "stream" in kinds else tuner.stream(vectorized)
            steps += tuner.collapse() if vectorized and not given else []
        if not kinds & {"vectorize", "stage", "prefetch", "unroll"}:
            steps += [*tuner.stage(), *tuner.prefetch()]
        if "parallelize" not in kinds:
            steps += self.parallelize(tuner)
        return self.applicable(steps, sketch)

    def with_copies(self, nest: Nest) -> Statement:
        """Read each operand whose order conflicts with the loops from a copy in their order."""
        replacements: dict[Term, Term] = {
            access: replace(access, variable=self.copy(access.variable, dimensions_in(path, access)))
            for access, path in paths(nest.loops)
            if access in nest.transposed
        }
        # A copy leaves out the padding of a format, so it cannot tell what the operand stores.
        for term in nest.statement.body.walk():
            if is_applied(term, "stored") and term.accesses[0].variable.type.format.stores_padding:
                replacements[term] = term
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
            indices = indices_for(source.shape)
            statement = Statement(copy, indices, read(source, indices))
            self.planner.learn(statement)
            self.add(statement, may_transpose=False)
            self.copies[source, dimensions] = copy
        return self.copies[source, dimensions]


def _blocks(nest: Nest, estimates: Estimates, threads: bool) -> list[Step]:
    return transposing_steps(nest, estimates, threads) or column_steps(nest, estimates, threads)


def reorders(loops: Loops, order: Order, given: Sequence[Step]) -> list[Step]:
    names = tuple(index.name for index in order)
    needed, is_given = set(names), False
    for step in given:
        if step.kind == "split" and step.names[0] in needed:
            needed = needed - {step.names[0]} | set(step.names[1:])
        is_given |= step.kind == "reorder" and set(step.names) >= needed
    own = [Step("reorder", names)] if order != loops.scope.indices and not is_given else []
    return own + [step for inner in loops.inner for step in reorders(inner, inner.order, given)]
