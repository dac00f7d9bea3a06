"""How long planning takes, and what it gains over the same formula typed into SciPy."""

from collections.abc import Callable, Iterator
from time import perf_counter

import teal_xdsl as teal
from benchmarks.contenders import SCIPY, TEAL
from benchmarks.inputs import Inputs, Sizes, sparse
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, milliseconds, number, with_progress
from benchmarks.workloads import Case, Drawn, Operands, Workload

Network = Callable[[Inputs, int], tuple[str, Operands]]
_TARGETS = {5: "50", 30: "1000"}


def _two_hops(inputs: Inputs) -> Drawn:
    A = inputs.matrix(side=20, rows=2**13)
    return {"A": A, "x": inputs.dense(A.shape[1])}, 0


def _sampled_model(inputs: Inputs) -> Drawn:
    A = inputs.matrix(side=16, rows=2**12)
    return {"A": A} | {name: inputs.dense(A.shape[0], inputs.width(16)) for name in "UV"}, 0


def _attention(inputs: Inputs) -> Drawn:
    edges, width = inputs.matrix(side=16, rows=2**12), inputs.width(16)
    A = inputs.with_values(edges + sparse.eye_array(edges.shape[0]))  # so that no total is 0
    return {"A": A} | {name: inputs.dense(A.shape[0], width) / width**0.5 for name in "QKV"}, 0


_SAMPLED_MODEL = "model(u,m) = U(u,r) * V(m,r); seen(u,m) = A(u,m) * model(u,m)"
_ATTENTION = """
    score(v,w) = Q(v,c) * K(w,c)
    weight(v,w) = A(v,w) * exp(score(v,w))
    total(v) = weight(v,w)
    mixed(v,c) = weight(v,w) * V(w,c) / total(v)
"""
PROGRAMS = (
    Workload("two_hops", "planning", "y(u) = A(u,v) * A(v,w) * x(w)", _two_hops, ("rmat",), "f64"),
    Workload("sampled_model", "planning", _SAMPLED_MODEL, _sampled_model, ("rmat",), "f64"),
    Workload("attention", "planning", _ATTENTION, _attention, ("rmat",), "f64"),
)


def _sparse_chain(inputs: Inputs, count: int) -> tuple[str, Operands]:
    matrices = {f"A{n}": teal.tensor(inputs.matrix(side=10, rows=1000)) for n in range(count - 1)}
    factors = [f"{name}(i{n},i{n + 1})" for n, name in enumerate(matrices)]
    return f"(i0) = {' * '.join(factors)} * x(i{count - 1})", matrices | {"x": inputs.dense(1000)}


def _dense_ring(inputs: Inputs, count: int) -> tuple[str, Operands]:
    cores = {f"T{n}": inputs.dense(8, 4, 8) for n in range(count)}
    factors = [f"{name}(a{n},b{n},a{(n + 1) % count})" for n, name in enumerate(cores)]
    return f" = {' * '.join(factors)}", cores


_NETWORKS: dict[str, Network] = {
    "a chain of sparse matrices": _sparse_chain,
    "a ring of dense tensors": _dense_ring,
}


def _time_explain(network: str, count: int, rounds: int) -> float:
    """Each round names its result anew, so that no plan is found in a cache. The first pays for imports."""
    statement, operands = _NETWORKS[network](Inputs("uniform", Sizes()), count)
    times: list[float] = []
    for round in range(1 + rounds):
        kernel = teal.compile(f"result{round}{statement}")
        start = perf_counter()
        kernel.explain(**operands)
        times.append(perf_counter() - start)
    return min(times[1:])


def run(track: Track, options: Options) -> Iterator[Table]:
    table = Table("Programs that need a plan (ms)", ("program", "TEAL", "as typed into SciPy", "ratio"))
    for case in with_progress([Case(each, "rmat", options.sizes) for each in PROGRAMS], "planning"):
        outcome = track.race(case, (TEAL, SCIPY))
        times = (milliseconds(outcome.seconds.get(name)) for name in (TEAL, SCIPY))
        table.rows.append((case.workload.name, *times, number(outcome.ratio(SCIPY, TEAL), "x")))
    yield table

    table = Table("Planning time (ms)", ("program", "operands", "kernel.explain", "target"))
    for network in with_progress(list(_NETWORKS), "planning"):
        for count, target in _TARGETS.items():
            seconds = track.worker(TEAL).call(_time_explain, network, count, min(options.rounds, 3))
            table.rows.append((network, str(count), milliseconds(seconds), target))
    yield table
