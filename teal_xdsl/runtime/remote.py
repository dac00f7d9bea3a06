"""Recognizes the operands that lie on a cluster, without importing Dask or `teal_xdsl.distributed`."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol


class ClusterCalls(Protocol):
    """`program` is a `Dispatcher`."""

    def run(self, program: Any, out: object, operands: Mapping[str, object]) -> Any: ...

    def explain(self, program: Any, out: object, operands: Mapping[str, object]) -> str: ...


_load_cluster_calls: Callable[[], ClusterCalls]


def register(load: Callable[[], ClusterCalls]) -> None:
    """Say what makes calls on a cluster. `load` runs only when there is such a call."""
    global _load_cluster_calls
    _load_cluster_calls = load


class Remote:
    """The base of `distributed.Sharded`."""


def is_dask_array(value: object) -> bool:
    arrays: Any = sys.modules.get("dask.array")
    return isinstance(value, getattr(arrays, "Array", ()))


def cluster_calls(operands: Mapping[str, object]) -> ClusterCalls | None:
    """What makes this call on a cluster, or None if it is a local one."""
    dask: Any = sys.modules.get("distributed")
    if dask is None:
        return None
    values = operands.values()
    if any(isinstance(value, Remote) for value in values) or (
        any(map(is_dask_array, values)) and _has_client(dask)
    ):
        return _load_cluster_calls()
    return None


def _has_client(dask: Any) -> bool:
    try:
        dask.default_client()
    except ValueError:
        return False
    return True
