"""Replace each tile of loops marked `tensorize` by a call of the intrinsic that computes the same.

    for ki (8) { for ji (2) { C[i, ki] += A[i, ji] * B[ki, ji] } }
    becomes   C[i, ko:ko+8] += dot(A[i, jo:jo+2], B[ko:ko+8, jo:jo+2])

Partial tiles keep their loops, in a copy of the nest. So does every tile where the processor lacks the
instruction.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, VectorType
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.core.schedule import Step
from teal_xdsl.core.target import Target
from teal_xdsl.dialects import loop
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.errors import TealError, suggestion
from teal_xdsl.ir import updates
from teal_xdsl.ir.analysis import ancestors, is_defined_in
from teal_xdsl.ir.builder import Builder, enclosing_function
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.text import parse_module
from teal_xdsl.passes.vector.tensorize.catalog import SHIPPED, tile_of
from teal_xdsl.passes.vector.tensorize.matching import Match, match_tile


@dataclass
class TileToIntrinsic(RewritePattern):
    target: Target
    intrinsics: dict[str, Intrinsic]

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: loop.ForOp, rewriter: PatternRewriter) -> None:
        if not isinstance(name := Mark.TENSORIZE.take(op), StringAttr):
            return
        step = Step("tensorize", (op.label.data, name.data))
        if name.data not in self.intrinsics:
            advice = suggestion(name.data, self.intrinsics, f"there are {', '.join(self.intrinsics)}")
            raise step.error(f"no intrinsic has that name{advice}")
        intrinsic = self.intrinsics[name.data]
        match = match_tile(op, tile_of(intrinsic), step)
        if all(map(self.target.has, intrinsic.features)):
            build = Builder(rewriter)
            _set_partial_tiles_apart(build, match, step)
            _call_intrinsic(build, match, _define(op, intrinsic))
            rewriter.erase(op)


def _set_partial_tiles_apart(build: Builder, match: Match, step: Step) -> None:
    """Copy the loops around the tile, rather than test inside them, so that they can still be unrolled."""
    first = match.loops[0]
    around = [each for each in ancestors(first) if isinstance(each, loop.ForOp)]
    steppers = [each for each in around if any(each.counter is tile.start for tile in match.loops)]
    if len(steppers) != len(match.loops):
        raise step.error("each of its loops must be the inner part of a split, with a dense range")
    root = first
    while isinstance(parent := root.parent_op(), loop.ForOp) and all(
        op is root or op.results for op in parent.body.ops
    ):
        root = parent
    for stepper in steppers:
        nest = root if root.is_ancestor(stepper) else stepper
        with build.at(InsertPoint.before(stepper)):
            whole = build.div(build.max(build.sub(stepper.stop, stepper.start), 0), stepper.step)
            end = build.add(stepper.start, build.mul(whole, stepper.step))
        copies: dict[SSAValue, SSAValue] = {}
        with build.at(InsertPoint.after(nest)):
            rest = build.insert(nest.clone(copies))
        for each in rest.walk():
            Mark.UNROLL.take(each)
            if isinstance(each, loop.ForOp) and each.counter is copies[stepper.counter]:
                each.operands = [copies.get(end, end), each.stop]
        stepper.operands = [stepper.start, end]


def _call_intrinsic(build: Builder, match: Match, function: func.FuncOp) -> None:
    first, kind, target = match.loops[0], match.update.kind.data, match.target
    arguments = [operand.load(build) for operand in match.operands]
    result = VectorType(match.update.value.type, [len(target.offsets)])
    types = function.function_type
    if list(types.inputs) != [each.type for each in arguments] or list(types.outputs) != [result]:
        expected = f"({', '.join(str(each.type) for each in arguments)}) -> {result}"
        raise TealError(
            f"intrinsic {function.sym_name.data}: expected a function of type {expected}, but found {types}"
        )
    value = build.value(func.CallOp(function.sym_name.data, arguments, [result]))
    # While the loops around leave the target's tile where it is, it stays in registers.
    outermost = first
    while kind != "assign" and isinstance(parent := outermost.parent_op(), loop.ForOp):
        if any(is_defined_in(each, parent) for each in target.sources):
            break
        outermost = parent
    if outermost is not first:
        with build.at(InsertPoint.before(outermost)):
            cell = build.variable(updates.identity(build, kind, result), "tile")
        build.insert(loop.UpdateOp(kind, cell, [], value))
        build.point = InsertPoint.after(outermost)
        value = build.load(cell)
    target.update(build, kind, value)


def _define(user: loop.ForOp, intrinsic: Intrinsic) -> func.FuncOp:
    module = enclosing_function(user).parent_block()
    assert module is not None
    defined = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
    if intrinsic.name not in defined:
        for op in list(parse_module(intrinsic.replacement, f"<intrinsic {intrinsic.name}>").ops):
            if isinstance(op, func.FuncOp) and defined.setdefault(op.sym_name.data, op) is op:
                op.detach()
                module.add_op(op)
    if intrinsic.name not in defined:
        raise TealError(f"intrinsic {intrinsic.name}: expected its replacement to define @{intrinsic.name}")
    return defined[intrinsic.name]


@dataclass(frozen=True)
class TensorizeLoops(ModulePass):
    name = "loop-tensorize"
    cpu: str = "native"
    intrinsics: tuple[Intrinsic, ...] = ()
    """Those of plug-ins."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        known = {each.name: each for each in (*SHIPPED, *self.intrinsics)}
        apply_patterns(op, TileToIntrinsic(target_for(self.cpu), known))
