"""The body of a vectorized loop: each op that varies with the counter, on all the lanes at once."""

from collections.abc import Container, Iterable, Sequence
from functools import reduce

from xdsl.dialects import scf
from xdsl.dialects.builtin import FixedBitwidthType, VectorType, i1, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.target import Target
from teal_xdsl.dialects import arith, loop, memref, vector
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir import updates
from teal_xdsl.ir.analysis import LinearForm, find, is_defined_in, is_top_level, linear_form
from teal_xdsl.ir.builder import INDEX, Builder, constant_value, element_type
from teal_xdsl.ir.entries import address_of
from teal_xdsl.passes.vector import lanes, slow_gathers
from teal_xdsl.passes.vector.groups import Group, find_groups

_MOST_COMPARED = 2**30
_LEAST_PIECE = 2


def _bits_of(memory: SSAValue) -> int:
    element = element_type(memory.type)
    return element.bitwidth if isinstance(element, FixedBitwidthType) else 64


class VectorBody:
    """Builds copies of a loop's body in which each varying value is a vector."""

    def __init__(
        self,
        build: Builder,
        header: loop.ForOp,
        varying: set[SSAValue],
        width: int,
        target: Target,
        guesses: bool = False,
    ) -> None:
        self.build, self.header, self.varying, self.target = build, header, varying, target
        self.streams = header.has(Mark.STREAM) and width.bit_count() == 1
        self.span = width
        """The iterations that run together."""
        # LLVM keeps a vector in registers only if its length is a power of two.
        self.width = width = width & -width if width % _LEAST_PIECE == 0 else width
        ops = [op for op in header.body.walk() if lanes.is_per_iteration(op, header, varying)]
        accesses = {op: access for op in ops if (access := lanes.access_of(op))}
        self.accesses = {op: access for op, access in accesses.items() if varying & set(access[1])}
        groups = find_groups(ops, header.counter, varying, width).items()
        self.groups = {op: group for op, group in groups if guesses or not group.assumes_compact}
        self.gathers = any(op not in self.groups and self.lies_apart(op) for op in self.accesses)
        self.grouped: dict[Group, dict[int, SSAValue]] = {}
        """The vectors that a group has loaded or is to store, by their distance from its start."""
        self.copies: dict[SSAValue, SSAValue] = {}
        """A vector for each varying value; but an index with a `stride` stays the scalar of lane 0."""
        self.may_start_early = False
        self.mask: SSAValue | None = None
        self.load_mask: SSAValue | None = None
        self.tested: SSAValue | None = None
        """The lanes that have passed the tests around the op at hand."""
        self.unguarded: Container[loop.ReadOp] = ()
        # A reduction over the loop gathers its lanes once, afterwards.
        self.accumulators = {
            op: build.variable(updates.identity(build, op.kind.data, self.type_of(op.value.type)), "lanes")
            for op in find(header, loop.UpdateOp)
            if op in ops and not any(is_defined_in(value, header) for value in (op.target, *op.subscripts))
        }

    def lies_apart(self, op: Operation) -> bool:
        return not self.is_contiguous(self.accesses[op][1])

    def can_mask(self) -> bool:
        """Whether masks slow nothing that matters. Where there are inner loops, only those do."""
        has_fast_gather = self.target.has_masks and self.target.has_fast_gather
        has_loops = any(op.parent_op() is not self.header for op in self.accesses)
        for op, (memory, subscripts) in self.accesses.items():
            if self.is_padded(memory, subscripts) or (has_loops and op.parent_op() is self.header):
                continue
            group = self.groups.get(op)
            gathers = group.is_square if group else self.lies_apart(op)
            if (gathers and not has_fast_gather) or not self.target.can_mask(_bits_of(memory)):
                return False
        return has_loops or self.target.can_mask(32)

    @property
    def access_bits(self) -> set[int]:
        return {_bits_of(memory) for memory, _ in self.accesses.values()}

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
        self.unguarded = unguarded
        if self.span == self.width:
            self.emit_piece(first, is_masked)
            return
        build, count = self.build, self.span // self.width
        pieces = loop.ForOp("piece", build.constant(0), build.constant(count))
        pieces.mark(Mark.UNROLL, count)
        with build.inside(pieces):
            self.emit_piece(build.add(first, build.mul(pieces.counter, self.width)), is_masked)

    def emit_piece(self, first: SSAValue, is_masked: bool) -> None:
        self.copies, self.mask = {self.header.counter: first}, None
        build, header = self.build, self.header
        if is_masked and self.may_start_early:
            self.mask = self.in_range(build.sub(first, header.start), 1, build.sub(header.stop, header.start))
        elif is_masked:
            self.mask = self.first_lanes(build.sub(header.stop, first))
        self.load_mask, self.grouped = self.mask, {}
        self.emit_ops(self.header.body.block.ops)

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
        self.copies, self.load_mask, self.grouped = {self.header.counter: first}, None, {}
        self.mask = build.compare(
            "sge", build.value(vector.StepOp(self.width)), self.vector(build.sub(rest, first))
        )
        self.emit_ops(self.header.body.block.ops)

    def finish(self) -> None:
        for op, cell in self.accumulators.items():
            total = updates.across_lanes(self.build, op.kind.data, self.build.load(cell))
            self.build.insert(loop.UpdateOp(op.kind.data, op.target, op.subscripts, total))

    def emit_ops(self, ops: Iterable[Operation]) -> None:
        for op in ops:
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
                        self.emit_ops(inner.ops)

    def widen(self, op: Operation) -> SSAValue | None:
        build = self.build
        match op:
            case scf.IfOp():
                return self.emit_test(op)
            case memref.AllocaOp():
                return build.value(memref.AllocaOp.get(self.type_of(element_type(op.memref.type)), shape=[]))
            case memref.LoadOp() if not op.indices:
                return build.load(self.copy(op.memref))
            case memref.LoadOp() if op in self.groups and not (self.load_mask and self.groups[op].is_square):
                return self.load_in_group(op, self.load_mask)
            case memref.LoadOp() if self.is_padded(op.memref, op.indices):
                return self.load(op.memref, op.indices, None, None)
            case memref.LoadOp() if self.is_slow_gather(op):
                return slow_gathers.lane_by_lane(
                    build, op.res, self.header.counter, self.varying, self.copies, self.width
                )
            case memref.LoadOp():
                return self.load(op.memref, op.indices, self.load_mask, None)
            case loop.ReadOp():
                return self.read(op)
            case arith.CmpiOp() if self.is_range_test(op):
                return self.in_range(self.copy(op.lhs), self.stride(op.lhs) or 1, self.copy(op.rhs))
            case memref.StoreOp():
                value, cell = self.vector(op.value), self.copy(op.memref)
                return build.store(
                    build.select(self.tested, value, build.load(cell)) if self.tested else value, cell
                )
            case loop.UpdateOp():
                return self.update(op)
            case _:
                operands, types = [*map(self.vector, op.operands)], [*map(self.type_of, op.result_types)]
                return build.value(op.create(operands=operands, result_types=types, properties=op.properties))

    def emit_test(self, op: scf.IfOp) -> None:
        """Where all the lanes pass a test of their range, they need no mask, which would slow their loads."""
        build, test = self.build, op.cond.owner
        if self.mask or self.groups or not isinstance(test, arith.CmpiOp):
            return self.emit_masked(op)
        if not self.is_range_test(test) or self.stride(test.lhs) != 1:
            return self.emit_masked(op)
        room = build.max(build.sub(self.copy(test.rhs), self.width - 1), 0)
        with build.when(all_pass := build.compare("ult", self.copy(test.lhs), room)):
            self.emit_ops([*op.true_region.block.ops][:-1])
        with build.when(build.negate(all_pass)):
            self.emit_masked(op)

    def emit_masked(self, op: scf.IfOp) -> None:
        outer, condition = (self.mask, self.load_mask, self.tested), self.vector(op.cond)
        self.mask, self.load_mask, self.tested = (
            self.build.all(condition, each or condition) for each in outer
        )
        self.emit_ops([*op.true_region.block.ops][:-1])
        self.mask, self.load_mask, self.tested = outer

    def read(self, op: loop.ReadOp) -> SSAValue:
        mask = otherwise = None
        if self.tested or op not in self.unguarded:
            mask = self.build.all(self.vector(op.condition), *filter(None, [self.load_mask]))
            otherwise = self.vector(op.otherwise)
        if op not in self.groups:
            return self.load(op.source, op.subscripts, mask, otherwise)
        value = self.load_in_group(op, mask)
        return self.build.select(mask, value, otherwise) if mask and otherwise else value

    def is_range_test(self, op: arith.CmpiOp) -> bool:
        is_even = 0 < (self.stride(op.lhs) or 0) <= _MOST_COMPARED // self.width
        return is_even and op.rhs not in self.varying and op.PREDICATES[op.predicate.value.data] == "ult"

    def in_range(self, first: SSAValue, stride: int, extent: SSAValue) -> SSAValue:
        """The lanes whose index lies within an extent. Compared at 32 bits, they take half the registers."""
        build = self.build
        low = build.min(build.max(build.sub(0, first), 0), _MOST_COMPARED)
        high = build.min(build.max(build.sub(extent, first), low), _MOST_COMPARED)
        numbers = build.mul(build.index_cast(build.value(vector.StepOp(self.width)), i32), stride)
        low, count = (self.vector(build.index_cast(each, i32)) for each in (low, build.sub(high, low)))
        return build.compare("ult", build.sub(numbers, low), count)

    def aligned_start(self) -> SSAValue | None:
        """A start, before the loop's own, from which every vector that it streams is aligned."""
        build, header = self.build, self.header
        written = [access for op, access in self.accesses.items() if isinstance(op, loop.UpdateOp)]
        if (
            not self.streams
            or len(written) != 1
            or header.number(Mark.TILE) == self.span
            or find(header, loop.ForOp)
        ):
            return None
        ((memory, (*others, last)),) = written
        if last is not header.counter or any(is_defined_in(each, header) for each in (memory, *others)):
            return None
        self.may_start_early = True
        entries = build.div(address_of(build, memory, [*others, header.start]), _bits_of(memory) // 8)
        return build.sub(header.start, build.rem(entries, self.width))

    def is_padded(self, memory: SSAValue, subscripts: Sequence[SSAValue]) -> bool:
        """Whether an access runs along a staged tile, whose lanes past the loop's end hold zeros."""
        view, header = memory.owner, self.header
        if not isinstance(view, memref.ReinterpretCastOp) or not self.is_contiguous(subscripts):
            return False
        tile, place = header.number(Mark.TILE), linear_form(subscripts[-1]).plus(linear_form(header.start))
        is_whole_tile = bool(view.sizes) and constant_value(view.sizes[-1]) == tile == self.span
        return is_whole_tile and place == LinearForm({header.counter: 1})

    def start_of_group(self, op: Operation) -> tuple[SSAValue, list[SSAValue]]:
        memory, (*others, last) = self.accesses[op]
        lowest = self.build.sub(self.copy(last), self.groups[op].members[op])
        return self.copy(memory), [*map(self.copy, others), lowest]

    def load_in_group(self, op: Operation, mask: SSAValue | None) -> SSAValue:
        group, type = self.groups[op], self.type_of(op.results[0].type)
        if group not in self.grouped:
            start = self.start_of_group(op)
            if group.is_square:
                self.grouped[group] = dict(enumerate(group.load_square(self.build, *start, type)))
            else:
                self.grouped[group] = dict(enumerate(group.load_interleaved(self.build, *start, type, mask)))
        return self.grouped[group][group.members[op]]

    def update_in_group(self, op: loop.UpdateOp, value: SSAValue) -> None:
        group = self.groups[op]
        values = self.grouped.setdefault(group, {})
        values[group.members[op]] = value
        if len(values) == group.span:
            in_order = [values[distance] for distance in range(group.span)]
            memory, start = self.start_of_group(op)
            for piece in group.pieces(self.build, start, in_order, self.mask):
                self.write(op.kind.data, memory, *piece)

    def write(
        self, kind: str, memory: SSAValue, subscripts: list[SSAValue], value: SSAValue, mask: SSAValue | None
    ) -> None:
        update = self.build.insert(loop.UpdateOp(kind, memory, subscripts, value, mask))
        if self.streams and kind == "assign" and not mask and is_top_level(memory):
            Mark.STREAM.put(update)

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
            if self.tested:
                other = build.load(memory) if kind == "assign" else updates.identity(build, kind, value.type)
                value = build.select(self.tested, value, other)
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
        elif op in self.groups:
            self.update_in_group(op, value)
        elif self.is_contiguous(op.subscripts):
            mask = self.mask
            if mask and self.header.has(Mark.FILLS):  # Masked stores are slow.
                value, mask = build.select(mask, value, build.constant(0, value.type)), None
            self.write(kind, memory, [*map(self.copy, op.subscripts)], value, mask)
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
