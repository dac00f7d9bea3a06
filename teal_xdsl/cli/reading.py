"""The options by which `teal convert`, `info` and `spy` say what a file cannot."""

import argparse

from teal_xdsl.cli.command import interruptible
from teal_xdsl.io import read
from teal_xdsl.model.dtypes import DTYPES, DType
from teal_xdsl.runtime.tensor import Tensor


def add_input_arguments(parser: argparse.ArgumentParser, metavar: str = "FILE") -> None:
    parser.add_argument("input", metavar=metavar, help="a tensor in a file of any kind")
    add = parser.add_argument_group("reading").add_argument
    add("-f", "--format", help="how to store the tensor, such as dense, csr or coo")
    add("--dtype", choices=[each.value for each in DTYPES], metavar="DTYPE", help="such as f32 or i64")
    add("--shape", type=integers, metavar="N,N", help="in place of the file's own")
    add("--base", type=int, choices=(0, 1), help="the number of the file's first row and column")
    add("--pattern", action="store_true", help="read every entry as 1")


def read_input(options: argparse.Namespace) -> Tensor:
    dtype = DType(options.dtype).numpy if options.dtype else None
    hints = {name: getattr(options, name) for name in ("shape", "base", "pattern")}
    with interruptible():
        return read(options.input, options.format, dtype=dtype, **hints)


def integers(text: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.replace("x", ",").split(",")))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected integers with commas between, found {text!r}") from None
