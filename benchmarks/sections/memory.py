"""The peak memory of each sparse kernel, from what Linux counts as resident."""

import ctypes
import gc
import re
from collections.abc import Iterator
from pathlib import Path

import teal_xdsl as teal
from benchmarks.contenders import with_teal
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, number, with_progress
from benchmarks.worker import Worker, WorkerError
from benchmarks.workloads import Case, size_in_bytes

PEAK_RESET = Path("/proc/self/clear_refs")


def run(track: Track, options: Options) -> Iterator[Table]:
    header = ("kernel", "input", "operands", "result", "peak", "of 2 operands + result")
    table = Table("Peak memory (MB)", header, labels=2)
    table.notes.append("The peak is the operands plus all that a call adds. The target is at most 100%.")
    # Each case needs a new process, so a kernel runs on its last input alone, which is R-MAT by default.
    last_cases = {case.workload.name: case for case in options.cases}
    cases = [case for case in last_cases.values() if case.workload.group in ("sparse", "graph")]
    if not PEAK_RESET.exists():
        table.notes, cases = ["Left out: it needs Linux."], []
    for case in with_progress(cases, "memory"):
        try:
            with Worker(track.environment(cache="memory")) as worker:
                operands, result, growth = worker.call(_measure, case, options.schedule)
        except WorkerError as error:
            track.failures.append(f"memory of {case}: {error}")
            continue
        peak = operands + growth
        sizes = (number(size / 1e6) for size in (operands, result, peak))
        table.rows.append((case.workload.name, case.kind, *sizes, f"{peak / (2 * operands + result):.0%}"))
    yield table


def _measure(case: Case, schedule: str | None) -> tuple[int, int, int]:
    """The bytes of the operands, of the result, and that the process grows by.

    The second call's peak is set against the size before the first. So the compiler's own peak does
    not count, but whatever a call keeps for the next one does.
    """
    operands = case.draw()[0]
    tensors = with_teal.as_tensors(case.workload, operands)
    kernel = teal.compile(case.workload.program, schedule=schedule)
    with_teal.load_compiler()
    kernel.emit("asm", **tensors)
    release_free_memory()
    before = status("VmRSS")
    kernel(**tensors)
    release_free_memory()
    PEAK_RESET.write_text("5")
    result = kernel(**tensors)
    growth = max(0, status("VmHWM") - before)
    return sum(map(size_in_bytes, operands.values())), size_in_bytes(with_teal.export(result)), growth


def release_free_memory() -> None:
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def status(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
