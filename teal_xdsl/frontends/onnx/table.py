"""The table of ONNX operators. Each is a function of a node's inputs and then its attributes, in NumPy."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

Known = Any
"""Marks an input that decides a shape. It comes as Python numbers, and the code is made for them."""

OPERATORS: dict[str, Callable[..., Any]] = {}
FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def operator(*names: str) -> Callable[[FunctionT], FunctionT]:
    """Keyword-only parameters may ask for the number of `outputs`, the `opset`, or the input's `dtype`."""

    def register(function: FunctionT) -> FunctionT:
        OPERATORS.update(dict.fromkeys(names, function))
        return function

    return register


@cache
def parameters_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    listed = inspect.signature(function).parameters.values() if inspect.isfunction(function) else ()
    return {each.name: each for each in listed}
