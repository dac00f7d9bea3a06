"""Each workload against its peers, and against the limits of the machine."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from statistics import geometric_mean

from benchmarks.chart import draw_chart
from benchmarks.contenders import PEERS, SCIPY, TEAL, TEAL_RAW, with_teal
from benchmarks.machine import Limits, describe_hardware, measure_limits
from benchmarks.options import Options
from benchmarks.race import Outcome, Track
from benchmarks.report import ABSENT, Table, milliseconds, number, with_progress
from benchmarks.worker import WorkerError
from benchmarks.workloads import Case

_CONTENDERS = (TEAL, TEAL_RAW, *PEERS)


def run(track: Track, options: Options) -> Iterator[Table]:
    before = _limits(track)
    outcomes: list[Outcome] = []
    for case in with_progress(options.cases, "kernels"):
        if options.explain:
            _print_plan(track, case, options)
        outcomes.append(track.race(case, options.contenders, options.schedule))
    limits = Limits(*map(max, before, _limits(track)))  # a busy moment must not lower them

    header = ("kernel", "input", *_CONTENDERS, "vs best", f"vs {SCIPY}", "of limit", "compile")
    table = Table("Kernels (ms)", header, [_row(outcome, limits) for outcome in outcomes], labels=2)
    table.notes += [
        *_means(outcomes),
        "Compiling is the first call's extra time; an input like an earlier one reuses its code.",
        f"Limits: memory {limits.bytes_per_second / 1e9:.1f} GB/s; FMA {limits.flops_per_second / 1e9:.0f} "
        "GFLOP/s in f64. The share counts each operand and the result once; a cache can lift it past 100%.",
    ]
    if TEAL_RAW in options.contenders:
        table.notes.append("A ratio is the peer's time over TEAL's. TEAL raw takes SciPy's own matrices.")
    yield table
    if options.chart:
        draw_chart(outcomes, "\n".join([describe_hardware(), *_means(outcomes)]), options.chart)
        print(f"The chart is in {options.chart}.", file=sys.stderr)


def _limits(track: Track) -> Limits:
    return track.worker("limits").call(measure_limits, track.threads, 0.03 * track.rounds)


def _print_plan(track: Track, case: Case, options: Options) -> None:
    with suppress(WorkerError):  # the race meets the same error, and reports it
        plan = track.worker(TEAL).call(with_teal.explain, case.workload, case.draw()[0], options.schedule)
        fence = "```\n" if options.markdown else ""
        print(f"{fence}# {case}\n{plan.rstrip()}\n{fence}", flush=True)


def _row(outcome: Outcome, limits: Limits) -> list[str]:
    case, seconds = outcome.case, outcome.seconds
    times = [
        "failed" if name in outcome.failures else milliseconds(seconds.get(name)) for name in _CONTENDERS
    ]
    ratios = [number(outcome.ratio(peer, TEAL), "x") for peer in (outcome.best_peer(), SCIPY)]
    share = compiling = ABSENT
    if TEAL in seconds:
        shortest, limit = limits.shortest_time(outcome.traffic, outcome.flops, case.dtype)
        share = f"{shortest / seconds[TEAL]:.0%} {limit:>6}"
        compiling = milliseconds(max(0, outcome.first_seconds[TEAL] - seconds[TEAL]))
    return [case.workload.name, case.kind, *times, *ratios, share, compiling]


def mean_ratio(outcomes: list[Outcome], peer: str | None = None) -> float | None:
    """Against a peer, or the best. Each kernel counts once, however many inputs it has.

    None if any case has no ratio: leaving a failure out would flatter the mean.
    """
    by_kernel: defaultdict[str, list[float]] = defaultdict(list)
    for outcome in outcomes:
        if (ratio := outcome.ratio(peer or outcome.best_peer(), TEAL)) is None:
            return None
        by_kernel[outcome.case.workload.name].append(ratio)
    return geometric_mean(map(geometric_mean, by_kernel.values())) if by_kernel else None


def _means(outcomes: list[Outcome]) -> Iterator[str]:
    for group, library in (("sparse", "SciPy"), ("dense", "NumPy")):
        members = [outcome for outcome in outcomes if outcome.case.workload.group == group]
        if len(members) > 1 and (best := mean_ratio(members)):
            count = len({outcome.case.workload.name for outcome in members})
            yield (
                f"Geometric mean of {count} {group} kernel{'s' * (count > 1)}: {number(best, 'x')} the best "
                f"peer, {number(mean_ratio(members, SCIPY), 'x')} {library}."
            )
