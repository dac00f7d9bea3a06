"""Works out each index's extent, as a formula over the shapes of a call, and what those shapes must satisfy.

Dimensions that must be equal form one class of a union-find structure. Joining two classes that both have
an extent records a requirement; the simpler extent then represents both.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice

from teal_xdsl.core.extents import MAX_EXTENT, Axis, Extent, Formula, Requirement, axes_in, combine, evaluate
from teal_xdsl.core.interface import Interface
from teal_xdsl.errors import Location
from teal_xdsl.language import syntax
from teal_xdsl.language.diagnostics import Mistake
from teal_xdsl.language.extent_formulas import formula_of
from teal_xdsl.language.printing import spell, spell_subscript

_MAX_SUBSCRIPT = 2**63 - 1
_MAX_FORMULA_AXES = 100
"""A fitted extent is a formula over earlier ones, so it could double in size with each statement."""


@dataclass(frozen=True)
class Condition:
    """A requirement, with what to say where it fails. The message has a `{}` for the value of each side."""

    requirement: Requirement
    location: Location
    message: str

    def check(self, axes: Mapping[Axis, int]) -> None:
        if not self.requirement.holds(axes):
            sides = (evaluate(side, axes) for side in (self.requirement.left, self.requirement.right))
            raise Mistake(self.location, self.message.format(*sides))


class Dimension:
    """A member of a class of equal extents."""

    def __init__(self, extent: Extent | None = None) -> None:
        self.parent = self
        self.own_extent = extent

    @property
    def root(self) -> "Dimension":
        member = self
        while member.parent is not member:
            member.parent = member.parent.parent
            member = member.parent
        return member

    @property
    def is_known(self) -> bool:
        return self.root.own_extent is not None

    @property
    def extent(self) -> Extent:
        extent = self.root.own_extent
        assert extent is not None
        return extent


Shapes = Mapping[str, list[Dimension]]
Read = tuple[str, int, syntax.Subscript]
"""A tensor's name, one of its dimensions, and a subscript there."""


@dataclass
class StatementExtents:
    indices: dict[str, Dimension] = field(default_factory=dict[str, Dimension])
    inside: set[Read] = field(default_factory=set[Read])
    """The reads with affine subscripts that a fitted extent keeps inside their tensors."""
    has_callers_shape: bool = False

    def of(self, index: str) -> Dimension:
        return self.indices.setdefault(index.rstrip("'"), Dimension())


