"""What each part needs of a tensor once an index is split, and how many bytes that moves.

With i cut at 0, 50 and 100:

    x(j)               every part needs all of x                                     a broadcast
    x(i)               coordinates 0 to 50, and 50 to 100                            a repartition, or nothing
    x(i-1) + x(i+1)    -2 to 51, and 48 to 101; the parts read x(i+1) + x(i+3)       a halo
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf, prod

from teal_xdsl.core.extents import MAX_EXTENT, Axis, evaluate
from teal_xdsl.core.sharding import Cuts, Sharding, Window, overlap
from teal_xdsl.core.terms import Access, Index, Literal, Subscript, Term, Variable
from teal_xdsl.planner.estimates import Estimates


@dataclass(frozen=True)
class Split:
    index: Index
    cuts: Cuts

    @property
    def parts(self) -> int:
        return len(self.cuts) - 1


@dataclass(frozen=True)
class Move:
    """Gives each part the box of a tensor that its windows frame; without windows, all of the tensor."""

    variable: Variable
    windows: tuple[Window, ...] = ()
    outside: Literal | None = None
    """What a dense part holds beyond the tensor."""
    parts: int | None = None
    """None where the statement is not split."""


@dataclass(frozen=True)
class Read:
    move: Move
    subscripts: tuple[Subscript, ...]
    """Into the part, where the split index counts from 0."""


class Sizes:
    """The exact shapes of a call, the estimated entries, and how each tensor is sharded so far."""

    def __init__(self, estimates: Estimates, axes: Mapping[Axis, int], workers: int) -> None:
        self.estimates, self.axes, self.workers = estimates, axes, workers
        self.shardings: dict[Variable, Sharding | None] = {}

    def extent(self, index: Index) -> int:
        return evaluate(index.extent, self.axes)

    def shape(self, variable: Variable) -> tuple[int, ...]:
        return tuple(evaluate(extent, self.axes) for extent in variable.shape)

    def bytes(self, variable: Variable) -> float:
        type = variable.type
        if not type.is_sparse:
            return min(prod(self.shape(variable)), 2**200) * type.dtype.numpy.itemsize
        return self.estimates.entries(variable) * self.entry_bytes(variable)

    def entry_bytes(self, variable: Variable) -> int:
        return sum(each.dtype.numpy.itemsize for each in variable.type.arrays() if each.role != "positions")

    def kind(self, move: Move) -> str | None:
        """The step that makes the move, or None if the tensor is as it must be."""
        sharding = self.shardings[move.variable]
        if not move.windows:
            return "broadcast" if move.parts else "gather" if sharding else None
        (first, *others), extent = move.windows, self.shape(move.variable)[move.windows[0].axis]
        if others or first.ranges != tuple(pairwise([0, *(stop for _, stop in first.ranges[:-1]), extent])):
            return "halo"
        if any(start >= stop for start, stop in first.ranges):
            return "halo"
        return None if sharding and sharding.window == first else "repartition"

    def moved(self, move: Move) -> float:
        """Bytes, if entries are spread evenly and parts with the same number share a worker."""
        variable, shape = move.variable, self.shape(move.variable)
        if not move.windows:
            copies = min(move.parts or 1, self.workers)
            # The worker that joins the parts has its share of them already.
            return self.bytes(variable) * (copies - (1 / self.workers if self.shardings[variable] else 0))
        widest = max(stop - start for window in move.windows for start, stop in window.ranges)
        farthest = max(abs(end) for window in move.windows for ends in window.ranges for end in ends)
        too_wide = variable.type.is_sparse and widest >= 2 ** (variable.type.coordinate_bits - 1)
        if too_wide or max(widest, farthest) > MAX_EXTENT:
            return inf
        sharding, total = self.shardings[variable], 0.0
        for part in range(move.parts or 0):
            box = {window.axis: window.ranges[part] for window in move.windows}
            # A dense part also holds what lies beyond the tensor.
            shares = {
                axis: (overlap(ends, (0, shape[axis])) if variable.type.is_sparse else ends[1] - ends[0])
                / max(shape[axis], 1)
                for axis, ends in box.items()
            }
            total += prod(shares.values())
            if sharding and sharding.parts == move.parts:
                own = sharding.window.ranges[part]
                shares[sharding.axis] = overlap(own, box.get(sharding.axis, own)) / shape[sharding.axis]
                total -= prod(shares.values())
        return max(total, 0) * self.bytes(variable)


def reads_of(body: Term, split: Split | None, sizes: Sizes) -> dict[Access, Read]:
    """Accesses that differ by a shift share one halo."""
    if split is None:
        return {access: Read(Move(access.variable), access.subscripts) for access in body.accesses}
    groups: dict[object, list[Access]] = {}
    for access in body.accesses:
        pattern = tuple(
            (dict(subscript.coefficients).get(split.index), subscript.alone == split.index)
            for subscript in access.subscripts
        )
        is_shifted = any(stride and not is_alone for stride, is_alone in pattern)
        groups.setdefault((access.variable, pattern, is_shifted and access.outside), []).append(access)
    reads: dict[Access, Read] = {}
    for accesses in groups.values():
        reads |= _shared_reads(accesses, split, sizes)
    return {access: reads[access] for access in body.accesses}


def _shared_reads(accesses: list[Access], split: Split, sizes: Sizes) -> dict[Access, Read]:
    first, windows, shifts = accesses[0], list[Window](), dict[int, int]()
    for axis, subscript in enumerate(first.subscripts):
        if subscript.alone == split.index:
            windows.append(Window.between(axis, split.cuts))
        elif split.index in subscript.indices:
            window, shifts[axis] = _halo(axis, [access.subscripts[axis] for access in accesses], split, sizes)
            windows.append(window)
    is_padded = shifts and not first.variable.type.is_sparse
    outside = (first.outside or Literal(0, first.dtype)) if is_padded else None
    move = Move(first.variable, tuple(windows), outside, split.parts)
    return {
        access: Read(
            move,
            tuple(
                replace(subscript, constant=subscript.constant - shifts.get(axis, 0))
                for axis, subscript in enumerate(access.subscripts)
            ),
        )
        for access in accesses
    }


def _halo(axis: int, subscripts: list[Subscript], split: Split, sizes: Sizes) -> tuple[Window, int]:
    """The window, and where it starts for a part that starts at 0. That is the same for every part."""
    stride = dict(subscripts[0].coefficients)[split.index]
    longest = max(stop - start for start, stop in pairwise(split.cuts))
    ends: list[int] = []
    for subscript in subscripts:
        reaches = [
            factor * max(sizes.extent(index) - 1, 0)
            for index, factor in subscript.coefficients
            if index != split.index
        ]
        ends += [subscript.constant + sum(pick(reach, 0) for reach in reaches) for pick in (min, max)]
    low, high = min(ends) + min(stride, 0) * (longest - 1), max(ends)
    if any(replace(each, constant=each.constant - low).alone for each in subscripts):
        low -= 1  # an index that stands alone would have to span the whole window
    ranges = tuple(
        (stride * start + low, max(stride * start, stride * (stop - 1)) + high + 1)
        for start, stop in pairwise(split.cuts)
    )
    return Window(axis, ranges), low
