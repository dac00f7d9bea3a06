"""The dialects that TEAL reads."""

from collections.abc import Callable
from functools import partial

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

OWN_DIALECTS = (
    *("teal", "loop", "sparse_tensor", "cluster"),
    *("affine", "arith", "linalg", "llvm", "memref", "scf", "vector"),
)
"""They take the place of xDSL's."""
_registered: dict[str, Callable[[], Dialect]] = {}


def own_dialect(name: str) -> Dialect:
    """Each is imported when it is first named, since a compilation needs only some."""
    match name:
        case "teal":
            from teal_xdsl.dialects.teal import Teal

            return Teal
        case "loop":
            from teal_xdsl.dialects.loop import Loop

            return Loop
        case "sparse_tensor":
            from teal_xdsl.dialects.sparse_upstream import WithUpstream

            return WithUpstream
        case "cluster":
            from teal_xdsl.dialects.cluster import Cluster

            return Cluster
        case "affine":
            from teal_xdsl.dialects.affine import Affine

            return Affine
        case "arith":
            from teal_xdsl.dialects.arith import Arith

            return Arith
        case "linalg":
            from teal_xdsl.dialects.linalg import Linalg

            return Linalg
        case "llvm":
            from teal_xdsl.dialects.llvm import LLVM

            return LLVM
        case "memref":
            from teal_xdsl.dialects.memref import MemRef

            return MemRef
        case "scf":
            from teal_xdsl.dialects.scf import Scf

            return Scf
        case _:
            from teal_xdsl.dialects.vector import Vector

            return Vector


def register_dialect(name: str, load: Callable[[], Dialect]) -> None:
    """For a front end that has a dialect of its own."""
    _registered[name] = load


def make_context() -> Context:
    """A context that knows TEAL's dialects and all of xDSL's."""
    context = Context()
    own = {name: partial(own_dialect, name) for name in OWN_DIALECTS}
    for name, load in {**get_all_dialects(), **own, **_registered}.items():
        context.register_dialect(name, load)
    return context
