"""Estimates of extents, and of how many coordinates a mask lets through.

Entries are taken to be spread independently, but for each dimension's skew: where two operands share an
index, their crowded coordinates are taken to be the same ones. That is what makes the square of a graph
with a hub dense.
"""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from math import prod, sqrt

from teal_xdsl.core.extents import Axis, Extent, Formula, axes_in, evaluate
from teal_xdsl.core.selecting import picked_index
from teal_xdsl.core.statistics import SHORT, Statistics, largest_extent
from teal_xdsl.core.support import Masked, Present, SupportAnalysis
from teal_xdsl.core.target import Target
from teal_xdsl.core.terms import Access, Apply, Index, IndexValue, Reduce, Term, Variable

DEFAULT_SPARSE_EXTENT = 100_000
DEFAULT_DENSE_EXTENT = 1000
DEFAULT_FIBER_LENGTH = 16
_PASSES = 32
_MOST = 1e100  # keeps products of many extents finite

Indices = frozenset[Index]


@dataclass(frozen=True)
class Comparison:
    """Of indices alone, so that it can bound a loop."""

    indices: Indices
    is_equality: bool


@dataclass(frozen=True)
class Pick(Comparison):
    """Of a scatter: inside the loops of the other indices, this one has one value."""

    index: Index


@dataclass(frozen=True)
class Junction:
    is_union: bool
    parts: tuple["Pattern", ...]


Pattern = Access | Comparison | Junction
"""The part of a mask that loops can use. An access stands for its stored entries."""
EVERYWHERE = Junction(False, ())


def intersection(patterns: Iterable[Pattern]) -> Pattern:
    parts = tuple(dict.fromkeys(part for pattern in patterns for part in required(pattern)))
    return parts[0] if len(parts) == 1 else Junction(False, parts)


def required(pattern: Pattern) -> tuple[Pattern, ...]:
    return pattern.parts if isinstance(pattern, Junction) and not pattern.is_union else (pattern,)


def pattern_of(mask: Term) -> Pattern:
    match mask:
        case Masked():
            return pattern_of(mask.mask)
        case Present(Access() as access):
            return access
        case Present(Reduce(_, _, Masked() as body)):
            return pattern_of(body)
        case Apply("and", parts):
            return intersection(map(pattern_of, parts))
        case Apply("or", parts):
            # What holds for a whole call, such as a test of a threshold, is hoped to be false.
            patterns = tuple(pattern_of(part) for part in parts if part.indices)
            return EVERYWHERE if EVERYWHERE in patterns or not patterns else Junction(True, patterns)
        case Apply("picks") if index := picked_index(mask):
            return Pick(mask.indices, True, index)
        case Apply("lt" | "le" | "gt" | "ge" | "eq" as relation, sides):
            is_bound = mask.indices and all(
                isinstance(side, IndexValue) or not side.indices for side in sides
            )
            return (
                Comparison(mask.indices, relation == "eq") if is_bound and not mask.accesses else EVERYWHERE
            )
        case _:
            return EVERYWHERE


def without(pattern: Pattern, accesses: Container[Pattern]) -> Pattern:
    """The pattern that is left when some accesses cannot guide the loops."""
    if not isinstance(pattern, Junction):
        return EVERYWHERE if pattern in accesses else pattern
    parts = tuple(without(part, accesses) for part in pattern.parts)
    return (
        intersection(parts)
        if not pattern.is_union
        else EVERYWHERE
        if EVERYWHERE in parts
        else Junction(True, parts)
    )


def indices_of(pattern: Pattern) -> Indices:
    return (
        frozenset[Index]().union(*map(indices_of, pattern.parts))
        if isinstance(pattern, Junction)
        else pattern.indices
    )


