"""Marks: the attributes through which one pass tells another about an op."""

from enum import StrEnum
from typing import Self

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr
from xdsl.ir import Attribute, Operation
from xdsl.traits import OpTrait
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from teal_xdsl.errors import closest

_FOR, _BUFFER, _COMPUTE = "loop.for", "loop.buffer", "teal.compute teal.update"
_SEARCHES = "teal.access sparse_tensor.locate sparse_tensor.fiber"
_EXPECTED: dict[type[Attribute], str] = {
    UnitAttr: "no value",
    IntegerAttr: "a number",
    StringAttr: "a string",
}


class Mark(StrEnum):
    """Each with the ops that it may stand on, the kind of its value, and what it says."""

    ops: list[str]
    kind: type[Attribute]
    meaning: str

    def __new__(cls, name: str, ops: str, kind: type[Attribute], meaning: str) -> Self:
        mark = str.__new__(cls, name)
        mark._value_, mark.ops, mark.kind, mark.meaning = name, ops.split(), kind, meaning
        return mark

    STEPS = "steps", f"{_COMPUTE} {_BUFFER}", StringAttr, "the schedule of its loops"
    KEEPS_FORMAT = "keeps_format", _COMPUTE, UnitAttr, "the planner may not choose another format"
    SWEEPS = "sweeps", "teal.update", StringAttr, "the indices that it takes one at a time, as after `for`"
    SEQUENTIAL = "sequential", _FOR, UnitAttr, "its iterations are the steps of a recurrence"
    WITHIN_STEP = "within_step", _FOR, UnitAttr, "it must stay inside the loops that are sequential"
    REDUCTION = "reduction", _FOR, UnitAttr, "the target's subscripts do not depend on it"
    TO_END = "to_end", _FOR, UnitAttr, "its upper bound is the index's extent"
    TILE = "tile", _FOR, IntegerAttr, "it runs over at most so many coordinates"
    TILE_OF = "tile_of", _FOR, StringAttr, "it starts at the coordinate of the loop with this name"
    BLOCK = "block", _FOR, IntegerAttr, "it stays inside one block of this length"
    PARALLEL = "parallel", _FOR, UnitAttr, "`loop-parallelize` shares it out among threads"
    SIDE = "side", _FOR, IntegerAttr, "`gpu-tile-blocks` makes it this side of a block's tile"
    BALANCE = "balance", _FOR, IntegerAttr, "a chunk of it has so many entries and rows together"
    ON_POSITIONS = "on_positions", _FOR, UnitAttr, "a balanced loop whose counter is a position"
    ATOMIC = "atomic", "loop.parallel", UnitAttr, "its chunks may update the same entries"
    TENSORIZE = "tensorize", _FOR, StringAttr, "`loop-tensorize` replaces its tile by this intrinsic"
    RUN = "run", _FOR, IntegerAttr, "`loop-sum-in-runs` adds up so many iterations at a time"
    COLLAPSE = "collapse", _FOR, UnitAttr, "`loop-collapse` may give its work to the innermost loop"
    VECTORIZE = "vectorize", _FOR, IntegerAttr, "`loop-vectorize` gives it so many lanes"
    SAFE_FROM_ZERO = "safe_from_zero", _FOR, UnitAttr, "its body may be evaluated at any counter from 0"
    FILLS = "fills", _FOR, UnitAttr, "its target has room for a last vector that is filled up with zeros"
    UNROLL = "unroll", _FOR, IntegerAttr, "`loop-unroll` runs so many iterations together"
    PREFETCH = "prefetch", _FOR, IntegerAttr, "`loop-prefetch` looks so many iterations ahead"
    STREAM = "stream", f"{_FOR} loop.update", UnitAttr, "`loop-stream-stores` writes past the cache"
    WORKSPACE = "workspace", _BUFFER, IntegerAttr, "gather fibers under a bitmap this deep; 0 is a hash table"
    SHARED = "shared", _BUFFER, UnitAttr, "it takes the index arrays of the tensor that its mask reads"
    OVERWRITTEN = "overwritten", f"{_BUFFER} teal.update", UnitAttr, "no entry keeps its initial value"
    STAGED = "staged", _SEARCHES, UnitAttr, "look the coordinate up in a dense table of the fiber"
    MASKABLE = "maskable", "scf.if", UnitAttr, "a vectorized loop may run its body under a mask"
    ESCAPES = "escapes", "loop.allocate loop.call", UnitAttr, "the caller frees the memory"

    def on(self, op: Operation) -> bool:
        return self in op.attributes

    def number(self, op: Operation) -> int | None:
        value = op.attributes.get(self)
        return value.value.data if isa(value, IntegerAttr) else None

    def put(self, op: Operation, value: int | str | None = None) -> None:
        if value is None:
            op.attributes[self.value] = UnitAttr()
        else:
            op.attributes[self.value] = (
                StringAttr(value) if isinstance(value, str) else IntegerAttr(value, 64)
            )

    def take(self, op: Operation) -> Attribute | None:
        return op.attributes.pop(self, None)


_MARKS = {mark.value: mark for mark in Mark}


class Marked(OpTrait):
    """Refuses a mark that is misplaced or misspelt. Any other attribute is a plug-in's own."""

    def verify(self, op: Operation) -> None:
        for name, value in op.attributes.items():
            if mark := _MARKS.get(name):
                if op.name not in mark.ops:
                    raise VerifyException(f"the mark {name} belongs on {' or '.join(mark.ops)}")
                if not isinstance(value, mark.kind):
                    raise VerifyException(f"expected {_EXPECTED[mark.kind]} for the mark {name}")
            elif "." not in name and (meant := closest(name, _MARKS)) and _is_near(name, meant):
                raise VerifyException(f"unknown mark {name}; did you mean {meant}?")


def _is_near(name: str, mark: str) -> bool:
    return name[:3] == mark[:3] and abs(len(name) - len(mark)) <= 1
