"""Modules to and from MLIR's textual form."""

from collections.abc import Iterable, Iterator
from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ModuleOp,
)
from xdsl.ir import Operation
from xdsl.utils.exceptions import ParseError

from teal_xdsl.errors import TealError
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.parsing import TextParser, reason_of
from teal_xdsl.ir.printing import TextPrinter


def _error(text: str, filename: str, position: int, message: str) -> TealError:
    *earlier, before = text[:position].split("\n")
    line = before + text[position:].partition("\n")[0]
    place = f"{filename}:{len(earlier) + 1}:{len(before) + 1}"
    return TealError(f"{place}: error: {message}\n    {line}\n    {' ' * len(before)}^")


def first_fault(module: ModuleOp) -> tuple[Operation, str] | None:
    """The innermost op that does not verify, and why."""
    try:
        module.verify()
    except Exception as error:
        return next(filter(_is_broken, module.walk(region_first=True)), module), reason_of(error)
    return None


def _is_broken(op: Operation) -> bool:
    try:
        op.verify(verify_nested_ops=False)
    except Exception:
        return True
    return False


def parse_module(text: str, filename: str = "<string>", context: Context | None = None) -> ModuleOp:
    """Parse and verify a module. Every mistake in it is a TealError that shows the line."""
    parser = None
    # xDSL reports many mistakes in its input as assertions and bare exceptions, hence the wide nets.
    try:
        parser = TextParser(context or make_context(), text, filename)
        module = parser.parse_module()
    except ParseError as error:
        raise _error(text, filename, error.span.start, error.msg) from None
    except Exception as error:
        raise _error(text, filename, parser.pos if parser else 0, reason_of(error)) from None
    if fault := first_fault(module):
        op, reason = fault
        raise _error(text, filename, parser.starts.get(op, 0), f"{op.name}: {reason}")
    return module


def print_module(module: ModuleOp, *, locations: bool = False, generic: bool = False) -> str:
    """The module's text. Upstream's `mlir-opt` accepts it from the affine stage down, or if it is generic."""
    stream = StringIO()
    printer = TextPrinter(stream, locations, generic)
    printer.print_op(module)
    definitions = printer.alias_definitions()
    return f"{definitions}{stream.getvalue()}\n"


class _VersionPrinter(TextPrinter):
    """Forgets no name when it leaves a function."""

    def enter_scope(self) -> None: ...

    def exit_scope(self) -> None: ...


def print_versions(versions: Iterable[ModuleOp]) -> Iterator[str]:
    """A module each time that it has changed. Values keep their names, so that a diff is small."""
    printer = _VersionPrinter(StringIO(), locations=False)
    for module in versions:
        printer.stream = stream = StringIO()
        printer.print_op(module)
        yield stream.getvalue()
