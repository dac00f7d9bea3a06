"""`teal explain`: print the plan that `teal run` would follow."""

import argparse
from collections.abc import Sequence

from teal_xdsl.cli.cluster import add_cluster_options, on_cluster
from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.job_options import add_job_arguments, job_from

DESCRIPTION = (
    "Print the plan for a program on these operands. Takes the arguments of teal run, and writes no file."
)
EXAMPLES = """
  teal explain "C(i,j) = S(i,j) * U(i,k) * V(j,k)" S=S.mtx U=U.npy V=random
  teal explain matmul.teal A=A.npy B=B.npy -s "reorder(i, k, j)"
"""


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal explain", DESCRIPTION, EXAMPLES)
    add_job_arguments(parser)
    add_cluster_options(parser)
    return run_command(parser, _explain, arguments)


def _explain(options: argparse.Namespace) -> None:
    with on_cluster(options), interruptible():
        plan = job_from(options).explain()
    write_output(STANDARD_STREAM, plan.rstrip("\n") + "\n")
