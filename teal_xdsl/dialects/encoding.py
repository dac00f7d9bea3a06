"""The attribute that gives a tensor its format, in upstream MLIR's syntax."""

from collections.abc import Collection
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
    """As written: 0 means 64 bits, and TEAL's code stores a width below 32 in 32 bits."""
    fill: Attribute | None
    is_soa: bool = True
    """Whether singleton levels say that they have arrays of their own, as they always have in TEAL's code."""
    explicit_value: Attribute | None = None

    @property
    def is_upstreams(self) -> bool:
        return self.fill is None and all(level.kind.is_upstream for level in self.format.levels)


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
        levels = ", ".join(_level_text(encoding, n) for n in range(len(format.levels)))
        printer.print_string(f"<{{ map = ({dimensions}) -> ({levels})")
        for key, width in (("posWidth", encoding.position_bits), ("crdWidth", encoding.coordinate_bits)):
            if width:
                printer.print_string(f", {key} = {width}")
        for key, value in (("explicitVal", encoding.explicit_value), ("implicitVal", encoding.fill)):
            if value is not None:
                printer.print_string(f", {key} = ")
                printer.print_attribute(value)
        printer.print_string(" }>")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Encoding:
        for token in ("<", "{", "map", "="):
            parser.parse_characters(token)
        format, is_soa = _parse_map(parser)
        widths, values = {"posWidth": 0, "crdWidth": 0}, dict[str, Attribute]()
        while parser.parse_optional_punctuation(","):
            key = parser.parse_optional_keyword_in([*widths, "explicitVal", "implicitVal"])
            if key is None:  # A comma may end the list.
                break
            parser.parse_punctuation("=")
            if key not in widths:
                values[key] = parser.parse_attribute()
            elif (width := parser.parse_integer()) in (0, 8, 16, 32, 64):
                widths[key] = width
            else:
                parser.raise_error(f"expected a {key} of 8, 16, 32 or 64, but found {width}")
        parser.parse_punctuation("}")
        parser.parse_punctuation(">")
        fill, explicit = values.get("implicitVal"), values.get("explicitVal")
        return Encoding(format, widths["posWidth"], widths["crdWidth"], fill, is_soa, explicit)


def _level_text(encoding: Encoding, number: int) -> str:
    format = encoding.format
    level = format.levels[number]
    part = f" mod {level.modulus}" if level.modulus else ""
    if format.block and not level.modulus:
        part = f" floordiv {level.divisor}"
    properties = ["nonunique"] if format.has_repeats(number) else []
    if level.kind.is_branchless and encoding.is_soa:
        properties.append("soa")
    listed = f"({', '.join(properties)})" if properties else ""
    return f"d{level.dimension}{part} : {level.kind.name}{listed}"


def _parse_word(parser: AttrParser, known: Collection[str], role: str) -> str:
    start = parser.pos
    if (word := parser.parse_identifier()) not in known:
        parser.raise_error(f"TEAL has no {role} {word}; expected one of {', '.join(known)}", start)
    return word


def _parse_map(parser: AttrParser) -> tuple[Format, bool]:
    """Also tells whether the singleton levels are `soa`."""
    start, parentheses = parser.pos, parser.Delimiter.PAREN
    properties: list[list[str]] = []

    def parse_dimension() -> str:
        name = parser.parse_identifier()
        if parser.parse_optional_punctuation(":"):
            parser.raise_error("TEAL has no slice in an encoding; use tensor.extract_slice", start)
        return name

    def parse_level() -> Level:
        dimension = dimensions.index(parser.parse_keyword_in(dimensions))
        divisor = parser.parse_integer() if parser.parse_optional_keyword("floordiv") else 1
        modulus = parser.parse_integer() if parser.parse_optional_keyword("mod") else None
        parser.parse_punctuation(":")
        kind = LEVELS[_parse_word(parser, LEVELS, "level")]
        listed = parser.parse_optional_comma_separated_list(
            parentheses, lambda: _parse_word(parser, ("nonunique", "soa"), "level property")
        )
        properties.append(listed or [])
        return Level(kind, dimension, divisor, modulus)

    dimensions = parser.parse_comma_separated_list(parentheses, parse_dimension)
    parser.parse_punctuation("->")
    format = Format(tuple(parser.parse_comma_separated_list(parentheses, parse_level)))
    try:
        if len(format.block) not in (0, 2) or parse_format(str(format), len(dimensions)) != format:
            parser.raise_error("expected each dimension once, or the blocks of bsr(r,c)", start)
    except TealError as error:
        parser.raise_error(str(error), start)
    if any("nonunique" in listed and not format.has_repeats(n) for n, listed in enumerate(properties)):
        parser.raise_error("TEAL has nonunique only on a level that a singleton follows", start)
    singletons = [n for n, level in enumerate(format.levels) if level.kind.is_branchless]
    return format, all("soa" in properties[n] for n in singletons)
