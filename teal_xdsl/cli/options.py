"""The options that say how a program is compiled, for `tealc` and `teal` alike."""

import argparse
import math
from collections.abc import Callable, Iterable, Sequence

from teal_xdsl.core.devices import DEVICES, PRECISIONS
from teal_xdsl.driver.extensions import Extensions, Placement, Side
from teal_xdsl.driver.request import BACKENDS
from teal_xdsl.errors import TealError


def add_program_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-f",
        "--format",
        dest="formats",
        action="append",
        default=[],
        type=named(":", "NAME:FORMAT, such as A:csr"),
        metavar="NAME:FORMAT",
        help="for each tensor: dense, csr, csc, dcsr, dcsc, csf, coo, dia, ell, bsr(r,c) or levels",
    )
    add("-s", "--schedule", metavar="STEPS", help="'none' for plain loops; default: the planner chooses")
    add("--backend", choices=BACKENDS, default="auto", help="llvmlite, or upstream MLIR's tools")
    add("--device", choices=("cpu", *DEVICES), default="cpu", help="where the program runs")
    add("--precision", choices=PRECISIONS, default="full", help="tf32 lets f32 products use tensor cores")
    add_extension_options(parser)


def add_extension_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("plug-ins and extra passes; each may repeat").add_argument
    add("--load", action="append", default=[], metavar="FILE",
        help="a Python file of passes, formats and more, or a .mlir file of PDL rewrites")  # fmt: skip
    for side in ("before", "after"):
        add(f"--{side}", dest="placements", action="append", default=[], type=_placement(side),
            metavar="PASS:EXTRA", help=f"run the passes EXTRA just {side} the pipeline's PASS")  # fmt: skip


def _placement(side: Side) -> Callable[[str], Placement]:
    split = named(":", "PASS:EXTRA, such as teal-plan:my-pass")
    return lambda text: Placement.of(side, *split(text))


def extensions_of(options: argparse.Namespace) -> Extensions:
    return Extensions.of(options.load, options.placements)


def named(separator: str, expected: str) -> Callable[[str], tuple[str, str]]:
    """An argument type for a name and a value with `separator` between them."""

    def split(text: str) -> tuple[str, str]:
        name, _, value = text.partition(separator)
        if not name.strip() or not value:
            raise argparse.ArgumentTypeError(f"expected {expected}, found {text!r}")
        return name.strip(), value

    return split


def positive(text: str) -> float:
    """An argument type."""
    if not 0 < (number := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a positive number, found {text!r}")
    return number


def by_name(pairs: Iterable[tuple[str, str]], what: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise TealError(f"{what} is given twice for {name}: {values[name]} and {value}")
    return values


def is_tenlab(filename: str) -> bool:
    return filename.endswith(".tl")


def refuse_for_tenlab(
    options: argparse.Namespace, parser: argparse.ArgumentParser, allowed: Sequence[str]
) -> None:
    for name, value in vars(options).items():
        if value and name not in allowed and value != parser.get_default(name):
            raise TealError(f"a TENLab program takes no {name.replace('_', ' ')}")
