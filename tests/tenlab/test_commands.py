"""`teal run` and `tealc` on TENLab programs."""

from pathlib import Path

import pytest

from tests.support.shell import run
from tests.tenlab.programs import shown

PROGRAM = """parallel_define E { overload __+__ (a, b) { map l { return a * b; } map r { }
reduce { return l; } } } using E; v = [[1., 2.], [3., 4.]] + [1., 1.];
print(v .* 2.); print(v[2]);
"""
ERROR = "p.tl:3:23: error: position 2 is out of range for extent 2\n"


@pytest.fixture(autouse=True)
def program(scratch):
    Path("p.tl").write_text(PROGRAM)


def test_run_keeps_the_output_before_an_error():
    outcome = run("teal", "run", "p.tl", status=1)
    assert outcome.out == shown([6.0, 14.0])
    assert outcome.err.startswith(ERROR)


@pytest.mark.cxx
@pytest.mark.parametrize("backend", ["embedded", pytest.param("mlir", marks=pytest.mark.upstream)])
def test_an_object_links_into_a_program(backend, scratch):
    run("tealc", "-emit=object", "--backend", backend, "p.tl")
    run("cc", "p.o", "-lm", "-pthread", "-o", "p")
    outcome = run(scratch / "p", status=1)
    assert (outcome.out, outcome.err) == (shown([6.0, 14.0]), ERROR)


def test_the_stages_are_shown():
    assert "operands: Name name='v' @3:7" in run("tealc", "-emit=ast", "p.tl").out
    text = run("tealc", "-emit=mlir", "p.tl").out
    assert run("teal-opt", stdin=text).out.strip() == text.strip()
    assert "teal.compute" in run("teal-opt", "-p", "tenlab-lower", stdin=text).out
    assert "scf.for" in run("teal-opt", stdin=run("tealc", "-emit=mlir-scf", "p.tl").out).out


def test_options_for_kernels_are_refused():
    assert "takes no schedule" in run("teal", "run", "p.tl", "-s", "none", status=1).err
    assert "has no header" in run("tealc", "-emit=header", "p.tl", status=1).err
