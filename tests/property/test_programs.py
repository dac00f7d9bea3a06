"""Any program, in any formats and under any plan, gives NumPy's answer."""

import re
from contextlib import contextmanager

import pytest
from hypothesis import assume, note

import teal_xdsl as teal
from tests.property.budget import examples
from tests.property.plans import BoundCase, can_run, draw_schedule, draw_statistics, verified_object_code
from tests.property.programs import draw_case
from tests.property.tensors import chance

pytestmark = pytest.mark.filterwarnings("ignore::teal_xdsl.TealWarning")


def noted_case(random):
    note(case := draw_case(random))
    return case


def is_named(step, message):
    """By its kind and its first argument; the message may leave out the nest or a number."""
    return re.split("[,)]", step.partition(": ")[2])[0] in message


@contextmanager
def within_reach():
    """Made-up sizes can ask for more work than the compiler agrees to start."""
    try:
        yield
    except teal.TealError as error:
        assume("would never finish" not in str(error))
        raise


@examples(24)
def test_a_program_agrees_with_numpy(random):
    case = noted_case(random)
    case.check(teal.evaluate(case.source, **case.operands))


@examples(5)
def test_plain_loops_and_the_plan_give_the_same_answer(random):
    case = noted_case(random)
    for schedule in ("none", None):
        case.check(teal.compile(case.source, schedule=schedule)(**case.operands))


@examples(8)
def test_a_gpu_agrees_with_numpy(random):
    case = noted_case(random)
    case.check(teal.compile(case.source, device="cuda-emulated")(**case.operands))


@pytest.mark.upstream
@examples(3)
def test_the_upstream_back_end_agrees_with_numpy(random):
    case = noted_case(random)
    case.check(teal.compile(case.source, backend="mlir")(**case.operands))


@examples(14)
def test_a_schedule_keeps_the_answer_or_names_the_step_that_it_refuses(random):
    case = noted_case(random)
    steps = draw_schedule(random, teal.compile(case.source).explain(**case.operands)).split("; ")
    while True:
        note(schedule := "; ".join(steps))
        try:
            found = teal.compile(case.source, schedule=schedule)(**case.operands)
        except teal.TealError as error:
            refused = [step for step in steps if step and is_named(step, str(error))]
            assert refused, f"the error names none of the steps: {error}"
            steps.remove(refused[-1])
        else:
            return case.check(found)


@examples(12)
def test_a_plan_for_other_data_and_machines_verifies_and_keeps_the_answer(random):
    case = noted_case(random)
    bound = BoundCase(case)
    statistics = {} if chance(random, 20) else draw_statistics(random, bound.operands)
    cpu, threads = random.choice(["native", "haswell", "znver3", "x86-64"]), not chance(random, 25)
    note(f"{statistics=}, {cpu=}, {threads=}")
    with within_reach():
        code = verified_object_code(bound.compilation(statistics=statistics, cpu=cpu, threads=threads))
    if can_run(cpu):
        case.check(bound.run(bound.load(code)))


@examples(8)
def test_the_schedule_that_explain_prints_gives_the_same_code(random):
    bound = BoundCase(noted_case(random))
    note(statistics := draw_statistics(random, bound.operands))
    planned = bound.compilation(statistics=statistics)
    note(explanation := planned.explain())
    label, _, schedule = explanation.splitlines()[-1].partition(":")
    assert label == "schedule"
    pasted = bound.compilation(statistics=statistics, schedule=schedule)
    with within_reach():
        assert pasted.emit("mlir-affine") == planned.emit("mlir-affine")
