"""Inputs large enough for threads to start give the same answer on any number of them."""

import numpy as np
import pytest
from hypothesis import note

import teal_xdsl as teal
from tests.property.budget import examples
from tests.property.programs import LARGE, draw_case
from tests.property.tensors import assert_well_formed

pytestmark = pytest.mark.filterwarnings("ignore::teal_xdsl.TealWarning")

KERNELS = {
    "dense": ("y(i) = A(i,j) * x(j)", "csr", lambda A, x: A @ x),
    "dense from repeats": ("y(i) = A(i,j) * x(j)", "coo", lambda A, x: A @ x),
    "dense from blocks": ("y(i) = A(i,j) * x(j)", "bsr(3,2)", lambda A, x: A @ x),
    "dense tiles": ("C(i,j) = A(i,k) * x(k) * A(k,j)", "dense", lambda A, x: (A * x) @ A),
    "scatter": ("y(j) = A(i,j) * x(i)", "csr", lambda A, x: x @ A),
    "scatter of minima": ("y(j) = min(i, A(i,j) * x(i))", "dcsr", lambda A, x: (A.T * x).min(1)),
    "scalar": ("s = x(i) * A(i,j) * x(j)", "dcsr", lambda A, x: x @ A @ x),
    "sparse union": ("C(i,j) = A(i,j) * x(j) + A(j,i)", "csr", lambda A, x: A * x + A.T),
    "sparse product": ("C(i,j) = A(i,k) * x(k) * A(k,j)", "csr", lambda A, x: (A * x) @ A),
    "sparse without rows": ("C: coo; C(i,j) = A(i,j) * x(j)", "dcsr", lambda A, x: A * x),
}


def on_each_thread_count(call):
    before = teal.get_num_threads()
    try:
        for count in (1, 2, 3, 7):
            teal.set_num_threads(count)
            yield call()
    finally:
        teal.set_num_threads(before)


@pytest.mark.parametrize(("source", "format", "expected"), KERNELS.values(), ids=KERNELS)
def test_threads_share_a_skewed_matrix(source, format, expected):
    generator, size = np.random.default_rng(0), 1001
    densities = generator.choice([0, 0.02, 0.2, 1], (size, 1), p=[0.3, 0.3, 0.35, 0.05])
    A = generator.integers(-3, 4, (size, size)) * (generator.random((size, size)) < densities) * 1.0
    x = generator.integers(-3, 4, size) * 1.0
    kernel, operands = teal.compile(source), {"A": teal.tensor(A, format), "x": x}
    assert "parallelize" in kernel.explain(**operands)
    answer = expected(A, x)
    for found in on_each_thread_count(lambda: kernel(**operands)):
        assert np.array_equal(np.asarray(found), answer)
    if isinstance(found, teal.Tensor):
        assert_well_formed(found)


@examples(5)
def test_a_program_on_large_operands_agrees_with_numpy(random):
    note(case := draw_case(random, LARGE))
    for found in on_each_thread_count(lambda: teal.evaluate(case.source, **case.operands)):
        case.check(found)
