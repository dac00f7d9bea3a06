"""`tealc`: compile a program ahead of time, or show any stage on the way."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from teal_xdsl.backend.c.names import function_name, is_identifier
from teal_xdsl.cli.command import (
    STANDARD_STREAM,
    interruptible,
    make_parser,
    read_text,
    run_command,
    write_output,
)
from teal_xdsl.cli.model_job import is_model, load_model
from teal_xdsl.cli.options import (
    add_program_options,
    by_name,
    extensions_of,
    is_tenlab,
    refuse_for_tenlab,
)
from teal_xdsl.cli.stopping import add_stopping_options, stopped_text
from teal_xdsl.driver.gradients import Gradient
from teal_xdsl.driver.request import STAGES, Request, is_ir
from teal_xdsl.errors import TealError, TealWarning

EXAMPLES = """
  tealc -emit=object -f A:csr -o spmv.o spmv.teal
  tealc -emit=header -f A:csr -o spmv.h spmv.teal
  tealc -emit=mlir-affine -s "split(i, io, ii, 32)" matmul.teal
  tealc -emit=object -o tiled.o tiled.mlir
  echo "s = x(i) * x(i)" | tealc -emit=asm -
"""


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _compile, arguments)


def _parser() -> argparse.ArgumentParser:
    parser = make_parser("tealc", "Compile a TEAL program to an object file, a C header or IR.", EXAMPLES)
    add = parser.add_argument
    add("input", metavar="FILE", help="a program, a model, or IR at any stage; - is standard input")
    add("-emit", "--emit", choices=STAGES, metavar="STAGE", help=", ".join(STAGES))
    add("-o", "--output", metavar="FILE", help="default: standard output, or NAME.o for an object")
    add_program_options(parser)
    add_stopping_options(parser)
    add("--name", type=_c_identifier, help="of the function; default: after the file")
    add(
        "--shape",
        dest="shapes",
        action="append",
        default=[],
        type=_shape,
        metavar="NAME:SHAPE",
        help="of a model's input, as in x:1,3,224,224",
    )
    add("--gradient", metavar="NAMES", help="compile the gradient for these operands, such as U,V")
    add("--layout", choices=("strided", "blocked"), default="strided", help="of dense tensors in memory")
    add("--index-width", type=int, choices=(32, 64), default=32, help="bits of a sparse tensor's indices")
    add("--threads", action="store_true", help="use every core; link with -pthread")
    add("--cpu", default="native", help="the processor, such as x86-64-v3 or neoverse-v1; default: this one")
    return parser


def _c_identifier(text: str) -> str:
    if not is_identifier(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a C identifier; {function_name(text)} would be")
    return text


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, extents = text.rpartition(":")
    if not name or not re.fullmatch(r"([0-9]{1,18}(,[0-9]{1,18})*)?", extents):
        raise argparse.ArgumentTypeError(f"expected NAME:SHAPE, such as x:1,3,224,224, but found {text!r}")
    return name, tuple(int(extent) for extent in extents.split(",") if extent)


def _compile(options: argparse.Namespace) -> None:
    if not (options.emit or options.stop_after):
        _parser().error("the following arguments are required: -emit/--emit")
    if options.stop_after and not (options.emit or "mlir").startswith("mlir"):
        raise TealError(f"--stop-after gives IR, so it does not go with -emit={options.emit}")
    source, filename = ("", options.input) if is_model(options.input) else read_text(options.input)
    if options.shapes and not is_model(filename):
        raise TealError("--shape is for a model; a program declares its shapes, as in x: [3,512]")
    if is_model(filename) and (options.gradient or options.formats or options.layout == "blocked"):
        raise TealError("--gradient, -f and --layout do not apply to a model")
    stem = "kernel" if options.input == STANDARD_STREAM else Path(options.input).stem
    if is_tenlab(filename):
        refuse_for_tenlab(
            options, _parser(), allowed=("input", "emit", "output", "threads", "cpu", "backend")
        )
    holds_ir = is_ir(source, filename)
    request = Request(
        source,
        filename,
        name=options.name or ("" if holds_ir else function_name(stem)),
        formats=by_name(options.formats, "-f"),
        index_bits=options.index_width,
        schedule=options.schedule,
        is_blocked=options.layout == "blocked",
        threads=options.threads,
        backend=options.backend,
        cpu=options.cpu,
        ahead_of_time=True,
        is_ir=holds_ir,
        extensions=extensions_of(options),
    )
    if options.emit in ("mlir-gpu", "ptx") or options.device != "cpu":
        if options.emit in ("object", "header"):
            raise TealError(f"a program for a GPU has no {options.emit}; emit its ptx, or run it from Python")
        request = request.on_device("cuda", options.precision)
    if options.gradient is not None:
        if holds_ir:
            raise TealError("--gradient is for TEAL source; on IR, run teal-opt -p teal-gradient first")
        request = replace(
            request, source=Gradient(request.program, options.gradient.replace(",", " ").split())
        )
    output = options.output or (f"{request.name or stem}.o" if options.emit == "object" else STANDARD_STREAM)
    if options.emit == "object" and output == STANDARD_STREAM and sys.stdout.isatty():
        raise TealError("an object file is not for a terminal; name a file with -o")
    if STANDARD_STREAM not in (options.input, output) and _is_same_file(options.input, output):
        raise TealError(f"{output}: the output would overwrite the program")
    with interruptible():
        content = _emit(request, options)
    write_output(output, content)


def _is_same_file(existing: str, other: str) -> bool:
    return Path(other).is_file() and Path(other).samefile(existing)


def _emit(request: Request, options: argparse.Namespace) -> str | bytes:
    from teal_xdsl.backend.c.header import make_header
    from teal_xdsl.driver.compiler import Compilation

    stage = options.emit
    if is_tenlab(request.filename):
        from teal_xdsl.frontends.tenlab.compilation import emit

        return emit(request, stage)
    if is_model(request.filename):
        compilation = load_model(request.filename).for_c(request, dict(options.shapes))
        if stage == "header":
            return compilation.header()
    elif request.is_ir:
        from teal_xdsl.driver.resume import Resumption

        compilation = Resumption(request)
        request = replace(compilation.request, source="")
    else:
        compilation = Compilation(request)
    for message in compilation.warnings:
        warnings.warn(message, TealWarning, stacklevel=1)
    if (options.stop_after or options.print_after) and (text := stopped_text(compilation, options)):
        return text
    if stage == "object":
        return compilation.object_code()
    if stage == "header":
        return make_header(request.name, compilation.signature, threads=request.threads, source=request.text)
    return compilation.emit(stage, options.print_op_generic).rstrip("\n") + "\n"
