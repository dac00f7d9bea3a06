"""The arrays of a tensor that is being assembled, which each level's format allocates and fills."""

from xdsl.ir import SSAValue

from teal_xdsl.core.levels import Holds
from teal_xdsl.dialects import teal
from teal_xdsl.dialects.types import memory_type
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.entries import allocate, fill, to_memory
from teal_xdsl.passes.sparse.formulas import Arrays, IRLevel, IRNode
from teal_xdsl.passes.sparse.sinks import Result, check_fits


class NewArrays:
    def __init__(self, build: Builder, result: Result) -> None:
        self.build, self.result, self.arrays = build, result, Arrays()
        self.sizes = [build.constant(1)]
        """Of the root, and of each level that has been allocated."""
        self.levels = [
            IRLevel(build, result.type, n, self.arrays, extent, lambda n=n: self.sizes[n])
            for n, extent in enumerate(result.extents)
        ]

    @property
    def values(self) -> SSAValue:
        return self.arrays["values", len(self.levels) - 1]

    def allocate_level(self, nodes: SSAValue | None = None) -> None:
        """The next one from the top. A counted level is told how many nodes it has."""
        build, type, level = self.build, self.result.type, self.levels[len(self.sizes) - 1]
        if nodes is not None:
            check_fits(build, nodes, type.position_bits)
            level.nodes = level.formula(nodes)
        level.is_sizing = True
        self.sizes.append(level.index(level.call(level.kind.allocate)))
        level.is_sizing = False
        if self.sizes[-1] is not nodes and Holds.POSITIONS in level.kind.arrays.values():
            check_fits(build, self.sizes[-1], type.position_bits)

    def allocate_values(self) -> None:
        build, type, size = self.build, self.result.type, self.sizes[-1]
        self.arrays["values", len(self.levels) - 1] = allocate(
            build, memory_type(type.dtype), size, name="values"
        )
        if not self.levels[-1].kind.is_listed:
            fill(
                build,
                self.values,
                [size],
                to_memory(build, build.value(teal.ConstantOp(type.fill, type.dtype))),
            )

    def place(self, number: int, *node: SSAValue) -> SSAValue:
        """A node is its parent, its coordinate, and in a sequential level how many come before it."""
        level = self.levels[number]
        return level.index(level.call(level.kind.place, IRNode(level, *node)))

    def append(self, number: int, *node: SSAValue) -> SSAValue:
        level, position = self.levels[number], self.place(number, *node)
        level.call(level.kind.append, IRNode(level, *node), position)
        return position

    def survey(self, number: int, *node: SSAValue) -> None:
        level = self.levels[number]
        level.call(level.kind.survey, IRNode(level, *node))

    def end_fiber(self, number: int, parent: SSAValue, end: SSAValue) -> None:
        level = self.levels[number]
        level.call(level.kind.end_fiber, parent, end)

    def finish(self) -> Arrays:
        for level in self.levels:
            level.call(level.kind.finish)
        return self.arrays
