"""Recognizes the operands that lie on a cluster or a GPU, without importing what runs programs there."""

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


class OnDevice:
    """The base of `DeviceTensor`."""

    device: str


move_to_device: Callable[[Any, str], Any]
"""Takes a `Storage`. The package sets it."""


def device_of(value: Any) -> str | None:
    if isinstance(value, OnDevice):
        return value.device
    library = value.__class__.__module__.partition(".")[0]
    if library in ("numpy", "builtins", "scipy", "teal_xdsl"):
        return None
    if library == "torch":
        return "cuda" if getattr(value, "is_cuda", False) else None
    return "cuda" if library == "cupyx" or hasattr(value, "__cuda_array_interface__") else None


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
