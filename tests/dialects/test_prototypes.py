"""The prototypes in dialects/ and passes/ compute what they say."""

from pathlib import Path

import numpy as np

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
