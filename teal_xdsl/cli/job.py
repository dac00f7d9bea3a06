"""A program with its operands, as `teal run`, `explain` and `try` take it from the command line."""

import argparse
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from teal_xdsl.atomic import Outputs
from teal_xdsl.cli.cluster import wants_cluster
from teal_xdsl.cli.command import read_text
from teal_xdsl.cli.operands import Program, make_operands
from teal_xdsl.cli.options import add_program_options, by_name, extensions_of, is_ir, named
from teal_xdsl.cli.summary import summarize
from teal_xdsl.compiler import Compilation
from teal_xdsl.errors import TealError, TealWarning
from teal_xdsl.io.files import write_among
from teal_xdsl.model.extents import Requirement
from teal_xdsl.model.request import Request
from teal_xdsl.runtime.dispatch import Dispatcher
from teal_xdsl.runtime.kernel import Kernel
from teal_xdsl.runtime.operands import bind_operands
from teal_xdsl.runtime.tensor import Tensor

Operands = dict[str, Any]


def add_job_arguments(parser: argparse.ArgumentParser, *, writes: bool = True) -> None:
    parser.add_argument("program", metavar="PROGRAM", help="a .teal or .mlir file, or the program's text")
    parser.add_argument(
        "values",
        nargs="*",
        type=named("=", "NAME=VALUE, such as A=web.mtx"),
        metavar="NAME=VALUE",
        help="an operand: a file, a number, ones or random",
    )
    add_program_options(parser)
    if not writes:
        return
    parser.add_argument(
        "-o",
        "--output",
        dest="outputs",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="write a result instead of its summary; may repeat",
    )


class Job(ABC):
    program: Program

    def __init__(self, values: dict[str, str]) -> None:
        self.values = values

    @staticmethod
    def from_options(options: argparse.Namespace) -> "Job":
        source, filename = _program_text(options.program)
        request = Request(
            source,
            filename,
            formats=by_name(options.formats, "-f"),
            schedule=options.schedule,
            backend=options.backend,
            extensions=extensions_of(options),
        )
        values = by_name(options.values, "a value")
        if wants_cluster(options):
            if is_ir(source, filename):
                raise TealError(
                    f"{filename}: error: only a .teal program can run on a cluster, and this is IR"
                )
            return import_module("teal_xdsl.cli.cluster_job").ClusterJob(request, values)
        if is_ir(source, filename):
            return _IRJob(replace(request, name="", is_ir=True), values)
        return SourceJob(request, values)

    @property
    def result_names(self) -> tuple[str, ...]:
        return self.program.interface.results

    def run(self) -> dict[str, object]:
        return dict(zip(self.result_names, self.prepare(self.operands())(), strict=True))

    def explain(self) -> str:
        return self.compilation(self.operands()).explain()

    def write(self, outputs: Outputs, path: Path, result: object) -> None:
        write_among(outputs, path, result)

    def summarize(self, name: str, result: object) -> str:
        return summarize(name, result)

    @abstractmethod
    def operands(self) -> Operands:
        """Reads the files."""

    @abstractmethod
    def compilation(self, operands: Operands) -> Compilation: ...

    @abstractmethod
    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        """Converts the operands, and gives what computes the results from them."""


class SourceJob(Job):
    def __init__(self, request: Request, values: dict[str, str]) -> None:
        super().__init__(values)
        self.program = self.dispatcher = Dispatcher(request)
        for message in self.program.interface.warnings:
            warnings.warn(message, TealWarning, stacklevel=1)

    def operands(self) -> Operands:
        return make_operands(self.program, self.values, self.requirements)

    def requirements(self) -> Sequence[Requirement]:
        return Compilation(self.dispatcher.request).specialization.program.requirements

    def compilation(self, operands: Operands) -> Compilation:
        return Kernel(self.dispatcher)._compilation(None, operands)  # pyright: ignore[reportPrivateUsage]

    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        named = zip(self.program.interface.operands, bind_operands(self.dispatcher, operands), strict=True)
        converted = {name: Tensor(each) if each.shape else operands[name] for name, each in named}
        call = partial(Kernel(self.dispatcher), **converted)
        return call if len(self.result_names) > 1 else lambda: [call()]


class _IRJob(Job):
    def __init__(self, request: Request, values: dict[str, str]) -> None:
        from teal_xdsl.runtime.fixed import FixedFunction

        super().__init__(values)
        self.program = self.function = FixedFunction(request)

    def operands(self) -> Operands:
        return make_operands(self.program, self.values, lambda: self.function.requirements)

    def compilation(self, operands: Operands) -> Compilation:
        return self.function.planned_for(operands)

    def prepare(self, operands: Operands) -> Callable[[], Sequence[object]]:
        return self.function.prepare(operands)


def _program_text(argument: str) -> tuple[str, str]:
    """Every program has an `=`, so an argument without one is the name of a file, even of a missing one."""
    if "=" not in argument or os.path.exists(argument):
        return read_text(argument)
    return argument, "<program>"
