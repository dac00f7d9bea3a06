"""Listing ops. xDSL's `walk` hands each one up through three generators for every region around it."""

from xdsl.ir import Block, Operation

from teal_xdsl.dialects.creating import add_ops_in, add_ops_of


def walk(root: Operation | Block, *, inner_first: bool = False) -> list[Operation]:
    """`root`, if it is an op, and all ops beneath it, in order."""
    ops: list[Operation] = []
    if isinstance(root, Block):
        add_ops_in(root, ops, inner_first)
        return ops
    add_ops_of(root.regions, ops, inner_first)
    return [*ops, root] if inner_first else [root, *ops]
