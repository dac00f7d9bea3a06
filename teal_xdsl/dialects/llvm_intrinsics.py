"""The `llvm.intr` ops that upstream's lowering makes and xDSL lacks."""

from functools import cache
from typing import Self

from xdsl.dialects.builtin import IntegerAttr
from xdsl.dialects.llvm import FastMathAttr
from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, opt_result_def, var_operand_def
from xdsl.parser import Parser

IMMEDIATES = ("rw", "hint", "cache", "is_zero_poison", "is_int_min_poison")
"""The properties that LLVM takes as further operands, in its order."""


class _IntrinsicOp(IRDLOperation):
    arguments = var_operand_def()
    res = opt_result_def()
    fastmathFlags = opt_prop_def(FastMathAttr)
    alignment = opt_prop_def(IntegerAttr)
    rw = opt_prop_def(IntegerAttr)
    hint = opt_prop_def(IntegerAttr)
    cache = opt_prop_def(IntegerAttr)
    is_zero_poison = opt_prop_def(IntegerAttr)
    is_int_min_poison = opt_prop_def(IntegerAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        parenthesized = parser.parse_optional_comma_separated_list(
            parser.Delimiter.PAREN, parser.parse_unresolved_operand
        )
        operands = parenthesized or parser.parse_comma_separated_list(
            parser.Delimiter.NONE, parser.parse_unresolved_operand
        )
        properties = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        if cls.name == "llvm.intr.masked.scatter":
            values, mask = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
            parser.parse_keyword("into")
            inputs, outputs = (values, parser.parse_type(), mask), ()
        else:
            type = parser.parse_function_type()
            inputs, outputs = type.inputs.data, type.outputs.data
        return cls.create(
            operands=parser.resolve_operands(operands, inputs, parser.pos),
            result_types=outputs,
            properties=properties,
        )


@cache
def intrinsic_op(name: str) -> type[Operation]:
    """They all have one form, and LLVM checks the name and the types."""
    return irdl_op_definition(type("IntrinsicOp", (_IntrinsicOp,), {"name": name}))
