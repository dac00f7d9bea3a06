"""The options by which the commands say what a file cannot."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from teal_xdsl.cli.command import interruptible
from teal_xdsl.cli.options import named
from teal_xdsl.core.dtypes import DTYPES, DType
from teal_xdsl.errors import TealError
from teal_xdsl.io.files import as_path, read_with
from teal_xdsl.io.hints import Hints
from teal_xdsl.io.kinds import KIND_NAMES
from teal_xdsl.runtime.tensor import Tensor


def add_input_arguments(parser: argparse.ArgumentParser, metavar: str = "FILE") -> None:
    """For a command that reads one file."""
    parser.add_argument("input", metavar=metavar, help="a tensor in a file of any kind")
    group = parser.add_argument_group("reading")
    group.add_argument("-f", "--format", help="how to store the tensor, such as dense, csr or coo")
    _add_tensor_options(group)
    _add_layout_options(group)


def add_operand_options(parser: argparse.ArgumentParser) -> None:
    """For a command that reads a file for each operand."""
    group = parser.add_argument_group("reading the operands' files")
    _add_layout_options(group)
    group.add_argument(
        "--read",
        dest="readings",
        action="append",
        default=[],
        type=named(":", "NAME:OPTION, such as A:kind=edges"),
        metavar="NAME:OPTION",
        help="for one operand, any option of teal info without its dashes: A:no-header, A:base=1; may repeat",
    )


def _add_tensor_options(group: Any) -> None:
    add = group.add_argument
    add("--dtype", choices=[each.value for each in DTYPES], metavar="DTYPE", help="such as f32 or i64")
    add("--shape", type=integers, metavar="N,N", help="in place of the file's own")
    add("--base", type=int, choices=(0, 1), help="the number of the file's first row and column")
    add("--pattern", action="store_true", help="read every entry as 1")


def _add_layout_options(group: Any) -> None:
    add, either = group.add_argument, argparse.BooleanOptionalAction
    add("--kind", help=f"in place of the extension: {', '.join(KIND_NAMES)}")
    add("--header", action=either, help="whether the first row names the columns")
    add("--labels", action=either, help="whether the first column labels the rows")
    add("--label-columns", dest="labels", type=int, metavar="N", help="how many columns do")


def read_input(options: argparse.Namespace) -> Tensor:
    with interruptible():
        return read_with(as_path(options.input), options.format, _hints(options))


def _hints(options: argparse.Namespace) -> Hints:
    dtype = DType(options.dtype).numpy if options.dtype else None
    return Hints.of(
        options.shape, dtype, options.base, options.pattern, options.header, options.labels, options.kind
    )


class _OperandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TealError(f"--read {self.prog}: {message}")


def operand_hints(options: argparse.Namespace, names: Sequence[str]) -> dict[str, Hints]:
    """What `--read` says of an operand overrides the options for all."""
    for name, option in options.readings:
        if name not in names:
            raise TealError(f"--read {name}:{option}: no operand {name} is given a value")
    hints: dict[str, Hints] = {}
    for name in names:
        parser = _OperandParser(name, add_help=False, allow_abbrev=False)
        _add_tensor_options(parser)
        _add_layout_options(parser)
        parser.set_defaults(header=options.header, labels=options.labels, kind=options.kind)
        own = [f"--{option.lstrip('-')}" for operand, option in options.readings if operand == name]
        hints[name] = _hints(parser.parse_args(own))
    return hints


def integers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace("x", ",").split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected integers with commas between, found {text!r}") from None
