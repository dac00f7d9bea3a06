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
from teal_xdsl.language.printing import spell_subscript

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
    def __init__(self, interface: Interface, locations: Mapping[str, Location]) -> None:
        self.conditions: dict[Requirement, Condition] = {}
        self._declarations = interface.declarations
        self._named: dict[str, Dimension] = {}
        self._origins: dict[Dimension, str] = {}
        self.operands: dict[str, list[Dimension]] = {}
        for name in interface.operands:
            self.operands[name] = [Dimension(Axis(name, n)) for n in range(interface.orders[name])]
            for n, (declared, label) in enumerate(self._declared(name)):
                subject = f"extent {label}" if label else f"dimension {n} of {name}"
                self._equate(declared, self.operands[name][n], locations[name], f"{subject} is", f"in {name}")
        self._shapes = dict(self.operands)

    def solve(self, statement: syntax.Assignment, *, is_given: bool, may_ask: bool) -> StatementExtents:
        """The caller gives the target's shape if `is_given`, and if `may_ask` where nothing else tells it."""
        found, target = StatementExtents(has_callers_shape=is_given), statement.target
        accesses = [part for part in statement.value.walk() if isinstance(part, syntax.Access)]
        reads = [
            (each.tensor, n, subscript) for each in accesses for n, subscript in enumerate(each.subscripts)
        ]
        for tensor, n, subscript in reads:
            if subscript.alone:
                self._bind(found, subscript, self._shapes[tensor][n], f"in {tensor}")
        for subscript, (declared, _) in zip(target.subscripts, self._declared(target.tensor), strict=False):
            self._bind(found, subscript, declared, f"in the declaration of {target.tensor}")
        if is_given:
            self._take_callers_shape(found, target, everywhere=True)
        self._fit(found, reads)
        if may_ask and not all(found.of(index).is_known for index in target.indices):
            self._take_callers_shape(found, target, everywhere=False)
            self._fit(found, reads)
        for access in (target, *accesses):
            _check_known(found, access, target)
        for read in reads:
            self._bound_subscript(found, read)
        self._shapes[target.tensor] = [found.of(index) for index in target.indices]
        return found

    def _declared(self, tensor: str) -> list[tuple[Dimension, str | None]]:
        declaration = self._declarations.get(tensor)
        dimensions: list[tuple[Dimension, str | None]] = []
        for extent in (declaration and declaration.extents) or ():
            if isinstance(extent, str):
                dimensions.append((self._named.setdefault(extent, Dimension()), extent))
            else:
                dimensions.append((constant := Dimension(extent), None))
                self._origins[constant] = "in its declaration"
        return dimensions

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
        kept, joined = sorted((subject.root, other.root), key=lambda root: _complexity(root.own_extent))
        joined.parent = kept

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
                key = self._shapes[tensor][n].extent, subscript.coefficients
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
        if not subscript.coefficients:
            message = f"subscript {{}} is outside {tensor}, whose dimension {n} has extent {{}}"
            self._require(Requirement(subscript.constant, self._shapes[tensor][n].extent, False), at, message)
        elif not subscript.alone:
            # Each index gets an equal share of the range, so that no product has to be computed to check it.
            share = (_MAX_SUBSCRIPT - abs(subscript.constant)) // len(subscript.coefficients)
            for index, factor in subscript.coefficients:
                limit, extent = min(share // abs(factor) + 1, MAX_EXTENT), found.of(index).extent
                if limit < MAX_EXTENT or isinstance(extent, Formula):
                    message = (
                        f"subscript {spell_subscript(subscript)} could overflow: index {index} has extent"
                    )
                    self._require(Requirement(extent, limit + 1, False), at, message + " {}, not below {}")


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


def _check_known(found: StatementExtents, access: syntax.Access, target: syntax.Access) -> None:
    for subscript in access.subscripts:
        for index, _ in subscript.coefficients:
            if found.of(index).is_known:
                continue
            if index in target.indices:
                example = f"{target.tensor}: [{','.join(['10'] * len(target.subscripts))}]"
                advice = f"declare the shape of {target.tensor}, as in {example}, or pass out="
            else:
                advice = "use it alone as a subscript of a tensor whose shape is known"
            raise Mistake(subscript.location, f"nothing tells the extent of index {index}; {advice}")
