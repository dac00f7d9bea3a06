"""Where a front end says how to carry out the methods of `Tensor`, without being imported."""

from collections.abc import Callable
from functools import cache
from typing import Any

_load: Callable[[], Callable[..., Any]]


def register(load: Callable[[], Callable[..., Any]]) -> None:
    """`load` gives a function of a method's name and its arguments. It runs only when one is called."""
    global _load
    _load = cache(load)


def call(name: str, /, *arguments: Any, **options: Any) -> Any:
    return _load()(name, *arguments, **options)
