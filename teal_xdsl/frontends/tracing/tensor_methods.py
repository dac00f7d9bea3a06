"""Each operator and method of `Tensor` is a small jitted function."""

# A user's values may be anything, and `isinstance` tells nothing of what they hold.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
# pyright: reportUnknownVariableType=false

from typing import Any, cast

import numpy as np

from teal_xdsl.frontends.tracing.jitted import Jitted
from teal_xdsl.frontends.tracing.values import Value
from teal_xdsl.runtime.tensor import Tensor


def _on_stand_in(A: Any, name: str, *others: Any, **options: Any) -> Any:
    return np.conj(A).T @ others[0] if name == "adjoint_times" else getattr(A, name)(*others, **options)


_jitted = Jitted(_on_stand_in, at_users_line=False)


def call_method(name: str, tensor: Any, /, *others: Any, **options: Any) -> Any:
    if name == "__getitem__":
        others = (_with_known_masks(others[0]),)
    elif name.startswith("__") and others:
        if isinstance(others[0], list | tuple):
            others = (np.asarray(others[0]),)
        if not (isinstance(others[0], Value | int | float | complex) or hasattr(others[0], "shape")):
            return NotImplemented
    return _jitted(tensor, name, *others, **options)


def _with_known_masks(key: Any) -> tuple[Any, ...]:
    """A mask is at hand, unlike in a trace. Lists become operands, so that others share the code."""
    items: list[Any] = []
    for item in cast(tuple[Any, ...], key) if isinstance(key, tuple) else (key,):
        if isinstance(item, list | range | Tensor):
            item = np.asarray(item) if np.size(item) else np.zeros(0, int)
        if isinstance(item, np.integer):
            item = int(item)
        is_mask = isinstance(item, np.ndarray) and item.dtype == bool and item.ndim
        items += np.nonzero(np.asarray(item)) if is_mask else [item]
    return tuple(items)
