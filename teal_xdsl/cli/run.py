"""`teal run`: run a program, and write or summarize its results."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from teal_xdsl.cli.cluster import add_cluster_options, on_cluster, wants_cluster
from teal_xdsl.cli.command import (
    STANDARD_STREAM,
    interruptible,
    make_parser,
    read_text,
    run_command,
    write_output,
)
from teal_xdsl.cli.job_options import add_job_arguments, job_from
from teal_xdsl.cli.options import is_tenlab, refuse_for_tenlab
from teal_xdsl.cli.stopping import add_stopping_options, stopped_text
from teal_xdsl.errors import TealError
from teal_xdsl.frontends import tenlab
from teal_xdsl.io.files import check_destination
from teal_xdsl.plumbing.atomic import Outputs

EXAMPLES = """
  teal run "y(i) = A(i,j) * x(j)" A=web.mtx x=ones -o y.npy
  teal run "C(i,k) = A(i,j) * A(j,k)" A=web.mtx -f C:csc -o C.mtx.gz
  teal run "x: [1000]; s = x(i) * x(i)" x=random
  teal run step.teal A=web.mtx r=r.npy base=0.15 -o s=next.npy
  teal run "d(i) = T(i,j,k)" T=huge.tns --workers 4
  teal run sort.tl
"""


def main(arguments: Sequence[str]) -> int:
    return run_command(_parser(), _run, arguments)


def _parser() -> argparse.ArgumentParser:
    parser = make_parser("teal run", "Run a program. A result that is not written is summarized.", EXAMPLES)
    add_job_arguments(parser)
    add_stopping_options(parser)
    add_cluster_options(parser)
    return parser


def _run(options: argparse.Namespace) -> None:
    if is_tenlab(options.program):
        refuse_for_tenlab(options, _parser(), allowed=("program", "scheduler", "workers"))
        return _run_tenlab(options)
    with interruptible():
        job = job_from(options)
        destinations = _destinations(options.outputs, job.result_names)
        if options.stop_after or options.print_after:
            if wants_cluster(options):
                raise TealError("--stop-after and --print-after do not apply on a cluster")
            if text := stopped_text(job.compilation(job.operands()), options):
                return write_output(STANDARD_STREAM, text)
    with on_cluster(options):
        with interruptible():
            results = job.run()
        with Outputs() as outputs:
            for name, path in destinations:
                job.write(outputs, path, results[name])
        written = {name for name, _ in destinations}
        summaries = [job.summarize(name, result) for name, result in results.items() if name not in written]
    for summary in summaries:
        write_output(STANDARD_STREAM, summary)


def _run_tenlab(options: argparse.Namespace) -> None:
    source, filename = read_text(options.program)
    with on_cluster(options), interruptible():
        if wants_cluster(options):
            from teal_xdsl.distributed import map_blocks

            map_blocks.run(source, filename)
        else:
            tenlab.run(source, filename)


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
