"""The sketch of a nest in the loop dialect, before any step has changed it."""

from collections.abc import Mapping

from xdsl.ir import Operation, SSAValue

from teal_xdsl.core.sketch import Chain, Loop, Read, Sketch
from teal_xdsl.dialects import loop, teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.dialects.types import dtype_of, tensor_type_of
from teal_xdsl.ir.analysis import ancestors, find
from teal_xdsl.ir.builder import INDEX
from teal_xdsl.ir.nests import loops_around, name_of


def sketch_of(nest: loop.BufferOp, earlier: Mapping[str, Sketch]) -> Sketch:
    """`earlier` holds the nests that have had their steps, by their names."""
    accesses = find(nest, teal.AccessOp)
    values = [value for op in nest.body.walk() for value in op.results if value.type != INDEX]
    dtypes = {dtype_of(value.type) for value in (nest.result, *values)}
    return Sketch(
        nest.label.data,
        tensor_type_of(nest.result.type),
        tuple(_chain(buffer) for buffer in (nest, *find(nest, loop.BufferOp))),
        tuple(map(_read, accesses)),
        max(dtype.real.bits for dtype in dtypes),
        earlier,
        is_update=bool(nest.start or any(each.has(Mark.SEQUENTIAL) for each in find(nest, loop.ForOp))),
    )


def _loops_above(op: Operation) -> dict[SSAValue, str]:
    return {each.counter: each.label.data for each in ancestors(op) if isinstance(each, loop.ForOp)}


def _chain(buffer: loop.BufferOp) -> Chain:
    update, loops = buffer.updates[0], list[Loop]()
    for each in loops_around(update, buffer):
        dimension = update.subscripts.index(each.counter) if each.counter in update.subscripts else None
        order = each.has(Mark.SEQUENTIAL), each.has(Mark.WITHIN_STEP)
        loops.append(Loop(each.label.data, each.label.data, dimension, each.step, *order))
    operator = None if update.kind.data == "assign" else update.kind.data
    return Chain(
        tuple(loops), operator, dtype_of(buffer.result.type), frozenset(_loops_above(buffer).values())
    )


def _read(access: teal.AccessOp) -> Read:
    above = _loops_above(access)
    indices = [None if access.outside else above.get(subscript) for subscript in access.subscripts]
    return Read(name_of(access.tensor) or "", tuple(indices), frozenset(above.values()))
