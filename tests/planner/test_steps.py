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
