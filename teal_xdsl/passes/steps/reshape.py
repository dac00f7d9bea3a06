"""The steps `reorder` and `split`. Any order is legal: entries are independent, and reductions commute."""

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import loop
from teal_xdsl.dialects.syntax import name_hint
from teal_xdsl.ir.analysis import dependents, enclosing, find
from teal_xdsl.ir.builder import Builder
from teal_xdsl.model.schedule import Step
from teal_xdsl.passes.steps.nest import chain_of, loops_named, own_loops


def reorder(nest: loop.BufferOp, step: Step) -> None:
    """reorder(k, i):   for i { for j { for k } }   becomes   for k { for j { for i } }"""
    if len(set(step.names)) < len(step.names):
        raise step.error("it names a loop twice")
    named = [each for name in step.names for each in loops_named(nest, name, step)]
    chains = {enclosing(each, loop.BufferOp): chain_of(each) for each in named}.values()
    whole = [chain for chain in chains if set(step.names) <= {each.label.data for each in chain}]
    if not whole:
        raise step.error("some of these loops belong to an inner reduction, and cannot leave it")
    for chain in whole:
        by_name, wanted = {each.label.data: each for each in chain}, iter(step.names)
        order = [by_name[next(wanted)] if each.label.data in step.names else each for each in chain]
        _check_tiles(order, step)
        _nest_in_order(chain, order)


def _check_tiles(order: list[loop.ForOp], step: Step) -> None:
    for depth, outer in enumerate(order):
        for inner in order[:depth]:
            if inner.start in dependents(outer, outer.counter):
                raise step.error(
                    f"{inner.label.data} runs over a tile of {outer.label.data}, so it must stay inside"
                )


def _nest_in_order(chain: list[loop.ForOp], order: list[loop.ForOp]) -> None:
    block = chain[0].parent_block()
    assert block is not None
    # What stands before a loop computes its bounds, and moves with it.
    blocks = [block, *(each.body.block for each in chain)]
    contents: list[list[Operation]] = [list(each.ops) for each in blocks]
    for op in (op for ops in contents for op in ops):
        op.detach()
    for each in order:
        block.add_ops(contents[chain.index(each)])
        block = each.body.block
    block.add_ops(contents[-1])


def split(build: Builder, nest: loop.BufferOp, step: Step) -> None:
    """split(i, io, ii, 4):   for i < n   becomes   for io < n step 4 { for ii = io to min(io + 4, n) }

    The inner loop keeps the coordinates themselves, so no subscript changes and sparse loops stay sparse.
    """
    name, outer_name, inner_name = step.names
    taken = {each.label.data for each in own_loops(nest)} - {name}
    if outer_name == inner_name or taken & {outer_name, inner_name}:
        raise step.error("the two new loops need names that no other loop has")
    for whole in loops_named(nest, name, step):
        size = (step.number or 1) * whole.step
        if size > 2**40:
            raise step.error("a tile may span at most 2^40 coordinates")
        outer = loop.ForOp(outer_name, whole.start, whole.stop, size, attributes=dict(whole.attributes))
        with build.at(InsertPoint.before(whole)), build.inside(outer):
            stop = build.min(build.add(outer.counter, size), whole.stop)
            body = whole.detach_region(whole.body)
            inner = build.insert(loop.ForOp(inner_name, outer.counter, stop, whole.step, body=body))
        inner.mark("tile", size)
        inner.attributes["tile_of"] = outer.label
        for each in find(inner, loop.ForOp):
            if each.attributes.get("tile_of") == whole.label:
                each.attributes["tile_of"] = inner.label
        if whole.has("reduction"):
            inner.mark("reduction")
        inner.counter.name_hint = name_hint(inner_name)
        Rewriter.erase_op(whole)
