"""The arguments that name a program and its operands, and the job that they describe."""

import argparse
import os
from dataclasses import replace

from teal_xdsl.cli.cluster import wants_cluster
from teal_xdsl.cli.command import read_text
from teal_xdsl.cli.job import IRJob, Job, SourceJob
from teal_xdsl.cli.model_job import ModelJob, is_model
from teal_xdsl.cli.options import add_program_options, by_name, extensions_of, named
from teal_xdsl.cli.reading import add_operand_options, operand_hints
from teal_xdsl.driver.request import Request, is_ir
from teal_xdsl.errors import TealError


def add_job_arguments(parser: argparse.ArgumentParser, *, writes: bool = True) -> None:
    parser.add_argument(
        "program", metavar="PROGRAM", help="a .teal, .mlir or .onnx file, or the program's text"
    )
    parser.add_argument(
        "values",
        nargs="*",
        type=named("=", "NAME=VALUE, such as A=web.mtx"),
        metavar="NAME=VALUE",
        help="an operand: a file, a number, ones, random or random:DENSITY",
    )
    add_program_options(parser)
    add_operand_options(parser)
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


def job_from(options: argparse.Namespace) -> Job:
    if is_model(options.program):
        if options.formats or extensions_of(options).placements or wants_cluster(options):
            raise TealError("a model takes no formats, placed passes or cluster")
        values = by_name(options.values, "a value")
        hints = operand_hints(options, list(values))
        chosen = {name: getattr(options, name) for name in ("schedule", "backend", "device", "precision")}
        return ModelJob(options.program, values, hints, **chosen)
    source, filename = _program_text(options.program)
    request = Request(
        source,
        filename,
        formats=by_name(options.formats, "-f"),
        schedule=options.schedule,
        backend=options.backend,
        extensions=extensions_of(options),
    ).on_device(options.device, options.precision)
    if request.device and (wants_cluster(options) or is_ir(source, filename)):
        raise TealError("a GPU runs only a .teal program, and not on a cluster")
    values = by_name(options.values, "a value")
    hints = operand_hints(options, list(values))
    if wants_cluster(options):
        if is_ir(source, filename):
            raise TealError(f"{filename}: error: only a .teal program can run on a cluster, and this is IR")
        from teal_xdsl.cli.cluster_job import ClusterJob

        return ClusterJob(request, values, hints)
    if is_ir(source, filename):
        return IRJob(replace(request, name="", is_ir=True), values, hints)
    return SourceJob(request, values, hints)


def _program_text(argument: str) -> tuple[str, str]:
    """Every program has an `=`, so an argument without one is the name of a file, even of a missing one."""
    if "=" not in argument or os.path.exists(argument):
        return read_text(argument)
    return argument, "<program>"
