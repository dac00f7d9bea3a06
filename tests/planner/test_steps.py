"""Steps written by hand, on loops where the planner would not put them."""

import numpy as np
import pytest

import teal_xdsl as teal

rng = np.random.default_rng(0)


@pytest.mark.parametrize("format", ["csf", "dss"])
def test_prefetching_two_loops_above_the_values_keeps_the_answer(format):
    T, x = rng.integers(0, 3, (9, 3, 4)), np.arange(4)
    kernel = teal.compile("C(i,j) = T(i,j,k) * x(k)", schedule="prefetch(i, 4)")
    np.testing.assert_array_equal(kernel(T=teal.tensor(T, format), x=x), T @ x)


@pytest.mark.parametrize("steps", [None, "split(i, io, ii, 4)"])
def test_the_whole_last_line_of_explain_is_a_schedule(steps):
    A, x = rng.random((9, 3)), rng.random(3)
    plan = teal.compile("y(i) = A(i,j) * x(j)", schedule=steps).explain(A=A, x=x)
    kernel = teal.compile("y(i) = A(i,j) * x(j)", schedule=plan.splitlines()[-1])
    assert kernel.explain(A=A, x=x) == plan


def test_the_name_of_an_updated_operand_means_its_last_nest():
    A, x = rng.random((9, 9)), rng.random(9)
    kernel = teal.compile("x(i) = A(i,j) * x(j); x(i) += A(i,j) * x(j)", schedule="x: split(i, io, ii, 4)")
    assert "x'': split(i, io, ii, 4)" in kernel.explain(A=A, x=x)
    np.testing.assert_allclose(kernel(A=A, x=x), A @ x + A @ A @ x)


def test_a_schedule_given_to_evaluate_is_sent_to_compile():
    with pytest.raises(teal.TealError, match="schedule= is an option of compile"):
        teal.evaluate("y(i) = x(i)", x=np.ones(3), schedule="none")
