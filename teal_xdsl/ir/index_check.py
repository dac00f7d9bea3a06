"""A function that tells whether the index arrays of a compressed matrix are canonical.

    func @check_indices(%verdicts, %bounds, %positions, %coordinates, %extent)

Each part of the fibers, from `bounds[part]` to `bounds[part + 1]`, goes to a thread. Its verdict is 1 if its
positions never decrease and each fiber's coordinates ascend strictly and stay below the extent. The arrays
may hold anything, but there must be at least one coordinate.

Fibers are short, so a loop over each would not fill a vector. The function counts instead: in a run of
fibers, the coordinates may descend only where a fiber starts.
"""

from collections.abc import Callable

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, IntegerType, MemRefType, ModuleOp, UnitAttr, i1, i32, i64
from xdsl.ir import Block, Region, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.ir.builder import INDEX, Builder

_FIBERS_PER_RUN = 512
"""Few enough that a run's coordinates are still in the cache when its starts are looked at."""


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
        self.count = build.length(coordinates)

    def is_canonical(self, first_fiber: SSAValue, last_fiber: SSAValue) -> SSAValue:
        build = self.build
        start, stop = (build.load_index(self.positions, fiber) for fiber in (first_fiber, last_fiber))

        def check() -> SSAValue:
            descents, largest = self._scan_coordinates(start, stop)
            allowed, decreases = self._scan_positions(first_fiber, last_fiber, start)
            is_inside = build.compare("ult", build.value(arith.IndexCastOp(largest, INDEX)), self.extent)
            return build.all(is_inside, build.compare("eq", descents, allowed), build.negate(decreases))

        is_readable = build.all(build.compare("ule", start, stop), build.compare("ule", stop, self.count))
        return build.choose(is_readable, check, lambda: build.constant(False, i1))

    def _scan_coordinates(self, start: SSAValue, stop: SSAValue) -> tuple[SSAValue, SSAValue]:
        """How often they fail to ascend, and the largest."""
        build = self.build
        descents, largest = build.variable(0), build.variable(self._nearest_coordinate(start))
        with build.loop(build.add(start, 1), stop) as position:
            coordinate = build.load(self.coordinates, position)
            descends = build.compare("ule", coordinate, build.load(self.coordinates, build.sub(position, 1)))
            self._update(descents, lambda count: build.add(count, build.select(descends, 1, 0)))
            self._update(largest, lambda old: build.value(arith.MaxUIOp(old, coordinate)))
        return build.load(descents), build.load(largest)

    def _scan_positions(self, first: SSAValue, last: SSAValue, start: SSAValue) -> tuple[SSAValue, SSAValue]:
        """How often coordinates fail to ascend where a fiber starts, and whether positions decrease."""
        build = self.build
        descents, decreases = build.variable(0), build.variable(build.constant(False, i1))
        with build.loop(first, last) as fiber:
            position = build.load_index(self.positions, fiber)
            following = build.load_index(self.positions, build.add(fiber, 1))
            before = self._nearest_coordinate(build.sub(position, 1))
            descends = build.all(
                build.compare("ult", start, position),
                build.compare("ult", position, following),
                build.compare("ule", self._nearest_coordinate(position), before),
            )
            self._update(descents, lambda count: build.add(count, build.select(descends, 1, 0)))
            self._update(decreases, lambda old: build.any(old, build.compare("ult", following, position)))
        return build.load(descents), build.load(decreases)

    def _nearest_coordinate(self, position: SSAValue) -> SSAValue:
        build = self.build
        return build.load(self.coordinates, build.value(arith.MinUIOp(position, build.sub(self.count, 1))))

    def _update(self, cell: SSAValue, change: Callable[[SSAValue], SSAValue]) -> None:
        self.build.store(change(self.build.load(cell)), cell)
