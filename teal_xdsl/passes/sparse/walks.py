"""Loops that walk fibers: a counted loop for one, a sieve against a staged one, and a merge of any number."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from functools import reduce

from xdsl.dialects import scf
from xdsl.ir import Attribute, SSAValue

from teal_xdsl.dialects import loop, sparse_tensor
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import error_at
from teal_xdsl.ir.builder import INDEX, Builder, constant_value
from teal_xdsl.ir.entries import per_worker
from teal_xdsl.ir.hosting import is_for_gpu
from teal_xdsl.passes.sparse.positions import Position, PositionTable
from teal_xdsl.passes.sparse.storage import level_coordinate

_NEVER = 2**63 - 1
_STEPS_ON_POSITIONS = (Mark.VECTORIZE, Mark.UNROLL, Mark.PREFETCH, Mark.RUN)

Body = Callable[[SSAValue, Sequence[Position]], None]
"""Builds a loop's body, given the coordinate and its position in each fiber."""


@dataclass(frozen=True)
class Fiber:
    above: Position
    scale: int
    offset: SSAValue
    is_staged: bool

    @property
    def is_one_to_one(self) -> bool:
        """Whether each stored coordinate stands for exactly one value of the loop's counter."""
        return self.scale == 1 and self.above.level.divisor == 1

    def coordinate(self, build: Builder, counter: SSAValue) -> SSAValue:
        return build.add(build.mul(counter, self.scale), self.offset)

    def first_counter(self, build: Builder, stored: SSAValue) -> SSAValue:
        """The least value of the counter that does not lie before a stored coordinate."""
        return build.ceildiv(build.sub(build.mul(stored, self.above.level.divisor), self.offset), self.scale)

    def head(self, build: Builder, at: SSAValue) -> SSAValue:
        """The first value of the counter that a position stands for."""
        return build.choose(
            build.compare("slt", at, self.above.fiber[1]),
            lambda: self.first_counter(build, self.above.coordinate_at(build, at)),
            lambda: build.constant(_NEVER),
        )

    def begin(self, build: Builder, start: SSAValue) -> SSAValue:
        first, coordinate = self.above.fiber[0], self.coordinate(build, start)
        return first if constant_value(coordinate) == 0 else self.above.seek(build, first, coordinate)


def walk(build: Builder, op: loop.ForOp, fibers: Sequence[Fiber], body: Body) -> None:
    if op.has(Mark.TENSORIZE):
        raise error_at(op, f"cannot apply the step tensorize({op.label.data}): the loop is sparse")
    if list(op.fibers) == [op.space] and fibers[0].scale == 1 and not fibers[0].above.has_repeats:
        _count(build, op, fibers[0], body)
        return
    if op.has(Mark.RUN):
        raise error_at(
            op, f"cannot apply the step widen({op.label.data}) in runs: it merges sparse coordinates"
        )
    fibers = [replace(fiber, above=fiber.above.without_overhang(build)) for fiber in fibers]
    if any(fiber.is_staged for fiber in fibers):
        _sieve(build, op, fibers, body)
        return
    for step in (Mark.VECTORIZE, Mark.UNROLL, Mark.PREFETCH):
        if op.has(step) and not is_for_gpu(op):  # There a loop that can have no lanes just runs in one.
            reason = "the loop merges sparse coordinates, so its length is not known before it runs"
            raise error_at(op, f"cannot apply the step {step}({op.label.data}): {reason}")
    _Merge(build, op, fibers).build_loop(body)


