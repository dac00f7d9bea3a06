"""Accesses of a vectorized loop that lie side by side in each iteration, and so can share whole vectors.

x[2i], x[2i + 1]                   two loads, and a shuffle for each access, in place of two gathers
    A[i, 0], A[i, 1], A[i, 2]          the same, if the rows turn out to have just that length
A[i, j], A[i, j + 1], ...          as many as there are lanes: a load for each row, and a transpose
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import VectorType, i1
from xdsl.ir import Operation, SSAValue

from teal_xdsl.core.statistics import SHORT
from teal_xdsl.dialects import loop, memref, vector
from teal_xdsl.ir.analysis import LinearForm, is_top_level, linear_form
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.llvm_types import lanes_of
from teal_xdsl.passes.vector.lanes import access_of, written_memory
from teal_xdsl.passes.vector.shuffles import pick, shuffle, transposed


@dataclass(frozen=True, eq=False)
class Group:
    members: dict[Operation, int]
    """In the order that they run, each with its distance from the lowest."""
    strides: tuple[int, ...]
    """By how much each subscript grows from lane to lane."""
    assumes_compact: bool = False
    """Whether its lanes are short rows, which are taken to follow one another with no gaps."""

    @property
    def is_square(self) -> bool:
        return not self.strides[-1]

    @property
    def span(self) -> int:
        return max(self.members.values()) + 1

    def load_square(
        self, build: Builder, memory: SSAValue, start: Sequence[SSAValue], type: VectorType
    ) -> list[SSAValue]:
        """The vector for each distance."""
        rows: list[SSAValue] = []
        for lane in range(self.span):
            at = [build.add(each, lane * stride) for each, stride in zip(start, self.strides, strict=True)]
            rows.append(build.value(vector.LoadOp(memory, at, type)))
        return transposed(build, rows)

    def load_interleaved(
        self,
        build: Builder,
        memory: SSAValue,
        start: Sequence[SSAValue],
        type: VectorType,
        mask: SSAValue | None,
    ) -> list[SSAValue]:
        """The vector for each distance. The last piece ends with the last entry that is needed."""
        width, stride, pieces = lanes_of(type), self.strides[-1], list[SSAValue]()
        offsets = [*range(0, (stride - 1) * width, width), (stride - 1) * (width - 1) + self.span - 1]
        for offset in offsets:
            at = [*start[:-1], build.add(start[-1], offset)]
            if mask is None:
                pieces.append(build.value(vector.LoadOp(memory, at, type)))
            else:
                own, zeros = self._mask_of_piece(build, mask, offset), build.constant(0, type)
                pieces.append(build.value(vector.MaskedLoadOp(memory, at, own, zeros, type)))

        def place(entry: int) -> tuple[int, int]:
            piece = max(n for n, offset in enumerate(offsets) if offset <= entry)
            return piece, entry - offsets[piece]

        return [
            pick(build, pieces, [place(lane * stride + distance) for lane in range(width)])
            for distance in range(self.span)
        ]

    def pieces(
        self, build: Builder, start: Sequence[SSAValue], values: Sequence[SSAValue], mask: SSAValue | None
    ) -> Iterator[tuple[list[SSAValue], SSAValue, SSAValue | None]]:
        """From the vector for each distance, the place, value and mask of each vector to store."""
        width, stride = lanes_of(values[0].type), self.strides[-1]
        for offset in range(0, stride * width, width):
            piece = pick(build, values, [(n % stride, n // stride) for n in range(offset, offset + width)])
            own = mask and self._mask_of_piece(build, mask, offset)
            yield [*start[:-1], build.add(start[-1], offset)], piece, own

    def _mask_of_piece(self, build: Builder, mask: SSAValue, offset: int) -> SSAValue:
        width, stride = lanes_of(mask.type), self.strides[-1]
        lanes = [n // stride if n % stride < self.span else width for n in range(offset, offset + width)]
        return shuffle(build, mask, build.constant(0, VectorType(i1, [width])), lanes)


def find_groups(
    ops: Iterable[Operation], counter: SSAValue, varying: set[SSAValue], width: int
) -> dict[Operation, Group]:
    """`ops` are those of a loop's body."""
    alike = defaultdict[tuple[tuple[int, ...], Hashable], dict[Operation, int]](dict)
    users = defaultdict[SSAValue, list[Operation]](list)
    for op in ops:
        if (access := access_of(op)) and access[1]:
            users[access[0]].append(op)
            parts = [linear_form(each).split(counter) for each in access[1]]
            if all(varying.isdisjoint(rest.coefficients) for _, rest in parts):
                strides, rests = zip(*parts, strict=True)
                alike[strides, _all_but_last_constant(op, rests)][op] = rests[-1].constant
    groups: dict[Operation, Group] = {}
    for (strides, _), constants in alike.items():
        first = next(iter(constants))
        memory_users = users[first.operands[0]]
        is_compact = _are_short_rows(constants, strides)
        if not is_compact and strides[-1] == 1:
            continue
        if is_compact:
            strides = (*[0] * (len(strides) - 1), max(constants.values()) + 1)
        if not any(map(written_memory, memory_users)):
            found = _read_groups(constants, strides, width)
        elif isinstance(first, loop.UpdateOp) and len(constants) == len(memory_users):
            found = _update_groups(constants, strides)
        else:
            found = []
        for group in found:
            groups |= dict.fromkeys(group.members, replace(group, assumes_compact=is_compact))
    return groups


