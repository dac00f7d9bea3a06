"""`teal tune`: time a program's schedules, and keep the fastest."""

import argparse
from collections.abc import Sequence

from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.job import SourceJob
from teal_xdsl.cli.job_options import add_job_arguments, job_from
from teal_xdsl.cli.options import positive
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.kernel import Kernel

DESCRIPTION = """\
Time schedules, starting from the planner's, and check their answers. Prints the predicted and measured
times, and last the fastest schedule, which -s takes. Later runs of the program on similar operands
use it unasked."""
EXAMPLES = """
  teal tune "X: [m,24]; Y(i,k) = A(i,j) * X(j,k)" A=web.mtx X=random --seconds 30
"""


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal tune", DESCRIPTION, EXAMPLES)
    add_job_arguments(parser, writes=False)
    parser.add_argument("--seconds", type=positive, default=10, metavar="S", help="to search; default: 10")
    return run_command(parser, _tune, arguments)


def _tune(options: argparse.Namespace) -> None:
    with interruptible():
        if not isinstance(job := job_from(options), SourceJob):
            raise TealError("only a .teal program can be tuned, and this is IR")
        tuned = Kernel(job.dispatcher).tune(options.seconds, **job.operands())
    write_output(STANDARD_STREAM, f"{tuned.report}\nschedule: {tuned}\n")