def _count(build: Builder, op: loop.ForOp, fiber: Fiber, body: Body) -> None:
    # A test of each coordinate costs less than searching for the overhang, but steps need a plain body.
    is_tested = fiber.above.level.kind.may_overhang and not any(map(op.has, _STEPS_ON_POSITIONS))
    if not is_tested:
        fiber = replace(fiber, above=fiber.above.without_overhang(build))
    above, begin, end = fiber.above, fiber.begin(build, op.start), fiber.above.fiber[1]
    reaches_end = op.has(Mark.TO_END) and constant_value(fiber.offset) == 0
    if not reaches_end:
        last = level_coordinate(build, above.level, fiber.coordinate(build, build.sub(op.stop, 1)))
        end = above.seek_stored(build, begin, build.add(last, 1))
    marks = _marks_to_pass_on(op)
    if above.level.divisor > 1 and op.has(Mark.VECTORIZE) and op.has(Mark.REDUCTION) and not op.has(Mark.RUN):
        _sum_across_blocks(build, op, fiber, (begin, end), body)
        return
    entries = loop.ForOp(op.label.data, begin, end, attributes=marks if fiber.is_one_to_one else None)
    entries.counter.name_hint = "position"
    if entries.has(Mark.BALANCE):
        entries.mark(Mark.ON_POSITIONS)
    is_whole = reaches_end and constant_value(op.start) == 0
    if entries.has(Mark.VECTORIZE) and is_whole and above.level.kind.is_listed:
        entries.mark(Mark.SAFE_FROM_ZERO)  # The coordinates of earlier fibers lie in the loop's range too.
    with build.inside(entries) as (at,), ExitStack() as tests:
        stored = above.coordinate_at(build, at)
        if is_tested:
            tests.enter_context(_when_below(build, stored, above.storage.extents[above.depth]))
        counter = fiber.first_counter(build, stored)
        position = above.child(build, at, build.all(), counter)[0]
        if fiber.is_one_to_one:
            body(counter, [position])
            return
        bounds = build.max(counter, op.start), build.min(build.add(counter, above.level.divisor), op.stop)
        inner = loop.ForOp(op.label.data, *bounds, attributes=marks)
        if constant_value(fiber.offset) == 0:
            inner.mark(Mark.BLOCK, above.level.divisor)
        with build.inside(inner) as (in_block,):
            body(in_block, [position])


def _marks_to_pass_on(op: loop.ForOp) -> dict[str, Attribute]:
    return {key: value for key, value in op.attributes.items() if key != Mark.TO_END.value}


def _when_below(build: Builder, number: SSAValue, extent: SSAValue) -> AbstractContextManager[object]:
    test = scf.IfOp(build.compare("ult", number, extent), [], [scf.YieldOp()])
    Mark.MASKABLE.put(test)
    return build.inside(test)


def _sum_across_blocks(
    build: Builder, op: loop.ForOp, fiber: Fiber, cursors: tuple[SSAValue, SSAValue], body: Body
) -> None:
    """Each lane takes one column of every block, so the lanes are added up once, and not for each block."""
    above, size = fiber.above, fiber.above.level.divisor
    marks = _marks_to_pass_on(op)
    columns = loop.ForOp(op.label.data, build.constant(0), build.constant(size), attributes=marks)
    columns.mark(Mark.BLOCK, size)
    length = build.max(build.sub(op.stop, op.start), 0)
    with build.inside(columns) as (column,), build.inside(loop.ForOp(op.label.data, *cursors)) as (at,):
        counter = build.sub(build.add(build.mul(above.coordinate_at(build, at), size), column), fiber.offset)
        with _when_below(build, build.sub(counter, op.start), length):
            body(counter, [above.child(build, at, build.all(), counter)[0]])


def _sieve(build: Builder, op: loop.ForOp, fibers: Sequence[Fiber], body: Body) -> None:
    """Intersect two fibers in two loops: list the matches without a branch, then run the body on them."""
    walked, staged = sorted(fibers, key=lambda fiber: fiber.is_staged)
    table = PositionTable(build, staged.above)
    matches, count = per_worker(build, INDEX, [table.extent]), build.variable(0, "matches")

    def list_match(counter: SSAValue, positions: Sequence[Position]) -> None:
        build.store(positions[0].at, matches, build.load(count))
        build.store(build.add(build.load(count), build.select(table.find(counter)[1], 1, 0)), count)

    _count(build, op, walked, list_match)
    with build.inside(loop.ForOp(op.label.data, build.constant(0), build.load(count))) as (match,):
        at = build.load(matches, match)
        counter = walked.above.coordinate_at(build, at)
        places = [table.find(counter)[0] if fiber.is_staged else at for fiber in fibers]
        pairs = zip(fibers, places, strict=True)
        body(counter, [fiber.above.child(build, place, build.all(), counter)[0] for fiber, place in pairs])