def _are_short_rows(constants: dict[Operation, int], strides: tuple[int, ...]) -> bool:
    """Whether each lane takes A[i, 0], A[i, 1], ... of a row of its own."""
    access, columns = access_of(next(iter(constants))), set(constants.values())
    if not access or strides[-2:] != (1, 0) or any(strides[:-2]) or linear_form(access[1][-1]).coefficients:
        return False
    return is_top_level(access[0]) and len(columns) <= SHORT and columns == set(range(len(columns)))


def rows_are_compact(build: Builder, groups: dict[Operation, Group]) -> list[SSAValue]:
    """The conditions under which the groups are right."""
    lengths = {(op.operands[0], group.span): None for op, group in groups.items() if group.assumes_compact}
    return [
        build.compare("eq", build.insert(memref.ExtractStridedMetaDataOp(memory)).strides[-2], length)
        for memory, length in lengths
    ]


def _all_but_last_constant(op: Operation, rests: Sequence[LinearForm]) -> Hashable:
    guard = op.condition if isinstance(op, loop.ReadOp) else None
    coefficients = [frozenset(rest.coefficients.items()) for rest in rests]
    constants = [rest.constant for rest in rests[:-1]]
    return op.parent, op.name, *op.properties.values(), op.operands[0], guard, *coefficients, *constants


def _runs(constants: dict[Operation, int], strides: tuple[int, ...], length: int) -> list[Group]:
    groups: list[Group] = []
    while constants:
        lowest = min(constants.values())
        members = {op: constant - lowest for op, constant in constants.items() if constant < lowest + length}
        groups.append(Group(members, strides))
        constants = {op: constant for op, constant in constants.items() if op not in members}
    return groups


def _is_interleaved(strides: tuple[int, ...]) -> bool:
    return 1 <= strides[-1] <= SHORT and not any(strides[:-1])


def _read_groups(constants: dict[Operation, int], strides: tuple[int, ...], width: int) -> list[Group]:
    if _is_interleaved(strides) and width >= strides[-1]:
        return _runs(constants, strides, strides[-1])
    is_across_rows = any(strides) and not strides[-1] and isinstance(next(iter(constants)), memref.LoadOp)
    if is_across_rows and width.bit_count() == 1:
        return [group for group in _runs(constants, strides, width) if group.span == width]
    return []


def _update_groups(constants: dict[Operation, int], strides: tuple[int, ...]) -> list[Group]:
    is_complete = len(constants) == len(set(constants.values())) == strides[-1]
    groups = _runs(constants, strides, strides[-1]) if _is_interleaved(strides) and is_complete else []
    return groups if len(groups) == 1 else []
