"""What the ways of assembling a tensor share: a source of entries that can be run more than once."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from xdsl.ir import SSAValue

from teal_xdsl.core.signature import Status
from teal_xdsl.core.tensor_type import TensorType
from teal_xdsl.dialects import loop
from teal_xdsl.ir.builder import INDEX, Builder, Operand
from teal_xdsl.ir.entries import allocate
from teal_xdsl.passes.sparse.scans import scan


class Sink(Protocol):
    def __call__(self, coordinates: Sequence[SSAValue], value: SSAValue | None, count: Operand = 1) -> None:
        """Take an entry, by its coordinate in each level.

        While counting there is no value, and `count` entries may be given that differ only in the last level.
        """


OpenSink = Callable[[SSAValue], AbstractContextManager[Sink]]
"""Gives the sink for one chunk of the entries."""


@dataclass(frozen=True)
class Source:
    workers: SSAValue
    chunks: SSAValue
    run: Callable[[OpenSink, bool], None]
    """Builds the loops that send every entry to the sinks; the flag asks for values too."""
    may_repeat: bool
    """Whether one coordinate can come more than once."""


@dataclass(frozen=True)
class Result:
    """A tensor to assemble."""

    type: TensorType
    extents: Sequence[SSAValue]
    """Of the levels."""
    kind: str


def check_fits(build: Builder, largest: SSAValue, bits: int) -> None:
    if bits < 64:
        build.insert(loop.CheckOp(build.compare("slt", largest, 2 ** (bits - 1)), Status.INDICES_TOO_NARROW))


def new_counts(build: Builder, chunks: SSAValue) -> SSAValue:
    return allocate(build, INDEX, chunks, name="counts")


def counts_to_starts(build: Builder, counts: SSAValue, length: SSAValue) -> SSAValue:
    """Replace each count by the sum of those before it, and give the total."""
    return scan(build, build.add, counts, length, is_inclusive=False)
