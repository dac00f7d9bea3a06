"""Reading and building affine loops, and what the passes over them have in common."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.dialects import affine
from teal_xdsl.errors import TealError
from teal_xdsl.ir.analysis import location_of
from teal_xdsl.ir.builder import INDEX, Builder
from teal_xdsl.passes.affine.formulas import as_map, as_set

Values = Sequence[SSAValue]


@dataclass(frozen=True)
class AffinePass(ModulePass):
    explain: bool = False
    """Say on standard error why a loop is left alone."""

    def decline(self, op: Operation, reason: str) -> None:
        if self.explain:
            print(f"{location_of(op) or op.name}: remark: {self.name}: {reason}", file=sys.stderr)

    def expect_range(self, option: str, value: int, least: int, greatest: int) -> None:
        if not least <= value <= greatest:
            raise TealError(f"{self.name}: expected {option} from {least} to {greatest}, but found {value}")


def counter_of(op: affine.ForOp) -> SSAValue:
    return op.body.block.args[0]


def step_of(op: affine.ForOp) -> int:
    return op.step.value.data


def name_of(op: affine.ForOp) -> str:
    return f"loop %{name}" if (name := counter_of(op).name_hint) else "the loop"


def body_of(op: affine.ForOp) -> list[Operation]:
    """Without the terminator."""
    return list(op.body.block.ops)[:-1]


def yielded_by(op: affine.ForOp) -> Values:
    return list(op.body.block.ops)[-1].operands


def move_body(build: Builder, op: affine.ForOp, arguments: Values) -> Values:
    """Move a loop's body to the builder's place. Gives what it yields."""
    end = list(op.body.block.ops)[-1]
    build.inline(op.body.block, arguments)
    yielded = list(end.operands)
    build.erase(end)
    return yielded


def build_for(
    build: Builder,
    name: str | None,
    bounds: tuple[Sequence[AffineExpr], Sequence[AffineExpr], int],
    initial: Values,
    body: Callable[[SSAValue, Values], Values],
) -> Values:
    """`bounds` are the starts, the stops and the step. `body` takes the counter and the carried values."""
    (low, start), (high, stop), types = as_map(bounds[0]), as_map(bounds[1]), [each.type for each in initial]
    region = Region(Block(arg_types=[INDEX, *types]))
    op = affine.ForOp.from_region(low, high, initial, types, start, stop, region, bounds[2])
    with build.inside(op) as (counter, *carried):
        counter.name_hint = name
        build.insert(affine.YieldOp.get(*body(counter, carried)))
    return op.results


def build_if(
    build: Builder,
    nonnegatives: Sequence[AffineExpr],
    like: Values,
    *sides: Callable[[], Values],
) -> Values:
    """One side or two, each of which gives values of the types of `like`."""
    regions = [Region(Block()) for _ in sides]
    op = build.insert(affine.IfOp(*as_set(nonnegatives), [each.type for each in like], *regions))
    for region, side in zip(regions, sides, strict=True):
        with build.at(InsertPoint.at_end(region.block)):
            build.insert(affine.YieldOp.get(*side()))
    return op.results
