"""All that TEAL asks of Dask: a client, tasks on chosen workers, and their results."""

import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from importlib import import_module
from typing import Any, TypeVar
from uuid import uuid4

from teal_xdsl.errors import TealError
from teal_xdsl.runtime.tensor import Tensor, storage_of

T = TypeVar("T")
Future = Any

_SECONDS_FOR_A_WORKER = 30
_PARTS_LOST = (
    "the parts of a sharded tensor are gone, since the cluster was restarted or their tasks were cancelled; "
    "shard or read it again"
)
on_submit = ContextVar[Callable[[Future], None] | None]("on_submit", default=None)
"""Told of every task, for a progress bar."""


def dask_module(name: str = "distributed") -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise TealError("running on a cluster needs Dask: pip install 'teal-xdsl[distributed]'") from None


def current_client() -> Any:
    try:
        return dask_module().default_client()
    except ValueError:
        raise TealError(
            "there is no Dask client; first connect with dask.distributed.Client(ADDRESS), "
            "or start a local cluster with dask.distributed.Client(host='127.0.0.1')"
        ) from None


class Cluster:
    """A client's workers as they are now. Tensors with equally many parts lie on the same ones."""

    def __init__(self, client: Any = None) -> None:
        self.client = client or current_client()
        if self.client.status != "running":
            raise TealError("the Dask client of this sharded tensor is closed, and its parts are gone")
        self._homes: dict[int, list[str]] = {}

    @cached_property
    def threads(self) -> dict[str, int]:
        """By worker."""
        if threads := self.client.nthreads():
            return threads
        try:
            self.client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            address = self.client.scheduler.address
            raise TealError(f"the cluster has no workers; start one with: dask worker {address}") from None
        return self.client.nthreads()

    def homes(self, parts: int) -> list[str]:
        """The worker for each of so many parts. Neighbours share one, which keeps most halos local."""
        if parts not in self._homes:
            workers = sorted(self.threads)
            self._homes[parts] = [workers[part * len(workers) // parts] for part in range(parts)]
        return self._homes[parts]

    def require_alive(self, parts: Sequence[Future]) -> None:
        if any(part.cancelled() for part in parts):
            raise TealError(_PARTS_LOST)

    def follow(self, parts: Sequence[Future]) -> None:
        """Put work where these parts are, unless an earlier tensor has decided that."""
        if len(parts) in self._homes:
            return
        holders = self.client.who_has(parts)
        homes = self.homes(len(parts))
        for number, part in enumerate(parts):
            if (found := holders.get(part.key)) and homes[number] not in found:
                homes[number] = min(found)

    def submit(self, name: str, home: str, task: Callable[..., object], *inputs: object) -> Future:
        """The home is a preference, so that another worker takes over if that one dies."""
        with _surviving():
            future = self.client.submit(
                _perform, task, *inputs, key=f"{name}-{uuid4().hex}", workers=[home], allow_other_workers=True
            )
        if watcher := on_submit.get():
            watcher(future)
        return future

    def send(self, home: str, part: object) -> Future:
        """As a task, unlike Dask's `scatter`: the scheduler keeps it, and can send it again."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit("send", home, partial(_given, part))

    def hold(self, home: str, future: Future) -> Future:
        return self.submit("hold", home, _given, future)

    def fetch(self, futures: Sequence[Future]) -> list[Any]:
        with _surviving():
            return self.client.gather(list(futures))

    def finish(self, futures: Sequence[Future]) -> None:
        """Wait for them, and raise what a task raised."""
        with _surviving():
            dask_module().wait(list(futures))
        self.fetch([future for future in futures if future.status == "error"])


@contextmanager
def _surviving() -> Generator[None]:
    try:
        yield
    except CancelledError:
        raise TealError(_PARTS_LOST) from None
    except dask_module().KilledWorker as error:
        raise TealError(
            f"the task {error.task} ended every worker that tried it; "
            "if they ran out of memory, use more parts or give them more"
        ) from None


def _given(value: T) -> T:
    return value


def _perform(task: Callable[..., T], *inputs: object) -> T:
    _teach_sizes()
    return task(*inputs)


def _teach_sizes() -> None:
    """Dask decides by sizes what to spill to disk, and what is worth moving."""
    dask_module("dask.sizeof").sizeof.register(Tensor, _bytes_of)


def _bytes_of(tensor: Tensor) -> int:
    return sum(array.nbytes for array in storage_of(tensor).arrays)
