"""`teal try`: run a program with and without a change, and compare the IR, the answers and the times."""

import argparse
import csv
import difflib
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import geometric_mean

from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.isolation import BOUNDS_CHECKS, CrashError, isolated
from teal_xdsl.cli.job import Job, Operands
from teal_xdsl.cli.job_options import add_job_arguments, job_from
from teal_xdsl.cli.options import positive
from teal_xdsl.driver.compiler import Compilation, compiling, pipeline_for
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tuning.comparison import Verdict, compare
from teal_xdsl.runtime.tuning.timing import Spread, duration_text, speed_up, time_in_turns

DESCRIPTION = """\
Run a program with and without a change, on the same operands. Prints what changes, whether the
answers agree, and both times with their spread. The change is the schedule of --versus, or else the
last --before or --after; any others apply to both runs. An operand may be a folder, whose files are
tried in turn. The exit status is 1 if the answers differ or the changed program crashes."""
EXAMPLES = """
  teal try "x: [100000]; y(i) = x(i) / 8" x=random --load mine.py --before teal-plan:my-pass
  teal try matmul.teal A=A.npy B=B.npy -s none --after 'teal-to-affine:affine-loop-tile{tile-size=32}'
  teal try "y(i) = A(i,j) * x(j)" A=matrices/ x=random --versus "unroll(j, 4)" --csv times.csv
"""
_LEAST_CHANGE = 1.03
"""Where two copies of one kernel lie in memory can change their times by this much."""


@dataclass(frozen=True)
class Trial:
    verdicts: dict[str, Verdict]
    without: Spread
    changed: Spread
    gain: Spread

    @property
    def agrees(self) -> bool:
        return all(verdict.agrees for verdict in self.verdicts.values())


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal try", DESCRIPTION, EXAMPLES)
    add_job_arguments(parser, writes=False)
    add = parser.add_argument_group("the trial").add_argument
    add("--versus", metavar="STEPS", help="a schedule to try against that of -s, or the planner's")
    add("--check-bounds", action="store_true", help="first run the changed program with every access tested")
    add("--seconds", type=positive, default=0.5, metavar="S", help="of timing for each input; default: 0.5")
    add("--csv", metavar="FILE", help="write a row of times for each input")
    add(
        "--tolerance",
        type=float,
        metavar="T",
        help="of float answers, relative to the largest entry; default: 1e-10, or 1e-4 in single precision",
    )

    def action(options: argparse.Namespace) -> None:
        if not options.placements and options.versus is None:
            parser.error("say which pass to try and where, as in --after teal-plan:my-pass, or give --versus")
        with interruptible():
            _try(options)

    return run_command(parser, action, arguments)


def _try(options: argparse.Namespace) -> None:
    change = options.placements[-1].passes if options.versus is None else f"the schedule {options.versus!r}"
    trials: dict[str, Trial] = {}
    for label, values in _inputs(options.values):
        try:
            trials[label] = trial = _trial(_with(options, values=values), shows_change=not trials)
        except CrashError as error:
            hint = "" if options.check_bounds else "; --check-bounds may tell where"
            subject = f"the program on {label}" if label else "the program"
            raise TealError(f"with {change}, {subject} {error}{hint}") from None
        _say(f"\n{label}" if label else "")
        _say(_report(trial))
    if len(trials) > 1:
        mean = geometric_mean(trial.gain.median for trial in trials.values())
        _say(f"\nspeed-up {mean:.2f}x, as the geometric mean of {len(trials)} inputs")
    if options.csv:
        write_output(options.csv, _table(trials))
    differing = {
        name: None for each in trials.values() for name in each.verdicts if not each.verdicts[name].agrees
    }
    if differing:
        raise TealError(f"{change} changes the answer for {', '.join(differing)}")


def _with(options: argparse.Namespace, **changes: object) -> argparse.Namespace:
    changed = copy(options)
    vars(changed).update(changes)
    return changed


