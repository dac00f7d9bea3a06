"""Arguments and results that nest in tuples, lists and dicts."""

# A user's values may be anything, and `isinstance` tells nothing of what they hold.
# pyright: reportUnknownMemberType=false, reportUnknownArgumentType=false
# pyright: reportUnknownVariableType=false

from collections.abc import Callable, Hashable, Iterator
from typing import Any, cast

import numpy as np

from teal_xdsl.errors import TealError

_LEAF = "leaf"
_CONSTANTS = frozenset([int, bool, str, type(None), type(...), type])


def flatten(tree: Any, leaves: list[Any], is_leaf: Callable[[Any], bool] | None = None) -> Hashable:
    """Appends the arrays and floats to `leaves`, and gives the rest, from which `rebuild` makes the tree."""
    kind = tree.__class__
    if kind is np.ndarray or (is_leaf and is_leaf(tree)):
        leaves.append(tree)
        return _LEAF
    if kind in _CONSTANTS or isinstance(tree, type | np.dtype):
        return None, kind, tree
    if isinstance(tree, tuple | list):
        return kind, *[flatten(each, leaves, is_leaf) for each in cast(Any, tree)]
    if kind is dict:
        return dict, tuple(tree), *[flatten(each, leaves, is_leaf) for each in tree.values()]
    if kind is slice:
        bounds = [
            int(each) if isinstance(each, np.integer) else each for each in (tree.start, tree.stop, tree.step)
        ]
        return slice, *[flatten(each, leaves, is_leaf) for each in bounds]
    if kind is float or kind is complex or hasattr(tree, "shape"):
        leaves.append(tree)
        return _LEAF
    if not isinstance(tree, Hashable):
        raise TealError(
            f"a {kind.__name__} can be neither an operand nor a constant; pass its arrays in a tuple"
        )
    return None, kind, tree


def rebuild(structure: Any, leaves: Iterator[Any]) -> Any:
    if structure is _LEAF:
        return next(leaves)
    kind, *parts = structure
    if kind is None:
        return parts[1]
    if kind is dict:
        return {key: rebuild(part, leaves) for key, part in zip(parts[0], parts[1:], strict=True)}
    items = [rebuild(part, leaves) for part in parts]
    return kind(items) if kind in (tuple, list) else kind(*items)
