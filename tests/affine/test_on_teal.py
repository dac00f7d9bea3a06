"""The affine passes, `cse` and `canonicalize` on the IR that TEAL itself makes."""

import numpy as np
import pytest

import teal_xdsl as teal
from tests.affine.kernels import transform
from tests.linalg.running import run_ir

pytestmark = pytest.mark.usefixtures("scratch")

A, B = np.random.default_rng(0).random((2, 13, 13))
PRODUCT = "T(i,j) = A(i,j) + B(i,j); U(i,j) = T(i,j) * A(i,j); C(i,k) = U(i,j) * B(j,k)"


def plain(program):
    return teal.compile(program, schedule="none").emit("mlir-affine", A=A, B=B)


@pytest.mark.parametrize(
    ("pipeline", "word", "count"),
    [
        ("affine-loop-fusion", "affine.for", 4),
        ("affine-loop-tile{tile-sizes=8,4}", "step 8", 3),
        ("affine-loop-unroll{unroll-factor=4}", "math.fma", 5),
        ("affine-loop-fusion,affine-loop-tile{tile-size=8},affine-super-vectorize,cse", "vector.store", 3),
    ],
)
def test_every_nest_of_an_unscheduled_program_is_transformed(pipeline, word, count):
    changed = transform(plain(PRODUCT), pipeline)
    assert changed.count(word) == count
    np.testing.assert_allclose(run_ir(changed, A=A, B=B), ((A + B) * A) @ B)


def test_an_accumulator_in_memory_is_vectorized_as_a_reduction():
    changed = transform(plain("s = A(i,j) * B(i,j)"), "affine-super-vectorize{vectorize-reductions=true}")
    assert "vector.reduction" in changed
    np.testing.assert_allclose(run_ir(changed, A=A, B=B), (A * B).sum())


def test_cse_works_across_blocks():
    text = plain(PRODUCT)
    assert transform(text, "cse").count("arith.sitofp") == 1 < text.count("arith.sitofp")


@pytest.mark.parametrize("stage", ["mlir", "mlir-affine"])
def test_cse_and_canonicalize_keep_the_answer_of_a_sparse_program(stage):
    program = """S: csr
        S(i,k) = A(i,j) * A(j,k) + A(i,k)
        y(i) = sum(j, S(i,j) * B(i,j)) + max(j, B(i,j)) - max(j, B(j,i))"""
    sparse = A * (A > 0.7)
    text = teal.compile(program).emit(stage, A=teal.tensor(sparse, "csr"), B=B)
    expected = ((sparse @ sparse + sparse) * B).sum(1) + B.max(1) - B.max(0)
    np.testing.assert_allclose(run_ir(transform(text, "cse,canonicalize,cse"), A=sparse, B=B), expected)
