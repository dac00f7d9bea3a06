"""TEAL: a tensor algebra compiler.

>>> import teal_xdsl as teal
>>> teal.evaluate("y(i) = A(i,j) * x(j)", A=teal.tensor([[1, 0], [2, 3]], "csr"), x=[10, 1])
array([10, 23])
"""

from importlib import import_module
from typing import TYPE_CHECKING

from teal_xdsl import environment as environment  # It notes the variables before Dask can change them.
from teal_xdsl.runtime import remote

# All else is imported on first use, so that a command is soon ready for Ctrl-C.
if TYPE_CHECKING:
    from teal_xdsl.backend.threads import get_num_threads, set_num_threads
    from teal_xdsl.errors import TealError, TealWarning
    from teal_xdsl.io import read, write
    from teal_xdsl.runtime.einsum import einsum
    from teal_xdsl.runtime.kernel import Kernel, compile, evaluate
    from teal_xdsl.runtime.tensor import Tensor, from_coo, tensor

__version__ = "0.1.0"
__all__ = [
    "Kernel",
    "TealError",
    "TealWarning",
    "Tensor",
    "compile",
    "einsum",
    "evaluate",
    "from_coo",
    "get_num_threads",
    "read",
    "set_num_threads",
    "tensor",
    "write",
]

_MODULES = {
    "backend.threads": ("get_num_threads", "set_num_threads"),
    "errors": ("TealError", "TealWarning"),
    "io": ("read", "write"),
    "runtime.einsum": ("einsum",),
    "runtime.kernel": ("Kernel", "compile", "evaluate"),
    "runtime.tensor": ("Tensor", "from_coo", "tensor"),
}


def __getattr__(name: str) -> object:
    if name == "tenlab":
        return import_module(f"{__name__}.tenlab")
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = value = getattr(import_module(f"{__name__}.{module}"), name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _cluster_calls() -> remote.ClusterCalls:
    from teal_xdsl.distributed import calls

    return calls


remote.register(_cluster_calls)
