"""The dialects that TEAL reads."""

from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect

# The modules of `teal_xdsl.dialects`, which are named after their dialects. They take the place of xDSL's.
OWN_DIALECTS = {
    "teal": "Teal",
    "loop": "Loop",
    "sparse_tensor": "SparseTensor",
    "shard": "Shard",
    "affine": "Affine",
    "arith": "Arith",
    "linalg": "Linalg",
    "llvm": "LLVM",
    "memref": "MemRef",
    "scf": "Scf",
    "vector": "Vector",
}


def _load(name: str) -> Dialect:
    return getattr(import_module(f"teal_xdsl.dialects.{name}"), OWN_DIALECTS[name])


def _load_tenlab() -> Dialect:
    return import_module("teal_xdsl.tenlab.dialect").TENLab


def make_context() -> Context:
    """A context that knows TEAL's dialects and all of xDSL's, and imports each when it is first named."""
    context = Context()
    own = {name: partial(_load, name) for name in OWN_DIALECTS}
    for name, load in {**get_all_dialects(), **own, "tenlab": _load_tenlab}.items():
        context.register_dialect(name, load)
    return context
