"""TENLab programs against C, TEAL and NumPy, map blocks against one core, and the time to a first line."""

import io
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter

import numpy as np

import teal_xdsl as teal
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, milliseconds, number
from teal_xdsl import tenlab

_EXAMPLES = Path(__file__).parents[2] / "examples" / "tenlab"
_COLLATZ = """
    steps = 0;
    for (start in 1:100000:1) {
      n = start;
      while (n != 1) { if (n % 2 == 0) { n = n // 2; } else { n = n .* 3 + 1; } steps = steps + 1; }
    }
    result = steps;
"""
_COLLATZ_IN_C = """
    volatile int result;
    int main(void) {
      int steps = 0;
      for (int start = 1; start < 100000; start++)
        for (int n = start; n != 1; steps++) n = n % 2 == 0 ? n / 2 : n * 3 + 1;
      result = steps;
    }
"""
_DESCENT = "for (step in 0:100:1) { w = w - X' * (X * w - y) .* 1e-5; } result = w;"
_ENVIRONMENT = f"""parallel_define Both {{ overload __+__ (a, b) {{
    map first {{ {_COLLATZ} return result; }} map second {{ {_COLLATZ} return result; }}
    reduce {{ return first + second; }} }} }}
"""


class _Clock(io.StringIO):
    """Notes when each line of output arrives."""

    def __init__(self) -> None:
        super().__init__()
        self.times: list[float] = []

    def write(self, text: str) -> int:
        self.times += [perf_counter()] * text.count("lap\n")
        return len(text)


def _in_tenlab(setup: str, body: str, rounds: int) -> float:
    """The shortest of several rounds of a body that sets `result`."""
    laps = f'for (round_ in 0:{rounds}:1) {{ print("lap"); {body} print(sum(result)); }} print("lap");'
    with redirect_stdout(clock := _Clock()):
        tenlab.run(setup + laps)
    return min(np.diff(clock.times).tolist())


def _shortest(action: Callable[[], object], rounds: int) -> float:
    best = math.inf
    for _ in range(rounds):
        start = perf_counter()
        action()
        best = min(best, perf_counter() - start)
    return best


def _in_c(folder: Path, rounds: int) -> float | None:
    if not shutil.which("gcc"):
        return None
    subprocess.run(
        ["gcc", "-O2", "-xc", "-", "-o", folder / "loop"], input=_COLLATZ_IN_C, text=True, check=True
    )
    return _shortest(lambda: subprocess.run([folder / "loop"], check=True), rounds)


def _product_in_teal(side: int, rounds: int) -> float:
    A, B = np.random.default_rng(0).random((2, side, side))
    kernel = teal.compile("C(i,j) = A(i,k) * B(k,j)")
    return _shortest(lambda: kernel(A=A, B=B), rounds + 1)


def _descent_in_numpy(rows: int, rounds: int) -> float:
    X, y = np.random.default_rng(0).random((rows, 50)), np.ones(rows)

    def descend() -> None:
        w = np.zeros(50)
        for _ in range(100):
            w = w - X.T @ (X @ w - y) * 1e-5

    return _shortest(descend, rounds)


def _start(folder: Path) -> tuple[float, float]:
    """Three of the examples in one file, with an empty cache and then with that run's."""
    names = ("binary_tree", "topological_sort", "regression")
    (program := folder / "start.tl").write_text(
        "".join((_EXAMPLES / f"{name}.tl").read_text() for name in names)
    )
    command = [sys.executable, "-c", "from teal_xdsl.cli.teal import main; exit(main())", "run", program]
    environment = os.environ | {"TEAL_CACHE_DIR": str(folder)}
    first, second = (
        _shortest(lambda: subprocess.run(command, env=environment, check=True, capture_output=True), 1)
        for _ in range(2)
    )
    return first, second


def run(track: Track, options: Options) -> Iterator[Table]:
    table = Table("TENLab (ms)", ("program", "against", "TENLab", "the other", "speed-up"), labels=2)

    def add(program: str, against: str, own: float, other: float | None) -> None:
        times = milliseconds(own), milliseconds(other)
        table.rows.append((program, against, *times, number(other and other / own, "x")))

    rounds, threads = options.rounds, teal.get_num_threads()
    side, rows = round(1000 * options.sizes.scale ** (1 / 3)), math.ceil(10_000 * options.sizes.scale)
    with tempfile.TemporaryDirectory() as folder:
        try:
            teal.set_num_threads(1)
            in_turn = _in_tenlab(_ENVIRONMENT, "using Both; result = 0 + 0;", rounds)
            teal.set_num_threads(options.threads)
            add("scalar loop", "gcc -O2", _in_tenlab("", _COLLATZ, rounds), _in_c(Path(folder), rounds))
            setup = f"A = rand([{side}, {side}]); B = rand([{side}, {side}]);"
            product = _in_tenlab(setup, "C = A * B; result = C[0, 0];", rounds)
            add(f"{side} x {side} product", "TEAL", product, _product_in_teal(side, rounds))
            setup = f"X = rand([{rows}, 50]); y = float_of(ones([{rows}])); w = float_of(zeros([50]));"
            descent = _in_tenlab(setup, _DESCENT, rounds)
            add(f"regression, {rows} x 50", "NumPy", descent, _descent_in_numpy(rows, rounds))
            add(
                "two map blocks",
                "one thread",
                _in_tenlab(_ENVIRONMENT, "using Both; result = 0 + 0;", rounds),
                in_turn,
            )
        finally:
            teal.set_num_threads(threads)
        first, second = _start(Path(folder))
    table.notes.append(
        f"A program of 50 lines runs in {number(first)} s (target: 3 s), and in {number(second)} s cached."
    )
    yield table
