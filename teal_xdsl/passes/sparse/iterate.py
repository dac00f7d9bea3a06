"""Make each loop visit only the coordinates where it has work, by walking fibers rather than searching them.

    for j { %a = locate %row[%j]; %b = locate %other[%j]; update ... if stored(%a) or stored(%b) }
    becomes   for j in union(%f, %g) with (%a = %f, %b = %g) { update ... }

However many operands there are, this is one loop with one body. A comparison of indices becomes a bound.
"""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from teal_xdsl.dialects import loop, sparse_tensor
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import tensor_type_of
from teal_xdsl.ir.analysis import (
    ancestors,
    defining_op,
    dependents,
    erase_unused,
    find,
    is_defined_in,
    linear_form,
)
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.passes.sparse import demand
from teal_xdsl.passes.sparse.demand import Demand, DemandAnalysis
from teal_xdsl.passes.sparse.lopsided import GallopWhenLopsided
from teal_xdsl.passes.sparse.storage import level_below, trace

_BOUNDS = demand.Guard, demand.Window, demand.Pick


@dataclass
class WalkFibers(RewritePattern):
    present: set[SSAValue] = field(default_factory=set[SSAValue])

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if isinstance(op, sparse_tensor.LocateOp):
            self.note_dense_level(op)
        elif isinstance(op, loop.ForOp) and not op.fibers:
            self.restrict(op, rewriter)

    def note_dense_level(self, op: sparse_tensor.LocateOp) -> None:
        is_root = not isinstance(op.above.type, sparse_tensor.PositionType)
        if level_below(op.above).kind.is_full and not op.checked and (is_root or op.above in self.present):
            self.present.add(op.result)

    def analysis(self, op: loop.ForOp, searches: list[sparse_tensor.LocateOp]) -> DemandAnalysis:
        return DemandAnalysis(op, {each.result for each in searches}, self.present, _varying_values(op))

    def restrict(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        updates = [each for each in find(op, loop.UpdateOp) if not is_defined_in(each.target, op)]
        if not updates or not all(isinstance(defining_op(each.target), loop.BufferOp) for each in updates):
            return  # The loop is lowered past this stage already.
        located = [each for each in op.body.block.ops if isinstance(each, sparse_tensor.LocateOp)]
        searches = [each for each in located if _can_walk(each, op)]
        unstaged = [each for each in searches if not Mark.STAGED.on(each)]
        if unstaged != searches and not _can_sieve(
            op, searches, self.analysis(op, searches).of_updates(updates)
        ):
            searches = unstaged
        analysis = self.analysis(op, searches)
        parts = _worthwhile(demand.conjuncts(analysis.of_updates(updates)), searches, updates)
        if not parts and not searches:
            return
        mask = None if len(updates) > 1 or Mark.SHARED.on(_buffer_of(updates[0])) else updates[0].mask
        if mask and analysis.is_exact(mask) and parts:
            # The loop will visit nothing else, and testing again would be a branch that cannot be predicted.
            updates[0].operands = [*updates[0].operands[:-1], Builder(rewriter).all()]
        for update in updates if parts else ():
            Mark.OVERWRITTEN.take(_buffer_of(update))
        positions = _replace_by_walk(rewriter, op, parts, searches)
        self.present |= {positions[part.position] for part in parts if isinstance(part, demand.Fiber)}


def _replace_by_walk(
    rewriter: PatternRewriter, op: loop.ForOp, parts: list[Demand], searches: list[sparse_tensor.LocateOp]
) -> dict[SSAValue, SSAValue]:
    """Guards go around the loop, windows into its bounds, and the rest into its space.

    Gives, for the result of each search, the position that replaces it.
    """
    build = Builder(rewriter)
    conditions = [_condition(build, part) for part in parts if isinstance(part, demand.Guard)]
    start, stop = op.start, op.stop
    for pick in (part for part in parts if isinstance(part, demand.Pick)):
        at, length = build.index_cast(pick.coordinate), build.sub(stop, start)
        conditions.append(build.compare("ult", build.sub(at, start), length))
        start, stop = at, build.add(at, 1)
    with build.when(build.all(*conditions)):
        for window in (part for part in parts if isinstance(part, demand.Window)):
            start = build.max(start, window.start.emit(build)) if window.start else start
            stop = build.min(stop, window.stop.emit(build)) if window.stop else stop
        fibers: dict[SSAValue, SSAValue] = {each.result: _fiber(build, each, op) for each in searches}
        rest = [part for part in parts if not isinstance(part, _BOUNDS)]
        space = _space(build, demand.both(rest), fibers, (start, stop)) if rest else None
        marks = {
            key: value for key, value in op.attributes.items() if key != Mark.TO_END.value or stop is op.stop
        }
        body = op.detach_region(op.body)
        positions: dict[SSAValue, SSAValue] = {
            found: body.block.insert_arg(found.type, len(body.block.args)) for found in fibers
        }
        build.insert(
            loop.ForOp(
                op.label.data,
                start,
                stop,
                op.step,
                space=space,
                fibers=[*fibers.values()],
                body=body,
                attributes=marks,
            )
        )
    for search in searches:
        rewriter.replace(search, [], [positions[search.result]])
    rewriter.erase(op)
    return positions


def _varying_values(op: loop.ForOp) -> set[SSAValue]:
    around = [each for each in ancestors(op) if isinstance(each, loop.ForOp) and each.has(Mark.VECTORIZE)]
    return {value for each in around for value in dependents(each, each.counter)}


def _can_walk(op: sparse_tensor.LocateOp, header: loop.ForOp) -> bool:
    """Whether a search is in a fiber that the loop does not change, for a coordinate that grows with it."""
    if is_defined_in(op.above, header):
        return False
    scale, offset = linear_form(op.coordinate).split(header.counter)
    is_shifted_by_constant = not any(is_defined_in(value, header) for value in offset.coefficients)
    return scale > 0 and is_shifted_by_constant and level_below(op.above).kind.is_walked


def _can_sieve(op: loop.ForOp, searches: list[sparse_tensor.LocateOp], wanted: Demand) -> bool:
    """Whether a scalar loop just intersects a plain fiber with a staged one."""
    if sorted(Mark.STAGED.on(each) for each in searches) != [False, True]:
        return False
    loops = [each for each in (op, *ancestors(op)) if isinstance(each, loop.ForOp)]
    if op.has(Mark.UNROLL) or any(each.has(Mark.VECTORIZE) for each in loops):
        return False
    fibers = {part for part in demand.conjuncts(wanted) if not isinstance(part, _BOUNDS)}
    return fibers == {demand.Fiber(each.result) for each in searches} and all(
        each.coordinate is op.counter and _is_plain_level(each.above) for each in searches
    )


def _is_plain_level(above: SSAValue) -> bool:
    tensor, level = trace(above)
    format = tensor_type_of(tensor.type).format
    return format.levels[level].kind.is_listed and not (format.block or format.has_repeats(level))


def _worthwhile(
    parts: tuple[Demand, ...], searches: list[sparse_tensor.LocateOp], updates: list[loop.UpdateOp]
) -> list[Demand]:
    """The parts of a demand that save more than they cost."""
    # Alternatives make a merging loop, which is no gain over counting along a range or a single fiber.
    is_counted = len(searches) == 1 and demand.Fiber(searches[0].result) in parts
    kept = [
        part for part in parts if not isinstance(part, demand.Either) or (_has_fiber(part) and not is_counted)
    ]
    # Skipping entries of a dense target means filling it first, which a guard alone does not repay.
    is_only_guarded = all(isinstance(part, demand.Guard) for part in kept)
    return [] if is_only_guarded and any(map(_is_overwritten, updates)) else kept


def _has_fiber(part: Demand) -> bool:
    return any(isinstance(leaf, demand.Fiber) for leaf in demand.leaves(part))


def _buffer_of(update: loop.UpdateOp) -> loop.BufferOp:
    buffer = defining_op(update.target)
    assert isinstance(buffer, loop.BufferOp)
    return buffer


def _is_overwritten(update: loop.UpdateOp) -> bool:
    return Mark.OVERWRITTEN.on(_buffer_of(update)) and not tensor_type_of(update.target.type).is_sparse


def _condition(build: Builder, guard: demand.Guard) -> SSAValue:
    is_position = isinstance(guard.condition.type, sparse_tensor.PositionType)
    return build.value(sparse_tensor.StoredOp(guard.condition)) if is_position else guard.condition


def _fiber(build: Builder, search: sparse_tensor.LocateOp, header: loop.ForOp) -> SSAValue:
    scale, offset = linear_form(search.coordinate).split(header.counter)
    fiber = build.insert(sparse_tensor.FiberOp(search.above, scale, offset.emit(build)))
    if Mark.STAGED.on(search):
        fiber.attributes[Mark.STAGED] = search.attributes[Mark.STAGED]
    return fiber.result


def _space(
    build: Builder, wanted: Demand, fibers: dict[SSAValue, SSAValue], bounds: tuple[SSAValue, SSAValue]
) -> SSAValue:
    start, stop = bounds
    match wanted:
        case demand.Fiber(position):
            return fibers[position]
        case demand.Guard():
            stop = build.select(_condition(build, wanted), stop, start)
        case demand.Pick(coordinate):
            start = build.min(build.max(build.index_cast(coordinate), start), stop)
            stop = build.min(build.add(start, 1), stop)
        case demand.Window():
            start = wanted.start.emit(build) if wanted.start else start
            stop = wanted.stop.emit(build) if wanted.stop else stop
        case demand.Both(parts) | demand.Either(parts):
            kind = sparse_tensor.IntersectOp if isinstance(wanted, demand.Both) else sparse_tensor.UnionOp
            return build.value(kind([_space(build, part, fibers, bounds) for part in parts]))
    return build.value(sparse_tensor.WindowOp(start, stop))


@dataclass(frozen=True)
class IterateFibers(ModulePass):
    name = "sparse-iterate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, GallopWhenLopsided())
        apply_patterns(op, WalkFibers())
        erase_unused(op)
