"""`as_torch`: a kernel or a NumPy function as an operation of PyTorch, with its gradient."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property, update_wrapper
from importlib import import_module
from typing import Any

import numpy as np

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.tracing.gradients import pull_back
from teal_xdsl.frontends.tracing.jitted import Jitted
from teal_xdsl.frontends.tracing.trees import flatten, rebuild
from teal_xdsl.runtime.interop.foreign import is_torch
from teal_xdsl.runtime.tensor import Tensor, storage_of


class TorchFunction:
    """Takes and returns PyTorch's tensors."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function, updated=())
        self._function, self.forward = function, Jitted(function)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        structures = [flatten((arguments, keywords), leaves := [])]
        outputs = _operation().apply(self, structures, *leaves)
        return rebuild(structures[1], iter(outputs))

    @cached_property
    def backward(self) -> "TorchFunction":
        """It is an operation too, so gradients of gradients are recorded."""

        def gradients(call: Any, places: Sequence[int], seeds: Sequence[Any]) -> Any:
            structure = flatten(call, leaves := [])

            def with_inputs(inputs: dict[int, Any]) -> Any:
                arguments, keywords = rebuild(
                    structure, (inputs.get(n, each) for n, each in enumerate(leaves))
                )
                return self._function(*arguments, **keywords)

            return pull_back(with_inputs, {n: leaves[n] for n in places}, seeds)[1]

        return TorchFunction(gradients)


@cache
def _operation() -> Any:
    try:
        torch: Any = import_module("torch")
    except ImportError:
        raise TealError("as_torch needs PyTorch: pip install torch") from None

    class Operation(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, function: TorchFunction, structures: list[Any], *leaves: Any) -> Any:
            context.save_for_backward(*(each if is_torch(each) else None for each in leaves))
            context.call = function, structures[0], [None if is_torch(each) else each for each in leaves]
            arguments, keywords = rebuild(
                structures[0], (each.detach() if is_torch(each) else each for each in leaves)
            )
            structures.append(flatten(function.forward(*arguments, **keywords), results := []))
            return tuple(_to_torch(torch, each) for each in results)

        @staticmethod
        def backward(context: Any, *seeds: Any) -> Any:
            function, structure, others = context.call
            leaves = [
                other if each is None else each
                for each, other in zip(context.saved_tensors, others, strict=True)
            ]
            places = tuple(n for n, is_needed in enumerate(context.needs_input_grad[2:]) if is_needed)
            found = function.backward(rebuild(structure, iter(leaves)), places, seeds)
            return (
                None,
                None,
                *(_like(found[n], each) if n in found else None for n, each in enumerate(leaves)),
            )

    return Operation


def _to_torch(torch: Any, result: Any) -> Any:
    if not isinstance(result, Tensor):
        return torch.from_numpy(np.asarray(result))
    if result.fill != 0:
        return torch.from_numpy(result.to_numpy())
    with warnings.catch_warnings(action="ignore"):  # PyTorch calls its sparse layouts a beta.
        if result.format in ("csr", "csc"):
            arrays = (torch.from_numpy(each.copy()) for each in storage_of(result).arrays)
            return getattr(torch, f"sparse_{result.format}_tensor")(*arrays, result.shape)
        coordinates, values = (torch.from_numpy(np.array(each)) for each in result.to_coo())
        return torch.sparse_coo_tensor(coordinates, values, result.shape).coalesce()


def _like(gradient: Any, operand: Any) -> Any:
    return gradient if gradient.layout == operand.layout else gradient.to_sparse(layout=operand.layout)


def as_torch(function: Callable[..., Any]) -> TorchFunction:
    """A kernel, or a function that `jit` takes, as one on PyTorch's tensors that records its gradient."""
    return TorchFunction(function)
