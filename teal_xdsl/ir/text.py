"""Modules to and from MLIR's textual form."""

from io import StringIO

from xdsl.context import Context
from xdsl.dialects.builtin import UNKNOWN_LOC, FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from teal_xdsl.errors import TealError
from teal_xdsl.ir.context import make_context


class _LocatingParser(Parser):
    """Remembers where each op starts, and makes that the location of an op that states none."""

    def __init__(self, context: Context, text: str, filename: str):
        super().__init__(context, text, filename)
        self.text, self.filename = text, StringAttr(filename)
        self.starts: dict[Operation, int] = {}
        self._line, self._counted = 1, 0

    def parse_operation(self) -> Operation:
        start = self.pos
        self._line += self.text.count("\n", self._counted, start)
        self._counted, line = start, self._line
        try:
            op = super().parse_operation()
        except ParseError:
            raise
        except Exception as error:
            self.raise_error(_reason(error), start)
        self.starts[op] = start
        if op.location is UNKNOWN_LOC:
            column = start - self.text.rfind("\n", 0, start)
            op.location = FileLineColLoc(self.filename, IntAttr(line), IntAttr(column))
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        try:
            return super()._get_op_by_name(name)
        except ParseError:
            self.raise_error(f"unknown operation {name}", self._counted)


class _Printer(Printer):
    """Prints a location only at the end of its op. xDSL also prints one in the middle of `scf.while`."""

    def print_operation_type(self, op: Operation) -> None:
        self.print_function_type(op.operand_types, op.result_types)

    def print_op_with_default_format(self, op: Operation) -> None:
        super().print_op_with_default_format(op)
        if self.print_debuginfo:
            self.print_string(" ")
            self.print_attribute(op.location)


def _error(text: str, filename: str, position: int, message: str) -> TealError:
    *earlier, before = text[:position].split("\n")
    line = before + text[position:].partition("\n")[0]
    place = f"{filename}:{len(earlier) + 1}:{len(before) + 1}"
    return TealError(f"{place}: error: {message}\n    {line}\n    {' ' * len(before)}^")


def _reason(error: Exception) -> str:
    # xDSL appends the whole module to a verifier's message, after an empty line.
    return str(error).strip().partition("\n\n")[0] or "malformed operation"


def _culprit(module: ModuleOp) -> Operation:
    """The innermost op that does not verify."""
    for op in module.walk(region_first=True):
        try:
            op.verify(verify_nested_ops=False)
        except Exception:
            return op
    return module


def parse_module(text: str, filename: str = "<string>", context: Context | None = None) -> ModuleOp:
    """Parse and verify a module. Every mistake in it is a TealError that shows the line."""
    parser = None
    # xDSL reports many mistakes in its input as assertions and bare exceptions, hence the wide nets.
    try:
        parser = _LocatingParser(context or make_context(), text, filename)
        module = parser.parse_module()
    except ParseError as error:
        raise _error(text, filename, error.span.start, error.msg) from None
    except Exception as error:
        raise _error(text, filename, parser.pos if parser else 0, _reason(error)) from None
    try:
        module.verify()
    except Exception as error:
        op = _culprit(module)
        raise _error(text, filename, parser.starts.get(op, 0), f"{op.name}: {_reason(error)}") from None
    return module


def print_module(module: ModuleOp, *, locations: bool = False) -> str:
    """The module's text. From the affine stage down, upstream's `mlir-opt` accepts it."""
    stream = StringIO()
    _Printer(stream, print_debuginfo=locations).print_op(module)
    return stream.getvalue() + "\n"
