"""Reading large files, against `scipy.io.mmread` on the same entries."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any

import numpy as np

import teal_xdsl as teal
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import ABSENT, Table, number, with_progress
from benchmarks.sections.memory import PEAK_RESET, release_free_memory, status
from benchmarks.worker import Worker
from teal_xdsl.runtime.tensor import storage_of

_ENTRIES = 10**7
_ENTRIES_PER_ROW = 10
_ROUNDS = 3


def run(track: Track, options: Options) -> Iterator[Table]:
    count = max(int(_ENTRIES * options.sizes.scale), 100)
    header = ("file", "entries", "MB", "mmread (s)", "TEAL (s)", "time", "CPU time", "peak / tensor")
    table = Table(f"Reading {count:,} entries", header, labels=2)
    table.notes += [
        "Times are multiples of mmread's on the .mtx file, which neither sorts nor compresses the entries.",
        "The targets are at most 1.5x the time and 3x the tensor's memory.",
    ]
    for order in with_progress(["sorted", "shuffled"], "files"):
        with TemporaryDirectory() as folder, Worker(track.environment(cache="files")) as worker:
            paths = worker.call(_write_files, Path(folder), count, order == "sorted", options.sizes.seed)
            if not worker.call(_agree, paths):
                track.failures.append(f"files: TEAL and SciPy read different {order} entries")
            readings = [("scipy", paths[0]), *(("teal", path) for path in paths)]
            rounds = [
                [worker.call(_time, *each) for each in readings] for _ in range(min(track.rounds, _ROUNDS))
            ]
            (peer, peer_cpu), *times = np.min(rounds, axis=0).tolist()
            for path, (seconds, cpu) in zip(paths, times, strict=True):
                peak = number(worker.call(_peak, path), "x") if PEAK_RESET.exists() else ABSENT
                figures = map(number, (path.stat().st_size / 1e6, peer, seconds))
                ratios = number(seconds / peer, "x"), number(cpu / peer_cpu, "x")
                table.rows.append((path.suffix, order, *figures, *ratios, peak))
    yield table


def _write_files(folder: Path, count: int, is_sorted: bool, seed: int) -> list[Path]:
    sparse: Any = import_module("scipy.sparse")
    random, extent = np.random.default_rng(seed), count // _ENTRIES_PER_ROW
    coords = random.integers(extent, size=(2, count))
    coords[:, 0] = extent - 1  # so that the .tns file shows the shape
    matrix = sparse.coo_array((random.standard_normal(count), tuple(coords)))
    paths = [folder / "matrix.mtx", folder / "matrix.tns"]
    import_module("scipy.io").mmwrite(paths[0], matrix.tocsr() if is_sorted else matrix, symmetry="general")
    with paths[0].open("rb") as source, paths[1].open("wb") as target:
        while source.readline().startswith(b"%"):
            continue
        target.write(source.read())
    return paths


def _agree(paths: list[Path]) -> bool:
    expected = import_module("scipy.io").mmread(paths[0]).tocsr()
    return all(abs(teal.read(path).to_scipy() - expected).max() < 1e-14 for path in paths)


def _time(reader: str, path: Path) -> tuple[float, float]:
    read = teal.read if reader == "teal" else import_module("scipy.io").mmread
    start, cpu_start = perf_counter(), process_time()
    read(path)
    return perf_counter() - start, process_time() - cpu_start


def _peak(path: Path) -> float:
    """What the process grows by, as a multiple of the tensor's bytes."""
    release_free_memory()
    PEAK_RESET.write_text("5")
    before, tensor = status("VmRSS"), teal.read(path)
    return (status("VmHWM") - before) / sum(array.nbytes for array in storage_of(tensor).arrays)
