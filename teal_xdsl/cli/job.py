"""A program with its operands, as `teal run` and `teal explain` take it from the command line."""

import argparse
import os
import warnings
from dataclasses import dataclass

from teal_xdsl.cli.command import read_text
from teal_xdsl.cli.operands import make_operands
from teal_xdsl.cli.options import add_program_options, by_name, extensions_of, named
from teal_xdsl.errors import TealWarning
from teal_xdsl.model.request import Request
from teal_xdsl.runtime.dispatch import Dispatcher
from teal_xdsl.runtime.kernel import Kernel


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", metavar="PROGRAM", help="a file, or the program's text")
    parser.add_argument(
        "values",
        nargs="*",
        type=named("=", "NAME=VALUE, such as A=web.mtx"),
        metavar="NAME=VALUE",
        help="an operand: a file, a number, ones or random",
    )
    add_program_options(parser)
    parser.add_argument(
        "-o",
        "--output",
        dest="outputs",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="write a result instead of its summary; may repeat",
    )


@dataclass(frozen=True)
class Job:
    program: Dispatcher
    values: dict[str, str]

    @staticmethod
    def from_options(options: argparse.Namespace) -> "Job":
        source, filename = _program_text(options.program)
        formats = by_name(options.formats, "-f")
        request = Request(
            source,
            filename,
            formats=formats,
            schedule=options.schedule,
            backend=options.backend,
            extensions=extensions_of(options),
        )
        program = Dispatcher(request)
        for message in program.interface.warnings:
            warnings.warn(message, TealWarning, stacklevel=1)
        return Job(program, by_name(options.values, "a value"))

    @property
    def result_names(self) -> tuple[str, ...]:
        return self.program.interface.results

    def run(self) -> dict[str, object]:
        results = Kernel(self.program)(**make_operands(self.program, self.values))
        return dict(zip(self.result_names, results if len(self.result_names) > 1 else [results], strict=True))

    def explain(self) -> str:
        return Kernel(self.program).explain(**make_operands(self.program, self.values))


def _program_text(argument: str) -> tuple[str, str]:
    """Every program has an `=`, so an argument without one is the name of a file, even of a missing one."""
    if "=" not in argument or os.path.exists(argument):
        return read_text(argument)
    return argument, "<program>"
