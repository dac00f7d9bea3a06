"""The IR of a nest, as a step sees it."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from teal_xdsl.core.sketch import Sketch
from teal_xdsl.core.terms import identity
from teal_xdsl.dialects import loop, teal, teal_blocks
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import ancestors, defining_op, enclosing, find
from teal_xdsl.ir.builder import Builder, enclosing_function
from teal_xdsl.ir.to_terms import signature_of


@dataclass
class NestRewriter:
    op: loop.BufferOp
    build: Builder
    sketch: Sketch
    """As the step that is being applied leaves it."""

    def loops_named(self, name: str) -> list[loop.ForOp]:
        """Without the loops of the temporaries that were moved into the nest."""
        return [
            each
            for each in find(self.op, loop.ForOp)
            if each.label.data == name
            and not any(
                isinstance(op, loop.BufferOp) and op.extents and op is not self.op for op in ancestors(each)
            )
        ]

    def mark(self, name: str, mark: Mark, value: int | str | None = None) -> None:
        for each in self.loops_named(name):
            mark.put(each, value)


def loops_around(op: Operation, outer: Operation) -> list[loop.ForOp]:
    """The loops between two ops, from the outermost inwards."""
    between = [each for each in ancestors(op) if outer.is_ancestor(each) and each is not outer]
    return [each for each in reversed(between) if isinstance(each, loop.ForOp)]


def chain_of(member: loop.ForOp) -> list[loop.ForOp]:
    """All the loops around the update that a loop serves."""
    buffer = enclosing(member, loop.BufferOp)
    assert buffer is not None
    return loops_around(buffer.updates[0], buffer)


def neutral(build: Builder, buffer: loop.BufferOp) -> SSAValue:
    """What a part of a buffer's reduction starts from."""
    if not buffer.start:
        return buffer.initial
    dtype = dtype_of(buffer.result.type)
    with build.at(InsertPoint.before(buffer)):
        return build.value(teal.ConstantOp(identity(buffer.updates[0].kind.data, dtype).value, dtype))


def is_picked(header: loop.ForOp) -> bool:
    """Whether it is the loop of a scatter that goes straight to one coordinate."""
    values = [value for use in header.counter.uses for value in use.operation.results]
    users = [(use.operation, use.index) for value in values for use in value.uses]
    return any(
        isinstance(op, teal.ApplyOp) and (op.operator.data, place) == ("picks", 0) for op, place in users
    )


def name_of(tensor: SSAValue) -> str | None:
    if isinstance(tensor.owner, loop.BufferOp):
        return tensor.owner.label.data
    if isinstance(block := defining_op(tensor), teal_blocks.BlockOp):
        return block.label_of(tensor)
    if not isinstance(tensor, BlockArgument):
        return None
    signature = signature_of(enclosing_function(tensor.block))
    return signature.operands[tensor.index].name if signature else f"arg{tensor.index}"


@contextmanager
def over_entries(build: Builder, buffer: loop.BufferOp) -> Generator[tuple[list[loop.ForOp], list[SSAValue]]]:
    """Build inside loops over a buffer, in storage order. Gives the loops, and the entry's subscripts."""
    loops: dict[int, loop.ForOp] = {}
    with ExitStack() as nest:
        for dimension in dict.fromkeys(tensor_type_of(buffer.result.type).format.dimensions):
            loops[dimension] = loop.ForOp("entry", build.constant(0), buffer.extents[dimension])
            nest.enter_context(build.inside(loops[dimension]))
        yield list(loops.values()), [loops[dimension].counter for dimension in sorted(loops)]
