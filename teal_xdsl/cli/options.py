"""The options that say how a program is compiled, for `tealc` and `teal` alike."""

import argparse
from collections.abc import Callable, Iterable

from teal_xdsl.errors import TealError
from teal_xdsl.model.request import BACKENDS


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
        help="how a tensor is stored: dense, csr, csc, dcsr, dcsc, csf, coo, bsr(r,c) or levels; may repeat",
    )
    add("-s", "--schedule", metavar="STEPS", help="'none' for plain loops; default: the planner chooses")
    add("--backend", choices=BACKENDS, default="auto", help="llvmlite, or upstream MLIR's tools")


def named(separator: str, expected: str) -> Callable[[str], tuple[str, str]]:
    """An argument type for a name and a value with `separator` between them."""

    def split(text: str) -> tuple[str, str]:
        name, _, value = text.partition(separator)
        if not name.strip() or not value:
            raise argparse.ArgumentTypeError(f"expected {expected}, found {text!r}")
        return name.strip(), value

    return split


def by_name(pairs: Iterable[tuple[str, str]], what: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise TealError(f"{what} is given twice for {name}: {values[name]} and {value}")
    return values
