"""`teal try` on schedules, folders and passes that crash; and tuning."""

import csv
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import teal_xdsl as teal
from teal_xdsl.runtime.tuning import search
from teal_xdsl.runtime.tuning.comparison import Verdict
from teal_xdsl.runtime.tuning.timing import Spread
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("scratch")

SPMV = "y(i) = A(i,j) * x(j)"
STRAY = """\
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from teal_xdsl.plugin import Builder


@dataclass(frozen=True)
class Stray(ModulePass):
    name = "stray"
    by: int

    def apply(self, ctx, op):
        for load in [each for each in op.walk() if isinstance(each, memref.LoadOp) and each.indices]:
            load.operands[1] = Builder(InsertPoint.before(load)).add(load.indices[0], self.by)
"""


def try_straying(by, *more):
    Path("stray.py").write_text(STRAY)
    options = ["-s", "none", "--load", "stray.py", "--after", f"lower-affine:stray{{by={by}}}", *more]
    return run("teal", "try", "x: [9]\ny(i) = 2 * x(i)", "x=ones", *options, status=1).err


def test_a_pass_that_crashes_the_program_gets_a_message():
    assert "the program crashes with SIGSEGV" in try_straying(2**40)


def test_checking_bounds_finds_a_read_that_would_not_crash():
    assert "the program reads entry 9 of an array of 9, at line 2" in try_straying(1, "--check-bounds")


def test_two_schedules_are_tried_on_each_file_of_a_folder():
    Path("matrices").mkdir()
    for name in "ab":
        teal.write(f"matrices/{name}.mtx", teal.tensor(np.eye(5), "csr"))
    options = ["--versus", "unroll(j, 2)", "--csv", "t.csv", "--seconds", "0.01", "--check-bounds"]
    printed = run("teal", "try", SPMV, "A=matrices", "x=ones", *options).out
    assert "+schedule: unroll(j, 2)" in printed and "geometric mean of 2 inputs" in printed
    rows = [*csv.DictReader(Path("t.csv").read_text().splitlines())]
    assert [(row["input"], row["agrees"]) for row in rows] == [("a.mtx", "True"), ("b.mtx", "True")]
    assert 0 < float(rows[0]["speed_up_low"]) <= float(rows[0]["speed_up"]) <= float(rows[0]["speed_up_high"])


def test_a_random_operand_has_the_density_asked_for():
    count = "A: [40,50]; n = sum(i, j, A(i,j) != 0)"
    assert "200" in run("teal", "run", count, "A=random:0.1").out
    assert "expected a density from 0 to 1" in run("teal", "run", count, "A=random:2", status=1).err


@pytest.fixture
def operands():
    return {"A": scipy.sparse.random_array((60, 60), density=0.2, format="csr", rng=0), "x": np.arange(60.0)}


def test_a_tuned_schedule_is_used_from_then_on_and_in_other_processes(operands, monkeypatch):
    gains = []
    monkeypatch.setattr(search, "speed_up", lambda *_: gains.append(2) or Spread(2, 2, 2))
    monkeypatch.setattr(search, "time_once", lambda _: 1e-6)
    monkeypatch.setattr(search, "perf_counter", lambda: len(gains))  # The time is up after the first gain.
    source = f"{SPMV} * 3"
    kernel = teal.compile(source)
    before, code = kernel(**operands), kernel.emit("mlir-affine", **operands)
    best = kernel.tune(1, **operands)
    assert [each.schedule == best for each in best.timed] == [False, True]
    assert "the planner's" in best.report and pickle.loads(pickle.dumps(best)).timed == best.timed
    assert kernel.emit("mlir-affine", **operands) != code
    for tuned in (kernel, teal.compile(source, schedule=best)):
        assert tuned.explain(**operands).endswith(f"schedule: {best}\n")
        assert np.allclose(tuned(**operands), before)
    Path("call.pickle").write_bytes(pickle.dumps((kernel, operands)))
    script = "import pickle; k, o = pickle.load(open('call.pickle', 'rb')); print(k.explain(**o))"
    assert f"schedule: {best}\n" in run(sys.executable, "-c", script).out


def test_a_schedule_that_changes_the_answer_is_not_kept(operands, monkeypatch):
    verdicts = []
    monkeypatch.setattr(search, "compare", lambda *_: verdicts.append(1) or Verdict(False, ""))
    monkeypatch.setattr(search, "perf_counter", lambda: len(verdicts))
    best = teal.compile(SPMV).tune(1, **operands)
    assert best == best.timed[0].schedule and "other answer" in best.report


def test_the_command_ends_with_a_schedule():
    printed = run("teal", "tune", f"A: [99,99]; {SPMV} * 5", "A=random:0.1", "x=ones", "--seconds", "0.1").out
    assert printed.startswith(" predicted") and printed.splitlines()[-1].startswith("schedule:")


@pytest.mark.parametrize("seconds", [-1, float("nan"), "9"])
def test_tuning_needs_a_time(operands, seconds):
    with pytest.raises(teal.TealError, match="expected the seconds to tune for"):
        teal.compile(SPMV).tune(seconds, **operands)
