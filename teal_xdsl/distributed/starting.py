"""A client for a command: of a running scheduler, or of workers that last as long as the command."""

import logging
import signal
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

from teal_xdsl.backend.threads import get_num_threads
from teal_xdsl.distributed.cluster import Future, dask_module, on_submit
from teal_xdsl.errors import TealError
from teal_xdsl.plumbing.progress import progress_bar

LOOPBACK = "127.0.0.1"
MAX_WORKERS = 256
_SECONDS_TO_CONNECT = 10


@contextmanager
def local_cluster(workers: int, **options: object) -> Generator[Any]:
    """A client of new worker processes, which share this one's threads. Only this machine can reach them."""
    if not 1 <= workers <= MAX_WORKERS:
        raise TealError(f"the number of workers must be from 1 to {MAX_WORKERS}, not {workers}")
    dask = dask_module()
    defaults = {"threads_per_worker": max(get_num_threads() // workers, 1), "silence_logs": logging.ERROR}
    # A stolen task takes its part of the matrix along, at every step of an iteration.
    with dask_module("dask").config.set({"distributed.scheduler.work-stealing": False}):
        with _children_deaf_to_ctrl_c():
            cluster = dask.LocalCluster(
                n_workers=workers,
                host=LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
                **defaults | options,
            )
        with cluster, dask.Client(cluster) as client:
            yield client


@contextmanager
def _children_deaf_to_ctrl_c() -> Generator[None]:
    """A worker that is still starting would print a traceback. It ends with this process anyway."""
    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def connection(address: str) -> Generator[Any]:
    dask = dask_module()
    with ExitStack() as stack:
        try:
            client = stack.enter_context(dask.Client(address, timeout=_SECONDS_TO_CONNECT))
        except (OSError, ValueError) as error:
            raise TealError(
                f"cannot reach a Dask scheduler at {address}: {error}; start one with `dask scheduler`, "
                "or use --workers N for a local cluster"
            ) from None
        yield client


@contextmanager
def showing_progress() -> Generator[None]:
    """A bar of the tasks that are done, of those submitted so far."""
    submitted = done = 0
    is_open = True

    def finished(_: Future) -> None:
        nonlocal done
        done += 1
        if is_open:
            bar.show(done, submitted)

    def watch(future: Future) -> None:
        nonlocal submitted
        submitted += 1
        future.add_done_callback(finished)

    with progress_bar("cluster", "task") as bar:
        token = on_submit.set(watch)
        try:
            yield
        finally:
            is_open = False
            on_submit.reset(token)
