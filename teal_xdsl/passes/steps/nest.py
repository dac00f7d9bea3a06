"""Finding the loops and tensors that a step names."""

from xdsl.ir import BlockArgument, Operation, SSAValue

from teal_xdsl.dialects import loop
from teal_xdsl.ir.analysis import ancestors, enclosing, find, top_level
from teal_xdsl.ir.builder import enclosing_function
from teal_xdsl.ir.to_terms import signature_of
from teal_xdsl.model.schedule import Step


def own_loops(nest: loop.BufferOp) -> list[loop.ForOp]:
    """Without the loops of the temporaries that were moved into the nest."""
    return [
        each
        for each in find(nest, loop.ForOp)
        if not any(
            isinstance(op, loop.BufferOp) and op.extents and op is not top_level(nest)
            for op in ancestors(each)
        )
    ]


def loops_named(nest: loop.BufferOp, name: str, step: Step) -> list[loop.ForOp]:
    """Reductions that stand side by side may share an index, and a step applies to each."""
    loops = own_loops(nest)
    if named := [each for each in loops if each.label.data == name]:
        return named
    names = ", ".join(dict.fromkeys(each.label.data for each in loops))
    raise step.error(
        f"{nest.label.data} has no loop {name}; " + (f"its loops are {names}" if names else "it has none")
    )


def loops_around(op: Operation, outer: Operation) -> list[loop.ForOp]:
    """The loops between two ops, from the outermost inwards."""
    between = [each for each in ancestors(op) if outer.is_ancestor(each) and each is not outer]
    return [each for each in reversed(between) if isinstance(each, loop.ForOp)]


def chain_of(member: loop.ForOp) -> list[loop.ForOp]:
    """All the loops around the update that a loop serves."""
    buffer = enclosing(member, loop.BufferOp)
    assert buffer is not None
    return loops_around(buffer.updates[0], buffer)


def name_of(tensor: SSAValue) -> str | None:
    if isinstance(tensor.owner, loop.BufferOp):
        return tensor.owner.label.data
    if not isinstance(tensor, BlockArgument):
        return None
    signature = signature_of(enclosing_function(tensor.block))
    return signature.operands[tensor.index].name if signature else f"arg{tensor.index}"