class Estimates:
    def __init__(self, operands: Iterable[Variable], known: Mapping[str, Statistics], target: Target) -> None:
        operands = list(operands)
        self.target = target
        self.support = SupportAnalysis(any(operand.type.is_sparse for operand in operands))
        self.axes: dict[Axis, int] = {}
        self.statistics: dict[Variable, Statistics] = {}
        self._densities: dict[tuple[Pattern, Indices], float] = {}
        self._sizes: dict[Indices, float] = {}
        self._distinct: dict[tuple[Access, Indices], tuple[float, float]] = {}
        self._extents: dict[Extent, float] = {}
        for operand in operands:
            default = DEFAULT_SPARSE_EXTENT if operand.type.is_sparse else DEFAULT_DENSE_EXTENT
            shape = known[operand.name].shape if operand.name in known else (default,) * operand.type.order
            self.axes |= {Axis(operand.name, dimension): extent for dimension, extent in enumerate(shape)}
        self.known = known
        self.fixed = {
            Axis(operand.name, dimension): known[operand.name].shape[dimension]
            for operand in operands
            if operand.name in known
            for dimension in known[operand.name].fixed
        }
        self.varying: set[Variable] | None = None
        """Inside a loop, the variables that change from pass to pass."""

    def weight(self, reads: Iterable[Variable]) -> float:
        """What does not change in a loop is computed before it, so it counts for little."""
        return 1 if self.varying is None or not self.varying.isdisjoint(reads) else 1 / _PASSES

    def assume_equal(self, left: Extent, right: Extent) -> None:
        """Without data, a declared extent, or else the larger default, holds for all that must equal it."""
        for axis, other in ((left, right), (right, left)):
            if isinstance(axis, Axis) and axis.tensor not in self.known:
                if isinstance(other, int):
                    self.axes[axis] = other
                elif isinstance(other, Axis):
                    self.axes[axis] = max(self.axes.get(axis, 0), self.axes.get(other, DEFAULT_DENSE_EXTENT))

    def extent(self, extent: Extent) -> float:
        if extent not in self._extents:
            axes = {axis: self.axes.get(axis, DEFAULT_DENSE_EXTENT) for axis in axes_in([extent])}
            value = evaluate(extent, axes)
            # A difference of two rough extents says little; it is seldom far below the larger.
            is_rough = not isinstance(extent, Axis) and not axes.keys() <= self.fixed.keys()
            self._extents[extent] = max(value, max(axes.values()) / 4 if is_rough else 1, 1)
        return self._extents[extent]

    def is_known(self, index: Index) -> bool:
        """Whether its extent is a constant of the code."""
        return all(axis in self.fixed for axis in axes_in([index.extent]))

    def if_short(self, index: Index, most: int = SHORT) -> int | None:
        """The extent of an index whose loop is best unrolled completely."""
        extent = evaluate(index.extent, self.fixed) if self.is_known(index) else 0
        return extent if 0 < extent <= most else None

    def most(self, extent: Extent) -> float:
        """A bound that holds for every call that the plan may serve."""
        match extent:
            case int():
                return extent
            case Axis(tensor, dimension, of_result=False) if tensor in self.known:
                return largest_extent(self.known[tensor].shape[dimension])
            case Formula("sub" | "floordiv", left):
                return self.most(left)
            case Formula(operator, left, right):
                bounds = self.most(left), self.most(right)
                return {"add": sum, "mul": prod, "min": min, "max": max}[operator](bounds)
            case _:
                return _MOST

    def size(self, indices: Iterable[Index]) -> float:
        if (key := frozenset(indices)) not in self._sizes:
            self._sizes[key] = min(prod(sorted(self.extent(index.extent) for index in key)), _MOST)
        return self._sizes[key]

    def of(self, variable: Variable) -> Statistics:
        if variable not in self.statistics:
            self.statistics[variable] = self.known.get(variable.name) or self._assumed(variable)
        return self.statistics[variable]

    def _assumed(self, variable: Variable) -> Statistics:
        shape = tuple(int(self.extent(extent)) for extent in variable.shape)
        positions = [1]
        for number, level in enumerate(variable.type.format.levels):
            extent = level.extent(shape[level.dimension])
            is_full = not level.kind.is_walked or (number == 0 and len(shape) > 1)
            positions.append(positions[-1] * (extent if is_full else min(extent, DEFAULT_FIBER_LENGTH)))
        return Statistics(shape, tuple(positions[1:]))

    def entries(self, variable: Variable) -> float:
        """How many are stored."""
        if variable.type.is_sparse:
            return max(self.of(variable).positions[-1], 1)
        return min(prod(self.extent(extent) for extent in variable.shape), _MOST)

    def may_stream(self, variable: Variable) -> bool:
        """Whether a call's own extents might make a dense tensor too large for the cache."""
        streaming, most = self.target.streaming, prod(self.most(extent) for extent in variable.shape)
        if not streaming or variable.type.is_sparse:
            return False
        return streaming.least_bytes <= most * variable.type.dtype.bits / 8 < _MOST

    def distinct(self, access: Access, known: Indices) -> tuple[float, float]:
        """How many values the subscripts within `known` take in stored entries, and how many they could."""
        if (key := (access, known & access.indices)) not in self._distinct:
            self._distinct[key] = self._count_distinct(*key)
        return self._distinct[key]

    def _count_distinct(self, access: Access, known: Indices) -> tuple[float, float]:
        variable, format = access.variable, access.variable.type.format
        decided = {n for n, subscript in enumerate(access.subscripts) if known.issuperset(subscript.indices)}
        possible = min(prod(self.extent(variable.shape[dimension]) for dimension in decided), _MOST)
        levels = max(
            (n + 1 for n, dimension in enumerate(format.dimensions) if dimension in decided), default=0
        )
        return min(
            possible, max(self.of(variable).positions[levels - 1], 1) if levels else 1, self.entries(variable)
        ), possible

    def density(self, pattern: Pattern, known: Indices) -> float:
        """The share of the coordinates of `known` that loops over them cannot rule out."""
        if (key := (pattern, known)) not in self._densities:
            self._densities[key] = max(self._density(pattern, known), 1 / _MOST)
        return self._densities[key]

    def _density(self, pattern: Pattern, known: Indices) -> float:
        if isinstance(pattern, Access):
            stored, possible = self.distinct(pattern, known)
            return stored / possible
        if isinstance(pattern, Comparison):
            candidates = [pattern.index] if isinstance(pattern, Pick) else pattern.indices
            longest = max(self.extent(index.extent) for index in candidates)
            return 1 if not pattern.indices <= known else 1 / longest if pattern.is_equality else 0.5
        densities = [self.density(part, known) for part in pattern.parts]
        if pattern.is_union:
            return min(sum(densities), 1)
        accesses = [part for part in pattern.parts if isinstance(part, Access)]
        estimate, shared = prod(densities), set[Index]()
        for index in sorted(known, key=lambda index: index.name) if len(accesses) > 1 else ():
            if len(skews := [skew for access in accesses if (skew := self.skew(access, index))]) > 1:
                estimate = min(estimate * prod(map(sqrt, skews)), _MOST)
                shared.add(index)
        if shared and all(access.indices & known <= shared for access in accesses):
            # Whatever the skew, m edges hold at most m^1.5 triangles; this is that bound in general.
            estimate = min(
                estimate,
                prod(sqrt(self.distinct(access, known)[0]) for access in accesses) / self.size(shared),
            )
        return min(estimate, *densities, 1) if densities else 1

    def skew(self, access: Access, index: Index) -> float | None:
        skews = self.of(access.variable).skew
        for dimension, subscript in enumerate(access.subscripts):
            if subscript.alone == index:
                stored, possible = self.distinct(access, frozenset([index]))
                return max(skews[dimension] if skews else 1, possible / stored)
        return None

    def visits(self, pattern: Pattern, known: Indices) -> float:
        return max(self.size(known) * self.density(pattern, known), 1)

    def survivors(self, pattern: Pattern, kept: Indices) -> float:
        """How many coordinates of `kept` have a match in the pattern's other indices."""
        if isinstance(pattern, Junction) and pattern.is_union:
            return min(sum(self.survivors(part, kept) for part in pattern.parts), self.size(kept))
        return min(self.visits(pattern, kept), self.visits(pattern, kept | indices_of(pattern)))

    def pattern(self, term: Term) -> Pattern:
        """Where a term differs from its background."""
        return pattern_of(self.support.of(term).mask)

    def learn(self, variable: Variable, indices: tuple[Index, ...], pattern: Pattern) -> None:
        """Record the statistics of a sparse tensor that will hold the coordinates of a pattern."""
        shape = tuple(int(self.extent(index.extent)) for index in indices)
        positions, known = [1.0], frozenset[Index]()
        for level in variable.type.format.levels:
            known |= {indices[level.dimension]}
            is_dense = not level.kind.is_walked
            positions.append(
                positions[-1] * level.extent(shape[level.dimension])
                if is_dense
                else self.survivors(pattern, known)
            )
        accesses = [part for part in leaves(pattern) if isinstance(part, Access)]
        skew = tuple(
            max((self.skew(access, index) or 1 for access in accesses), default=1) for index in indices
        )
        self.statistics[variable] = Statistics(
            shape, tuple(int(min(count, _MOST)) for count in positions[1:]), skew
        )


def leaves(pattern: Pattern) -> list[Access | Comparison]:
    return (
        [leaf for part in pattern.parts for leaf in leaves(part)]
        if isinstance(pattern, Junction)
        else [pattern]
    )
