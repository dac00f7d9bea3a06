"""Raise an affine loop to the loop dialect, where the passes that carry out schedule steps can work on it.

    affine.for %i = 0 to %n iter_args(%sum = %zero) { affine.yield %sum + %x[%i] }

becomes

    loop.for %i = %c0 to %n { loop.update add %cell[], %x[%i] }
"""

from collections.abc import Sequence

from xdsl.dialects import math
from xdsl.dialects.builtin import f32, f64, i8, i16, i32, i64
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import affine, arith, loop, memref
from teal_xdsl.ir.analysis import is_defined_in
from teal_xdsl.ir.builder import INDEX, Builder, element_type
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.affine import loops
from teal_xdsl.passes.affine.memory import access_of, accesses_in, is_private
from teal_xdsl.passes.control import lower_affine

_UPDATE_KINDS = {
    "arith.addf": "add", "arith.addi": "add", "math.fma": "add", "arith.mulf": "mul", "arith.muli": "mul",
    "arith.minimumf": "minimum", "arith.minsi": "minimum", "arith.minui": "minimum_unsigned",
    "arith.maximumf": "maximum", "arith.maxsi": "maximum", "arith.maxui": "maximum_unsigned",
}  # fmt: skip


def accumulates(old: SSAValue, new: SSAValue) -> bool:
    """Whether `new` is `old` combined with something else, and neither serves another purpose."""
    op = new.owner
    if not isinstance(op, Operation) or op.name not in _UPDATE_KINDS:
        return False
    candidates = op.operands[2:] if isinstance(op, math.FmaOp) else op.operands
    is_number = new.type in (f32, f64, i8, i16, i32, i64)
    return is_number and old in candidates and old.has_one_use() and new.has_one_use()


def accumulating_load(store: Operation) -> Operation | None:
    """The load in `memory[subscripts] = memory[subscripts] + ...`."""
    target, new = access_of(store), store.operands[0]
    if not target or not isinstance(new.owner, Operation):
        return None
    for old in new.owner.operands:
        source = access_of(old.owner) if isinstance(old.owner, Operation) else None
        is_same_entry = source and (source.memory, source.subscripts) == (target.memory, target.subscripts)
        if source and is_same_entry and source.op.parent is store.parent and accumulates(old, new):
            return source.op
    return None


def _as_update(build: Builder, load: Operation, store: Operation, subscripts: Sequence[SSAValue]) -> None:
    combination, memory = store.operands[0].owner, store.operands[1]
    assert isinstance(combination, Operation)
    with build.at(InsertPoint.before(store)):
        others = [each for each in combination.operands if each.owner is not load]
        value = build.value(arith.MulfOp(others[0], others[1])) if len(others) == 2 else others[0]
        build.insert(loop.UpdateOp(_UPDATE_KINDS[combination.name], memory, subscripts, value))
    for each in (store, combination, load):
        build.erase(each)


def _raise_for(op: affine.ForOp, rewriter: PatternRewriter, *, reduces: bool) -> loop.ForOp:
    """Values that the loop carries go into cells."""
    build = Builder(rewriter)
    cells = [build.variable(initial, "carried") for initial in op.inits]
    label, body = loops.counter_of(op).name_hint or "i", Region(Block(arg_types=[INDEX]))
    raised = loop.ForOp(label, *lower_affine.bounds_of(op, rewriter), loops.step_of(op), body=body)
    with build.inside(raised) as (counter,):
        counter.name_hint = loops.counter_of(op).name_hint
        loads = [build.insert(memref.LoadOp.get(cell, [])) for cell in cells]
        yielded = loops.move_body(build, op, [counter, *(load.res for load in loads)])
        for cell, load, value in zip(cells, loads, yielded, strict=True):
            store = build.insert(memref.StoreOp.get(value, cell, []))
            if reduces:
                _as_update(build, load, store, [])
    rewriter.replace(op, [], [build.load(cell) for cell in cells])
    return raised


def _raise_inner(op: affine.ForOp, rewriter: PatternRewriter) -> None:
    _raise_for(op, rewriter, reduces=False)


def _raise_store(op: memref.StoreOp, rewriter: PatternRewriter) -> None:
    rewriter.replace(op, loop.UpdateOp("assign", op.memref, op.indices, op.value))


def raise_loop(op: affine.ForOp, reductions: Sequence[Operation], rewriter: PatternRewriter) -> loop.ForOp:
    """Its `iter_args` must accumulate, as must the stores in `reductions`, each into one entry.

    A private cell moves inside, so that each iteration has its own.
    """
    build = Builder(rewriter)
    for cell in dict.fromkeys(access.memory for access in accesses_in(op)):
        if cell and is_private(cell, op) and not is_defined_in(cell, op):
            with build.at(InsertPoint.at_start(op.body.block)):
                own = build.value(memref.AllocaOp.get(element_type(cell.type), shape=[]))
            own.name_hint = cell.name_hint
            cell.replace_uses_with_if(own, lambda use: op.is_ancestor(use.operation))
    for store in reductions:
        load = accumulating_load(store)
        assert load is not None
        subscripts = store.operands[2:]
        if isinstance(store, affine.StoreOp):
            subscripts = lower_affine.evaluate_map(store.map.data, store.indices, rewriter)
        _as_update(build, load, store, subscripts)
    raised = _raise_for(op, rewriter, reduces=True)
    apply_patterns(raised, ByType({**lower_affine.PATTERNS, affine.ForOp: _raise_inner}))
    apply_patterns(raised, ByType({memref.StoreOp: _raise_store}))
    return raised
