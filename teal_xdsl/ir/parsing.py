"""xDSL's parser, with locations, and with the rest of what upstream MLIR lets people write."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    AnyFloat,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    FileLineColLoc,
    IntAttr,
    IntegerAttr,
    LocationAttr,
    StringAttr,
    TensorType,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation
from xdsl.ir.affine import AffineMap, AffineSet
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError
from xdsl.utils.hints import isa
from xdsl.utils.mlir_lexer import MLIRTokenKind, StringLiteral

from teal_xdsl.dialects.semi_affine import SemiAffineParser
from teal_xdsl.ir.locations import Locations
from teal_xdsl.ir.spellings import name_in_ir

T = TypeVar("T")
_MOST_ENTRIES = 2**20


class TextParser(Parser):
    """Remembers where each op starts, and makes that the location of an op that states none."""

    def __init__(self, context: Context, text: str, filename: str):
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
            self.raise_error(reason_of(error), start)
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

    def _parse_dialect_type_or_attribute_body(self, attr_name: str, *rest: Any, **named: Any) -> Any:
        return super()._parse_dialect_type_or_attribute_body(name_in_ir(attr_name, self.text), *rest, **named)

    def parse_optional_attr_dict(self) -> dict[str, Attribute]:
        """Upstream takes an alias for the dictionary, as in `linalg.generic #trait`."""
        alias = self.attribute_aliases.get(self._current_token.text)
        if not isinstance(alias, DictionaryAttr):
            return super().parse_optional_attr_dict()
        self._consume_token()
        return dict(alias.data)

    def parse_optional_attribute(self) -> Attribute | None:
        """`sparse<[[0, 1]], [2.0]> : tensor<3x3xf64>` is read as the dense constant that it stands for."""
        if not self.parse_optional_keyword("sparse"):
            return super().parse_optional_attribute()
        with self.in_angle_brackets():
            places = self._parse_list(lambda: self._parse_list(self.parse_integer))
            self.parse_punctuation(",")
            values = self._parse_list(self.parse_number)
        self.parse_punctuation(":")
        type: Any = self.parse_type()
        if not isa(type, TensorType) or not type.has_static_shape() or type.element_count() > _MOST_ENTRIES:
            self.raise_error(f"expected a tensor type of at most {_MOST_ENTRIES} entries")
        entries = np.zeros(type.get_shape(), object)
        for place, value in zip(places, values * len(places) if len(values) == 1 else values, strict=True):
            entries.flat[np.ravel_multi_index(place, entries.shape)] = value
        return DenseIntOrFPElementsAttr.from_list(cast(Any, type), entries.ravel().tolist())

    def _parse_list(self, parse: Callable[[], T]) -> list[T]:
        """Or a lone element."""
        elements = self.parse_optional_comma_separated_list(self.Delimiter.SQUARE, parse)
        return [parse()] if elements is None else elements

    def parse_affine_map(self) -> AffineMap:
        return SemiAffineParser(self._parser_state).parse_affine_map()

    def parse_affine_set(self) -> AffineSet:
        return SemiAffineParser(self._parser_state).parse_affine_set()

    def _get_op_by_name(self, name: str) -> type[Operation]:
        name = name_in_ir(name, self.text)
        if name.startswith("linalg."):
            from teal_xdsl.dialects.linalg_named import named_op

            if kind := named_op(name):
                return kind
        if name.startswith("llvm.intr.") and not _is_registered(self.ctx.get_optional_op(name)):
            from teal_xdsl.dialects.llvm_intrinsics import intrinsic_op

            return intrinsic_op(name)
        try:
            return super()._get_op_by_name(name)
        except ParseError:
            self.raise_error(f"unknown operation {name}", self._counted)


def _is_registered(kind: type[Operation] | None) -> bool:
    return kind is not None and not issubclass(kind, UnregisteredOp)


def reason_of(error: Exception) -> str:
    # xDSL appends the whole module to a verifier's message, after an empty line.
    return str(error).strip().partition("\n\n")[0] or "malformed operation"
