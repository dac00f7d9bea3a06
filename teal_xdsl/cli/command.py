"""What the commands share: their help, their diagnostics and exit statuses, text in and text out."""

import argparse
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import current_thread, main_thread

from teal_xdsl.errors import TealError
from teal_xdsl.plumbing.atomic import write_bytes
from teal_xdsl.plumbing.decoding import encoding_of
from teal_xdsl.plumbing.system import require_supported_system
from teal_xdsl.version import __version__

STANDARD_STREAM = "-"
_HAS_SEVERITY = re.compile(r"[^\n]*\b(error|warning): ")


def make_parser(name: str, description: str, examples: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=name,
        description=description,
        epilog=f"examples:{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # so that a new option cannot break a user's script
    )
    parser.add_argument("--version", action="version", version=f"{name.split()[0]} {__version__}")
    return parser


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
            options = parser.parse_intermixed_args(arguments)
            require_supported_system()
            action(options)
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


@contextmanager
def interruptible() -> Generator[None]:
    """Let Ctrl-C end the process at once, where nothing needs cleaning up.

    Python's own handler would wait for a kernel to return, and an import may turn its exception into another.
    """
    if (
        signal.getsignal(signal.SIGINT) is not signal.default_int_handler
        or current_thread() is not main_thread()
    ):
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _discard_standard_output() -> None:
    """Python flushes it once more as it exits, which would fail again, and loudly."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def read_text(path: str) -> tuple[str, str]:
    """The text of a file or of standard input, and its name for messages."""
    name = "<stdin>" if path == STANDARD_STREAM else path
    try:
        content = sys.stdin.buffer.read() if path == STANDARD_STREAM else Path(path).read_bytes()
    except OSError as error:
        raise TealError(f"{name}: cannot read: {error.strerror}") from None
    try:
        return content.decode(encoding_of(content)), name
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start - len(error.object)) + 1
        raise TealError(f"{name}:{line}: error: expected text in UTF-8, UTF-16 or UTF-32") from None


def write_output(path: str, content: str | bytes) -> None:
    encoded = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path == STANDARD_STREAM:
        sys.stdout.flush()
        sys.stdout.buffer.write(encoded)
    else:
        write_bytes(Path(path), encoded)
