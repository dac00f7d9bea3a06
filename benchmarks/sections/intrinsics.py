"""What tensorizing gains on integer matrix products, over the same tiles in ordinary vector code."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

import teal_xdsl as teal
from benchmarks.contenders import TEAL
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, milliseconds, number, with_progress

_PRODUCT = "C(i,k) = i32(A(i,j)) * i32(B(j,k))"
_DTYPES = (("int16", "int16"), ("uint8", "int8"))


def _race(dtypes: tuple[str, str], extent: int, rounds: int) -> tuple[bool, float, float]:
    """Whether the planner tensorizes, its time, and that of its plan for i32, which no intrinsic fits."""
    random = np.random.default_rng(0)
    A, B = (random.integers(0, 100, (extent, extent)).astype(dtype) for dtype in dtypes)
    planned = teal.compile(_PRODUCT)
    steps = planned.explain(A=A.astype("int32"), B=B.astype("int32")).rpartition("schedule:")[2]
    kernels = planned, teal.compile(_PRODUCT, schedule=steps)
    expected, best = A.astype("float64") @ B.astype("float64"), [np.inf, np.inf]
    for _ in range(1 + 2 * rounds):
        for place, kernel in enumerate(kernels):
            start = perf_counter()
            product = kernel(A=A, B=B)
            best[place] = min(best[place], perf_counter() - start)
            np.testing.assert_array_equal(product, expected)
    return "tensorize" in planned.explain(A=A, B=B), best[0], best[1]


def run(track: Track, options: Options) -> Iterator[Table]:
    extent = options.sizes.extent or max(round(1024 * options.sizes.scale**0.5), 32)
    table = Table(f"Integer products, {extent} a side (ms)", ("operands", "tensorized", "vectorized", "gain"))
    for dtypes in with_progress(_DTYPES, "intrinsics"):
        is_tensorized, planned, ordinary = track.worker(TEAL).call(_race, dtypes, extent, options.rounds)
        gain = number(ordinary / planned, "x") if is_tensorized else "no intrinsic on this processor"
        table.rows.append((" by ".join(dtypes), milliseconds(planned), milliseconds(ordinary), gain))
    yield table
