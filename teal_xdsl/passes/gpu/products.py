"""The two ways in which a block multiplies what it has staged: in registers, or on tensor cores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from xdsl.dialects import llvm
from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Operation, SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.target import WARP
from teal_xdsl.dialects import loop, memref, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, memory_type, scalar_type
from teal_xdsl.ir.builder import INDEX, Builder, Operand, element_type
from teal_xdsl.ir.entries import convert, read_entry, to_memory
from teal_xdsl.ir.llvm_types import POINTER, size_of
from teal_xdsl.passes.gpu.contractions import TILE, Contraction, Place, Staged, shared_memory
from teal_xdsl.passes.gpu.threads import nvvm

_SIDE = 16
"""The threads along each side of a tile."""
_STAGED_BYTES = 15_000
"""What a tile of doubles leaves of the 48 kB that a block may have without asking."""
_SLABS_IN_A_RUN = 16


class Product(ABC):
    depth: int
    """How many steps of the reduction are staged at a time."""
    staged: Sequence[Staged]

    def __init__(self, build: Builder, nest: Contraction, sums: DType) -> None:
        self.build, self.nest, self.sums_dtype = build, nest, sums
        self.sums = shared_memory(build, memory_type(sums), [TILE, TILE])

    @abstractmethod
    def multiply(self, corner: Place) -> None: ...

    @abstractmethod
    def finish(self) -> None:
        """Leave the tile in `sums`."""

    def result(self, row: SSAValue, column: SSAValue) -> SSAValue:
        entry = read_entry(self.build, self.sums, [row, column], self.sums_dtype)
        return convert(self.build, entry, self.nest.total.type)


class InRegisters(Product):
    """Each thread keeps 4 x 4 entries. Sums that are to be widened move to doubles after each run."""

    def __init__(self, build: Builder, nest: Contraction, thread: SSAValue) -> None:
        self.has_runs = any(each.has(Mark.RUN) for each in nest.reductions)
        super().__init__(build, nest, DType.F64 if self.has_runs else dtype_of(nest.total.type))
        values = list(dict.fromkeys(self.worth_staging(nest.update.value)))[:3]
        width = sum(size_of(memory_type(dtype_of(each.type))) for each in values)
        self.depth = 16 if 16 * (TILE + 1) * width <= _STAGED_BYTES else 8
        shape = [self.depth, TILE + 1]  # The odd length spreads a column over the banks.
        self.staged = [
            Staged(nest.sides_of(each)[0], [each], lambda values, _: values[0], memory)
            for each in values
            for memory in [shared_memory(build, memory_type(dtype_of(each.type)), shape)]
        ]
        firsts = build.div(thread, _SIDE), build.rem(thread, _SIDE)
        self.offsets = [[build.add(first, step) for step in range(0, TILE, _SIDE)] for first in firsts]
        self.zero = nest.value_at(build, nest.start.value, Place())
        self.cells = {pair: build.variable(self.zero, "sum") for pair in product(*self.offsets)}
        self.slabs = build.variable(0, "slabs")
        for pair in self.cells if self.has_runs else ():
            build.store(build.constant(0, scalar_type(DType.F64)), self.sums, *pair)

    def worth_staging(self, value: SSAValue) -> list[SSAValue]:
        op, sides = value.owner, self.nest.sides_of(value)
        if not (isinstance(op, Operation) and sides and self.nest.moves(value, self.nest.reductions[-1])):
            return []
        if len(sides) == 1 and value.type != INDEX and dtype_of(value.type).bits <= 64:
            return [value]
        return [each for operand in op.operands for each in self.worth_staging(operand)]

    def multiply(self, corner: Place) -> None:
        build, nest, along = self.build, self.nest, self.nest.reductions[-1]
        with build.loop(0, build.min(build.sub(along.stop, corner[along.counter]), self.depth)) as step:
            here = nest.moved(build, corner, {along: step})
            known: dict[SSAValue, Place] = {}
            for side, offsets in enumerate(self.offsets):
                for offset in offsets:
                    counter = nest.sides[side].counter
                    known[offset] = {
                        counter: nest.moved(build, here, {nest.sides[side]: offset})[counter]
                    } | {
                        source: read_entry(build, each.memory, [step, offset], dtype_of(source.type))
                        for each in self.staged
                        for source in each.sources
                        if each.side == side
                    }
            for (row, column), cell in self.cells.items():
                value = nest.value_at(build, nest.update.value, here | known[row] | known[column])
                build.insert(loop.UpdateOp(nest.update.kind.data, cell, [], value))
        if self.has_runs:
            build.store(slabs := build.add(build.load(self.slabs), 1), self.slabs)
            with build.when(build.compare("eq", build.rem(slabs, _SLABS_IN_A_RUN), 0)):
                self.finish()

    def finish(self) -> None:
        build = self.build
        for pair, cell in self.cells.items():
            value = convert(build, build.load(cell), element_type(self.sums.type))
            build.insert(loop.UpdateOp("add" if self.has_runs else "assign", self.sums, pair, value))
            if self.has_runs:
                build.store(self.zero, cell)


@dataclass(frozen=True)
class _Instruction:
    """One `wmma`: a square tile of sums, and so many steps of the reduction."""

    side: int
    steps: int
    factors: str
    sums: str
    registers: int
    """In a fragment of factors."""
    stride: int
    """Of the staged rows: a multiple of 16 bytes that spreads them over the banks."""


_INSTRUCTIONS = {
    DType.F64: _Instruction(8, 4, "f64", "f64", 1, TILE + 4),
    DType.F32: _Instruction(16, 8, "tf32", "f32", 4, TILE + 8),
    DType.I8: _Instruction(16, 16, "s8", "s32", 2, TILE + 16),
    DType.U8: _Instruction(16, 16, "u8", "s32", 2, TILE + 16),
}
_WARP_TILE = 16, 32


class OnTensorCores(Product):
    """Fragments are only loaded, multiplied and stored, so nothing here depends on their layout."""

    def __init__(
        self, build: Builder, nest: Contraction, thread: SSAValue, factors: Sequence[Sequence[SSAValue]]
    ) -> None:
        super().__init__(build, nest, dtype_of(nest.total.type))
        dtype = dtype_of(factors[0][0].type)
        self.instruction = each = _INSTRUCTIONS[dtype]
        self.name, self.depth = f"wmma.m{each.side}n{each.side}k{each.steps}", 2 * each.steps
        self.register = scalar_type(dtype) if dtype is DType.F64 else i32
        element = i32 if dtype is DType.F32 else memory_type(dtype)
        self.staged = [
            Staged(side, sources, self.prepare, shared_memory(build, element, [self.depth, each.stride]))
            for side, sources in enumerate(factors)
        ]
        warp, across = build.div(thread, WARP), TILE // _WARP_TILE[1]
        self.offsets = [
            [build.add(build.mul(place, length), step) for step in range(0, length, each.side)]
            for place, length in zip(
                (build.div(warp, across), build.rem(warp, across)), _WARP_TILE, strict=True
            )
        ]
        zero = build.constant(0, nest.total.type)
        self.cells = {
            pair: [build.variable(zero, "sum") for _ in range(each.side**2 // WARP)]
            for pair in product(*self.offsets)
        }

    def prepare(self, values: Sequence[SSAValue], is_inside: SSAValue) -> SSAValue:
        build, type = self.build, values[0].type
        value = values[0] if len(values) == 1 else build.value(teal.ApplyOp("mul", values, type))
        value = to_memory(build, value)
        value = build.select(is_inside, value, build.constant(0, value.type))
        return nvvm(build, "f2tf32.rna", [value], i32)[0] if self.instruction.factors == "tf32" else value

    def address(self, memory: SSAValue, row: Operand, column: SSAValue, stride: int) -> list[SSAValue]:
        """And the stride."""
        build = self.build
        base = build.index_cast(build.value(memref.ExtractAlignedPointerAsIndexOp(memory)), i64)
        offset = build.mul(build.add(build.mul(row, stride), column), size_of(element_type(memory.type)))
        address = build.add(base, build.index_cast(offset, i64))
        return [build.emit(llvm.IntToPtrOp, POINTER, address), build.constant(stride, i32)]

    def multiply(self, corner: Place) -> None:
        build, each = self.build, self.instruction
        for step in range(0, self.depth, each.steps):
            fragments = {
                offset: nvvm(
                    build,
                    f"{self.name}.load.{layout}.stride.{each.factors}",
                    self.address(staged.memory, step, offset, each.stride),
                    *[self.register] * each.registers,
                )
                for staged, layout, offsets in zip(self.staged, ("a.col", "b.row"), self.offsets, strict=True)
                for offset in offsets
            }
            for (row, column), cells in self.cells.items():
                sums = [build.load(cell) for cell in cells]
                operands, types = [*fragments[row], *fragments[column], *sums], [old.type for old in sums]
                for value, cell in zip(
                    nvvm(build, f"{self.name}.mma.col.row.{each.factors}", operands, *types),
                    cells,
                    strict=True,
                ):
                    build.store(value, cell)

    def finish(self) -> None:
        for (row, column), cells in self.cells.items():
            pointer, stride = self.address(self.sums, row, column, TILE)
            operands = [pointer, *map(self.build.load, cells), stride]
            nvvm(self.build, f"{self.name}.store.d.row.stride.{self.instruction.sums}", operands)


def _is_applied(value: SSAValue, operator: str) -> bool:
    return isinstance(value.owner, teal.ApplyOp) and value.owner.operator.data == operator


def _operands(value: SSAValue) -> Sequence[SSAValue]:
    assert isinstance(value.owner, Operation)
    return value.owner.operands


def _factors_of(value: SSAValue, nest: Contraction) -> list[SSAValue]:
    if len(nest.sides_of(value)) > 1 and _is_applied(value, "mul"):
        return [factor for operand in _operands(value) for factor in _factors_of(operand, nest)]
    return [value]


def _factors_for_cores(nest: Contraction, has_tf32: bool) -> list[list[SSAValue]] | None:
    """Those of each side."""
    factors, dtype = _factors_of(nest.update.value, nest), dtype_of(nest.update.value.type)
    second = [each for each in factors if 1 in nest.sides_of(each)]
    sides = [[each for each in factors if each not in second], second]
    if nest.update.kind.data != "add" or not all(sides) or any(0 in nest.sides_of(each) for each in second):
        return None
    if dtype is DType.I32 and len(factors) == 2 and all(_is_applied(each, "cast") for each in factors):
        narrow = [[_operands(side[0])[0]] for side in sides]
        return narrow if {dtype_of(side[0].type) for side in narrow} in ({DType.I8}, {DType.U8}) else None
    return sides if dtype is DType.F64 or (dtype is DType.F32 and has_tf32) else None


def product_for(build: Builder, nest: Contraction, thread: SSAValue, has_tf32: bool) -> Product:
    is_asked = any(map(Mark.TENSORIZE.on, (*nest.free, *nest.reductions)))
    if is_asked and (factors := _factors_for_cores(nest, has_tf32)):
        return OnTensorCores(build, nest, thread, factors)
    return InRegisters(build, nest, thread)
