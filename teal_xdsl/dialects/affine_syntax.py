"""Affine maps that are written in terms of values, in subscripts and in the bounds of `affine.parallel`.

`[%i + symbol(%n), %j]` is the map `(d0, d1)[s0] -> (d0 + s0, d1)` of `%i, %j, %n`.
"""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.affine import ParallelOp, YieldOp
from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseIntElementsAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineDimExpr, AffineExpr, AffineMap, AffineSymExpr
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, region_def, var_operand_def, var_result_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from teal_xdsl.dialects.semi_affine import SemiAffineParser
from teal_xdsl.dialects.syntax import expect


class SubscriptParser(SemiAffineParser):
    def __init__(self, parser: Parser):
        super().__init__(parser._parser_state)
        self.parser = parser
        self.dimensions: dict[SSAValue, int] = {}
        self.symbols: dict[SSAValue, int] = {}

    def parse(self) -> tuple[list[SSAValue], AffineMapAttr]:
        results = self.parse_comma_separated_list(
            self.Delimiter.SQUARE, lambda: self._parse_affine_expr(self._parse_optional_value)
        )
        subscripts = AffineMap(len(self.dimensions), len(self.symbols), tuple(results))
        return [*self.dimensions, *self.symbols], AffineMapAttr(subscripts)

    def parse_bounds(self, extremum: str) -> tuple[list[SSAValue], AffineMapAttr, list[int]]:
        """`(%i, min(%n, 8))`. Also gives the number of expressions in each bound."""

        def expression() -> AffineExpr:
            return self._parse_affine_expr(self._parse_optional_value)

        def bound() -> list[AffineExpr]:
            if self.parse_optional_keyword(extremum):
                return self.parse_comma_separated_list(self.Delimiter.PAREN, expression)
            return [expression()]

        bounds = self.parse_comma_separated_list(self.Delimiter.PAREN, bound)
        results = tuple(each for bound in bounds for each in bound)
        map = AffineMapAttr(AffineMap(len(self.dimensions), len(self.symbols), results))
        return [*self.dimensions, *self.symbols], map, [len(bound) for bound in bounds]

    def _parse_optional_value(self) -> AffineExpr | None:
        if self.parse_optional_keyword("symbol"):
            with self.in_parens():
                value = self.parser.parse_operand(IndexType())
            return AffineExpr.symbol(self.symbols.setdefault(value, len(self.symbols)))
        if (value := self.parser.parse_optional_operand(IndexType())) is not None:
            return AffineExpr.dimension(self.dimensions.setdefault(value, len(self.dimensions)))
        return None


def print_subscripts(printer: Printer, subscripts: AffineMap, operands: Sequence[SSAValue]) -> None:
    def show(expression: AffineExpr, nested: bool = False) -> None:
        match expression:
            case AffineDimExpr(position):
                printer.print_operand(operands[position])
            case AffineSymExpr(position):
                with printer.delimited("symbol(", ")"):
                    printer.print_operand(operands[subscripts.num_dims + position])
            case AffineBinaryOpExpr(kind, lhs, rhs):
                with printer.delimited("(" if nested else "", ")" if nested else ""):
                    show(lhs, nested=True)
                    printer.print_string(f" {kind.get_token()} ")
                    show(rhs, nested=True)
            case _:
                printer.print_string(str(expression))

    with printer.in_square_brackets():
        printer.print_list(subscripts.results, show)


REDUCTION_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu", "minimumf", "minnumf", "mins"),
    *("minu", "mulf", "muli", "ori", "xori"),
)
"""In the order of upstream's enumeration."""


@irdl_op_definition
class ReducingParallelOp(IRDLOperation):
    """xDSL's `affine.parallel` expects an operand for each result, and upstream's has none."""

    name = "affine.parallel"
    map_operands = var_operand_def(IndexType)
    reductions = prop_def(ArrayAttr[IntegerAttr])
    lowerBoundsMap = prop_def(AffineMapAttr)
    lowerBoundsGroups = prop_def(DenseIntElementsAttr)
    upperBoundsMap = prop_def(AffineMapAttr)
    upperBoundsGroups = prop_def(DenseIntElementsAttr)
    steps = prop_def(ArrayAttr[IntegerAttr])
    res = var_result_def()
    body = region_def("single_block")

    def verify_(self) -> None:
        end = self.body.block.last_op
        expect(end and end.operand_types == self.result_types, "expected a yielded value for each result")
        expect(len(self.reductions) == len(self.res), "expected a reduction for each result")


class ParallelSyntax(Operation):
    """Reads `affine.parallel (%i) = (0) to (symbol(%n)) step (2) { ... }` as xDSL's own op."""

    name = "affine.parallel"

    @classmethod
    def create(cls, **fields: Any) -> Any:
        return (ReducingParallelOp if fields.get("result_types") else ParallelOp).create(**fields)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        parentheses = parser.Delimiter.PAREN
        indices = parser.parse_comma_separated_list(
            parentheses, lambda: parser.parse_argument(expect_type=False)
        )
        operands: list[SSAValue] = []
        properties: dict[str, Attribute] = {}
        for introduction, side, extremum in (("=", "lower", "max"), ("to", "upper", "min")):
            parser.parse_characters(introduction)
            values, properties[f"{side}BoundsMap"], counts = SubscriptParser(parser).parse_bounds(extremum)
            properties[f"{side}BoundsGroups"] = DenseIntOrFPElementsAttr.from_list(
                TensorType(i32, [len(counts)]), counts
            )
            operands += values
        steps = [1] * len(indices)
        if parser.parse_optional_keyword("step"):
            steps = parser.parse_comma_separated_list(parentheses, parser.parse_integer)
        kinds: list[str] = []
        types: list[Attribute] = []
        if parser.parse_optional_keyword("reduce"):
            kinds = parser.parse_comma_separated_list(parentheses, parser.parse_str_literal)
            parser.parse_punctuation("->")
            types += parser.parse_optional_comma_separated_list(parentheses, parser.parse_type) or [
                parser.parse_type()
            ]
        properties["steps"] = ArrayAttr(IntegerAttr(step, i64) for step in steps)
        body = parser.parse_region([index.resolve(IndexType()) for index in indices])
        if not body.blocks:
            body.add_block(Block())
        if not isinstance(body.block.last_op, YieldOp):
            body.block.add_op(YieldOp.get())
        if len(kinds) != len(types) or not set(kinds) <= set(REDUCTION_KINDS):
            parser.raise_error(f"expected a reduction for each result, among {', '.join(REDUCTION_KINDS)}")
        properties["reductions"] = ArrayAttr(IntegerAttr(REDUCTION_KINDS.index(kind), i64) for kind in kinds)
        attributes = parser.parse_optional_attr_dict()
        return cls.create(
            operands=operands,
            result_types=types,
            properties=properties,
            attributes=attributes,
            regions=[body],
        )
