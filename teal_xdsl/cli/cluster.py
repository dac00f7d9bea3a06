"""`--scheduler` and `--workers`: the options that take a command to a Dask cluster."""

import argparse
import os
from collections.abc import Generator
from contextlib import ExitStack, contextmanager

from teal_xdsl.cli.command import interruptible


def add_cluster_options(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster of this scheduler")
    either.add_argument("--workers", type=int, metavar="N", help="run on a local cluster of N processes")


def wants_cluster(options: argparse.Namespace) -> bool:
    return any(getattr(options, name, None) is not None for name in ("scheduler", "workers"))


@contextmanager
def on_cluster(options: argparse.Namespace) -> Generator[None]:
    """With a current Dask client and a progress bar, if the options ask for a cluster."""
    if not wants_cluster(options):
        yield
        return
    # Ctrl-C leaves Dask's semaphores to Python's resource tracker, which would warn as it removes them.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    with ExitStack() as stack:
        with interruptible():  # Dask cannot close a cluster that is half started.
            from teal_xdsl.distributed.starting import connection, local_cluster, showing_progress

            if options.scheduler is None:
                stack.enter_context(local_cluster(options.workers))
            else:
                stack.enter_context(connection(options.scheduler))
        with showing_progress():
            yield
