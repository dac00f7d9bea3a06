"""Pieces of custom syntax that the three dialects share."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException


def show(printer: Printer, *pieces: str | SSAValue | Attribute | Sequence[SSAValue]) -> None:
    """Print text, values, attributes and comma-separated lists of values, one after another."""
    for piece in pieces:
        if isinstance(piece, str):
            printer.print_string(piece)
        elif isinstance(piece, SSAValue):
            printer.print_ssa_value(piece)
        elif isinstance(piece, Attribute):
            printer.print_attribute(piece)
        else:
            printer.print_list(piece, printer.print_ssa_value)


def show_optional(printer: Printer, keyword: str, value: SSAValue | None) -> None:
    if value is not None:
        show(printer, f" {keyword} ", value)


def show_body(printer: Printer, op: Operation) -> None:
    printer.print_op_attributes(op.attributes, print_keyword=True)
    printer.print_string(" ")
    printer.print_region(op.regions[0], print_entry_block_args=False, print_empty_block=False)


def parse_value(parser: Parser) -> SSAValue:
    """A value that is defined above, so that the syntax need not repeat its type."""
    operand = parser.parse_unresolved_operand()
    defined = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(defined):
        parser.raise_error(f"%{operand.operand_name} is not defined before this use", operand.span)
    return defined[operand.index]


def parse_values(parser: Parser, brackets: Parser.Delimiter = Parser.Delimiter.SQUARE) -> list[SSAValue]:
    return parser.parse_comma_separated_list(brackets, lambda: parse_value(parser))


def parse_optional(parser: Parser, keyword: str) -> SSAValue | None:
    return parse_value(parser) if parser.parse_optional_keyword(keyword) else None


def parse_result_type(parser: Parser) -> Attribute:
    parser.parse_punctuation(":")
    return parser.parse_type()


def parse_result_types(parser: Parser) -> list[Attribute]:
    parser.parse_punctuation(":")
    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)


def show_types(printer: Printer, types: Sequence[Attribute]) -> None:
    with printer.in_parens():
        printer.print_list(types, printer.print_attribute)


def parse_argument(parser: Parser, type: Attribute | None = None) -> Parser.Argument:
    return parser.parse_argument(expect_type=False).resolve(type or IndexType())


def parse_body(parser: Parser, arguments: Sequence[Parser.Argument]) -> tuple[Region, dict[str, Attribute]]:
    """A region of one block, and the attributes before it."""
    attributes = parser.parse_optional_attr_dict_with_keyword()
    body = parser.parse_region(arguments)
    if not body.blocks:
        body.add_block(Block())
    return body, dict(attributes.data) if attributes else {}


def expect(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def name_hint(name: str) -> str:
    """A user's name, made fit for an SSA value."""
    hint = "".join(letter for letter in name if letter.isascii() and letter.isalnum())
    return hint if hint[:1].isalpha() else f"v{hint}"
