"""Time follows the entries and not the extents, and compile time follows the number of operands."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contenders import SCIPY, TEAL
from benchmarks.inputs import Inputs
from benchmarks.options import Options
from benchmarks.race import Track
from benchmarks.report import Table, milliseconds, number, with_progress
from benchmarks.workloads import WORKLOADS, Case, Drawn, Workload

_TERMS = [f"A{n}" for n in range(16)]


def _hypersparse(inputs: Inputs) -> Drawn:
    A, B = inputs.hypersparse(count=2, vertices=2**17, degree=4, extent=10**12)
    return {"A": A, "B": B}, 0


def _terms(inputs: Inputs) -> Drawn:
    return {name: inputs.matrix(side=10, rows=1000, degree=4) for name in _TERMS}, 0


HYPERSPARSE = (
    Workload("hypersparse_sum", "scaling", "C(i,j) = A(i,j) + B(i,j)", _hypersparse),
    Workload("hypersparse_product", "scaling", "C(i,k) = A(i,j) * B(j,k)", _hypersparse),
)
LONG_SUM = Workload(
    "long_sum", "scaling", f"S(i,j) = {' + '.join(f'{name}(i,j)' for name in _TERMS)}", _terms, ("uniform",)
)


def run(track: Track, options: Options) -> Iterator[Table]:
    sizes = replace(options.sizes, extent=None)
    cases = [Case(WORKLOADS[name], "uniform", sizes) for name in ("spmv", "spgemm", "sum3")]
    cases += [Case(workload, "", sizes) for workload in HYPERSPARSE]
    table = Table(
        "Ten times the entries (ms)", ("kernel", "TEAL, a tenth", "TEAL", "growth", "SciPy's growth")
    )
    for case in with_progress(cases, "scaling"):
        tenth = replace(case, sizes=replace(sizes, scale=sizes.scale / 10))
        contenders = (TEAL,) if case.workload in HYPERSPARSE else (TEAL, SCIPY)
        small, large = (track.race(each, contenders).seconds for each in (tenth, case))
        growth = {name: large[name] / small[name] for name in large.keys() & small.keys()}
        times = (milliseconds(seconds.get(TEAL)) for seconds in (small, large))
        table.rows.append((str(case), *times, *(number(growth.get(name), "x") for name in (TEAL, SCIPY))))
    table.notes.append("Hypersparse extents are 10^12. Growth passes 10x where only the tenth fits a cache.")
    outcome = track.race(Case(LONG_SUM, "uniform", sizes), (TEAL,))
    if TEAL in outcome.seconds:
        seconds = number(outcome.first_seconds[TEAL])
        table.notes.append(f"A sum of {len(_TERMS)} sparse matrices compiles in {seconds} s (target: 3 s).")
    yield table
