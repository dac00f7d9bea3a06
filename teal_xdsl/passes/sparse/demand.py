"""The coordinates at which a loop has work to do, read from the masks of its updates.

What cannot be told before the loop starts counts as true, so a demand may be too large but never too small.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from xdsl.ir import SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.dialects import arith, loop, sparse_tensor, teal
from teal_xdsl.dialects.types import dtype_of
from teal_xdsl.ir.analysis import LinearForm, is_defined_in, linear_form
from teal_xdsl.ir.builder import INDEX, constant_value


@dataclass(frozen=True)
class Fiber:
    """The coordinates at which this search finds something."""

    position: SSAValue


@dataclass(frozen=True)
class Guard:
    """All coordinates if a condition holds or a position is present, and otherwise none."""

    condition: SSAValue


@dataclass(frozen=True, eq=False)
class Window:
    start: LinearForm | None
    stop: LinearForm | None


@dataclass(frozen=True)
class Pick:
    """One coordinate, given as an i64."""

    coordinate: SSAValue


@dataclass(frozen=True)
class Both:
    parts: tuple["Demand", ...]


@dataclass(frozen=True)
class Either:
    parts: tuple["Demand", ...]


Demand = Fiber | Guard | Window | Pick | Both | Either
EVERYWHERE = Both(())


def both(demands: Iterable[Demand]) -> Demand:
    parts = tuple(dict.fromkeys(part for demand in demands for part in conjuncts(demand)))
    return parts[0] if len(parts) == 1 else Both(parts)


def either(demands: Iterable[Demand]) -> Demand:
    parts = tuple(
        dict.fromkeys(p for each in demands for p in (each.parts if isinstance(each, Either) else [each]))
    )
    # What all alternatives share is required, which spares a test for it: (a and b) or (a and c).
    shared = [part for part in conjuncts(parts[0]) if all(part in conjuncts(other) for other in parts[1:])]
    rests = [both(part for part in conjuncts(each) if part not in shared) for each in parts]
    return both(shared if EVERYWHERE in rests else [*shared, Either(tuple(rests))])


def conjuncts(demand: Demand) -> tuple[Demand, ...]:
    return demand.parts if isinstance(demand, Both) else (demand,)


def leaves(demand: Demand) -> Iterator[Demand]:
    if isinstance(demand, Both | Either):
        for part in demand.parts:
            yield from leaves(part)
    else:
        yield demand


@dataclass
class DemandAnalysis:
    header: loop.ForOp
    walkable: set[SSAValue]
    """The positions that this loop can get by walking a fiber."""
    present: set[SSAValue]
    """The positions that the loops outside have found."""
    varying: set[SSAValue]
    """What differs between the lanes or copies of a loop outside. Bounds must not depend on it."""

    def of_updates(self, updates: list[loop.UpdateOp]) -> Demand:
        return either(self.of(update.mask) if update.mask else EVERYWHERE for update in updates)

    def of(self, mask: SSAValue) -> Demand:
        op = mask.owner
        if isinstance(op, teal.ApplyOp) and op.operator.data in ("and", "or"):
            return (both if op.operator.data == "and" else either)(map(self.of, op.arguments))
        if isinstance(op, sparse_tensor.StoredOp):
            return self.of_position(op.position)
        if self.is_known(mask):
            return EVERYWHERE if constant_value(mask) == 1 else Guard(mask)
        if isinstance(op, teal.PresentOp) and isinstance(op.of.owner, loop.BufferOp):
            return self.of_updates(op.of.owner.updates) if is_defined_in(op.of, self.header) else EVERYWHERE
        if isinstance(op, teal.ApplyOp) and op.operator.data in ("lt", "le", "gt", "ge", "eq"):
            return self.of_comparison(op)
        if isinstance(op, teal.ApplyOp) and op.operator.data == "picks":
            index, coordinate = op.arguments
            is_own = _index_form(index) == LinearForm({self.header.counter: 1})
            return Pick(coordinate) if is_own and self.is_known(coordinate) else EVERYWHERE
        return EVERYWHERE

    def is_exact(self, mask: SSAValue) -> bool:
        """Whether a mask says no more than which of this loop's fibers hold the coordinate."""
        op = mask.owner
        if isinstance(op, teal.ApplyOp) and op.operator.data in ("and", "or"):
            return all(map(self.is_exact, op.arguments))
        if isinstance(op, teal.PresentOp) and isinstance(op.of.owner, loop.BufferOp):
            return all(self.is_below_walk(update.mask) for update in op.of.owner.updates)
        return isinstance(op, sparse_tensor.StoredOp) and op.position in self.walkable

    def is_below_walk(self, mask: SSAValue | None) -> bool:
        """A stored position has entries under it, so a sum over those keeps the structure above it.

        Were a fiber empty after all, the result would store its fill, which does no harm.
        """
        search = (
            mask.owner.position.owner if mask and isinstance(mask.owner, sparse_tensor.StoredOp) else None
        )
        return (
            isinstance(search, sparse_tensor.LocateOp)
            and search.above in self.walkable
            and not search.checked
        )

    def is_known(self, value: SSAValue) -> bool:
        return value not in self.varying and not is_defined_in(value, self.header)

    def of_position(self, position: SSAValue) -> Demand:
        """A position is absent wherever the one above it is."""
        if position in self.walkable:
            return Fiber(position)
        if position in self.present or not isinstance(position.type, sparse_tensor.PositionType):
            return EVERYWHERE
        if self.is_known(position):
            return Guard(position)
        return (
            self.of_position(position.owner.above)
            if isinstance(position.owner, sparse_tensor.LocateOp)
            else EVERYWHERE
        )

    def of_comparison(self, op: teal.ApplyOp) -> Demand:
        left, right = map(_index_form, op.arguments)
        if left is None or right is None:
            return EVERYWHERE
        relation = op.operator.data
        sign, rest = left.plus(right, -1).split(self.header.counter)
        if abs(sign) != 1 or not all(map(self.is_known, rest.coefficients)):
            return EVERYWHERE
        if sign < 0:
            relation = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq"}[relation]
        at = rest.times(-sign)
        after = at.plus(LinearForm(constant=1))
        bounds = {
            "lt": (None, at),
            "le": (None, after),
            "gt": (after, None),
            "ge": (at, None),
            "eq": (at, after),
        }
        return Window(*bounds[relation])


def _index_form(value: SSAValue) -> LinearForm | None:
    """An i64 that is an index or a constant, if it is too small to overflow a bound."""
    op, form = value.owner, None
    if dtype_of(value.type) is not DType.I64:
        return None
    if isinstance(op, arith.IndexCastOp) and op.input.type == INDEX:
        form = linear_form(op.input)
    elif isinstance(op, teal.ConstantOp):
        form = LinearForm(constant=int(op.value.real))
    return form if form and abs(form.constant) < 2**60 else None
