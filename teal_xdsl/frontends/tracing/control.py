"""Loops and branches whose conditions depend on traced values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import blocks
from teal_xdsl.frontends.arrays.graph import Array, current_scope, new_scope
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.trees import flatten, rebuild
from teal_xdsl.frontends.tracing.values import array_of, is_weak, sample_of, teal_dtype


def _leaves_of(tree: Any) -> tuple[Any, list[Any]]:
    """Here integers and bools are values too, since they may change."""
    leaves: list[Any] = []
    return flatten(tree, leaves, lambda each: type(each) in (int, bool)), leaves


def while_loop(condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any) -> Any:
    """`while condition(state): state = body(state)`, as one loop of the compiled program.

    The state is arrays and numbers, in tuples, lists or dicts. It keeps its shapes from pass to pass.
    """
    if not current_scope.get():
        while condition(state):
            state = body(state)
        return state
    structure, first = _leaves_of(state)

    def tree_of(arrays: Sequence[Array]) -> Any:
        return rebuild(structure, map(StandIn, arrays))

    def step(state: Any) -> list[Any]:
        found, leaves = _leaves_of(body(state))
        if len(leaves) != len(first) or isinstance(found, str) != isinstance(structure, str):
            raise TealError("the body of a loop must return a state like the one that it takes")
        return leaves

    if any(map(is_weak, first)):  # A Python number takes the dtype of what it meets in a pass.
        with new_scope():
            after = step(
                rebuild(structure, (StandIn(array_of(each), is_weak=is_weak(each)) for each in first))
            )
            dtypes = [
                np.result_type(sample_of(old), sample_of(new)) for old, new in zip(first, after, strict=True)
            ]
        first = [
            StandIn(array_of(each, teal_dtype(dtype))) for each, dtype in zip(first, dtypes, strict=True)
        ]
    last = blocks.loop(
        lambda arrays: array_of(condition(tree_of(arrays))),
        lambda arrays: list(map(array_of, step(tree_of(arrays)))),
        list(map(array_of, first)),
    )
    return tree_of(last)


def cond(test: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    """`then() if test else otherwise()`. Only one of them runs, and both must give the same shapes."""
    if not isinstance(test, StandIn):
        return then() if test else otherwise()
    structures: list[Any] = []
    samples: list[list[Any]] = []

    def side(function: Callable[[], Any]) -> list[Array]:
        structure, leaves = _leaves_of(function())
        if structures and structure != structures[0]:
            raise TealError("both branches must return alike: as many arrays, nested in the same way")
        structures.append(structure)
        samples.append(list(map(sample_of, leaves)))
        return list(map(array_of, leaves))

    results = blocks.branch(array_of(test), [lambda: side(then), lambda: side(otherwise)])
    dtypes = map(np.result_type, *samples)
    return rebuild(
        structures[0], (StandIn(each).astype(dtype) for each, dtype in zip(results, dtypes, strict=True))
    )
