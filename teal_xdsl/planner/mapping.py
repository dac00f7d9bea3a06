"""The loops and steps of a nest on a GPU.

the result's dimensions                          a thread for each entry       spread(i, k)
an innermost loop that runs along memory         the lanes of a warp           vectorize(j, 32)
a reduction in which each side is used again     tiles in shared memory        block(i, l); tensorize
rows of very different lengths                   equal numbers of entries      balance(i, j, 128)
a long reduction with few results                a warp for each piece of it   split(j, ...); spread(jo)
"""

from dataclasses import dataclass, replace
from itertools import permutations, takewhile

from teal_xdsl.core.atomics import has_atomic
from teal_xdsl.core.dtypes import DTYPES, DType
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.selecting import scatters
from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.target import WARP
from teal_xdsl.core.terms import Index, Reduce, Statement, Term, fresh_name, is_applied, read
from teal_xdsl.planner.finishing import Finisher, reorders
from teal_xdsl.planner.naming import outer_reductions, with_parts
from teal_xdsl.planner.nests import Loops, NestPlanner
from teal_xdsl.planner.orders import Order, is_contiguous
from teal_xdsl.planner.sketches import sketch_of
from teal_xdsl.planner.tuning import Tuner

MAPPINGS = frozenset({"spread", "block", "balance", "parallelize"})
"""The steps that give a nest more than one thread."""
_ENOUGH_THREADS = 2048
_PIECE, _SHORT_PIECE = 2048, 32
_WORK_FOR_A_LAUNCH = 512
_LEAST_TILE_SIDE = 12
_SKEWED = 8
_ENTRIES_PER_LANE = 16


class DeviceFinisher(Finisher):
    def add(self, statement: Statement, may_transpose: bool = True) -> None:
        if self.is_plain:
            return super().add(statement, may_transpose)
        estimates, given = self.planner.estimates, self.user_steps.pop(statement.target.name, [])
        statement = statement if given else self.with_long_reductions_stored(statement)
        search = NestPlanner(statement, estimates, may_transpose)
        first = _order_for_threads(statement, search.best().loops)
        order = self.order_after(sketch_of(statement, estimates.support), first, given)
        nest = search.with_order(order)
        if nest.transposed:
            statement = self.with_copies(nest)
            nest = NestPlanner(statement, estimates, may_transpose=False).with_order(order)
        tuner, sketch = Tuner(nest, estimates, self.machine.target), sketch_of(statement, estimates.support)
        steps, kinds = [*reorders(nest.loops, first, given), *given], {step.kind for step in given}
        if not kinds & {"share", "workspace"}:
            steps += [Step("share", (tuner.shared.variable.name,))] if tuner.shared else tuner.workspace()
        if not kinds & {*MAPPINGS, "split"}:
            for step in _Mapper(tuner).steps(self.sketch_after(sketch, steps)):
                if step.kind not in kinds:
                    steps += self.applicable([step], self.sketch_after(sketch, steps))
        if "widen" not in kinds:
            steps += self.widenings(tuner, self.sketch_after(sketch, steps))
        self.nests.append(replace(nest, statement=replace(statement, steps=tuple(steps))))

    def with_long_reductions_stored(self, statement: Statement) -> Statement:
        """Only a nest's own reduction can be cut into pieces."""
        size, parts = self.planner.estimates.size, dict[Term, Term]()
        for term in outer_reductions(statement.body) if not statement.sweeps else ():
            is_long = size(statement.indices) < _ENOUGH_THREADS and size(term.bound) >= 4 * _PIECE
            is_dense = not any(each.variable.type.is_sparse for each in term.accesses) and not scatters(term)
            if (
                is_long
                and is_dense
                and term is not statement.body
                and type(term) is Reduce
                and term.dtype in DTYPES
            ):
                self.names.add(name := fresh_name("part", self.names))
                indices = tuple(index for index in statement.indices if index in term.indices)
                self.add(stored := self.planner.stored(name, indices, term, is_dense=True))
                parts[term] = read(stored.target, indices)
        return replace(statement, body=with_parts(statement.body, parts)) if parts else statement


def _sparse_indices(loops: Loops) -> set[Index]:
    sparse = [access for access in loops.scope.all_accesses if access.variable.type.is_sparse]
    return {index for access in sparse for index in access.indices}


