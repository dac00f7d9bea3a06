"""Move what is the same in every iteration out of affine loops.

    for j = 0 to n { y[j] = a * b * x[i] }
    becomes   t = a * b;  if n > 0 { u = t * x[i];  for j = 0 to n { y[j] = u } }

A load or an integer division may fault, so it moves under a test, unless the loop is known to run.
"""

from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from teal_xdsl.dialects import affine
from teal_xdsl.ir.analysis import is_defined_in
from teal_xdsl.ir.builder import Builder
from teal_xdsl.ir.rewriting import ByType, apply_patterns
from teal_xdsl.passes.affine import loops
from teal_xdsl.passes.affine.dependence import Facts, meeting
from teal_xdsl.passes.affine.formulas import starts, stops
from teal_xdsl.passes.affine.memory import access_of, accesses_in, only_computes

_DIVISIONS = {f"arith.{name}{sign}i" for name in ("div", "rem", "ceildiv", "floordiv") for sign in "su"}


def _cannot_fault(op: Operation) -> bool:
    return only_computes(op) and op.name not in _DIVISIONS


def _invariants(loop: affine.ForOp, can_move: Callable[[Operation], bool]) -> list[Operation]:
    found: list[Operation] = []
    for op in loops.body_of(loop):
        if all(value.owner in found or not is_defined_in(value, loop) for value in op.operands) and can_move(
            op
        ):
            found.append(op)
    return found


def _move(build: Builder, ops: list[Operation]) -> None:
    for op in ops:
        op.detach()
        build.insert(op)


@dataclass(frozen=True)
class MoveInvariants(loops.AffinePass):
    name = "affine-loop-invariant-code-motion"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, ByType({affine.ForOp: self.hoist}), inner_first=True)

    def hoist(self, loop: affine.ForOp, rewriter: PatternRewriter) -> None:
        build, facts = Builder(rewriter), Facts()
        _move(build, _invariants(loop, _cannot_fault))
        if not (risky := _invariants(loop, lambda op: only_computes(op) or self.reads_the_same(op, loop))):
            return
        facts.assume_reached(loop)
        gaps = [stop - start - 1 for start in starts(loop) for stop in stops(loop)]
        doubtful = [gap for gap in gaps if facts.allow(nonnegatives=[facts.formula(gap) * -1 - 1])]
        if not doubtful:
            return _move(build, risky)

        def guarded() -> loops.Values:
            def body(counter: SSAValue, carried: loops.Values) -> loops.Values:
                return loops.move_body(build, loop, [counter, *carried])

            _move(build, risky)
            bounds = starts(loop), stops(loop), loops.step_of(loop)
            return loops.build_for(build, loops.counter_of(loop).name_hint, bounds, loop.inits, body)

        otherwise = [lambda: loop.inits] if loop.inits else []
        rewriter.replace(loop, [], loops.build_if(build, doubtful, loop.inits, guarded, *otherwise))

    def reads_the_same(self, op: Operation, loop: affine.ForOp) -> bool:
        if not (load := access_of(op)) or load.is_write:
            return False
        for other in accesses_in(loop):
            if found := meeting(other, load, loop):
                self.decline(op, f"it stays in {loops.name_of(loop)}: {found}")
                return False
        return True
