"""Sweep each extent of a dozen programs, and list where the time for an operation jumps."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.inputs import DTYPES, sparse
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, number, with_progress
from benchmarks.stopwatch import fastest

EXTENTS = (1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 512, 513, 1024, 2048, 2049, 4096)
_CLIFF = 2
_TURN_SECONDS, _SECOND_LOOKS = 0.003, 5
_DEGREE = 8


@dataclass(frozen=True)
class Sweep:
    """Operands are the tensors that the program only reads. One called S is sparse."""

    program: str
    extents: dict[str, int]
    swept: str


SWEEPS = {
    "product": Sweep("C(i,k) = A(i,j) * B(j,k)", {"i": 200, "j": 200, "k": 200}, "ijk"),
    "transposed product": Sweep("C(i,k) = A(j,i) * B(k,j)", {"i": 200, "j": 200, "k": 200}, "ijk"),
    "batched product": Sweep("C(b,i,k) = A(b,i,j) * B(b,j,k)", {"b": 100, "i": 12, "j": 12, "k": 12}, "bijk"),
    "matrix times vector": Sweep("y(i) = A(i,j) * x(j)", {"i": 2000, "j": 2000}, "ij"),
    "column sums": Sweep("y(j) = A(i,j)", {"i": 2000, "j": 2000}, "ij"),
    "broadcast": Sweep("C(i,j) = tanh(A(i,j) + x(j))", {"i": 2000, "j": 2000}, "ij"),
    "transpose": Sweep("B(j,i) = A(i,j)", {"i": 2000, "j": 2000}, "ij"),
    "softmax": Sweep(
        "m(i) = max(j, A(i,j)); E(i,j) = exp(A(i,j) - m(i)); s(i) = E(i,j); P(i,j) = E(i,j) / s(i)",
        {"i": 1000, "j": 1000},
        "ij",
    ),
    "distances": Sweep("D(i,j) = sqrt(sum(k, (X(i,k) - Y(j,k))**2))", {"i": 300, "j": 300, "k": 20}, "ijk"),
    "filter": Sweep("y(i) = x(i+k) * w(k)", {"i": 20_000, "k": 300}, "ik"),
    "convolution": Sweep(
        "Y(o,h,w) = X(c,h+p,w+q) * W(o,c,p,q)", {"o": 24, "c": 16, "h": 20, "w": 30, "p": 3, "q": 3}, "ocw"
    ),
    "sparse times dense": Sweep("Y(i,k) = S(i,j) * X(j,k)", {"i": 2000, "j": 2000, "k": 1}, "k"),
}


def operands_of(program: str, extents: dict[str, int], dtype: str) -> dict[str, Any]:
    random, targets = np.random.default_rng(0), re.findall(r"(\w)\([\w,]*\) =", program)
    operands: dict[str, Any] = {}
    for name, subscripts in re.findall(r"\b(\w)\(([\w,+]*)\)", program):
        shape = [sum(extents[index] - 1 for index in each.split("+")) + 1 for each in subscripts.split(",")]
        if name == "S":
            operands[name] = sparse.random_array(
                shape, density=_DEGREE / shape[1], format="csr", dtype=DTYPES[dtype], rng=random
            )
        elif name not in targets:
            operands[name] = random.random(shape, np.dtype(DTYPES[dtype]))
    return operands


def _time_of_operation(name: str, index: str, extent: int, dtype: str, cpu: str, seconds: float) -> float:
    # Only the compiler's own door takes a processor other than the host's.
    from teal_xdsl.driver.request import Request
    from teal_xdsl.runtime.calling.operands import bind_operands
    from teal_xdsl.runtime.execution.dispatch import Dispatcher

    sweep = SWEEPS[name]
    extents, program = sweep.extents | {index: extent}, Dispatcher(Request(sweep.program, cpu=cpu))
    operands = bind_operands(program, operands_of(sweep.program, extents, dtype))
    program.run(operands)
    operations = math.prod(extents.values()) * (_DEGREE / extents["j"] if "S(" in sweep.program else 1)
    return fastest(lambda: program.run(operands), seconds) / operations


def jumps(times: dict[int, float]) -> list[tuple[int, int]]:
    return [(a, b) for a, b in pairwise(times) if max(times[a] / times[b], times[b] / times[a]) > _CLIFF]


def _sweep(name: str, index: str, dtype: str, cpu: str, largest: int) -> dict[int, float]:
    times = {
        n: _time_of_operation(name, index, n, dtype, cpu, _TURN_SECONDS) for n in EXTENTS if n <= largest
    }
    for _ in range(_SECOND_LOOKS):  # A busy moment is no cliff.
        for n in {n for pair in jumps(times) for n in pair}:
            times[n] = min(times[n], _time_of_operation(name, index, n, dtype, cpu, 3 * _TURN_SECONDS))
    return times


def run(track: Track, options: Options) -> Iterator[Table]:
    header = ("program", "dtype", "extent", "from", "to", "ns before", "ns after", "change")
    table = Table(f"Cliffs, with code for {options.cpu}", header, labels=3)
    sweeps = [
        (name, index, dtype) for name in SWEEPS for index in SWEEPS[name].swept for dtype in ("f32", "f64")
    ]
    largest, pairs = options.sizes.extent or EXTENTS[-1], 0
    for name, index, dtype in with_progress(sweeps, "cliffs"):
        times = track.worker("cliffs").call(_sweep, name, index, dtype, options.cpu, largest)
        pairs += len(times) - 1
        for a, b in jumps(times):
            figures = [number(1e9 * times[a]), number(1e9 * times[b]), number(times[b] / times[a], "x")]
            table.rows.append([name, dtype, index, str(a), str(b), *figures])
    table.notes.append(
        f"The time for one operation jumps by over {_CLIFF}x at {len(table.rows)} of {pairs} steps."
    )
    yield table
