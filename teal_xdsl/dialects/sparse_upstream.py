"""The ops of upstream's sparse_tensor dialect that TEAL reads. `linalg-to-teal` gives them their meaning."""

from typing import Self

from xdsl.dialects.builtin import IndexType, IntegerAttr, TensorType, UnitAttr
from xdsl.ir import Region
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

from teal_xdsl.dialects import syntax
from teal_xdsl.dialects.amend import amend
from teal_xdsl.dialects.sparse_tensor import SparseTensor
from teal_xdsl.dialects.syntax import show


@irdl_op_definition
class ConvertOp(IRDLOperation):
    """The same entries in another format."""

    name = "sparse_tensor.convert"
    source = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class ConcatenateOp(IRDLOperation):
    """Tensors one after another along a dimension."""

    name = "sparse_tensor.concatenate"
    inputs = var_operand_def(TensorType)
    dimension = prop_def(IntegerAttr[IndexType])
    result = result_def(TensorType)
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$inputs attr-dict `:` type($inputs) `to` type($result)"


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "sparse_tensor.yield"
    value = operand_def()
    traits = traits_def(IsTerminator())
    assembly_format = "$value attr-dict `:` type($value)"


class EntryOp(IRDLOperation):
    """An op on entries that may be absent. An empty region gives an absent entry."""

    arguments = var_operand_def()
    result = result_def()
    traits = traits_def(Pure())

    def verify_(self) -> None:
        count, region_counts = _ARGUMENTS[self.name.removeprefix("sparse_tensor.")]
        syntax.expect(len(self.arguments) == count, f"expected {count} operands")
        for region, expected in zip(self.regions, region_counts, strict=True):
            for block in region.blocks:
                fits = len(block.args) == expected and isinstance(block.last_op, YieldOp)
                syntax.expect(fits, f"expected a region with {expected} arguments that yields a value")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.arguments)
        printer.print_op_attributes(self.attributes)
        show(printer, " : ")
        if len(self.regions) > 1:
            printer.print_list(self.operand_types, printer.print_attribute)
            show(printer, " to ")
        show(printer, self.result.type)
        for (name, _), region in zip(self.get_irdl_definition().regions, self.regions, strict=True):
            show(printer, f" {name} = " if len(self.regions) > 1 else " ")
            if f"{name}_identity" in self.properties:
                show(printer, "identity")
            else:
                printer.print_region(region)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = syntax.parse_values(parser, parser.Delimiter.NONE)
        attributes, names = parser.parse_optional_attr_dict(), dict(cls.get_irdl_definition().regions)
        parser.parse_punctuation(":")
        if len(names) > 1:
            parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
            parser.parse_keyword("to")
        type, regions, properties = parser.parse_type(), list[Region](), dict[str, UnitAttr]()
        for name in names:
            if len(names) > 1:
                parser.parse_keyword(name)
                parser.parse_punctuation("=")
            if parser.parse_optional_keyword("identity"):
                properties[f"{name}_identity"] = UnitAttr()
            regions.append(Region() if f"{name}_identity" in properties else parser.parse_region())
        return cls.create(
            operands=operands,
            result_types=[type],
            properties=properties,
            attributes=attributes,
            regions=regions,
        )


_ARGUMENTS = {"unary": (1, [1, 0]), "binary": (2, [2, 1, 1]), "reduce": (3, [2]), "select": (1, [1])}
"""How many the op takes, and how many each of its regions does."""


@irdl_op_definition
class UnaryOp(EntryOp):
    name = "sparse_tensor.unary"
    present = region_def()
    absent = region_def()


@irdl_op_definition
class BinaryOp(EntryOp):
    name = "sparse_tensor.binary"
    overlap = region_def()
    left = region_def()
    right = region_def()
    left_identity = opt_prop_def(UnitAttr)
    right_identity = opt_prop_def(UnitAttr)


@irdl_op_definition
class ReduceOp(EntryOp):
    """Combines a running result with the entries that are present. The third operand is its identity."""

    name = "sparse_tensor.reduce"
    body = region_def("single_block")


@irdl_op_definition
class SelectOp(EntryOp):
    """Keeps the entries of which its region approves."""

    name = "sparse_tensor.select"
    body = region_def("single_block")


WithUpstream = amend(SparseTensor, ConvertOp, ConcatenateOp, YieldOp, UnaryOp, BinaryOp, ReduceOp, SelectOp)
