"""The planner's stages, in order: formats, sharing, inlining, algebra and temporaries, loops and steps."""

from collections.abc import Container, Mapping, Set
from dataclasses import dataclass, replace
from itertools import count

from teal_xdsl.core.draft import Draft
from teal_xdsl.core.recurrences import legal_recurrence
from teal_xdsl.core.schedule import Schedule, Step
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.terms import (
    Program,
    Statement,
    Term,
    Variable,
    statements_in,
    with_statements,
    with_variables,
)
from teal_xdsl.planner.blocks import BlockPlanner
from teal_xdsl.planner.cancellation import spell_out_checks
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.extremes import with_packed_ranks
from teal_xdsl.planner.finishing import Finisher
from teal_xdsl.planner.fusion import RowFuser
from teal_xdsl.planner.inlining import inline_where_cheaper, share_reductions
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.mapping import DeviceFinisher
from teal_xdsl.planner.naming import canonical
from teal_xdsl.planner.nests import Nest
from teal_xdsl.planner.reassembly import with_search
from teal_xdsl.planner.temporaries import UNNAMED, StatementPlanner
from teal_xdsl.planner.unstored import count_unstored
from teal_xdsl.planner.widths import refuse_if_too_wide, split_wide


@dataclass(frozen=True)
class Plan:
    program: Program
    """One statement for each nest, with its steps."""
    nests: tuple[Nest, ...]
    estimates: Estimates
    schedule: Schedule
    """Given back to the planner, it yields this plan again."""


def make_plan(
    program: Program,
    statistics: Mapping[str, Statistics],
    schedule: Schedule,
    machine: Machine,
    index_bits: int = 32,
) -> Plan:
    estimates = Estimates(program.operands, statistics, machine.target)
    for requirement in 2 * [each for each in program.requirements if each.is_equality]:
        estimates.assume_equal(requirement.left, requirement.right)
    names = Draft(index_bits, {each.name for each in program.variables})
    program = replace(
        program, lines=with_statements(program.lines, lambda each: legal_recurrence(each, names.fresh))
    )
    if not (schedule.is_plain or machine.target.is_device):
        computed = {each.target for each in program.statements}
        lines = with_statements(program.lines, lambda each: with_search(each, computed, names.fresh))
        lines = with_statements(lines, lambda each: [with_packed_ranks(each, estimates)])
        program = replace(program, lines=lines)
    variables = program.variables
    named = {name for step in schedule.steps for name in machine.steps.kind_of(step).tensors(step)}
    planner = StatementPlanner(estimates, index_bits, any(each.type.is_sparse for each in variables), named)
    user_steps, last = _steps_by_nest(program, schedule), program.statements[-1].target.name
    kind = DeviceFinisher if machine.target.is_device else Finisher
    finisher = kind(planner, machine, schedule.is_plain, dict(user_steps), {each.name for each in variables})
    bare = last if any(step.nest is None for step in schedule.steps) else None
    runs = _RunPlanner(finisher, schedule, user_steps, bare)
    lines = BlockPlanner(estimates, runs.plan, finisher).lines(program.lines, program.results)
    for name, (step, *_) in finisher.user_steps.items():
        known = ", ".join(nest.statement.target.name for nest in finisher.nests)
        raise replace(step, nest=name).error(f"no loop nest computes {name}; the nests are {known}")

    by_target = {nest.statement.target: nest for nest in finisher.nests}
    if not (schedule.is_plain or machine.target.is_device):
        lines = RowFuser(by_target, estimates, machine, set(user_steps)).lines(lines, program.results)
    statements = list(statements_in(lines))
    nests = tuple(
        replace(by_target[each.target], statement=each) for each in statements if each.target in by_target
    )
    steps = tuple(
        replace(step, nest=None if each.target.name == bare else each.target.name)
        for each in statements
        for step in each.steps or ()
    )
    lines = with_statements(lines, lambda each: [replace(each, body=spell_out_checks(each.body))])
    return Plan(
        replace(program, lines=lines), nests, estimates, schedule if schedule.is_plain else Schedule(steps)
    )


