"""The steps that only leave a mark, for a later pass to carry out."""

from math import prod

from xdsl.dialects.builtin import IntegerAttr, StringAttr

from teal_xdsl.backend.target import Target
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import ancestors, enclosing
from teal_xdsl.model.schedule import Step
from teal_xdsl.passes.steps.nest import chain_of, loops_named, own_loops

MAX_COPIES = 256
_BITMAP_DEPTH = 3
_LONGEST_VECTOR_TILE = 64


def leave_mark(nest: loop.BufferOp, step: Step, target: Target) -> None:
    if step.kind == "workspace":
        _choose_workspace(nest, step)
    elif step.kind == "tensorize":
        if tensor_type_of(nest.result.type).is_sparse:
            raise step.error(f"{nest.label.data} is sparse, so its entries are stored one at a time")
        for marked in loops_named(nest, step.names[0], step):
            marked.attributes["tensorize"] = StringAttr(step.names[1])
    elif step.kind in ("vectorize", "unroll", "prefetch", "parallelize"):
        for marked in loops_named(nest, step.names[0], step):
            if step.kind == "vectorize":
                marked.mark("vectorize", step.number or _natural_lanes(nest, marked, target))
            elif step.kind != "parallelize":
                marked.mark(step.kind, step.number)
                _check_copies(nest, step)
            else:
                _check_parallel(nest, marked, step)
                marked.mark("parallel")


def _natural_lanes(nest: loop.BufferOp, marked: loop.ForOp, target: Target) -> int:
    """A short tile is one vector, however many registers that takes."""
    tile = marked.number("tile")
    return (
        tile
        if tile and tile <= _LONGEST_VECTOR_TILE
        else target.vector_bits // dtype_of(nest.result.type).bits
    )


def _check_copies(nest: loop.BufferOp, step: Step) -> None:
    for inner in own_loops(nest):
        around = [each for each in (inner, *ancestors(inner)) if isinstance(each, loop.ForOp)]
        if prod(each.number("unroll") or 1 for each in around) > MAX_COPIES:
            raise step.error(f"a loop's body may be copied at most {MAX_COPIES} times")


def _check_parallel(nest: loop.BufferOp, marked: loop.ForOp, step: Step) -> None:
    if enclosing(marked, loop.BufferOp) is not nest:
        raise step.error("the loop belongs to an inner reduction; give that a statement of its own")
    if others := [each for each in chain_of(marked) if each is not marked and each.has("parallel")]:
        raise step.error(f"loop {others[0].label.data} is parallel already")
    if chain_of(marked)[0] is not marked:
        if marked.has("reduction"):
            raise step.error("a reduction runs in parallel only as the outermost loop; reorder it first")
        if tensor_type_of(nest.result.type).is_sparse:
            raise step.error("a sparse result is built in parallel only over the outermost loop")


def _choose_workspace(nest: loop.BufferOp, step: Step) -> None:
    if not tensor_type_of(nest.result.type).is_sparse:
        raise step.error(f"{nest.label.data} is dense, so it needs no workspace")
    if step.names[0] == "sorted":
        nest.attributes.pop("workspace", None)
    else:
        depth = (step.number or _BITMAP_DEPTH) if step.names[0] == "dense" else 0
        nest.attributes["workspace"] = IntegerAttr(depth, 64)
