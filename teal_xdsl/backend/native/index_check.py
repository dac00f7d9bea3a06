"""A function that tells whether the index arrays of a compressed matrix are canonical.

    func @check_indices(%verdicts, %bounds, %positions, %coordinates, %extent)

Each part of the fibers, from `bounds[part]` to `bounds[part + 1]`, goes to a thread. Its verdict is 1 if its
positions never decrease and each fiber's coordinates ascend strictly and stay below the extent. The arrays
may hold anything.

Fibers are short, so a loop over each would not fill a vector. The function counts instead: in a run of
fibers, the coordinates may descend only where a fiber starts.
"""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerType,
    MemRefType,
    ModuleOp,
    UnitAttr,
    VectorType,
    i1,
    i32,
    i64,
)
from xdsl.ir import Block, Region, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import arith, vector
from teal_xdsl.ir.builder import INDEX, Builder, element_type

_LANES = 16
_FIBERS_PER_RUN = 512
"""Few enough that a run's coordinates are still in the cache for the loops after the first."""


def build_index_check(name: str, position_bits: int, coordinate_bits: int) -> ModuleOp:
    elements = i64, i64, IntegerType(position_bits), IntegerType(coordinate_bits)
    arrays = [MemRefType(element, [DYNAMIC_INDEX]) for element in elements]
    function = func.FuncOp(name, ([*arrays, INDEX], [i32]))
    function.attributes["llvm.emit_c_interface"] = UnitAttr()
    verdicts, bounds, positions, coordinates, extent = function.args
    build = Builder(InsertPoint.at_end(function.body.block))
    matrix = _Matrix(build, positions, coordinates, extent)

    body = Region(Block([scf.ReduceOp()], arg_types=[INDEX]))
    parts = scf.ParallelOp([build.constant(0)], [build.length(verdicts)], [build.constant(1)], body)
    with build.inside(parts) as (part,):
        first, last = build.load_index(bounds, part), build.load_index(bounds, build.add(part, 1))
        is_canonical = build.variable(build.constant(True, i1))
        with build.loop(first, last, _FIBERS_PER_RUN) as start, build.when(build.load(is_canonical)):
            stop = build.min(build.add(start, _FIBERS_PER_RUN), last)
            build.store(matrix.is_canonical(start, stop), is_canonical)
        build.store(build.value(arith.ExtUIOp(build.load(is_canonical), i64)), verdicts, part)
    build.insert(func.ReturnOp(build.constant(0, i32)))
    return ModuleOp([function])


class _Matrix:
    """Comparisons are unsigned, so that a negative number counts as too large."""

    def __init__(self, build: Builder, positions: SSAValue, coordinates: SSAValue, extent: SSAValue) -> None:
        self.build = build
        self.positions = positions
        self.coordinates = coordinates
        self.extent = extent

    def is_canonical(self, first: SSAValue, last: SSAValue) -> SSAValue:
        """For the fibers from `first` up to `last`."""
        build = self.build
        start, stop = (build.load_index(self.positions, fiber) for fiber in (first, last))

        def check() -> SSAValue:
            descents = self._count(build.add(start, 1), stop, self._descends)
            outside = self._count(start, stop, self._is_outside)
            decreases = self._count(first, last, self._decreases)
            allowed = build.choose(
                build.compare("ult", start, stop),
                lambda: self._count(first, last, partial(self._starts_with_descent, start, stop)),
                lambda: build.constant(0, i64),
            )
            is_sound = build.compare("eq", build.add(outside, decreases), 0)
            return build.all(is_sound, build.compare("eq", descents, allowed))

        count = build.length(self.coordinates)
        is_readable = build.all(build.compare("ule", start, stop), build.compare("ule", stop, count))
        return build.choose(is_readable, check, lambda: build.constant(False, i1))

    def _descends(self, position: SSAValue, mask: SSAValue) -> SSAValue:
        before = self._load(self.coordinates, self.build.sub(position, 1), mask)
        return self.build.compare("ule", self._load(self.coordinates, position, mask), before)

    def _is_outside(self, position: SSAValue, mask: SSAValue) -> SSAValue:
        coordinates = self._load(self.coordinates, position, mask)
        return self.build.compare("uge", coordinates, self._splat(self.extent, coordinates))

    def _decreases(self, fiber: SSAValue, mask: SSAValue) -> SSAValue:
        return self.build.compare("ugt", *self._fibers(fiber, mask))

    def _starts_with_descent(
        self, start: SSAValue, stop: SSAValue, fiber: SSAValue, mask: SSAValue
    ) -> SSAValue:
        build = self.build
        starts, ends = self._fibers(fiber, mask)
        is_inside = build.all(
            build.compare("ugt", starts, self._splat(start, starts)),
            build.compare("ult", starts, self._splat(stop, starts)),
            build.compare("ult", starts, ends),
        )
        # The other lanes read the run's first coordinate, since a gather may branch on each masked lane.
        first = self._splat(start, starts)
        origin, zeros = [build.constant(0)], self._zeros(self.coordinates)
        own, before = (
            build.value(
                vector.GatherOp(
                    self.coordinates, origin, build.select(is_inside, offsets, first), mask, zeros
                )
            )
            for offsets in (starts, build.sub(starts, 1))
        )
        return build.all(is_inside, build.compare("ule", own, before))

    def _count(
        self, start: SSAValue, stop: SSAValue, condition: Callable[[SSAValue, SSAValue], SSAValue]
    ) -> SSAValue:
        """How often a condition holds in a range. It takes the place of a vector's first lane, and a mask."""
        build = self.build
        counts = build.variable(build.constant(0, VectorType(i32, [_LANES])))
        masks = VectorType(i1, [_LANES])

        def count(place: SSAValue, mask: SSAValue) -> None:
            old = build.load(counts)
            build.store(build.select(build.all(mask, condition(place, mask)), build.add(old, 1), old), counts)

        # Masks are slow on most processors, so only the last vector has one that is not constant.
        last = build.variable(start)
        with build.loop(start, build.sub(stop, _LANES), _LANES) as place:
            count(place, build.constant(True, masks))
            build.store(build.add(place, _LANES), last)
        rest = build.load(last)
        count(rest, build.value(vector.CreateMaskOp([build.sub(stop, rest)], masks)))
        wide = build.value(arith.ExtUIOp(build.load(counts), VectorType(i64, [_LANES])))
        return build.value(vector.reduction("add", wide))

    def _fibers(self, fiber: SSAValue, mask: SSAValue) -> tuple[SSAValue, SSAValue]:
        """Where they start and end."""
        following = self.build.add(fiber, 1)
        return self._load(self.positions, fiber, mask), self._load(self.positions, following, mask)

    def _load(self, array: SSAValue, place: SSAValue, mask: SSAValue) -> SSAValue:
        return self.build.value(vector.MaskedLoadOp(array, [place], mask, self._zeros(array)))

    def _zeros(self, array: SSAValue) -> SSAValue:
        return self.build.constant(0, VectorType(element_type(array.type), [_LANES]))

    def _splat(self, index: SSAValue, like: SSAValue) -> SSAValue:
        narrow = self.build.index_cast(index, element_type(like.type))
        return self.build.value(vector.BroadcastOp(narrow, SSAValue.get(like, type=VectorType).type))
