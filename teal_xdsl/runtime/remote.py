"""Recognizes the operands that lie on a cluster, without importing Dask or `teal_xdsl.distributed`."""

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any


class Remote:
    """The base of `distributed.Sharded`."""


def is_dask_array(value: object) -> bool:
    arrays: Any = sys.modules.get("dask.array")
    return isinstance(value, getattr(arrays, "Array", ()))


def cluster_calls(operands: Mapping[str, object]) -> Any:
    """The module that makes this call on a cluster, or None if it is a local one."""
    dask: Any = sys.modules.get("distributed")
    if dask is None:
        return None
    values = operands.values()
    if any(isinstance(value, Remote) for value in values) or (
        any(map(is_dask_array, values)) and _has_client(dask)
    ):
        return import_module("teal_xdsl.distributed.calls")
    return None


def _has_client(dask: Any) -> bool:
    try:
        dask.default_client()
    except ValueError:
        return False
    return True
