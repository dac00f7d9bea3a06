"""What TEAL costs when there is little to compute: a small call, and the start of a process."""

import math
import subprocess
import sys
from collections.abc import Iterator
from time import perf_counter

from benchmarks.contenders import SCIPY, TEAL, TEAL_RAW
from benchmarks.inputs import Sizes
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import ABSENT, Table, number, with_progress
from benchmarks.worker import ROOT, WorkerError
from benchmarks.workloads import WORKLOADS, Case

_SCRIPT = """
import numpy as np, scipy.sparse as sp
A = sp.diags_array([1.0, 2.0, 3.0], offsets=[-1, 0, 1], shape=({rows}, {rows}), format="csr")
x = np.arange({rows}.0)
{product}
print(y.sum())
"""
_WITH_SCIPY = "y = A @ x"
_WITH_TEAL = 'import teal_xdsl as teal; y = teal.evaluate("y(i) = A(i,j) * x(j)", A=A, x=x)'
_STARTS = {"uncached": "5x", "cached": "1.6x"}
_ROWS = (1000, 250_000)
"""The larger needs the thread pool too."""


def run(track: Track, options: Options) -> Iterator[Table]:
    table = Table("Overheads", ("SpMV", "TEAL", "SciPy", "TEAL / SciPy", "target"))

    def add(label: str, ours: float, theirs: float, unit: str, target: str) -> None:
        times = (number(seconds * {"µs": 1e6, "ms": 1e3}[unit], f" {unit}") for seconds in (ours, theirs))
        table.rows.append((label, *times, number(ours / theirs, "x"), target))

    case = Case(WORKLOADS["spmv"], "uniform", Sizes(extent=100, degree=5))
    seconds = track.race(case, (TEAL, TEAL_RAW, SCIPY)).seconds
    for contender, operand, target in ((TEAL, "Tensor", "1x"), (TEAL_RAW, "SciPy matrix", ABSENT)):
        if contender in seconds:
            add(f"a call on a 100x100 {operand}", seconds[contender], seconds[SCIPY], "µs", target)
    for rows in with_progress(_ROWS, "overheads"):
        seconds = _time_starts(track, rows, min(options.rounds, 3))
        for start, target in _STARTS.items():
            add(f"a new process, {rows:,} rows, {start}", seconds[start], seconds[SCIPY], "ms", target)
    yield table


def _time_starts(track: Track, rows: int, rounds: int) -> dict[str, float]:
    best = dict.fromkeys((SCIPY, *_STARTS), math.inf)
    for round in range(rounds):
        environment = track.environment(cache=f"start-{rows}-{round}")  # empty until the uncached run
        answers: set[str] = set()
        for name in best:
            script = _SCRIPT.format(rows=rows, product=_WITH_SCIPY if name == SCIPY else _WITH_TEAL)
            start = perf_counter()
            process = subprocess.run(
                [sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True, text=True
            )
            best[name] = min(best[name], perf_counter() - start)
            answers.add(process.stdout)
            if process.returncode or len(answers) > 1:
                raise WorkerError(f"a new process ({name}) failed: {process.stderr or 'wrong answer'}")
    return best
