"""Matching a tile of loops against an intrinsic's program, and moving tiles between memory and vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType, i1
from xdsl.ir import SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.formats import Format
from teal_xdsl.core.intrinsic import Tile
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.core.terms import Access, Apply, Index, Literal, Term, Variable, read
from teal_xdsl.dialects import arith, loop, memref, teal, vector
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, memory_type
from teal_xdsl.ir import updates
from teal_xdsl.ir.analysis import LinearForm, find, is_defined_in, linear_form
from teal_xdsl.ir.builder import INDEX, Builder, constant_value, element_type


@dataclass(frozen=True)
class Block:
    """The entries of a memref that a tile touches."""

    memory: SSAValue
    first: list[LinearForm]
    offsets: list[tuple[int, ...]]
    """For each lane, how far its subscripts lie from the first."""

    @property
    def sources(self) -> list[SSAValue]:
        return [self.memory, *(value for form in self.first for value in form.coefficients)]

    @property
    def type(self) -> VectorType:
        return VectorType(element_type(self.memory.type), [len(self.offsets)])

    def is_contiguous(self) -> bool:
        """A staged copy has constant strides, so that several of its rows can be one vector."""
        cast, rank = self.memory.owner, len(self.first)
        known = [*map(constant_value, cast.strides)] if isinstance(cast, memref.ReinterpretCastOp) else []
        strides = [*known, 1] if len(known) == rank - 1 else [*[None] * (rank - 1), 1]
        return rank > 0 and all(
            None not in [stride for stride, each in zip(strides, offset, strict=True) if each]
            and lane == sum((stride or 0) * each for stride, each in zip(strides, offset, strict=True))
            for lane, offset in enumerate(self.offsets)
        )

    def lanes(self, build: Builder) -> tuple[SSAValue, SSAValue]:
        """The offsets and the mask of a gather or a scatter."""
        type = VectorType(INDEX, [len(self.offsets)])
        parts = [build.constant(0, type)]
        for axis, stride in enumerate(build.insert(memref.ExtractStridedMetaDataOp(self.memory)).strides):
            steps = DenseIntOrFPElementsAttr.from_list(type, [offset[axis] for offset in self.offsets])
            parts.append(
                build.mul(build.value(arith.ConstantOp(steps)), build.value(vector.BroadcastOp(stride, type)))
            )
        return reduce(build.add, parts), build.constant(1, VectorType(i1, [len(self.offsets)]))

    def load(self, build: Builder) -> SSAValue:
        first = [form.emit(build) for form in self.first]
        if not first:
            return build.value(vector.BroadcastOp(build.load(self.memory), self.type))
        if self.is_contiguous():
            return build.value(vector.LoadOp(self.memory, first, self.type))
        return build.value(
            vector.GatherOp(self.memory, first, *self.lanes(build), build.constant(0, self.type))
        )

    def update(self, build: Builder, kind: str, value: SSAValue) -> None:
        first = [form.emit(build) for form in self.first]
        if len(self.offsets) == 1:
            build.insert(loop.UpdateOp(kind, self.memory, first, updates.across_lanes(build, "add", value)))
        elif self.is_contiguous() and not any(self.offsets[-1][:-1]):
            build.insert(loop.UpdateOp(kind, self.memory, first, value))
        else:
            value = (
                value
                if kind == "assign"
                else updates.combine(build, kind, self.load(build), value, has_fma=False)
            )
            build.insert(vector.ScatterOp(self.memory, first, *self.lanes(build), value))


@dataclass(frozen=True)
class Match:
    loops: list[loop.ForOp]
    update: loop.UpdateOp
    operands: list[Block]
    target: Block


def match_tile(first: loop.ForOp, tile: Tile, step: Step) -> Match:
    loops, written = [first, *find(first, loop.ForOp)], find(first, loop.UpdateOp)
    free, reduced = (
        [each for each in loops if each.has(Mark.REDUCTION) == wanted] for wanted in (False, True)
    )
    found = [
        [each.number(Mark.TILE) if each.step == 1 else None for each in group] for group in (free, reduced)
    ]
    wanted = [[index.extent for index in group] for group in (tile.statement.indices, tile.reduced)]
    if found != wanted or len(written) != 1:
        raise step.error(
            f"expected innermost loops over tiles of {_sizes(*wanted)}, but found {_sizes(*found)}"
        )
    if marked := [each for each in loops if each.has(Mark.VECTORIZE) or each.has(Mark.UNROLL)]:
        raise step.error(f"loop {marked[0].label.data} is part of the tile, so it takes no other step")
    (update,), by_index = (
        written,
        dict(zip((*tile.statement.indices, *tile.reduced), (*free, *reduced), strict=True)),
    )
    loads: dict[Access, memref.LoadOp] = {}
    body = _as_term(update.value, loads)
    if (
        isinstance(body, Apply)
        and body.operator == "cast"
        and memory_type(body.children[0].dtype) == update.value.type
    ):
        body = body.children[0]
    target = _block(
        update.target, update.subscripts, read(tile.statement.target, tile.statement.indices), by_index
    )
    for roles in (
        tile.matches(body) if body and update.kind.data.removesuffix("_unsigned") == tile.kind else ()
    ):
        blocks = {
            role.variable: _block(loads[each].memref, loads[each].indices, role, by_index)
            for role, each in roles.items()
        }
        operands = [block for each in tile.operands if (block := blocks[each])]
        if target and len(operands) == len(tile.operands):
            return Match(loops, update, operands, target)
    raise step.error(f"the tile does not compute `{tile.intrinsic.program}` on dense tensors")


def _sizes(free: Sequence[object], reduced: Sequence[object]) -> str:
    shape, depth = (" x ".join(str(size or "any size") for size in sizes) or "1" for sizes in (free, reduced))
    return f"{shape} results that each reduce {depth}"


def _as_term(value: SSAValue, loads: dict[Access, memref.LoadOp], dtype: DType | None = None) -> Term | None:
    op, dtype = value.owner, dtype or dtype_of(value.type)
    if isinstance(op, memref.LoadOp):
        access = Access(Variable(str(id(op)), TensorType(dtype, Format.dense(0)), ()))
        loads[access] = op
        return access
    if isinstance(op, teal.ConstantOp):
        return Literal(op.value, dtype)
    if not isinstance(op, teal.ApplyOp):
        return None
    is_of_memory = isinstance(op.arguments[0].owner, memref.LoadOp) and op.arguments[0].type == memory_type(
        dtype
    )
    if op.operator.data == "cast" and is_of_memory:  # Memory knows no signs.
        return _as_term(op.arguments[0], loads, dtype)
    operands = [term for each in op.arguments if (term := _as_term(each, loads))]
    return Apply(op.operator.data, tuple(operands), dtype) if len(operands) == len(op.arguments) else None


def _block(
    memory: SSAValue, subscripts: Sequence[SSAValue], role: Access, loops: dict[Index, loop.ForOp]
) -> Block | None:
    """None unless the subscripts are linear in the role's loops, and move with no other of the tile."""
    own = [loops[index] for subscript in role.subscripts for index in subscript.indices]
    forms, strides = [linear_form(each) for each in subscripts], list[list[int]]()
    for header in dict.fromkeys(own):
        parts = [form.split(header.counter) for form in forms]
        forms = [rest.plus(linear_form(header.start), stride) for stride, rest in parts]
        strides.append([stride for stride, _ in parts])
    values = [memory, *(value for form in forms for value in form.coefficients)]
    if len(strides) < len(own) or any(
        is_defined_in(value, header) for value in values for header in loops.values()
    ):
        return None
    points = product(*(range(header.number(Mark.TILE) or 1) for header in own))
    offsets = [
        tuple(sum(n * row[axis] for n, row in zip(point, strides, strict=True)) for axis in range(len(forms)))
        for point in points
    ]
    return Block(memory, forms, offsets)
