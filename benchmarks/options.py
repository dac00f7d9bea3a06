"""The command line."""

import argparse
import math
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from benchmarks.contenders import PEERS, TEAL, TEAL_RAW, versions
from benchmarks.inputs import DTYPES, KINDS, Sizes
from benchmarks.machine import available_cores
from benchmarks.workloads import WORKLOADS, Case

SECTIONS = (
    "kernels",
    "everyday",
    "models",
    "overheads",
    "memory",
    "scaling",
    "planning",
    "intrinsics",
    "files",
    "distributed",
    "tenlab",
    "cliffs",
)
"""The last takes as long as all the others, so it runs only when it is named."""
_GROUPS = tuple(dict.fromkeys(workload.group for workload in WORKLOADS.values()))
_QUICK_SCALE = 1 / 16
_DEFAULT_CHART = Path("build/benchmarks.svg")
_EPILOG = f"""\
workloads: {" ".join(WORKLOADS)}
groups:    {" ".join(_GROUPS)}
sections:  {" ".join(SECTIONS)}

examples:
  python -m benchmarks --markdown --chart performance.svg
  python -m benchmarks sparse --quick
  python -m benchmarks spmm -k rmat --width 13 --dtype f32
  python -m benchmarks gemm --extent 1000 --alone --explain -s "reorder(i, j, k)"
  python -m benchmarks spmv spgemm --file web.mtx
  python -m benchmarks memory spgemm
  python -m benchmarks cliffs --cpu haswell
"""


@dataclass(frozen=True)
class Options:
    sections: list[str]
    cases: list[Case]
    sizes: Sizes
    contenders: list[str]
    threads: int
    rounds: int
    schedule: str | None
    cpu: str
    explain: bool
    markdown: bool
    chart: Path | None


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, but found {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Race TEAL against SciPy, PyTorch, MKL, GraphBLAS and MLIR. A failure gives status 1.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="workloads, groups and sections (default: all but cliffs)")
    add = parser.add_argument_group("inputs").add_argument
    add("-k", "--kind", action="append", choices=KINDS, help="a kind of matrix; may be repeated")
    add("--file", type=Path, help="take the pattern of the matrix from a file")
    add("--scale", type=float, help="multiply the number of entries")
    add("--extent", type=_count, help="the rows of a sparse operand, or each side of a dense one")
    add("--width", type=_count, help="the columns of the dense operands")
    add("--degree", type=_count, help="the entries drawn for each row or fiber")
    add("--dtype", choices=DTYPES, default="f64")
    add("--seed", type=_count, default=1)
    add = parser.add_argument_group("running").add_argument
    add("--quick", action="store_true", help="a sixteenth of the entries, and two rounds")
    add("--rounds", type=_count, help="turns for each contender (default: 7)")
    add("-t", "--threads", type=_count, default=available_cores(), help="default: all cores")
    add("--alone", action="store_true", help="time only TEAL on Tensors; its answers are still checked")
    add("-s", "--schedule", help="TEAL's schedule")
    add("--cpu", default="native", help="for cliffs: a processor that this one can stand in for, as haswell")
    add = parser.add_argument_group("output").add_argument
    add("--explain", action="store_true", help="print TEAL's plans")
    add("--markdown", action="store_true")
    add("--chart", type=Path, help=f"an .svg or .png file for the ratios (a whole run: {_DEFAULT_CHART})")
    return parser


def parse_options(arguments: list[str] | None = None) -> Options:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    names: list[str] = given.names
    for name in names:
        if name not in (*WORKLOADS, *_GROUPS, *SECTIONS):
            parser.error(f"{name!r} is no workload, group or section; --help lists them")
    if given.scale is not None and not 0 < given.scale < math.inf:
        parser.error(f"expected a positive --scale, but found {given.scale}")
    if given.chart and (given.chart.suffix not in (".svg", ".png") or not given.chart.parent.is_dir()):
        parser.error(f"expected an .svg or .png file in a folder that exists, but found {given.chart}")
    if given.chart and given.alone:
        parser.error("--chart draws ratios to the peers, which --alone leaves out")
    if given.chart and not find_spec("matplotlib"):
        parser.error("--chart needs matplotlib: pip install '.[bench]'")

    scale = given.scale or (_QUICK_SCALE if given.quick else 1)
    sizes = Sizes(scale, given.extent, given.width, given.degree, given.dtype, given.seed, given.file)
    chosen = [each for each in WORKLOADS.values() if each.name in names or each.group in names]
    kinds: list[str] = [*(given.kind or ()), *(["file"] if given.file else ())]
    cases = [
        Case(workload, kind, sizes)
        for workload in chosen or WORKLOADS.values()
        if chosen or workload.takes_matrix or not kinds
        for kind in (kinds if kinds and workload.takes_matrix else workload.kinds)
    ]
    sections = [section for section in SECTIONS if section in names]
    is_default_run = not (names or kinds or given.alone or given.quick)
    return Options(
        sections=sections or (["kernels"] if chosen or kinds or given.alone else list(SECTIONS[:-1])),
        cases=cases,
        sizes=sizes,
        contenders=[TEAL] if given.alone else [TEAL, TEAL_RAW, *filter(versions, PEERS)],
        threads=given.threads,
        rounds=given.rounds or (2 if given.quick else 7),
        schedule=given.schedule,
        cpu=given.cpu,
        explain=given.explain,
        markdown=given.markdown,
        chart=given.chart or (_DEFAULT_CHART if is_default_run and find_spec("matplotlib") else None),
    )
