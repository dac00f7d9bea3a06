"""`teal-opt`: read IR, run passes on it, print it."""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from teal_xdsl.cli.command import (
    STANDARD_STREAM,
    interruptible,
    make_parser,
    read_text,
    run_command,
    write_output,
)
from teal_xdsl.cli.expectations import check_expectations, has_expectations
from teal_xdsl.cli.options import add_extension_options, extensions_of
from teal_xdsl.cli.stopping import add_stopping_options, print_after
from teal_xdsl.errors import TealError

EXAMPLES = """
  tealc -emit=mlir spmv.teal | teal-opt --pass teal-to-affine
  teal-opt -p teal-to-affine -p canonicalize,cse -o out.mlir in.mlir
  teal-opt --load my_pass.py -p my-pass --print-between-passes in.mlir
"""
SEPARATOR = "// -----\n"


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_parser(), _optimize, arguments)


def _parser() -> argparse.ArgumentParser:
    parser = make_parser("teal-opt", "Run passes on MLIR text, and verify it after each.", EXAMPLES)
    add = parser.add_argument
    add("input", nargs="?", default=STANDARD_STREAM, metavar="FILE", help="default: standard input")
    add("-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="default: standard output")
    add("-p", "--pass", dest="pipelines", action="append", default=[], metavar="PASSES",
        help="a pass, or several with commas; options go in braces; may repeat")  # fmt: skip
    for flag, effect in {
        "--list-passes": "print the names of all passes",
        "--split-input-file": "treat the parts between lines of '// -----' as separate inputs",
        "--verify-diagnostics": "check the expected-error comments; without any, print errors and go on",
        "--allow-unregistered-dialect": "take ops, types and attributes of unknown dialects as they are",
        "--print-between-passes": "print the IR after each pass",
        "--print-locations": "print each op's source location",
        "--time-passes": "print each pass's time to standard error",
    }.items():
        add(flag, action="store_true", help=effect)
    add_stopping_options(parser)
    add_extension_options(parser)
    return parser


def _optimize(options: argparse.Namespace) -> None:
    with interruptible():
        from teal_xdsl.driver.placements import Pipeline
        from teal_xdsl.driver.runner import apply_pass, list_passes, parse_passes
        from teal_xdsl.frontends.tenlab import registration
        from teal_xdsl.ir.text import parse_module, print_module

        registration.register()

    pipeline = Pipeline(extensions_of(options))
    plugins = pipeline.plugins
    if options.list_passes:
        write_output(options.output, "".join(f"{line}\n" for line in list_passes(plugins)))
        return
    passes = list(pipeline.expand(parse_passes(options.pipelines, plugins)))
    for placement in pipeline.unreached(passes):
        raise TealError(f"cannot run {placement}: --pass does not run {placement.anchor}")
    passes = pipeline.until(passes, options.stop_after)
    watched = pipeline.places_of(options.print_after, passes)
    printed = partial(print_module, locations=options.print_locations, generic=options.print_op_generic)
    text, filename = read_text(options.input)
    seconds: dict[str, float] = defaultdict(float)

    def transform(part: str) -> str:
        context = plugins.make_context()
        context.allow_unregistered = options.allow_unregistered_dialect
        module = parse_module(part, filename, context)
        for number, module_pass in enumerate(passes):
            seconds[module_pass.name] += apply_pass(module_pass, context, module)
            if options.print_between_passes:
                write_output(STANDARD_STREAM, f"// IR after {module_pass.name}:\n{printed(module)}\n")
            if number in watched:
                print_after(watched[number], printed(module))
        return printed(module)

    outputs: list[str] = []
    is_checking = options.verify_diagnostics and has_expectations(text)
    for part in _split(text) if options.split_input_file else [text]:
        failure = None
        try:
            outputs.append(transform(part))
        except TealError as error:
            if not options.verify_diagnostics:
                raise
            outputs.append(str(failure := error))
        if is_checking:
            check_expectations(part, filename, failure)
    write_output(options.output, SEPARATOR.join(f"{output.rstrip()}\n" for output in outputs))
    if options.time_passes:
        for name, spent in [*seconds.items(), ("total", sum(seconds.values()))]:
            print(f"{spent * 1000:9.1f} ms  {name}", file=sys.stderr)


def _split(text: str) -> Iterator[str]:
    """Each part comes after blank lines in place of the earlier ones, so that it keeps its line numbers."""
    lines_before = 0
    for part in re.split(r"(?m)^[ \t]*// -----[ \t\r]*$", text):
        yield "\n" * lines_before + part
        lines_before += part.count("\n")
