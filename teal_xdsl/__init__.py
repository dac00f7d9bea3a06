"""TEAL: a tensor algebra compiler.

>>> import teal_xdsl as teal
>>> teal.evaluate("y(i) = A(i,j) * x(j)", A=teal.tensor([[1, 0], [2, 3]], "csr"), x=[10, 1])
array([10, 23])
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teal_xdsl.core.finders import FINDERS
from teal_xdsl.plumbing import environment as environment
from teal_xdsl.runtime import remote, tensor_methods
from teal_xdsl.version import __version__ as __version__

# All else is imported on first use, so that a command is soon ready for Ctrl-C.
if TYPE_CHECKING:
    from teal_xdsl.backend.threads import get_num_threads, set_num_threads
    from teal_xdsl.errors import TealError, TealWarning
    from teal_xdsl.frontends.einsum.function import einsum
    from teal_xdsl.frontends.tracing import as_torch, cond, grad, jit, value_and_grad, while_loop
    from teal_xdsl.io import read, write
    from teal_xdsl.runtime.kernel import Kernel, compile, evaluate
    from teal_xdsl.runtime.tensor import Tensor, from_coo, tensor

__all__ = [
    "Kernel",
    "TealError",
    "TealWarning",
    "Tensor",
    "as_torch",
    "compile",
    "cond",
    "einsum",
    "evaluate",
    "from_coo",
    "get_num_threads",
    "grad",
    "jit",
    "read",
    "set_num_threads",
    "tensor",
    "value_and_grad",
    "while_loop",
    "write",
]


def __getattr__(name: str) -> object:
    match name:
        case "TealError" | "TealWarning":
            import teal_xdsl.errors as home
        case "Kernel" | "compile" | "evaluate":
            from teal_xdsl.runtime import kernel as home
        case "Tensor" | "from_coo" | "tensor":
            from teal_xdsl.runtime import tensor as home
        case "get_num_threads" | "set_num_threads":
            from teal_xdsl.backend import threads as home
        case "read" | "write":
            import teal_xdsl.io as home
        case "einsum":
            from teal_xdsl.frontends.einsum import function as home
        case "jit" | "cond" | "while_loop" | "grad" | "value_and_grad" | "as_torch":
            import teal_xdsl.frontends.tracing as home
        case "tenlab":
            import teal_xdsl.tenlab as home

            return home
        case _:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(home, name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _cluster_calls() -> remote.ClusterCalls:
    from teal_xdsl.distributed import calls

    return calls


def _tensor_methods() -> Callable[..., object]:
    from teal_xdsl.frontends.tracing.tensor_methods import call_method

    return call_method


def _move_to_device(storage: Any, device: str) -> object:
    from teal_xdsl.runtime.devices.tensor import to_device

    return to_device(storage, device)


def _load_installed_plugins() -> None:
    from teal_xdsl.driver.definitions import define
    from teal_xdsl.driver.extensions import Extensions

    define(Extensions())


remote.register(_cluster_calls)
remote.move_to_device = _move_to_device
tensor_methods.register(_tensor_methods)
FINDERS.append(_load_installed_plugins)