class ExtentSolver:
    """Follows the lines in order. A name that nothing gives an extent becomes an integer operand."""

    def __init__(
        self,
        interface: Interface,
        shapes: Mapping[str, Sequence[syntax.Expression]],
        locations: Mapping[str, Location],
        integers: Sequence[str] = (),
    ) -> None:
        """`shapes` are the declared ones, and `integers` the extents that are operands in any case."""
        self.conditions: dict[Requirement, Condition] = {}
        self.named: dict[str, Dimension] = defaultdict(Dimension)
        self.integers: dict[str, Location] = {}
        self._declared = shapes
        self._origins: dict[Dimension, str] = {}
        for name in integers:
            self._take_as_operand(name, locations[name])
        self.operands = {
            name: [Dimension(Axis(name, n)) for n in range(interface.orders[name])]
            for name in interface.operands
        }
        self.shapes = dict(self.operands)
        declared = [(name, n, each) for name in self.operands for n, each in enumerate(shapes.get(name, ()))]
        for name, n, written in sorted(declared, key=lambda entry: isinstance(entry[2], syntax.Operation)):
            is_number = isinstance(written, syntax.Constant)
            subject = f"dimension {n} of {name}" if is_number else f"extent {spell(written)}"
            self._equate(
                self._stated(written), self.operands[name][n], locations[name], f"{subject} is", f"in {name}"
            )

    def solve(self, statement: syntax.Assignment, *, is_given: bool, may_ask: bool) -> StatementExtents:
        """The caller gives the target's shape if `is_given`, and if `may_ask` where nothing else tells it."""
        found, target = StatementExtents(has_callers_shape=is_given), statement.target
        name, declared = target.tensor, self._declared.get(target.tensor, ())
        is_scatter = isinstance(statement.value, syntax.Scatter)
        keeps_shape = statement.sweeps or (is_scatter and not (declared or is_given))
        for subscript, old in zip(
            target.subscripts, self.shapes.get(name, ()) if keeps_shape else (), strict=False
        ):
            self._bind(found, subscript, old, f"in {name}")
        shape = [found.of(index) for index in target.indices]
        if statement.sweeps:
            self.shapes[name] = shape
        reads = self._bind_reads(found, statement.value)
        for subscript, written in zip(target.subscripts, declared, strict=False):
            self._bind(found, subscript, self._stated(written), f"in the declaration of {name}")
        if is_given:
            self._take_callers_shape(found, target, everywhere=True)
        fitting = [read for read in reads if not (statement.sweeps and read[0] == name)]
        self._fit(found, fitting)
        if may_ask and not all(each.is_known for each in shape):
            self._take_callers_shape(found, target, everywhere=False)
            self._fit(found, fitting)
        for written in declared:
            if isinstance(written, syntax.Name) and not self.named[written.name].is_known:
                self._take_as_operand(written.name, written.location)
                self._fit(found, fitting)
        _check_known(found, target, statement.value)
        self._require_of(found, statement.value, reads)
        self.shapes[name] = shape
        return found

    def solve_condition(self, condition: syntax.Expression) -> StatementExtents:
        found = StatementExtents()
        reads = self._bind_reads(found, condition)
        self._fit(found, reads)
        _check_known(found, syntax.Access(condition.location, ""), condition)
        self._require_of(found, condition, reads)
        return found

    def join(self, block: syntax.Block, first: Shapes, second: Shapes) -> None:
        """Go on after a block, given the shapes at the end of each way through it."""
        ways = ("before the loop", "after a pass") if block.is_loop else ("in one branch", "in the other")
        self.shapes = {name: shape for name, shape in first.items() if name in second}
        for name in (name for name in block.assigned if name in self.shapes):
            for n, (kept, other) in enumerate(zip(first[name], second[name], strict=True)):
                if kept.extent != other.extent:
                    message = f"dimension {n} of {name} has extent {{}} {ways[0]}, but {{}} {ways[1]}"
                    self._require(Requirement(kept.extent, other.extent), block.location, message)
                _merge(kept, other)

    def _bind_reads(self, found: StatementExtents, value: syntax.Expression) -> list[Read]:
        accesses = [part for part in value.walk() if isinstance(part, syntax.Access)]
        reads = [
            (each.tensor, n, subscript) for each in accesses for n, subscript in enumerate(each.subscripts)
        ]
        for tensor, n, subscript in reads:
            if subscript.alone:
                self._bind(found, subscript, self.shapes[tensor][n], f"in {tensor}")
        for part in value.walk():
            for index, written in part.extents if isinstance(part, syntax.Reduction) else ():
                found.indices[index] = Dimension(self._formula(written, found))
        return reads

    def _require_of(self, found: StatementExtents, value: syntax.Expression, reads: Sequence[Read]) -> None:
        for read in reads:
            self._bound_subscript(found, read)
        for part in value.walk():
            if isinstance(part, syntax.Reduction) and part.name in ("argmin", "argmax"):
                message = (
                    f"{part.name} needs more than {{}} entries, but index {part.bound[0]} has extent {{}}"
                )
                self._require(Requirement(0, found.of(part.bound[0]).extent, False), part.location, message)

    def _stated(self, written: syntax.Expression) -> Dimension:
        if isinstance(written, syntax.Name):
            return self.named[written.name]
        dimension = Dimension(self._formula(written, StatementExtents()))
        self._origins[dimension] = "in its declaration"
        return dimension

    def _formula(self, written: syntax.Expression, found: StatementExtents) -> Extent:
        def lookup(part: syntax.Name | syntax.ExtentOf) -> Extent:
            if isinstance(part, syntax.ExtentOf):
                _check_known(found, syntax.Access(part.location, ""), part)
                return found.of(part.index).extent
            if not self.named[part.name].is_known:
                self._take_as_operand(part.name, part.location)
            return self.named[part.name].extent

        extent = formula_of(written, lookup)
        if isinstance(written, syntax.Operation):
            self._require_range(extent, spell(written), written.location)
        return extent

    def _take_as_operand(self, name: str, at: Location) -> None:
        self.named[name].root.own_extent, self.integers[name] = Axis(name, 0), at
        self._origins[self.named[name]] = f"in the operand {name}"
        self._require_range(Axis(name, 0), name, at)

    def _require_range(self, extent: Extent, text: str, at: Location) -> None:
        self._require(Requirement(-1, extent, False), at, f"extent {text} is {{1}}, but cannot be negative")
        self._require(
            Requirement(extent, MAX_EXTENT + 1, False), at, f"extent {text} is {{0}}, but must be below 2^62"
        )

    def _take_callers_shape(
        self, found: StatementExtents, target: syntax.Access, *, everywhere: bool
    ) -> None:
        found.has_callers_shape = True
        for n, (index, subscript) in enumerate(zip(target.indices, target.subscripts, strict=True)):
            if everywhere or not found.of(index).is_known:
                given = Dimension(Axis(target.tensor, n, of_result=True))
                self._bind(found, subscript, given, f"in the array given for {target.tensor}")

    def _bind(
        self, found: StatementExtents, subscript: syntax.Subscript, other: Dimension, origin: str
    ) -> None:
        index = subscript.coefficients[0][0].rstrip("'")
        self._equate(found.of(index), other, subscript.location, f"index {index} has extent", origin)

    def _equate(self, subject: Dimension, other: Dimension, at: Location, phrase: str, origin: str) -> None:
        if other.is_known:
            first_origin = self._origins.setdefault(subject, origin)
            if subject.is_known and subject.extent != other.extent:
                message = f"{phrase} {{}} {first_origin}, but {{}} {origin}"
                self._require(Requirement(subject.extent, other.extent), at, message)
        _merge(subject, other)

    def _require(self, requirement: Requirement, at: Location, message: str) -> None:
        condition = Condition(requirement, at, message)
        if isinstance(requirement.left, int) and isinstance(requirement.right, int):
            condition.check({})
        else:
            self.conditions.setdefault(requirement, condition)

    def _fit(self, found: StatementExtents, reads: Sequence[Read]) -> None:
        """Give each index without an extent the largest that keeps its reads inside."""
        uses: dict[str, list[Read]] = defaultdict(list)
        for read in reads:
            for index, _ in read[2].coefficients:
                uses[index].append(read)
        waiting = [index for index in uses if all(_is_rising(subscript) for _, _, subscript in uses[index])]
        while waiting := [index for index in waiting if not found.of(index).is_known]:
            fitted = [self._fit_index(found, index, uses[index]) for index in waiting]
            if not any(fitted):
                return

    def _fit_index(self, found: StatementExtents, index: str, uses: Sequence[Read]) -> bool:
        if found.of(index).is_known:  # through a named extent that it shares with an index just fitted
            return False
        # Among reads that differ in their constant alone, the furthest decides.
        furthest: dict[tuple[Extent, tuple[tuple[str, int], ...]], int] = {}
        for tensor, n, subscript in uses:
            if all(other == index or found.of(other).is_known for other, _ in subscript.coefficients):
                key = self.shapes[tensor][n].extent, subscript.coefficients
                furthest[key] = max(furthest.get(key, 0), subscript.constant)
                found.inside.add((tensor, n, subscript))
        if not furthest:
            return False
        limits = [_room(found, index, *key, constant) for key, constant in furthest.items()]
        if next(islice(axes_in(limits), _MAX_FORMULA_AXES, None), None):
            message = f"the extent of index {index} follows from too many others; declare the target's shape"
            raise Mistake(uses[0][2].location, message)
        found.of(index).root.own_extent = reduce(lambda left, right: combine("min", left, right), limits)
        self._origins[found.of(index)] = f"in {uses[0][0]}"
        return True

    def _bound_subscript(self, found: StatementExtents, read: Read) -> None:
        tensor, n, subscript = read
        at = subscript.location
        if subscript.is_constant:
            message = f"subscript {{}} is outside {tensor}, whose dimension {n} has extent {{}}"
            self._require(Requirement(subscript.constant, self.shapes[tensor][n].extent, False), at, message)
        elif subscript.coefficients and not subscript.alone:
            # Each index gets an equal share of the range, so that no product has to be computed to check it.
            share = (_MAX_SUBSCRIPT - abs(subscript.constant)) // len(subscript.coefficients)
            for index, factor in subscript.coefficients:
                limit, extent = min(share // abs(factor) + 1, MAX_EXTENT), found.of(index).extent
                if limit < MAX_EXTENT or isinstance(extent, Formula):
                    message = (
                        f"subscript {spell_subscript(subscript)} could overflow: index {index} has extent"
                    )
                    self._require(Requirement(extent, limit + 1, False), at, message + " {}, not below {}")


def _merge(first: Dimension, second: Dimension) -> None:
    kept, joined = sorted((first.root, second.root), key=lambda root: _complexity(root.own_extent))
    joined.parent = kept


def _complexity(extent: Extent | None) -> int:
    """The least complex extent of a class represents it."""
    match extent:
        case int():
            return 0
        case Axis(of_result=of_result):
            return 3 if of_result else 1
        case Formula():
            return 2
        case None:
            return 4


def _is_rising(subscript: syntax.Subscript) -> bool:
    return subscript.constant >= 0 and all(factor > 0 for _, factor in subscript.coefficients)


def _room(
    found: StatementExtents, index: str, size: Extent, coefficients: Sequence[tuple[str, int]], constant: int
) -> Extent:
    """The largest extent of `index` for which the subscript stays below `size`."""
    room = combine("add", size, sum(factor for _, factor in coefficients) - 1 - constant)
    for other, factor in coefficients:
        if other != index:
            room = combine("sub", room, combine("mul", found.of(other).extent, factor))
    return combine("floordiv", combine("max", room, 0), dict(coefficients)[index])


def _uses_of_indices(part: syntax.Expression) -> list[tuple[str, Location]]:
    if isinstance(part, syntax.IndexValue | syntax.ExtentOf):
        return [(part.index, part.location)]
    subscripts = part.subscripts if isinstance(part, syntax.Access) else ()
    return [(index, each.location) for each in subscripts for index, _ in each.coefficients]


def _check_known(found: StatementExtents, target: syntax.Access, value: syntax.Expression) -> None:
    picked = dict(value.picked) if isinstance(value, syntax.Scatter) else {}
    parts = [target, *value.walk()]
    # An index that stands only as a value is the likeliest cause, so accesses come after it.
    for part in sorted(
        parts, key=lambda each: not isinstance(each, syntax.IndexValue) or each.index in target.indices
    ):
        for index, at in _uses_of_indices(part):
            if found.of(index).is_known:
                continue
            subject = f"the shape of {target.tensor}" if index in picked else f"the extent of index {index}"
            if index in target.indices:
                example = f"{target.tensor}: [{','.join(['10'] * len(target.subscripts))}]"
                advice = f"declare the shape of {target.tensor}, as in {example}, or pass out="
            else:
                advice = "use it alone as a subscript of a tensor whose shape is known"
                advice += f", or write {index}() if it is a scalar"
            raise Mistake(at, f"nothing tells {subject}; {advice}")
