"""Whole ONNX models, against ONNX Runtime."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import repeat
from typing import Any

import numpy as np

from benchmarks.contenders import TEAL
from benchmarks.networks import encoder, residual_network
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, milliseconds, number, with_progress
from benchmarks.worker import Worker, WorkerError

_PEER = "ONNX Runtime"
_MODELS = {
    "transformer: 6 layers of 384, 128 tokens": partial(encoder, 6, 128, 12),
    "the same, 90% pruned": partial(encoder, 6, 128, 12, kept=0.1),
    "residual network: 15 convolutions, 224 x 224": partial(residual_network, 5, 224),
}


def _load(contender: str, path: Path, x: Any, threads: int) -> Callable[[], Any]:
    if contender == TEAL:
        return partial(import_module("teal_xdsl.onnx").load(path), x=x)
    runtime: Any = import_module("onnxruntime")
    settings = runtime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = runtime.InferenceSession(path, settings)
    return lambda: session.run(None, {"x": x})[0]


def _time(contender: str, path: Path, x: Any, options: Options) -> tuple[Any, float, float]:
    """The answer, the time from the file to it, and the time of a later call."""
    start = perf_counter()
    run = _load(contender, path, x, options.threads)
    return run(), perf_counter() - start, min(repeat(run, number=1, repeat=4 * options.rounds))


def run(track: Track, options: Options) -> Iterator[Table]:
    columns = ("model", "TEAL (ms)", f"{_PEER} (ms)", "ratio", "first call (s)", "cached (s)")
    table = Table("Models", columns)
    for name in with_progress(list(_MODELS), "models"):
        model, x = _MODELS[name]()
        turns: list[tuple[Any, float, float]] = []
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model.onnx")).write_bytes(model.SerializeToString())
            for contender in (TEAL, _PEER) * 2:
                with Worker(track.environment(cache=contender)) as worker:
                    turns.append(worker.call(_time, contender, path, x, options))
        answers, starts, times = zip(*turns, strict=True)
        if not np.abs(answers[0] - answers[1]).max() <= 1e-4 * np.abs(answers[1]).max():
            raise WorkerError(f"wrong answer for the {name}")
        ours, theirs = min(times[::2]), min(times[1::2])
        measured = milliseconds(ours), milliseconds(theirs), number(theirs / ours, "x")
        table.rows.append((name, *measured, number(starts[0]), number(starts[2])))
    yield table