def _steps_by_nest(program: Program, schedule: Schedule) -> dict[str, list[Step]]:
    targets = [statement.target.name for statement in program.statements]
    # An operand x that is assigned has the nests x', x'', ...; its plain name means the last of them.
    nest_called = {name.partition("'")[0]: name for name in targets} | {name: name for name in targets}
    steps: dict[str, list[Step]] = {}
    for step in schedule.steps:
        name = nest_called.get(step.nest, step.nest) if step.nest else targets[-1]
        steps.setdefault(name, []).append(replace(step, nest=None))
    return steps


@dataclass
class _RunPlanner:
    """Plans statements that have no block between them."""

    finisher: Finisher
    schedule: Schedule
    user_steps: Mapping[str, list[Step]]
    bare: str | None
    """The nest that the user's steps mean where they name none."""

    def plan(self, statements: list[Statement], results: Set[Variable]) -> list[Statement]:
        finisher, planner, is_plain = self.finisher, self.finisher.planner, self.schedule.is_plain
        results = results | {each.start for each in statements if each.start}
        statements = with_formats(statements, results, planner, is_plain)
        scheduled = {each.target.name for each in statements} if is_plain else self.user_steps
        statements = split_wide(statements, planner, scheduled)
        as_written = {each for each in statements if is_plain or each.target.name == self.bare}
        fixed = as_written | {each for each in statements if each.start or each.sweeps}
        named = {*self.user_steps, *planner.named}
        kept = {*results, *(each.target for each in statements if each.target.name in named)}
        statements = inline_where_cheaper(share_reductions(statements, planner, fixed), planner, kept, fixed)
        single: list[Statement] = []
        for statement in statements:
            if statement in as_written:
                body = count_unstored(statement.body, planner.estimates.support, only_if_needed=not is_plain)
                single.append(replace(statement, body=body))
            else:
                single += planner.plan(statement).statements
        done = len(finisher.nests)
        for statement in _with_names(single, finisher.names, planner):
            refuse_if_too_wide(statement)
            finisher.add(statement)
        return [nest.statement for nest in finisher.nests[done:]]


def with_formats(
    statements: list[Statement], results: Container[Variable], planner: StatementPlanner, is_plain: bool
) -> list[Statement]:
    """Choose the format of each intermediate, and estimate what every target will hold."""
    replacements: dict[Variable, Variable] = {}
    chosen: list[Statement] = []
    for statement in statements:
        statement = replace(statement, body=with_variables(statement.body, replacements))
        if is_plain or statement.keeps_format or statement.target in results:
            planner.learn(statement)
        else:
            stored = planner.stored(statement.target.name, statement.indices, statement.body)
            replacements[statement.target] = stored.target
            statement = replace(statement, target=stored.target)
        chosen.append(statement)
    return chosen


def _with_names(statements: list[Statement], names: set[str], planner: StatementPlanner) -> list[Statement]:
    """Call the planner's temporaries T1, T2, ..., and compute equal ones just once."""
    replacements: dict[Variable, Variable] = {}
    computed: dict[tuple[Term, object], Variable] = {}
    named: list[Statement] = []
    numbers = count(1)
    for statement in dict.fromkeys(statements):
        target, body = statement.target, with_variables(statement.body, replacements)
        start = statement.start and replacements.get(statement.start, statement.start)
        if target.name.startswith(UNNAMED):
            if (key := (canonical(body, statement.indices), (target.type, target.shape, start))) in computed:
                replacements[target] = computed[key]
                continue
            name = next(f"T{number}" for number in numbers if f"T{number}" not in names)
            names.add(name)
            target = replacements[statement.target] = computed[key] = replace(target, name=name)
        named.append(replace(statement, target=target, body=body, start=start))
        planner.learn(named[-1])
    return named
