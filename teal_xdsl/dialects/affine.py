"""The affine dialect: xDSL's, plus `max`, upstream's syntax for `if`, and a correct `load` and `store`.

xDSL parses every subscript of a load or store as a symbol, which upstream rejects for an induction variable,
and prints `d0 + s0` as `%i + %i`, which is another address. `affine_syntax.py` corrects both.
"""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import affine
from xdsl.dialects.affine import ApplyOp, ForOp, MinOp, YieldOp
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr, IndexType, MemRefType
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from teal_xdsl.dialects.affine_syntax import ParallelSyntax, SubscriptParser, print_subscripts
from teal_xdsl.dialects.amend import amend

__all__ = ["Affine", "ApplyOp", "ForOp", "IfOp", "LoadOp", "MaxOp", "MinOp", "StoreOp", "YieldOp"]


def _parse_access(parser: Parser) -> tuple[SSAValue[MemRefType], list[SSAValue], AffineMapAttr]:
    memref = parser.parse_unresolved_operand()
    indices, subscripts = SubscriptParser(parser).parse()
    parser.parse_punctuation(":")
    return (
        SSAValue.get(parser.resolve_operand(memref, parser.parse_type()), type=MemRefType),
        indices,
        subscripts,
    )


def _print_access(printer: Printer, op: "LoadOp | StoreOp") -> None:
    printer.print_operand(op.memref)
    print_subscripts(printer, op.map.data, op.indices)
    printer.print_string(" : ")
    printer.print_attribute(op.memref.type)


def _verify_operands(operands: Sequence[SSAValue], dimensions: int, symbols: int) -> None:
    if len(operands) != dimensions + symbols:
        raise VerifyException(f"expected {dimensions + symbols} index operands, found {len(operands)}")


def _verify_access(op: "LoadOp | StoreOp") -> None:
    _verify_operands(op.indices, op.map.data.num_dims, op.map.data.num_symbols)
    if len(op.map.data.results) != SSAValue.get(op.memref, type=MemRefType).type.get_num_dims():
        raise VerifyException("expected a subscript for each dimension of the memref")


@irdl_op_definition
class LoadOp(IRDLOperation):
    """%v = affine.load %a[%i + symbol(%n)] : memref<?xf64>"""

    name = "affine.load"
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())
    memref = operand_def(MemRefType.constr(ELEMENT))
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(ELEMENT)
    traits = traits_def(MemoryReadEffect())

    def __init__(self, memref: SSAValue, indices: Sequence[SSAValue], map: AffineMapAttr | None = None):
        super().__init__(
            operands=[memref, indices],
            result_types=[SSAValue.get(memref, type=MemRefType).type.element_type],
            properties={"map": map or AffineMapAttr(AffineMap.identity(len(indices)))},
        )

    def verify_(self) -> None:
        _verify_access(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(*_parse_access(parser))

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        _print_access(printer, self)


@irdl_op_definition
class StoreOp(IRDLOperation):
    """affine.store %v, %a[%i + symbol(%n)] : memref<?xf64>"""

    name = "affine.store"
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())
    value = operand_def(ELEMENT)
    memref = operand_def(MemRefType.constr(ELEMENT))
    indices = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self, value: SSAValue, memref: SSAValue, indices: Sequence[SSAValue], map: AffineMapAttr | None = None
    ):
        super().__init__(
            operands=[value, memref, indices],
            properties={"map": map or AffineMapAttr(AffineMap.identity(len(indices)))},
        )

    def verify_(self) -> None:
        _verify_access(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        memref, indices, subscripts = _parse_access(parser)
        return cls(parser.resolve_operand(value, memref.type.element_type), memref, indices, subscripts)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.value)
        printer.print_string(", ")
        _print_access(printer, self)


def _parse_operands(parser: Parser) -> list[SSAValue]:
    """`(%d0, %d1)[%s0]`"""
    operands: list[SSAValue] = []
    for delimiter in (parser.Delimiter.PAREN, parser.Delimiter.SQUARE):
        group = parser.parse_optional_comma_separated_list(
            delimiter, lambda: parser.parse_operand(IndexType())
        )
        operands += group or []
    return operands


def _print_applied(
    printer: Printer, function: AffineMapAttr | AffineSetAttr, operands: Sequence[SSAValue]
) -> None:
    printer.print_string(" ")
    printer.print_attribute(function)
    with printer.in_parens():
        printer.print_list(operands[: function.data.num_dims], printer.print_operand)
    if function.data.num_symbols:
        with printer.in_square_brackets():
            printer.print_list(operands[function.data.num_dims :], printer.print_operand)


@irdl_op_definition
class MaxOp(IRDLOperation):
    """%start = affine.max affine_map<(d0) -> (d0 - 1, 0)>(%i)"""

    name = "affine.max"
    arguments = var_operand_def(IndexType)
    map = prop_def(AffineMapAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    def __init__(self, operands: Sequence[SSAValue], map: AffineMapAttr):
        super().__init__(operands=[operands], properties={"map": map}, result_types=[IndexType()])

    def verify_(self) -> None:
        _verify_operands(self.arguments, self.map.data.num_dims, self.map.data.num_symbols)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
            parser.raise_error("expected an affine map")
        return cls(_parse_operands(parser), map)

    def print(self, printer: Printer) -> None:
        _print_applied(printer, self.map, self.arguments)


@irdl_op_definition
class IfOp(IRDLOperation):
    """affine.if affine_set<(d0)[s0] : (s0 - d0 - 1 >= 0)>(%i)[%n] { ... } else { ... }"""

    name = "affine.if"
    args = var_operand_def(IndexType)
    condition = prop_def(AffineSetAttr)
    res = var_result_def()
    then_region = region_def("single_block")
    else_region = region_def()
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        condition: AffineSetAttr,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        then_region: Region,
        else_region: Region | None = None,
    ):
        super().__init__(
            operands=[operands],
            result_types=[result_types],
            properties={"condition": condition},
            regions=[then_region, else_region or Region()],
        )

    def verify_(self) -> None:
        _verify_operands(self.args, self.condition.data.num_dims, self.condition.data.num_symbols)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def branch() -> Region:
            region = parser.parse_region()
            if not region.blocks:
                region.add_block(Block())
            if not isinstance(region.block.last_op, YieldOp):
                region.block.add_op(YieldOp.get())
            return region

        if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
            parser.raise_error("expected an affine set")
        operands = _parse_operands(parser)
        types: list[Attribute] = []
        if parser.parse_optional_punctuation("->"):
            listed = parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
            types += [parser.parse_type()] if listed is None else listed
        return cls(
            condition, operands, types, branch(), branch() if parser.parse_optional_keyword("else") else None
        )

    def print(self, printer: Printer) -> None:
        _print_applied(printer, self.condition, self.args)
        if self.res:
            with printer.delimited(" -> (", ")"):
                printer.print_list(self.res.types, printer.print_attribute)
        for keyword, region in ((" ", self.then_region), (" else ", self.else_region)):
            if region.blocks:
                printer.print_string(keyword)
                printer.print_region(region, print_block_terminators=bool(self.res))


Affine = amend(affine.Affine, LoadOp, StoreOp, MaxOp, IfOp, ParallelSyntax)
