"""Two single-threaded workers against one, what an iteration moves, a tensor beyond a worker's memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np

import teal_xdsl as teal
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, number
from benchmarks.stopwatch import fastest
from teal_xdsl import distributed
from teal_xdsl.distributed.cluster import on_submit
from teal_xdsl.distributed.sharded import spread_of
from teal_xdsl.distributed.starting import local_cluster

SPMM = "Y(i,k) = A(i,j) * X(j,k)"
MTTKRP = "M(i,r) = T(i,j,k) * B(j,r) * C(k,r)"
PAGERANK = "s(i) = 0.85 * A(i,j) * r(j) + base"
_STEPS, _WIDTH = 20, 256
_MEMORY_LIMIT = 512 * 10**6
_MODEL_WORKERS, _MODEL_BYTES_PER_SECOND = 100, 1.25e9


@dataclass(frozen=True)
class _Timing:
    name: str
    one: float
    two: float
    broadcast: int
    """The bytes that every worker needs."""


def run(track: Track, options: Options) -> Iterator[Table]:
    if not find_spec("distributed"):
        yield Table("Two workers against one", ("kernel",), notes=["Left out: it needs Dask."])
        return
    scale, random = options.sizes.scale, np.random.default_rng(options.sizes.seed)
    rows, entries = round(50_000 * math.sqrt(scale)), round(7_000_000 * scale)

    def sparse(*shape: int) -> teal.Tensor:
        coordinates = [random.integers(extent, size=entries, dtype=np.int32) for extent in shape]
        return teal.from_coo(coordinates, random.random(entries), shape)

    with local_cluster(2, threads_per_worker=1) as client:
        A, side = sparse(rows, rows), rows // 2
        factors = {name: random.random((side, _WIDTH)) for name in "BC"}
        timings = [
            _time(track, "SpMM", SPMM, {"A": A}, {"X": random.random((rows, _WIDTH))}),
            _time(track, "MTTKRP", MTTKRP, {"T": sparse(side, side, side)}, factors),
        ]
        notes = [_pagerank(track, client, A)]
        per_task = _seconds_per_task()
    notes.append(_beyond_memory(track, scale))
    table = Table("Two single-threaded workers against one (s)", ("kernel", "one", "two", "speed-up"))
    table.rows += [(t.name, number(t.one), number(t.two), number(t.one / t.two, "x")) for t in timings]
    table.notes += [f"{entries:,} entries and {_WIDTH} columns; the target is 1.5x.", *notes]
    yield table
    yield _model(timings, per_task)


def _time(track: Track, name: str, source: str, sparse: dict[str, Any], dense: dict[str, Any]) -> _Timing:
    """With the operands on the workers already. One part runs on one worker."""
    kernel, seconds, answers = teal.compile(source), list[float](), list[Any]()
    for parts in (1, 2):
        operands = {key: distributed.shard(value, parts) for key, value in (sparse | dense).items()}
        answers.append(distributed.gather(kernel(**operands)))
        seconds.append(min(fastest(partial(kernel, **operands), 0) for _ in range(2)))
    if not np.allclose(*answers):
        track.failures.append(f"distributed {name}: two workers and one disagree")
    return _Timing(name, seconds[0], seconds[1], sum(each.nbytes for each in dense.values()))


def _pagerank(track: Track, client: Any, A: teal.Tensor) -> str:
    def between_workers() -> int:
        return sum(client.run(_bytes_sent).values())

    matrix, kernel, keys = A.to_scipy(), teal.compile(PAGERANK), list[str]()
    sharded, expected = distributed.shard(A, 2), np.full(A.shape[0], 1 / A.shape[0])
    rank, before = distributed.shard(expected, 2), between_workers()
    token = on_submit.set(lambda future: keys.append(future.key))
    for _ in range(_STEPS):
        rank, expected = kernel(A=sharded, r=rank, base=0.15), 0.85 * (matrix @ expected) + 0.15
    on_submit.reset(token)
    moved, sent = between_workers() - before, sum(key.startswith("send") for key in keys)
    if not np.allclose(distributed.gather(rank), expected):
        track.failures.append("distributed PageRank disagrees with SciPy")
    size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    return (
        f"PageRank: the matrix of {number(size / 1e6)} MB is sent once. Then {_STEPS} steps move "
        f"{number(moved / 1e6)} MB between the workers, and the client sends {sent} tensors."
    )


def _bytes_sent(dask_worker: Any) -> int:
    return dask_worker.transfer_outgoing_bytes_total


def _seconds_per_task() -> float:
    """From a call whose parts have next to nothing to do."""
    parts = 64
    call = partial(teal.compile("y(i) = 2 * x(i)"), x=distributed.shard(np.ones(4 * parts), parts))
    call()
    return fastest(call, 1) / parts


def _beyond_memory(track: Track, scale: float) -> str:
    with TemporaryDirectory(prefix="teal-benchmarks-") as folder:
        path = Path(folder, "T.tns")
        expected = _write_tensor(path, round(240 * scale))
        with local_cluster(2, threads_per_worker=1, memory_limit=_MEMORY_LIMIT) as client:
            start = perf_counter()
            tensor = distributed.read(path, parts=max(round(60 * scale), 2))
            total = teal.evaluate("s = T(i,j,k,l,m,n)", T=tensor)
            seconds, keys = perf_counter() - start, [part.key for part in spread_of(tensor).parts]
            size = sum(client.nbytes(keys, summary=False).values())
    if total != expected:
        track.failures.append(f"distributed: the sum of a file is {expected}, but came out as {total}")
    return (
        f"A .tns file of {tensor.nnz:,} entries, which take {number(size / 1e6)} MB in memory, is read and "
        f"summed in {number(seconds)} s by two workers with a limit of {_MEMORY_LIMIT // 10**6} MB each."
    )


def _write_tensor(path: Path, slices: int) -> int:
    """Of order 6, so that a short line takes much memory. Gives the sum of its values."""
    random = np.random.default_rng(0)
    lines = np.frombuffer(b"000 000 00 0 0 0 0\n" * 80_000, np.uint8).reshape(80_000, -1).copy()
    total = 0
    with path.open("wb") as file:
        for first in range(1, slices + 1):
            lines[:, :3] = list(b"%03d" % first)
            for column in (4, 5, 6, 8, 9, 11, 13, 15, 17):
                lines[:, column] = random.integers(ord("1"), ord("9") + 1, len(lines))
            total += int((lines[:, 17] - ord("0")).sum())
            file.write(lines.tobytes())
    return total


def _model(timings: list[_Timing], per_task: float) -> Table:
    workers = _MODEL_WORKERS
    header = ("kernel", "entries", "one worker", "work", "tasks", "broadcast", "speed-up", "if repeated")
    table = Table(f"A model of {workers} workers, not a measurement (s)", header, labels=2)
    for timing in timings:
        for growth in (1, 100):
            one = growth * timing.one
            work, tasks = one / workers, workers * per_task
            broadcast = math.log2(workers) * timing.broadcast / _MODEL_BYTES_PER_SECOND
            speedups = (number(one / (work + tasks + extra), "x") for extra in (broadcast, 0))
            table.rows.append(
                (timing.name, f"{growth}x", *map(number, (one, work, tasks, broadcast)), *speedups)
            )
    table.notes += [
        f"Work divides evenly. Each worker gets one task, at a measured {number(1000 * per_task)} ms each.",
        "The dense operands reach all workers in log2(100) rounds over an assumed 10 Gbit/s network.",
        "A repeated call finds them there already. They stay the same size as the entries grow.",
    ]
    return table
