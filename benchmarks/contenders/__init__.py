"""The libraries that race. A peer is a module with a function for each workload that it can do.

The function takes the operands, converts them to the library's own types, and yields each good `Way` to
compute the result. The fastest counts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Any

from benchmarks.workloads import Case, Operands

TEAL, TEAL_RAW, SCIPY = "TEAL", "TEAL raw", "SciPy/NumPy"
SPARSIFIER, TORCH = "MLIR", "PyTorch"
# The module, and the distributions that it needs.
PEERS = {
    SCIPY: ("with_scipy", "scipy", "numpy"),
    "MKL": ("with_mkl", "mkl"),
    "GraphBLAS": ("with_graphblas", "suitesparse-graphblas", "python-graphblas"),
    TORCH: ("with_torch", "torch"),
    SPARSIFIER: ("with_sparsifier",),
}


def _unchanged(result: Any) -> Any:
    return result


@dataclass(frozen=True)
class Way:
    run: Callable[[], Any]
    """What is timed. It allocates its result."""
    export: Callable[[Any], Any] = _unchanged
    """That result as a NumPy array or a SciPy sparse array."""


Ways = Iterator[Way]


def versions(peer: str) -> str | None:
    """None if the peer is not installed."""
    if peer == SPARSIFIER:
        from teal_xdsl.backend.llvm import upstream

        return f"MLIR {upstream.VERSION}" if upstream.is_installed() else None
    try:
        return ", ".join(f"{name} {metadata.version(name)}" for name in PEERS[peer][1:])
    except metadata.PackageNotFoundError:
        return None


def ways_of(contender: str, case: Case, operands: Operands, schedule: str | None = None) -> list[Way]:
    """Empty if the contender cannot do this case. Imports its library, and no other contender's."""
    if contender not in PEERS:
        from benchmarks.contenders import with_teal

        return list(with_teal.ways(case.workload, operands, schedule, raw=contender == TEAL_RAW))
    peer = import_module(f"{__name__}.{PEERS[contender][0]}")
    if case.workload.group == "everyday":
        return list(peer.everyday(case.workload.name, **operands)) if hasattr(peer, "everyday") else []
    formula = getattr(peer, case.workload.formula or case.workload.name, None)
    return list(formula(**operands)) if formula and case.dtype in peer.DTYPES else []
