"""Modules to and from MLIR's textual form."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain, count
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    AnyFloat,
    FileLineColLoc,
    IntAttr,
    IntegerAttr,
    LocationAttr,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError
from xdsl.utils.hints import isa
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

from teal_xdsl.dialects.encoding import Encoding, EncodingAttr
from teal_xdsl.errors import TealError
from teal_xdsl.ir.context import make_context
from teal_xdsl.ir.locations import Locations


class _LocatingParser(Parser):
    """Remembers where each op starts, and makes that the location of an op that states none."""

    def __init__(self, context: Context, text: str, filename: str):
        # Release 0.1 called its cluster dialect `shard`, as upstream calls another, which lacks this type.
        self._has_old_names = "!shard.parts" in text
        text = text.replace("!shard.parts", "!cluster.parts")
        super().__init__(context, text, filename)
        self.text, self.filename = text, StringAttr(filename)
        self.starts: dict[Operation, int] = {}
        self._line, self._counted = 1, 0
        self._locations = Locations(text)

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
        if op.name == "llvm.trunc" and isa(flags := op.properties.get("overflowFlags"), IntegerAttr):
            from xdsl.dialects.llvm import OverflowAttr

            op.properties["overflowFlags"] = OverflowAttr.from_int(flags.value.data)  # upstream's form
        if op.location is UNKNOWN_LOC:
            column = start - self.text.rfind("\n", 0, start)
            op.location = FileLineColLoc(self.filename, IntAttr(line), IntAttr(column))
        return op

    def parse_optional_location(self) -> LocationAttr | None:
        if not self.parse_optional_characters("loc"):
            return None
        start, depth = self.pos, 1
        self.parse_punctuation("(")
        while depth:
            if (kind := self._current_token.kind) is MLIRTokenKind.EOF:
                self.raise_error("expected ')' to end the location", start)
            depth += (kind is MLIRTokenKind.L_PAREN) - (kind is MLIRTokenKind.R_PAREN)
            self._consume_token()
        return self._locations.read(self.text[start : self.pos])

    def parse_optional_argument(self, expect_type: bool = True) -> Any:
        argument: Any = super().parse_optional_argument(expect_type)
        if argument is not None:
            self.parse_optional_location()  # upstream gives one to a loop's counter too
        return argument

    def parse_optional_str_literal(self) -> str | None:
        """xDSL prints what is not ASCII as escapes, and would read that back as bytes rather than text."""
        token = self._current_token
        if token.kind is MLIRTokenKind.BYTES_LIT and isinstance(token.span, StringLiteral):
            with suppress(UnicodeDecodeError):
                text = token.span.string_contents
                self._consume_token()
                return text
        return super().parse_optional_str_literal()

    class _TensorLiteralElement(Parser._TensorLiteralElement):  # pyright: ignore[reportPrivateUsage, reportIncompatibleVariableOverride]
        def to_type(self, parser: Any, type: Any) -> Any:
            """xDSL prints an infinity or NaN in a vector as its bits, and reads them back as a number."""
            if isa(type, AnyFloat) and self.span.text.startswith("0x") and isinstance(self.value, int):
                return type.unpack(self.value.to_bytes(type.compile_time_size, "little"), 1)[0]
            return super().to_type(parser, type)

    def _get_op_by_name(self, name: str) -> type[Operation]:
        if self._has_old_names and name.startswith("shard."):
            name = name.replace("shard.", "cluster.")
        if name.startswith("llvm.intr.") and not self.ctx.get_optional_op(name):
            from teal_xdsl.dialects.llvm_intrinsics import intrinsic_op

            return intrinsic_op(name)
        try:
            return super()._get_op_by_name(name)
        except ParseError:
            self.raise_error(f"unknown operation {name}", self._counted)


class _Printer(Printer):
    """Prints each encoding as an alias, such as `#csr`, which it collects in `aliases`."""

    def __init__(self, stream: StringIO, locations: bool):
        super().__init__(stream, print_debuginfo=locations)
        self.aliases: dict[EncodingAttr, str] = {}

    def print_attribute(self, attribute: Attribute) -> None:
        if not isinstance(attribute, EncodingAttr):
            return super().print_attribute(attribute)
        if attribute not in self.aliases:
            self.aliases[attribute] = _new_alias(attribute.data, self.aliases.values())
        self.print_string(self.aliases[attribute])

    def print_operation_type(self, op: Operation) -> None:
        """Without the location, which xDSL would print in the middle of `scf.while`."""
        self.print_function_type(op.operand_types, op.result_types)

    def print_op_with_default_format(self, op: Operation) -> None:
        super().print_op_with_default_format(op)
        if self.print_debuginfo:
            self.print_string(" ")
            self.print_attribute(op.location)


def _new_alias(encoding: Encoding, taken: Container[str]) -> str:
    """After the format: `#csr`, `#bsr_2_2`. Other widths or another fill make `#csr_2`, `#csr_3`, ..."""
    stem = "#" + "_".join(re.findall(r"\w+", str(encoding.format)))
    names = chain([stem], (f"{stem}_{number}" for number in count(2)))
    return next(name for name in names if name not in taken)


def _error(text: str, filename: str, position: int, message: str) -> TealError:
    *earlier, before = text[:position].split("\n")
    line = before + text[position:].partition("\n")[0]
    place = f"{filename}:{len(earlier) + 1}:{len(before) + 1}"
    return TealError(f"{place}: error: {message}\n    {line}\n    {' ' * len(before)}^")


def _reason(error: Exception) -> str:
    # xDSL appends the whole module to a verifier's message, after an empty line.
    return str(error).strip().partition("\n\n")[0] or "malformed operation"


def first_fault(module: ModuleOp) -> tuple[Operation, str] | None:
    """The innermost op that does not verify, and why."""
    try:
        module.verify()
    except Exception as error:
        return next(filter(_is_broken, module.walk(region_first=True)), module), _reason(error)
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
        parser = _LocatingParser(context or make_context(), text, filename)
        module = parser.parse_module()
    except ParseError as error:
        raise _error(error.span.input.content, filename, error.span.start, error.msg) from None
    except Exception as error:
        raise _error(text, filename, parser.pos if parser else 0, _reason(error)) from None
    if fault := first_fault(module):
        op, reason = fault
        raise _error(parser.text, filename, parser.starts.get(op, 0), f"{op.name}: {reason}")
    return module


def print_module(module: ModuleOp, *, locations: bool = False) -> str:
    """The module's text. From the affine stage down, upstream's `mlir-opt` accepts it."""
    stream = StringIO()
    printer = _Printer(stream, locations)
    printer.print_op(module)
    definitions = "".join(f"{alias} = {encoding}\n" for encoding, alias in printer.aliases.items())
    return f"{definitions}{stream.getvalue()}\n"


class _VersionPrinter(_Printer):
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
