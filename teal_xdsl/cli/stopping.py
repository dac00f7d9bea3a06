"""`--stop-after` and `--print-after`."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teal_xdsl.driver.compiler import Compilation


def add_stopping_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stop-after", metavar="PASS", help="give the IR after this pass, and do nothing more")
    add("--print-after", action="append", default=[], metavar="PASS",
        help="print the IR after this pass to standard error; may repeat")  # fmt: skip
    add("--print-op-generic", action="store_true", help="print IR in the form that any MLIR tool reads")


def print_after(name: str, text: str) -> None:
    print(f"// IR after {name}:\n{text}", file=sys.stderr)


def stopped_text(compilation: Compilation, options: argparse.Namespace) -> str | None:
    """Prints what the options ask for on the way. None means that the command goes on."""
    from teal_xdsl.driver.compiler import compiling, pipeline_for
    from teal_xdsl.driver.runner import apply_pass
    from teal_xdsl.ir.text import print_module

    with compiling():
        pipeline = pipeline_for(compilation.request)
        passes = pipeline.until(pipeline.passes_to("mlir-llvm"), options.stop_after)
        watched = pipeline.places_of(options.print_after, passes)
        module = compilation.module_at("mlir")
        for number, each in enumerate(passes if options.stop_after else passes[: max(watched) + 1]):
            apply_pass(each, pipeline.context, module)
            if number in watched:
                print_after(watched[number], print_module(module, generic=options.print_op_generic))
        return print_module(module, generic=options.print_op_generic) if options.stop_after else None
