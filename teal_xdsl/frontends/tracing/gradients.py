"""`grad` and `value_and_grad`."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

from teal_xdsl.errors import TealError
from teal_xdsl.frontends.arrays import blocks
from teal_xdsl.frontends.arrays.graph import Array
from teal_xdsl.frontends.tracing.jitted import Jitted
from teal_xdsl.frontends.tracing.stand_in import StandIn
from teal_xdsl.frontends.tracing.trees import flatten, rebuild
from teal_xdsl.frontends.tracing.values import Cell, array_of, is_weak


def pull_back(
    function: Callable[[Any], Any], inputs: Any, seeds: Sequence[Any] | None = None
) -> tuple[Any, Any]:
    """A function's value, and the gradient for a tree of inputs. Without seeds the value is a scalar."""
    structure, found = flatten(inputs, leaves := [], lambda each: type(each) in (int, bool)), list[Any]()

    def forward(arguments: Sequence[Array]) -> list[Array]:
        pairs = zip(arguments, leaves, strict=True)
        own = (StandIn(Cell(array, array.name), is_weak=is_weak(leaf)) for array, leaf in pairs)
        found.append(flatten(function(rebuild(structure, own)), outputs := []))
        arrays = list(map(array_of, outputs))
        if seeds is None and not (
            isinstance(found[0], str) and not arrays[0].ndim and arrays[0].dtype.kind == "f"
        ):
            kinds = ", ".join(f"{each.dtype.numpy}{list(each.shape)}" for each in arrays) or "no array"
            raise TealError(
                f"a gradient needs a function that returns one real scalar, but this returns {kinds}"
            )
        return arrays

    adjoints = None if seeds is None else list(map(array_of, seeds))
    values, gradients = blocks.differentiated(forward, list(map(array_of, leaves)), adjoints)
    return rebuild(found[0], map(StandIn, values)), rebuild(structure, map(StandIn, gradients))


def _traced_with_gradient(function: Callable[..., Any], argnums: int | Sequence[int]) -> Callable[..., Any]:
    numbers = [argnums] if isinstance(argnums, int) else list(argnums)

    @wraps(function, updated=())
    def both(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        if not all(-len(arguments) <= n < len(arguments) for n in numbers):
            raise TealError(f"argnums is {argnums}, but the call has {len(arguments)} positional arguments")
        places = [n % len(arguments) for n in numbers]

        def with_inputs(inputs: Mapping[int, Any]) -> Any:
            return function(*(inputs.get(n, each) for n, each in enumerate(arguments)), **keywords)

        value, gradients = pull_back(with_inputs, {n: arguments[n] for n in places})
        return value, gradients[places[0]] if isinstance(argnums, int) else tuple(
            gradients[n] for n in places
        )

    return both


def value_and_grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Jitted:
    """A jitted function that gives a scalar function's value, and its gradient for these arguments."""
    return Jitted(_traced_with_gradient(function, argnums))


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0) -> Jitted:
    """A jitted function that gives the gradient alone. That for a sparse argument has its pattern."""
    both = _traced_with_gradient(function, argnums)
    return Jitted(wraps(function, updated=())(lambda *arguments, **keywords: both(*arguments, **keywords)[1]))
