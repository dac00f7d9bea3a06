"""`teal`: everyday work on programs and files. Each of its commands is a module with a `main`."""

import sys
from collections.abc import Callable, Sequence

from teal_xdsl.cli.command import interruptible, make_parser

COMMANDS = {
    "run": "run a program on files or made-up operands",
    "explain": "print how a program would be run",
    "convert": "write a file's tensor as another kind of file",
    "info": "print a file's shape and statistics",
    "spy": "show a file's sparsity pattern",
    "try": "compare a program with and without an extra pass, or under two schedules",
    "tune": "time a program's schedules, and keep the fastest",
    "check": "test a plug-in on random programs",
}
EXAMPLES = """
  teal run "y(i) = A(i,j) * x(j)" A=web.mtx x=ones -o y.npy
  teal explain pagerank.teal A=web.mtx r=ones base=0.15
  teal convert web.mtx.gz web.npz
  teal run --help
"""


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    listing = "".join(f"\n  {name:10}{summary}" for name, summary in COMMANDS.items())
    parser = make_parser("teal", f"Tensor algebra on dense and sparse files.\n\ncommands:{listing}", EXAMPLES)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="followed by its own arguments")
    command = parser.parse_args(arguments[:1]).command
    with interruptible():
        run = _main_of(command)
    return run(arguments[1:])


def _main_of(command: str) -> Callable[[Sequence[str]], int]:
    """Each command imports only what it needs."""
    match command:
        case "run":
            from teal_xdsl.cli.run import main
        case "explain":
            from teal_xdsl.cli.explain import main
        case "convert":
            from teal_xdsl.cli.convert import main
        case "info":
            from teal_xdsl.cli.info import main
        case "spy":
            from teal_xdsl.cli.spy import main
        case "tune":
            from teal_xdsl.cli.tune import main
        case "check":
            from teal_xdsl.cli.check import main
        case _:
            from teal_xdsl.cli.try_ import main
    return main
