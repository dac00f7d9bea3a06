"""The attribute that gives a tensor its format, in upstream MLIR's syntax."""

from dataclasses import dataclass

from xdsl.ir import Attribute, Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from teal_xdsl.core.formats import Format, Level, parse_format
from teal_xdsl.core.levels import LEVELS
from teal_xdsl.errors import TealError


@dataclass(frozen=True)
class Encoding:
    format: Format
    position_bits: int
    coordinate_bits: int
    fill: Attribute | None


@irdl_attr_definition
class EncodingAttr(Data[Encoding]):
    """Maps dimensions to levels, so that column-major orders and blocks are one mechanism.

    Widths default to 64 bits, and the fill (`implicitVal`) to 0.

    #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed), posWidth = 32, crdWidth = 32 }>
    """

    name = "sparse_tensor.encoding"

    def print_parameter(self, printer: Printer) -> None:
        encoding, format = self.data, self.data.format
        dimensions = ", ".join(f"d{n}" for n in range(format.order))
        levels = ", ".join(_level_text(format, n) for n in range(len(format.levels)))
        printer.print_string(f"<{{ map = ({dimensions}) -> ({levels})")
        if not format.is_dense:
            printer.print_string(
                f", posWidth = {encoding.position_bits}, crdWidth = {encoding.coordinate_bits}"
            )
        if encoding.fill is not None:
            printer.print_string(", implicitVal = ")
            printer.print_attribute(encoding.fill)
        printer.print_string(" }>")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Encoding:
        for token in ("<", "{", "map", "="):
            parser.parse_characters(token)
        format = _parse_map(parser)
        default = 32 if format.is_dense else 64
        widths, fill = {"posWidth": default, "crdWidth": default}, None
        while parser.parse_optional_punctuation(","):
            key = parser.parse_keyword_in([*widths, "implicitVal"])
            parser.parse_punctuation("=")
            if key == "implicitVal":
                fill = parser.parse_attribute()
            elif (width := parser.parse_integer() or 64) in (32, 64):
                widths[key] = width
            else:
                parser.raise_error(f"expected a {key} of 32 or 64, but found {width}")
        parser.parse_punctuation("}")
        parser.parse_punctuation(">")
        return Encoding(format, widths["posWidth"], widths["crdWidth"], fill)


def _level_text(format: Format, number: int) -> str:
    level = format.levels[number]
    part = f" mod {level.modulus}" if level.modulus else ""
    if format.block and not level.modulus:
        part = f" floordiv {level.divisor}"
    properties = ["nonunique"] * format.has_repeats(number) + ["soa"] * level.kind.is_branchless
    listed = f"({', '.join(properties)})" if properties else ""
    return f"d{level.dimension}{part} : {level.kind.name}{listed}"


def _parse_map(parser: AttrParser) -> Format:
    start, parentheses = parser.pos, parser.Delimiter.PAREN
    dimensions = parser.parse_comma_separated_list(parentheses, parser.parse_identifier)

    def parse_level() -> Level:
        dimension = dimensions.index(parser.parse_keyword_in(dimensions))
        divisor = parser.parse_integer() if parser.parse_optional_keyword("floordiv") else 1
        modulus = parser.parse_integer() if parser.parse_optional_keyword("mod") else None
        parser.parse_punctuation(":")
        kind = LEVELS[parser.parse_keyword_in(LEVELS)]
        parser.parse_optional_comma_separated_list(
            parentheses, lambda: parser.parse_keyword_in(("nonunique", "soa"))
        )
        return Level(kind, dimension, divisor, modulus)

    parser.parse_punctuation("->")
    format = Format(tuple(parser.parse_comma_separated_list(parentheses, parse_level)))
    try:
        if len(format.block) in (0, 2) and parse_format(str(format), len(dimensions)) == format:
            return format
    except TealError as error:
        parser.raise_error(str(error), start)
    parser.raise_error("expected each dimension once, or the blocks of bsr(r,c)", start)
