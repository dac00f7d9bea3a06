"""Rewrite a function as the planner decides: one `teal.compute` for each loop nest, with its steps.

    y(i) = sum(j, k, A(i,j) * B(j,k) * x(k))
    becomes   T1(j) = sum(k, B(j,k) * x(k)) {steps = "parallelize(j)"};  y(i) = sum(j, A(i,j) * T1(j)) {...}

The function's attributes `teal.statistics` and `teal.schedule` hold what is known of the operands, and the
user's steps. A function whose statements have steps is planned already.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr, UnitAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.utils.hints import isa

from teal_xdsl.backend.targets import target_for
from teal_xdsl.core.intrinsic import Intrinsic
from teal_xdsl.core.schedule import parse_schedule
from teal_xdsl.core.signature import SIGNATURE_ATTRIBUTE, Signature
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.terms import Access, Program
from teal_xdsl.dialects import teal
from teal_xdsl.dialects.marks import Mark
from teal_xdsl.ir.analysis import error_at, find
from teal_xdsl.ir.from_terms import (
    INDEX_WIDTH_ATTRIBUTE,
    SCHEDULE_ATTRIBUTE,
    STATISTICS_ATTRIBUTE,
    write_program,
)
from teal_xdsl.ir.hosting import BRIEF
from teal_xdsl.ir.rewriting import apply_patterns
from teal_xdsl.ir.statistics import statistics_of
from teal_xdsl.ir.to_terms import read_program
from teal_xdsl.passes.scheduling.steps import STEPS
from teal_xdsl.passes.vector.tensorize.catalog import usable_tiles
from teal_xdsl.planner.estimates import Junction, leaves
from teal_xdsl.planner.explain import describe
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.nests import Nest
from teal_xdsl.planner.plan import Plan, make_plan

MOST_WORK = 1e16
"""Months on any machine. A call that is estimated to need more is refused rather than left to hang."""
BRIEF_WORK = 1e8
"""About a tenth of a second. Nests that take less need not look out for an interrupt."""
MOST_ENTRIES = 2e11
"""Counting so many would take long, only to find that no memory holds them."""


@dataclass(frozen=True)
class PlanProgram(ModulePass):
    name = "teal-plan"
    cpu: str = "native"
    threads: bool = False
    schedule: str | None = None
    """In place of the function's own."""
    intrinsics: tuple[Intrinsic, ...] = ()
    """Those of plug-ins."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        apply_patterns(op, FollowPlan(self), top_level_only=True)

    def plan(self, function: func.FuncOp) -> tuple[Plan, Signature]:
        program, signature = read_program(function)
        own, width = (
            function.attributes.get(SCHEDULE_ATTRIBUTE),
            function.attributes.get(INDEX_WIDTH_ATTRIBUTE),
        )
        schedule = parse_schedule(self.schedule or (own.data if isinstance(own, StringAttr) else None))
        index_bits = 64 if isa(width, IntegerAttr) and width.value.data == 64 else 32
        statistics = _statistics_of(function, program)
        return make_plan(program, statistics, schedule, self.machine(), index_bits), signature

    def machine(self) -> Machine:
        target = target_for(self.cpu)
        return Machine(target, STEPS, self.threads, partial(usable_tiles, self.intrinsics, target))


@dataclass
class FollowPlan(RewritePattern):
    options: PlanProgram

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.FuncOp, rewriter: PatternRewriter) -> None:
        statements = find(op, teal.StatementOp)
        if not statements or any(Mark.STEPS.on(each) for each in statements):
            return
        plan, signature = self.options.plan(op)
        for nest in plan.nests if STATISTICS_ATTRIBUTE in op.attributes else ():
            if nest.loops.work > MOST_WORK or _certain_entries(nest, plan) > MOST_ENTRIES:
                name = nest.statement.target.name
                raise error_at(
                    op,
                    f"computing {name} would never finish, or not fit in memory: "
                    f"it takes about {nest.loops.work:.0e} steps",
                )
        if STATISTICS_ATTRIBUTE in op.attributes and sum(nest.loops.work for nest in plan.nests) < BRIEF_WORK:
            op.attributes[BRIEF] = UnitAttr()
        write_program(op, plan.program, signature.given_axes, plan.estimates.fixed)
        for used in (SCHEDULE_ATTRIBUTE, INDEX_WIDTH_ATTRIBUTE):
            op.attributes.pop(used, None)
        op.attributes.setdefault(SIGNATURE_ATTRIBUTE, StringAttr(signature.to_text()))
        rewriter.notify_op_modified(op)


def _certain_entries(nest: Nest, plan: Plan) -> float:
    """How many coordinates of a sparse target are tried whatever its operands store, as on a diagonal."""
    pattern, indices = nest.loops.scope.pattern, frozenset(nest.statement.indices)
    parts = pattern.parts if isinstance(pattern, Junction) and pattern.is_union else (pattern,)
    certain = [part for part in parts if not any(isinstance(leaf, Access) for leaf in leaves(part))]
    is_sparse = nest.statement.target.type.is_sparse
    return max((plan.estimates.survivors(part, indices) for part in certain if is_sparse), default=0)


def _statistics_of(function: func.FuncOp, program: Program) -> dict[str, Statistics]:
    known = statistics_of(function)
    for operand in program.operands:
        entry, type = known.get(operand.name), operand.type
        levels = len(type.format.levels) if type.is_sparse else 0
        if entry and (
            len(entry.shape) not in (type.order, type.order or type.dtype.is_integer)
            or len(entry.positions) < levels
            or len(entry.skew) not in (0, type.order)
            or not all(each in range(type.order) for each in entry.fixed)
        ):
            raise error_at(
                function, f"the attribute {STATISTICS_ATTRIBUTE} does not fit the operand {operand.name}"
            )
    return known


def explain(
    module: ModuleOp, *, cpu: str = "native", threads: bool = True, intrinsics: Sequence[Intrinsic] = ()
) -> str:
    planner = PlanProgram(cpu, threads, intrinsics=tuple(intrinsics))
    return "\n".join(describe(planner.plan(each)[0]) for each in find(module, func.FuncOp))