def _inputs(values: list[tuple[str, str]]) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """For each file of a folder: its name, and the values with that file in the folder's place."""
    folders = {Path(value) for _, value in values if os.path.isdir(value)}
    if len(folders) > 1:
        raise TealError(f"expected at most one folder of operands, but found {len(folders)}")
    if not folders:
        yield "", values
    for folder in folders:
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
        if not files:
            raise TealError(f"{folder}: the folder has no files")
        for path in files:
            yield path.name, [(name, str(path) if Path(value) == folder else value) for name, value in values]


def _trial(options: argparse.Namespace, shows_change: bool) -> Trial:
    if options.versus is None:
        baseline, changed = _with(options, placements=options.placements[:-1]), options
    else:
        baseline, changed = options, _with(options, schedule=options.versus)
    jobs = job_from(baseline), job_from(changed)
    if jobs[0].result_names != jobs[1].result_names:
        raise TealError("the pass changes which results there are, so they cannot be compared")
    operands = jobs[0].operands()
    if shows_change and options.versus is None:
        placement = options.placements[-1]
        difference = _difference_in_ir(jobs[1].compilation(operands), placement.passes)
        _say(difference or f"{placement} changes nothing in the IR")
    elif shows_change:
        plans = [job.compilation(operands).explain() for job in jobs]
        _say(_difference(plans, "without", "with") or "the schedules give the same plan")
    if options.check_bounds:
        checked = job_from(_with(changed, placements=[*changed.placements, BOUNDS_CHECKS]))
        isolated(lambda: len(checked.prepare(operands)()))
    return isolated(lambda: _measure(jobs, operands, options))


def _measure(jobs: Sequence[Job], operands: Operands, options: argparse.Namespace) -> Trial:
    calls = [job.prepare(operands) for job in jobs]
    answers = zip(jobs[0].result_names, *(call() for call in calls), strict=True)
    verdicts = {name: compare(expected, found, options.tolerance) for name, expected, found in answers}
    without, changed = time_in_turns(calls, options.seconds)
    return Trial(verdicts, Spread.of(without), Spread.of(changed), speed_up(without, changed))


def _report(trial: Trial) -> str:
    def times(spread: Spread) -> str:
        return f"{duration_text(spread.median)}  +-{(spread.high - spread.low) / 2 / spread.median:4.0%}"

    gain = trial.gain
    is_noise = gain.low <= 1 <= gain.high or 1 / _LEAST_CHANGE < gain.median < _LEAST_CHANGE
    ratios = f"{gain.median:.2f}x ({gain.low:.2f} to {gain.high:.2f})"
    remark = ", which is no clear difference" if is_noise else ""
    return "\n".join(
        [
            *(f"{name}: {verdict.text}" for name, verdict in trial.verdicts.items()),
            f"without  {times(trial.without)}",
            f"with     {times(trial.changed)}   speed-up {ratios}{remark}",
        ]
    )


def _table(trials: dict[str, Trial]) -> str:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    figures = ("seconds_without", "seconds_with", "speed_up")
    rows.writerow(["input", "agrees", *(name + part for name in figures for part in ("_low", "", "_high"))])
    for label, trial in trials.items():
        numbers = (number for each in (trial.without, trial.changed, trial.gain) for number in astuple(each))
        rows.writerow([label, trial.agrees, *(f"{number:.5g}" for number in numbers)])
    return text.getvalue()


def _say(text: str) -> None:
    write_output(STANDARD_STREAM, f"{text}\n")


@compiling()
def _difference_in_ir(compilation: Compilation, passes: str) -> str:
    """A value has one name in both versions: otherwise one new op renumbers every line."""
    from teal_xdsl.ir.text import print_versions

    versions = pipeline_for(compilation.request).run_last_placement(compilation.module_at("mlir"))
    return _difference(print_versions(versions), f"before {passes}", f"after {passes}")


def _difference(texts: Iterable[str], old_name: str, new_name: str) -> str:
    old, new = (text.splitlines() for text in texts)
    return "\n".join(difflib.unified_diff(old, new, old_name, new_name, n=2, lineterm=""))
