"""The planner's stages, in order: formats, sharing, inlining, algebra and temporaries, loops and steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count

from teal_xdsl.core.schedule import Schedule, Step
from teal_xdsl.core.statistics import Statistics
from teal_xdsl.core.terms import Program, Statement, Term, Variable
from teal_xdsl.planner.cancellation import spell_out_checks
from teal_xdsl.planner.estimates import Estimates
from teal_xdsl.planner.finishing import Finisher
from teal_xdsl.planner.fusion import fuse_rows
from teal_xdsl.planner.inlining import inline_where_cheaper, share_reductions, without_dead
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.naming import canonical, with_variables
from teal_xdsl.planner.nests import Nest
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
    planner, last = StatementPlanner(estimates, index_bits), program.statements[-1].target.name
    user_steps: dict[str, list[Step]] = {}
    targets = [statement.target.name for statement in program.statements]
    # An operand x that is assigned has the nests x', x'', ...; its plain name means the last of them.
    nest_called = {name.partition("'")[0]: name for name in targets} | {name: name for name in targets}
    for step in schedule.steps:
        name = nest_called.get(step.nest, step.nest) if step.nest else last
        user_steps.setdefault(name, []).append(replace(step, nest=None))
    has_bare_steps = any(step.nest is None for step in schedule.steps)

    statements = with_formats(
        without_dead(program.statements, program.results), program, planner, schedule.is_plain
    )
    scheduled = targets if schedule.is_plain else user_steps
    statements = split_wide(statements, planner, scheduled)
    as_written = [
        each for each in statements if schedule.is_plain or (has_bare_steps and each.target.name == last)
    ]
    named = {
        *user_steps,
        *(name for step in schedule.steps for name in machine.steps.kind_of(step).tensors(step)),
    }
    kept = {*program.results, *(each.target for each in statements if each.target.name in named)}
    statements = share_reductions(statements, planner, as_written)
    statements = inline_where_cheaper(statements, planner, kept, as_written)
    single: list[Statement] = []
    for statement in statements:
        if statement in as_written:
            single.append(
                replace(
                    statement,
                    body=count_unstored(
                        statement.body, estimates.support, only_if_needed=not schedule.is_plain
                    ),
                )
            )
        else:
            single += planner.plan(statement).statements

    names = {
        each.name for each in (*program.operands, *(statement.target for statement in program.statements))
    }
    finisher = Finisher(planner, machine, schedule.is_plain, dict(user_steps), names)
    for statement in _with_names(single, names, planner):
        refuse_if_too_wide(statement)
        finisher.add(statement)
    for name, (step, *_) in finisher.user_steps.items():
        known = ", ".join(nest.statement.target.name for nest in finisher.nests)
        raise replace(step, nest=name).error(f"no loop nest computes {name}; the nests are {known}")
    nests = (
        finisher.nests
        if schedule.is_plain
        else fuse_rows(finisher.nests, program.results, estimates, machine, set(user_steps))
    )

    steps = [
        replace(
            step,
            nest=None
            if has_bare_steps and nest.statement.target.name == last
            else nest.statement.target.name,
        )
        for nest in nests
        for step in nest.statement.steps or ()
    ]
    statements = [replace(nest.statement, body=spell_out_checks(nest.statement.body)) for nest in nests]
    planned = replace(program, statements=tuple(statements))
    return Plan(planned, tuple(nests), estimates, schedule if schedule.is_plain else Schedule(tuple(steps)))


def with_formats(
    statements: list[Statement], program: Program, planner: StatementPlanner, is_plain: bool
) -> list[Statement]:
    """Choose the format of each intermediate, and estimate what every target will hold."""
    replacements: dict[Variable, Variable] = {}
    chosen: list[Statement] = []
    for statement in statements:
        statement = replace(statement, body=with_variables(statement.body, replacements))
        if is_plain or statement.keeps_format or statement.target in program.results:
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
        if target.name.startswith(UNNAMED):
            if (key := (canonical(body, statement.indices), (target.type, target.shape))) in computed:
                replacements[target] = computed[key]
                continue
            name = next(f"T{number}" for number in numbers if f"T{number}" not in names)
            names.add(name)
            target = replacements[statement.target] = computed[key] = replace(target, name=name)
        named.append(replace(statement, target=target, body=body))
        planner.learn(named[-1])
    return named
