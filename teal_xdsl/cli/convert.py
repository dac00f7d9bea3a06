"""`teal convert`: write a file's tensor as another kind of file."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from teal_xdsl.cli.command import make_parser, run_command
from teal_xdsl.cli.reading import add_input_arguments, read_input
from teal_xdsl.io.files import check_destination, write

EXAMPLES = """
  teal convert web.mtx.gz web.npz
  teal convert graph.edges graph.mtx --base 1
  teal convert table.csv table.mtx -f csr --dtype i64
"""


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal convert", "Write a file's tensor as another kind of file.", EXAMPLES)
    add_input_arguments(parser, "IN")
    parser.add_argument("output", metavar="OUT", type=Path, help="its extension chooses the kind")
    return run_command(parser, _convert, arguments)


def _convert(options: argparse.Namespace) -> None:
    check_destination(options.output)
    write(options.output, read_input(options))