class _Merge:
    """A cursor for each fiber. The next coordinate is a union's least, and an intersection's greatest."""

    def __init__(self, build: Builder, op: loop.ForOp, fibers: Sequence[Fiber]) -> None:
        self.build, self.op = build, op
        self.fibers = dict(zip(op.fibers, fibers, strict=True))
        self.cursors = {
            key: build.variable(fiber.begin(build, op.start), "cursor") for key, fiber in self.fibers.items()
        }
        self.floor = build.variable(op.start, "floor")
        self.heads: dict[SSAValue, SSAValue] = {}
        self.leading = self.leaders(op.space) if op.space else set[SSAValue]()
        # A leader's next coordinate is read before it is known to be needed, which takes the load out of the
        # chain of instructions that decides each step.
        self.head_cells = {
            key: build.variable(fiber.head(build, build.load(self.cursors[key])), "head")
            for key, fiber in self.fibers.items()
            if key in self.leading
        }

    def build_loop(self, body: Body) -> None:
        build, space = self.build, self.op.space
        with build.repeat() as go_on_if:
            floor = build.load(self.floor)
            counter = self.head(space, floor) if space else floor
            is_running = build.compare("slt", counter, self.op.stop)
            with build.when(is_running):
                positions = {key: self.advance(key, counter) for key in self.fibers}
                build.store(build.add(counter, 1), self.floor)
                with build.when(
                    self.contains(space, counter, positions)
                    if space and not self.is_exact(space)
                    else build.all()
                ):
                    required = self.required(space) if space else set[SSAValue]()
                    body(
                        counter,
                        [
                            replace(p, present=build.all()) if key in required else p
                            for key, p in positions.items()
                        ],
                    )
            go_on_if(is_running)

    def head(self, space: SSAValue, floor: SSAValue) -> SSAValue:
        """No coordinate of the space lies from `floor` up to this one."""
        build, op = self.build, space.owner
        if isinstance(op, sparse_tensor.CombineOp):
            combine = build.min if isinstance(op, sparse_tensor.UnionOp) else build.max
            return reduce(combine, [self.head(part, floor) for part in op.spaces])
        if isinstance(op, sparse_tensor.WindowOp):
            first = build.max(floor, op.start)
            return build.select(build.compare("slt", first, op.stop), first, _NEVER)
        if space not in self.heads:
            fiber = self.fibers[space]
            cell = self.head_cells.get(space)
            first = build.load(cell) if cell else fiber.head(build, build.load(self.cursors[space]))
            self.heads[space] = first if fiber.is_one_to_one else build.max(first, floor)
        return self.heads[space]

    def advance(self, key: SSAValue, counter: SSAValue) -> Position:
        """Give the position of the counter in a fiber, and leave its cursor ready for the next."""
        build, fiber, cursor = self.build, self.fibers[key], self.cursors[key]
        at, coordinate = build.load(cursor), fiber.coordinate(build, counter)
        if key in self.leading:
            present = build.compare("eq", self.heads[key], counter)
        else:
            at = fiber.above.seek(build, at, coordinate)
            present = fiber.above.holds(build, at, coordinate)
        position, after = fiber.above.child(build, at, present, coordinate)
        if not fiber.is_one_to_one:
            after = fiber.above.seek(build, at, build.add(coordinate, fiber.scale))
        build.store(after, cursor)
        if key in self.leading:
            upcoming = fiber.head(build, after if fiber.above.has_repeats else build.add(at, 1))
            build.store(build.select(present, upcoming, self.heads[key]), self.head_cells[key])
        return position

    def leaders(self, space: SSAValue) -> set[SSAValue]:
        """The fibers that the counter never overtakes, so that they need no search."""
        if isinstance(space.owner, sparse_tensor.UnionOp):
            return {fiber for part in space.owner.spaces for fiber in self.leaders(part)}
        return {space} if space in self.fibers and self.fibers[space].is_one_to_one else set()

    def is_exact(self, space: SSAValue) -> bool:
        """Whether the head always lies in the space."""
        if isinstance(space.owner, sparse_tensor.CombineOp):
            return isinstance(space.owner, sparse_tensor.UnionOp) and all(
                map(self.is_exact, space.owner.spaces)
            )
        return space not in self.fibers or self.fibers[space].scale == 1

    def required(self, space: SSAValue) -> set[SSAValue]:
        if not isinstance(space.owner, sparse_tensor.CombineOp):
            return {space}
        first, *others = map(self.required, space.owner.spaces)
        return (
            first.intersection(*others)
            if isinstance(space.owner, sparse_tensor.UnionOp)
            else first.union(*others)
        )

    def contains(self, space: SSAValue, counter: SSAValue, positions: dict[SSAValue, Position]) -> SSAValue:
        build, op = self.build, space.owner
        if isinstance(op, sparse_tensor.CombineOp):
            combine = build.any if isinstance(op, sparse_tensor.UnionOp) else build.all
            return combine(*(self.contains(part, counter, positions) for part in op.spaces))
        if isinstance(op, sparse_tensor.WindowOp):
            return build.all(build.compare("sge", counter, op.start), build.compare("slt", counter, op.stop))
        return positions[space].present
