"""Listing ops. xDSL's `walk` hands each one up through three generators for every region around it."""

from xdsl.ir import Block, Operation


def walk(root: Operation | Block, *, inner_first: bool = False) -> list[Operation]:
    """`root`, if it is an op, and all ops beneath it, in order."""
    ops: list[Operation] = []

    def add_inside(holder: Operation) -> None:
        for region in holder.regions:
            for block in region.blocks:
                add_block(block)

    def add_block(block: Block) -> None:
        op = block.first_op
        while op is not None:
            if not inner_first:
                ops.append(op)
            if op.regions:
                add_inside(op)
            if inner_first:
                ops.append(op)
            op = op.next_op

    if isinstance(root, Block):
        add_block(root)
        return ops
    add_inside(root)
    return [*ops, root] if inner_first else [root, *ops]
