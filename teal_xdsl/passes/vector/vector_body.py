"""The body of a vectorized loop: each op that varies with the counter, on all the lanes at once."""

from collections.abc import Container, Sequence
from functools import reduce

from xdsl.dialects.builtin import FixedBitwidthType, VectorType, i1, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop, memref, vector
from teal_xdsl.ir import updates
from teal_xdsl.ir.analysis import find, is_defined_in, linear_form
from teal_xdsl.ir.builder import INDEX, Builder, element_type
from teal_xdsl.passes.vector import lanes, slow_gathers


def _access_of(op: Operation) -> tuple[SSAValue, Sequence[SSAValue]] | None:
    match op:
        case memref.LoadOp() | memref.StoreOp():
            return op.memref, op.indices
        case loop.ReadOp():
            return op.source, op.subscripts
        case loop.UpdateOp():
            return op.target, op.subscripts
        case _:
            return None


class VectorBody:
    """Builds copies of a loop's body in which each varying value is a vector."""

    def __init__(
        self, build: Builder, header: loop.ForOp, varying: set[SSAValue], width: int, target: Target
    ) -> None:
        self.build, self.header, self.varying, self.width = build, header, varying, width
        self.target = target
        ops = [op for op in header.body.walk() if lanes.is_per_iteration(op, header, varying)]
        self.accesses = [access for op in ops if (access := _access_of(op)) and varying & set(access[1])]
        self.gathers = not all(self.is_contiguous(subscripts) for _, subscripts in self.accesses)
        self.copies: dict[SSAValue, SSAValue] = {}
        """A vector for each varying value; but an index with a `stride` stays the scalar of lane 0."""
        self.mask: SSAValue | None = None
        self.load_mask: SSAValue | None = None
        self.unguarded: Container[loop.ReadOp] = ()
        # A reduction over the loop gathers its lanes once, afterwards.
        self.accumulators = {
            op: build.variable(updates.identity(build, op.kind.data, self.type_of(op.value.type)), "lanes")
            for op in find(header, loop.UpdateOp)
            if op in ops and not any(is_defined_in(value, header) for value in (op.target, *op.subscripts))
        }

    @property
    def access_bits(self) -> set[int]:
        elements = (element_type(memory.type) for memory, _ in self.accesses)
        return {each.bitwidth if isinstance(each, FixedBitwidthType) else 64 for each in elements}

    @property
    def only_reduces(self) -> bool:
        return all(self.varying.isdisjoint(op.subscripts) for op in find(self.header, loop.UpdateOp))

    def type_of(self, element: Attribute) -> VectorType:
        return VectorType(element, [self.width])

    def stride(self, value: SSAValue) -> int | None:
        """By how much an index grows from lane to lane, if it does so evenly."""
        if value.type != INDEX:
            return None
        stride, rest = linear_form(value).split(self.header.counter)
        return stride if self.varying.isdisjoint(rest.coefficients) else None

    def is_contiguous(self, subscripts: Sequence[SSAValue]) -> bool:
        return [self.stride(each) for each in subscripts] == [0] * (len(subscripts) - 1) + [1]

    def copy(self, value: SSAValue) -> SSAValue:
        return self.copies.get(value, value)

    def vector(self, value: SSAValue) -> SSAValue:
        build, copy = self.build, self.copy(value)
        if isinstance(copy.type, VectorType):
            return copy
        copy = build.value(vector.BroadcastOp(copy, self.type_of(copy.type)))
        stride = self.stride(value)
        return build.add(copy, build.mul(build.value(vector.StepOp(self.width)), stride)) if stride else copy

    def emit(self, first: SSAValue, is_masked: bool, unguarded: Container[loop.ReadOp] = ()) -> None:
        self.copies, self.mask, self.unguarded = {self.header.counter: first}, None, unguarded
        if is_masked:
            self.mask = self.first_lanes(self.build.sub(self.header.stop, first))
        self.load_mask = self.mask
        self.emit_block(self.header.body.block)

    def first_lanes(self, count: SSAValue) -> SSAValue:
        build = self.build
        if self.target.has_masks:
            return build.value(vector.CreateMaskOp([count], self.type_of(i1)))
        # AVX takes a mask from sign bits. LLVM would repeat any other comparison in the innermost loop.
        is_narrow = self.access_bits == {32}
        numbers, count = build.value(vector.StepOp(self.width)), build.min(count, self.width)
        numbers, count = (build.index_cast(each, i32 if is_narrow else i64) for each in (numbers, count))
        return build.compare("slt", build.sub(numbers, self.vector(count)), 0)

    def emit_overlapping(self, rest: SSAValue) -> None:
        """The vector that ends with the loop. Its lanes before `rest` are loaded, but change nothing."""
        build = self.build
        first = build.sub(self.header.stop, self.width)
        self.copies, self.load_mask = {self.header.counter: first}, None
        self.mask = build.compare(
            "sge", build.value(vector.StepOp(self.width)), self.vector(build.sub(rest, first))
        )
        self.emit_block(self.header.body.block)

    def finish(self) -> None:
        for op, cell in self.accumulators.items():
            total = updates.across_lanes(self.build, op.kind.data, self.build.load(cell))
            self.build.insert(loop.UpdateOp(op.kind.data, op.target, op.subscripts, total))

    def emit_block(self, block: Block) -> None:
        for op in block.ops:
            if lanes.is_per_iteration(op, self.header, self.varying) and not (
                op.results and self.stride(op.results[0]) is not None
            ):
                if (result := self.widen(op)) is not None:
                    self.copies[op.results[0]], result.name_hint = result, op.results[0].name_hint
                    if isinstance(result.owner, Operation):
                        result.owner.location = op.location
                continue
            for old, new in zip(
                op.regions, lanes.copy_header(self.build, op, self.copies).regions, strict=True
            ):
                for inner in old.blocks:
                    with self.build.at(InsertPoint.at_end(new.block)):
                        self.emit_block(inner)

    def widen(self, op: Operation) -> SSAValue | None:
        build = self.build
        match op:
            case memref.AllocaOp():
                return build.value(memref.AllocaOp.get(self.type_of(element_type(op.memref.type)), shape=[]))
            case memref.LoadOp() if not op.indices:
                return build.load(self.copy(op.memref))
            case memref.LoadOp() if self.is_slow_gather(op):
                return slow_gathers.lane_by_lane(
                    build, op.res, self.header.counter, self.varying, self.copies, self.width
                )
            case memref.LoadOp():
                return self.load(op.memref, op.indices, self.load_mask, None)
            case loop.ReadOp() if op in self.unguarded:
                return self.load(op.source, op.subscripts, None, None)
            case loop.ReadOp():
                mask = build.all(self.vector(op.condition), *filter(None, [self.load_mask]))
                return self.load(op.source, op.subscripts, mask, self.vector(op.otherwise))
            case memref.StoreOp():
                return build.store(self.vector(op.value), self.copy(op.memref))
            case loop.UpdateOp():
                return self.update(op)
            case _:
                operands, types = [*map(self.vector, op.operands)], [*map(self.type_of, op.result_types)]
                return build.value(op.create(operands=operands, result_types=types, properties=op.properties))

    def is_slow_gather(self, op: memref.LoadOp) -> bool:
        is_slow = not self.target.has_fast_gather and self.width <= slow_gathers.MOST_LANES
        is_unmasked_gather = self.load_mask is None and not self.is_contiguous(op.indices)
        return (
            is_slow
            and is_unmasked_gather
            and slow_gathers.follows_from_counter(op.res, self.header.counter, self.varying)
        )

    def address(
        self, memory: SSAValue, subscripts: Sequence[SSAValue]
    ) -> tuple[list[SSAValue], SSAValue | None]:
        """Subscripts to start from, and unless the lanes lie side by side, each one's offset from there."""
        build = self.build
        if self.is_contiguous(subscripts):
            return [*map(self.copy, subscripts)], None
        offsets: list[SSAValue] = []
        for axis, subscript in enumerate(subscripts):
            if subscript in self.varying:
                offsets.append(self.vector(subscript))
                if axis + 1 < len(subscripts):
                    stride = build.insert(memref.ExtractStridedMetaDataOp(memory)).strides[axis]
                    offsets[-1] = build.mul(offsets[-1], self.vector(stride))
        start = [build.constant(0) if each in self.varying else self.copy(each) for each in subscripts]
        return start, reduce(build.add, offsets) if offsets else build.constant(0, self.type_of(INDEX))

    def load(
        self,
        memory: SSAValue,
        subscripts: Sequence[SSAValue],
        mask: SSAValue | None,
        otherwise: SSAValue | None,
    ) -> SSAValue:
        build, memory = self.build, self.copy(memory)
        (start, offsets), type = self.address(memory, subscripts), self.type_of(element_type(memory.type))
        if offsets is None and mask is None:
            return build.value(vector.LoadOp(memory, start, type))
        mask, otherwise = mask or build.constant(1, self.type_of(i1)), otherwise or build.constant(0, type)
        if offsets is None:
            return build.value(vector.MaskedLoadOp(memory, start, mask, otherwise, type))
        return build.value(vector.GatherOp(memory, start, offsets, mask, otherwise))

    def update(self, op: loop.UpdateOp) -> None:
        build, kind, value, memory = self.build, op.kind.data, self.vector(op.value), self.copy(op.target)
        if op.target in self.varying:
            build.insert(loop.UpdateOp(kind, memory, [], value))
        elif self.varying.isdisjoint(op.subscripts):
            if self.mask:
                value = build.select(self.mask, value, updates.identity(build, kind, value.type))
            if op in self.accumulators:
                build.insert(loop.UpdateOp(kind, self.accumulators[op], [], value))
            else:
                subscripts = [*map(self.copy, op.subscripts)]
                build.insert(
                    loop.UpdateOp(kind, memory, subscripts, updates.across_lanes(build, kind, value))
                )
        elif self.is_contiguous(op.subscripts):
            build.insert(loop.UpdateOp(kind, memory, [*map(self.copy, op.subscripts)], value, self.mask))
        else:  # A target's subscripts are whole indices, so no two lanes meet.
            if kind != "assign":
                value = updates.combine(
                    build, kind, self.load(op.target, op.subscripts, self.mask, None), value, False
                )
            start, offsets = self.address(memory, op.subscripts)
            assert offsets is not None
            build.insert(
                vector.ScatterOp(
                    memory, start, offsets, self.mask or build.constant(1, self.type_of(i1)), value
                )
            )
