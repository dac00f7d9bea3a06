"""The prototypes in dialects/ and passes/ compute what they say."""

from pathlib import Path

import numpy as np

import teal_xdsl as teal
from tests.backend.harness import Program
from tests.support.shell import run

ROOT = Path(__file__).parents[2]


def compiled(prototype, name, text):
    return Program(
        run("teal-opt", "--load", ROOT / prototype, "-p", f"{name},teal-to-affine", stdin=text).out
    )


def test_a_stencil_sums_weighted_neighbours_with_zeros_outside():
    text = """func.func @f(%x: tensor<?x?xf64>) -> tensor<?x?xf64> {
      %y = grid.stencil %x offsets [[0, 0], [-1, 0], [1, 2]] weights [-4.0, 1.0, 0.5]
        : tensor<?x?xf64> -> tensor<?x?xf64>
      func.return %y : tensor<?x?xf64>
    }"""
    x, y = np.random.default_rng(0).random((5, 19)), np.empty((5, 19))
    assert compiled("dialects/stencil.py", "grid-to-teal", text).f(y, x) == 0
    padded = np.pad(x, 2)
    np.testing.assert_allclose(y, -4 * x + padded[1:-3, 2:-2] + 0.5 * padded[3:-1, 4:])


def test_a_reciprocal_changes_no_bit_of_the_answer():
    text = run("tealc", "-emit=mlir", "--name", "f", "-", stdin="y(i) = x(i) / 8 / 3").out
    x = np.concatenate([np.random.default_rng(0).normal(size=50), [np.inf, -0.0, 3e-322]])
    y = np.empty_like(x)
    assert compiled("passes/reciprocal.py", "use-reciprocals", text).f(y, x) == 0
    assert y.tobytes() == (x / 8 / 3).tobytes()


def test_the_laplacian_runs_from_its_file(scratch):
    np.save("x.npy", x := np.random.default_rng(0).random((6, 11)))
    options = "--load", ROOT / "dialects/stencil.py", "--before", "teal-plan:grid-to-teal"
    run("teal", "run", ROOT / "dialects/laplacian.mlir", "arg0=x.npy", "-o", "y.npy", *options)
    p = np.pad(x, 1)
    np.testing.assert_allclose(
        np.load("y.npy"), p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * x
    )


def test_merged_magnitudes_change_no_bit_of_the_answer():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    a[:3] = -0.0, -np.inf, -3e-322
    source = "y(i) = abs(a(i)) * abs(b(i))"
    kernel = teal.compile(
        source, schedule="none", load=ROOT / "passes/magnitudes.mlir", before={"teal-plan": "magnitudes"}
    )
    assert kernel(a=a, b=b).tobytes() == (abs(a) * abs(b)).tobytes()
    assert kernel.emit("mlir-scf", a=a, b=b).count("math.absf") == 1
