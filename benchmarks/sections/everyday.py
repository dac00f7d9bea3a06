"""Many short programs, against the better of NumPy or SciPy and PyTorch."""

from collections.abc import Iterator

from benchmarks.contenders import SCIPY, TEAL, TORCH
from benchmarks.everyday import TABLE, WORKLOADS
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, milliseconds, number, with_progress
from benchmarks.sections.kernels import mean_ratio
from benchmarks.workloads import Case

_BEHIND = 0.9


def run(track: Track, options: Options) -> Iterator[Table]:
    contenders = [each for each in (TEAL, SCIPY, TORCH) if each in options.contenders]
    cases = [Case(workload, workload.kinds[0], options.sizes) for workload in WORKLOADS]
    outcomes = [track.race(case, contenders) for case in with_progress(cases, "everyday")]
    table = Table("Everyday programs (ms)", ("kind", "program", "dtype", *contenders, "vs best"), labels=3)
    ratios = {each.case.workload.name: each.ratio(each.best_peer(), TEAL) for each in outcomes}
    for outcome, (name, ratio) in zip(outcomes, ratios.items(), strict=True):
        times = [
            "failed" if c in outcome.failures else milliseconds(outcome.seconds.get(c)) for c in contenders
        ]
        table.rows.append([TABLE[name].kind, name, TABLE[name].dtype, *times, number(ratio, "x")])
    if mean := mean_ratio(outcomes):
        behind = sum(ratio < _BEHIND for ratio in ratios.values() if ratio)
        table.notes.append(
            f"Geometric mean of {len(outcomes)} programs: {number(mean, 'x')} the best peer; "
            f"more than 10% behind on {behind}."
        )
    yield table
