"""What the commands share: their help, their diagnostics and exit statuses, text in and text out."""

import argparse
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from teal_xdsl.errors import TealError
from teal_xdsl.io.atomic import write_bytes

STANDARD_STREAM = "-"
_HAS_SEVERITY = re.compile(r"[^\n]*\b(error|warning): ")


def make_parser(name: str, description: str, examples: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=name, description=description, **help_options(examples))
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="print the version and exit")
    return parser


def help_options(examples: str) -> dict[str, Any]:
    # Without abbreviations, a new option cannot break a user's script.
    layout = argparse.RawDescriptionHelpFormatter
    return {"epilog": f"examples:{examples}", "formatter_class": layout, "allow_abbrev": False}


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(parser.prog, version("teal-xdsl"))
        parser.exit()


def run_command(
    parser: argparse.ArgumentParser,
    action: Callable[[argparse.Namespace], None],
    arguments: Sequence[str] | None,
) -> int:
    """The exit status of `action`: 0, 1 for bad input, or the shell's code for the signal that ended it."""

    def report(severity: str, message: object) -> None:
        prefix = "" if _HAS_SEVERITY.match(str(message)) else f"{parser.prog}: {severity}: "
        print(f"{prefix}{message}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: report("warning", message)  # pyright: ignore
            action(parser.parse_args(arguments))
        sys.stdout.flush()
    except TealError as error:
        report("error", error)
        return 1
    except MemoryError as error:
        report("error", f"out of memory: {error}".removesuffix(": "))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_standard_output()
        return 128 + signal.SIGPIPE
    except OSError as error:
        _discard_standard_output()
        report("error", error)
        return 1
    return 0


def _discard_standard_output() -> None:
    """Python flushes it once more as it exits, which would fail again, and loudly."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def read_text(path: str) -> tuple[str, str]:
    """The text of a file or of standard input, and its name for messages."""
    name = "<stdin>" if path == STANDARD_STREAM else path
    try:
        content = sys.stdin.buffer.read() if path == STANDARD_STREAM else Path(path).read_bytes()
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"), name
    except OSError as error:
        raise TealError(f"{name}: cannot read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TealError(f"{name}:{line}: error: expected text in UTF-8 or UTF-16") from None


def write_output(path: str, content: str | bytes) -> None:
    encoded = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        sys.stdout.buffer.write(encoded)
    else:
        write_bytes(Path(path), encoded)
