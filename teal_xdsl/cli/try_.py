"""`teal try`: run a program with and without an extra pass, and compare the IR, the answers and the times."""

import argparse
import difflib
import time
from collections.abc import Callable, Sequence
from copy import copy

from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.comparison import compare
from teal_xdsl.cli.job_options import add_job_arguments, job_from
from teal_xdsl.driver.compiler import Compilation, compiling, pipeline_for
from teal_xdsl.errors import TealError

DESCRIPTION = """\
Run a program with and without an extra pass, on the same operands. Prints what the pass changes in
the IR, whether the answers agree, and both times. The last --before or --after is the one on trial;
any others apply to both runs. The exit status is 1 if the answers differ."""
EXAMPLES = """
  teal try "x: [100000]; y(i) = x(i) / 8" x=random --load mine.py --before teal-plan:my-pass
  teal try matmul.teal A=A.npy B=B.npy -s none --after 'teal-to-affine:affine-loop-tile{tile-size=32}'
"""
_TIMING_SECONDS = 0.3
_LEAST_ROUNDS = 3


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal try", DESCRIPTION, EXAMPLES)
    add_job_arguments(parser, writes=False)
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="of float answers, relative to the largest entry; default: 1e-10, or 1e-4 in single precision",
    )

    def action(options: argparse.Namespace) -> None:
        if not options.placements:
            parser.error("say which pass to try and where, as in --after teal-plan:my-pass")
        with interruptible():
            _try(options)

    return run_command(parser, action, arguments)


def _try(options: argparse.Namespace) -> None:
    placement, without = options.placements[-1], copy(options)
    without.placements = options.placements[:-1]
    jobs = job_from(without), job_from(options)
    if jobs[0].result_names != jobs[1].result_names:
        raise TealError(f"{placement.passes} changes which results there are, so they cannot be compared")
    operands = jobs[0].operands()
    _say(
        _difference(jobs[1].compilation(operands), placement.passes)
        or f"{placement} changes nothing in the IR"
    )
    calls = [job.prepare(operands) for job in jobs]
    answers = zip(jobs[0].result_names, *(call() for call in calls), strict=True)
    verdicts = {name: compare(expected, found, options.tolerance) for name, expected, found in answers}
    _say("".join(f"\n{name}: {verdict.text}" for name, verdict in verdicts.items()))
    before, after = _best_times(calls)
    _say(f"without  {_duration(before)}\nwith     {_duration(after)}   speed-up {before / after:.2f}x")
    if differing := [name for name, verdict in verdicts.items() if not verdict.agrees]:
        raise TealError(f"{placement.passes} changes the answer for {', '.join(differing)}")


def _say(text: str) -> None:
    write_output(STANDARD_STREAM, f"{text}\n")


@compiling()
def _difference(compilation: Compilation, passes: str) -> str:
    """A unified diff, in which a value has one name throughout: otherwise one new op renumbers every line."""
    from teal_xdsl.ir.text import print_versions

    versions = pipeline_for(compilation.request).run_last_placement(compilation.module_at("mlir"))
    before, after = (text.splitlines() for text in print_versions(versions))
    return "\n".join(
        difflib.unified_diff(before, after, f"before {passes}", f"after {passes}", n=2, lineterm="")
    )


def _best_times(calls: Sequence[Callable[[], object]]) -> list[float]:
    """The calls take turns, so that the machine's other work slows them alike."""
    best, rounds, end = [float("inf")] * len(calls), 0, time.perf_counter() + _TIMING_SECONDS
    while rounds < _LEAST_ROUNDS or time.perf_counter() < end:
        for number, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[number] = min(best[number], time.perf_counter() - start)
        rounds += 1
    return best


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:7.2f} {unit:2}"
