"""`teal run`: run a program, and write or summarize its results."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from teal_xdsl.atomic import Outputs
from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.job import Job, add_job_arguments
from teal_xdsl.cli.summary import summarize
from teal_xdsl.errors import TealError
from teal_xdsl.io.files import check_destination, write_among

EXAMPLES = """
  teal run "y(i) = A(i,j) * x(j)" A=web.mtx x=ones -o y.npy
  teal run "C(i,k) = A(i,j) * A(j,k)" A=web.mtx -f C:csc -o C.mtx.gz
  teal run "x: [1000]; s = x(i) * x(i)" x=random
  teal run step.teal A=web.mtx r=r.npy base=0.15 -o s=next.npy
"""


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal run", "Run a program. A result that is not written is summarized.", EXAMPLES)
    add_job_arguments(parser)
    return run_command(parser, _run, arguments)


def _run(options: argparse.Namespace) -> None:
    with interruptible():
        job = Job.from_options(options)
        destinations = _destinations(options.outputs, job.result_names)
        results = job.run()
    with Outputs() as outputs:
        for name, path in destinations:
            write_among(outputs, path, results[name])
    written = {name for name, _ in destinations}
    for name, result in results.items():
        if name not in written:
            write_output(STANDARD_STREAM, summarize(name, result))


def _destinations(outputs: Sequence[str], results: Sequence[str]) -> list[tuple[str, Path]]:
    """Checked before the program runs, so that no work is lost to a misspelt name."""
    destinations: list[tuple[str, Path]] = []
    for output in outputs:
        name, separator, file = output.partition("=")
        if not separator or not name.isidentifier():
            if len(results) > 1:
                raise TealError(
                    f"the results are {', '.join(results)}; say which, as in -o {results[0]}={output}"
                )
            name, file = results[0], output
        if name not in results:
            raise TealError(f"-o {output}: the program has no result {name}; it returns {', '.join(results)}")
        check_destination(path := Path(file))
        destinations.append((name, path))
    return destinations