def _order_for_threads(statement: Statement, loops: Loops) -> Order:
    """The dense dimensions of the result come as early as the sparse operands let them."""
    format = statement.target.type.format
    if not format.is_dense or loops.scope.picks:
        return loops.order
    if statement.sweeps:  # Recurrences that never read one another get a thread each.
        own = [each for each in statement.body.accesses if each.variable == statement.target]
        taken = _sparse_indices(loops) | {sweep.index for sweep in statement.sweeps}
        apart = [
            index
            for n in format.dimensions
            if (index := statement.indices[n]) not in taken
            and all(each.subscripts[n].alone == index for each in own)
        ]
        return (*apart, *(index for index in loops.order if index not in apart))
    dense = [
        statement.indices[n] for n in format.dimensions if statement.indices[n] not in _sparse_indices(loops)
    ]
    others = [index for index in loops.order if index not in dense]
    leading = list(takewhile(statement.indices.__contains__, others))
    if _sparse_indices(loops) & set(others) and not leading:
        return (*others, *dense)
    return (*leading, *dense, *others[len(leading) :])


@dataclass
class _Mapper:
    tuner: Tuner

    def __post_init__(self) -> None:
        self.statement, self.loops = self.tuner.nest.statement, self.tuner.nest.loops
        self.size, self.sparse = self.tuner.estimates.size, _sparse_indices(self.loops)

    def steps(self, sketch: Sketch) -> list[Step]:
        if not (spread := self.spread()):
            return [] if self.statement.sweeps else self.lanes(())
        if (
            steps := self.pieces(sketch, _PIECE)
            or self.tiles()
            or self.pieces(sketch, _SHORT_PIECE)
            or self.balance()
        ):
            return steps
        return [Step("spread", tuple(index.name for index in spread)), *self.lanes(spread)]

    def spread(self) -> Order:
        statement, swept = self.statement, {sweep.index for sweep in self.statement.sweeps}
        steps = tuple(takewhile(swept.__contains__, self.loops.order))
        order, format = self.loops.order[len(steps) :], statement.target.type.format
        if not order or (steps and self.loops.work / self.size(steps) < _WORK_FOR_A_LAUNCH):
            return ()
        if not format.is_dense:
            has_one_fiber = len(format.levels) == 1 and self.tuner.workspace()
            return () if has_one_fiber else order[:1]

        def may_follow(index: Index) -> bool:
            """Each thread would repeat an inner reduction that does not depend on the index."""
            is_plain = index in statement.indices and index not in swept | self.sparse
            is_picked = any(index in pick.indices for pick in self.loops.scope.picks)
            return is_plain and not is_picked and all(index in each.scope.free for each in self.loops.inner)

        is_walked = any(
            order[0] in access.indices and not access.variable.type.format.levels[0].kind.is_full
            for access in self.loops.scope.all_accesses
        )
        return (
            order[:1]
            if order[0] not in statement.indices or is_walked
            else (order[0], *takewhile(may_follow, order[1:]))
        )

    @property
    def is_plain(self) -> bool:
        statement = self.statement
        return not (
            self.sparse or statement.sweeps or self.loops.scope.picks or statement.target.type.is_sparse
        )

    def pieces(self, sketch: Sketch, length: int) -> list[Step]:
        """Where the results lie along memory, the lanes take those, and then short pieces pay too."""
        free, names = self.statement.indices, [index.name for index in self.loops.order]
        bound = [index for index in self.loops.order if index not in free]
        if not (self.is_plain and free and bound) or self.size(free) >= _ENOUGH_THREADS:
            return []
        last = self.loops.order[len(free) - 1]
        is_along = self.size([last]) >= _LEAST_TILE_SIDE and any(
            bound[0] in access.indices and is_contiguous(access, last) for access in self.loops.scope.accesses
        )
        if self.size(bound[:1]) < 4 * length or not (is_along or length == _PIECE):
            return []
        name, taken = bound[0].name, {each.name for each in sketch.loops}
        outer, inner = fresh_name(f"{name}o", taken), fresh_name(f"{name}i", taken)
        rest = [inner if each == name else each for each in names]
        return [
            Step("split", (name, outer, inner), _SHORT_PIECE if is_along else length),
            Step("reorder", (outer, *rest)),
            Step("spread", (outer,)),
            Step("vectorize", (last.name if is_along else rest[-1],), WARP),
        ]

    def tiles(self) -> list[Step]:
        free, inner = self.statement.indices, self.loops.inner
        loops = inner[0] if inner else self.loops
        is_one_reduction = not loops.inner and (
            not inner or (len(inner) == 1 and len(self.loops.order) == len(free))
        )
        if not (self.is_plain and is_one_reduction and loops.order) or (last := loops.order[-1]) in free:
            return []
        readers = [access.indices for access in loops.scope.accesses if last in access.indices]
        wide = [
            each
            for each in reversed(self.loops.order)
            if each in free and self.size([each]) >= _LEAST_TILE_SIDE
        ]
        for column, row in permutations(wide, 2):
            uses = {frozenset({row, column} & each) for each in readers} - {frozenset[Index]()}
            if uses == {frozenset({row}), frozenset({column})}:
                cores = [Step("tensorize", (row.name, "mma"))] if self.suits_tensor_cores() else []
                return [Step("block", (row.name, column.name)), *cores]
        return []

    def suits_tensor_cores(self) -> bool:
        total = next(term for term in self.statement.body.walk() if isinstance(term, Reduce))
        if total.operator != "add" or not is_applied(total.body, "mul"):
            return False
        sources = {
            each.children[0].dtype if is_applied(each, "cast") else None for each in total.body.children
        }
        if total.dtype is DType.I32:
            return sources in ({DType.I8}, {DType.U8})
        return total.dtype is DType.F64 or (total.dtype is DType.F32 and self.tuner.target.has("tf32"))

    def balance(self) -> list[Step]:
        statement, order, body = self.statement, self.loops.order, self.statement.body
        sparse = {access for access in self.loops.scope.all_accesses if access.variable.type.is_sparse}
        if len(sparse) != 1 or self.loops.scope.picks or statement.sweeps or not statement.indices:
            return []
        (access,) = sparse
        format = access.variable.type.format
        is_summed = (
            isinstance(body, Reduce) and has_atomic(body.operator, body.dtype) and not self.loops.inner
        )
        is_summed &= not statement.target.type.is_sparse
        if str(format) not in ("csr", "csc") or access.outside or not (is_summed or self.tuner.shared):
            return []
        row, column = (access.subscripts[dimension].alone for dimension in format.dimensions)
        if row != order[0] or column is None or column not in order[1:] or not self.tuner.counts(column.name):
            return []
        if (self.tuner.estimates.skew(access, order[0]) or 1) < _SKEWED:
            return []
        dense = [index for index in order if index in statement.indices and index not in self.sparse]
        lanes = [Step("vectorize", (each.name,), _lanes_for(self.size([each]))) for each in dense[-1:]]
        lanes = lanes or self.lanes(order[:1])
        across = max((step.number or 1 for step in lanes if step.names == (column.name,)), default=1)
        return [Step("balance", (order[0].name, column.name), _ENTRIES_PER_LANE * max(across, 2)), *lanes]

    def length(self, loops: Loops, index: Index) -> float:
        """How often the loop runs each time that it starts."""
        path = loops.outer + loops.order[: loops.order.index(index) + 1]
        for access in loops.scope.accesses:
            if access.variable.type.is_sparse and index in access.indices:
                after, before = (
                    self.tuner.estimates.distinct(access, frozenset(each))[0] for each in (path, path[:-1])
                )
                return after / before
        return self.size([index])

    def lanes(self, spread: Order) -> list[Step]:
        lengths = {} if self.tuner.workspace() else self.candidates(self.loops, spread)
        lanes = _lanes_for(max(lengths.values(), default=1))
        return [Step("vectorize", (index.name,), lanes) for index in lengths if lanes > 1]

    def candidates(self, loops: Loops, spread: Order) -> dict[Index, float]:
        """The innermost loops that lanes would run with neighbouring addresses, and their lengths."""
        found: dict[Index, float] = {}
        index, statement = loops.order[-1] if loops.order else None, self.statement
        for inner in loops.inner:
            own = {} if inner.scope.is_rare else self.candidates(inner, spread)
            index = None if own and index in inner.scope.free else index
            found |= own
        if (
            index is None
            or not self.tuner.counts(index.name)
            or any(index in p.indices for p in loops.scope.picks)
        ):
            return found
        if index in spread and (index in statement.indices or self.size(statement.indices) > 1):
            return found
        accesses = [*loops.scope.accesses, read(statement.target, statement.indices)]
        readers = [access for access in accesses if index in access.indices]
        has_threads = bool(spread) and self.size(spread) >= _ENOUGH_THREADS and index not in spread
        is_coalesced = any(spread and is_contiguous(access, spread[-1]) for access in readers)
        if is_coalesced and index not in spread and self.size(spread[-1:]) >= _LEAST_TILE_SIDE:
            return found
        if has_threads and (is_coalesced or not any(is_contiguous(access, index) for access in readers)):
            return found
        return found | {index: self.length(loops, index)}


def _lanes_for(length: float) -> int:
    return 1 if length < 4 else min(1 << (int(length).bit_length() - 1), WARP)
