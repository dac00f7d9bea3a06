"""Programs that front ends build, with no text."""

import subprocess
import sys

import numpy as np
import pytest

import teal_xdsl as teal
from teal_xdsl.driver.programs import Tree
from teal_xdsl.language import building as build
from teal_xdsl.runtime.execution.dispatch import dispatcher_for

WITHOUT_TEXT = """
import sys, numpy as np, teal_xdsl as teal, teal_xdsl.pytaco as pt
A = teal.tensor(np.eye(3), "csr")
i, j = pt.get_index_vars(2)
B, y = pt.from_array(np.ones((2, 2))), pt.tensor([2], pt.dense)
y[i] = B[i, j] - 2 * B[j, i]
print(teal.einsum("ij,ij", A, A), y.to_array().sum(), "lark" in sys.modules or "xdsl" in sys.modules)
"""


def scaled_by(number):
    product = build.apply("mul", build.access("x", "i"), build.constant(number))
    return teal.Kernel(dispatcher_for(Tree(build.assign(build.access("y", "i"), product))))


def test_cached_trees_need_no_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("TEAL_CACHE_DIR", str(tmp_path))
    for compiles in ("True", "False"):
        run = subprocess.run([sys.executable, "-c", WITHOUT_TEXT], capture_output=True, text=True, check=True)
        assert run.stdout.split() == ["3.0", "-4.0", compiles]


def test_equal_numbers_of_other_kinds_make_other_programs():
    x = np.arange(3)
    assert [scaled_by(number)(x=x).dtype for number in (2, 2.0)] == [np.int64, np.float64]


def test_an_error_in_a_tree_names_the_operand():
    with pytest.raises(teal.TealError, match=r"^<expression>: error: .*\bx\b.*order 2"):
        scaled_by(2)(x=np.eye(2))


def test_a_conversion_leaves_out_a_complex_fill():
    stored = teal.tensor(np.array([[1j, 2], [1j, 1j]]), "csr", fill=1j)
    assert (stored.nnz, stored.fill) == (1, 1j)
    assert np.array_equal(stored.to_numpy(), [[1j, 2], [1j, 1j]])
