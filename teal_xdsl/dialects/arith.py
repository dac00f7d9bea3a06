"""The arith dialect: xDSL's, with comparisons, `select` and casts that also take vectors.

Passes import every arith op from here, so that they never mix the two versions of one.
"""

from abc import ABC
from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import arith
from xdsl.dialects.arith import (
    AddfOp,
    AddiOp,
    AndIOp,
    CeilDivSIOp,
    ConstantOp,
    DivfOp,
    DivUIOp,
    ExtFOp,
    FastMathFlagsAttr,
    FloorDivSIOp,
    MaxSIOp,
    MaxUIOp,
    MinnumfOp,
    MinSIOp,
    MinUIOp,
    MulfOp,
    MuliOp,
    NegfOp,
    OrIOp,
    RemSIOp,
    ShLIOp,
    ShRUIOp,
    SignlessIntegerBinaryOperation,
    SubfOp,
    SubiOp,
    TruncFOp,
    XOrIOp,
    boolLike,
    floatingPointLike,
    signlessIntegerLike,
)
from xdsl.dialects.builtin import (
    I64,
    IndexType,
    IntegerAttr,
    IntegerType,
    VectorType,
    container_of,
    i1,
    i64,
)
from xdsl.interfaces import ConditionallySpeculatableInterface
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, NoMemoryEffect, Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.type import get_element_type_or_self

from teal_xdsl.dialects.amend import amend
from teal_xdsl.dialects.creating import initialize

__all__ = [
    "AddfOp",
    "AddiOp",
    "AndIOp",
    "Arith",
    "CeilDivSIOp",
    "CmpfOp",
    "CmpiOp",
    "ConstantOp",
    "DivUIOp",
    "DivfOp",
    "ExtFOp",
    "ExtSIOp",
    "ExtUIOp",
    "FPToSIOp",
    "FPToUIOp",
    "FastMathFlagsAttr",
    "FloorDivSIOp",
    "IndexCastOp",
    "IndexCastUIOp",
    "MaxSIOp",
    "MaxUIOp",
    "MinSIOp",
    "MinUIOp",
    "MinnumfOp",
    "MulfOp",
    "MuliOp",
    "NegfOp",
    "OrIOp",
    "RemSIOp",
    "RemUIOp",
    "RemfOp",
    "SIToFPOp",
    "SelectOp",
    "ShLIOp",
    "ShRUIOp",
    "SignlessIntegerBinaryOperation",
    "SubfOp",
    "SubiOp",
    "TruncFOp",
    "TruncIOp",
    "UIToFPOp",
    "XOrIOp",
    "shaped_like",
]

_INTEGERS = container_of(IntegerType)
_STRICT = FastMathFlagsAttr("none")
_PREDICATE_NUMBERS = [IntegerAttr(number, i64) for number in range(len(arith.CMPF_COMPARISON_OPERATIONS))]


def shaped_like(model: Attribute, element: Attribute) -> Attribute:
    """`element`, or a vector of it if `model` is a vector."""
    return VectorType(element, model.get_shape()) if isinstance(model, VectorType) else element


class _Comparison(IRDLOperation, ABC):
    PREDICATES: ClassVar[Sequence[str]]

    predicate = prop_def(IntegerAttr[I64])
    result = result_def(boolLike)
    traits = traits_def(Pure())

    def __init__(self, lhs: SSAValue, rhs: SSAValue, predicate: str):
        properties = {"predicate": _PREDICATE_NUMBERS[self.PREDICATES.index(predicate)]}
        initialize(self, [lhs, rhs], [shaped_like(lhs.type, i1)], properties)

    def verify_(self) -> None:
        if self.predicate.value.data not in range(len(self.PREDICATES)):
            raise VerifyException(f"unknown predicate {self.predicate.value.data}")
        if self.result.type != shaped_like(self.operands[0].type, i1):
            raise VerifyException("expected a result of the operands' shape")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        predicate = parser.parse_optional_str_literal() or parser.parse_optional_identifier()
        if predicate is None or predicate not in cls.PREDICATES:
            parser.raise_error("expected a predicate")
        parser.parse_punctuation(",")
        operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        flags = (
            FastMathFlagsAttr.parse_parameter(parser) if parser.parse_optional_keyword("fastmath") else None
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        lhs, rhs = parser.resolve_operands(operands, [parser.parse_type()] * 2, parser.pos)
        op = cls(lhs, rhs, predicate)
        op.attributes |= attributes
        if flags:
            op.properties["fastmath"] = FastMathFlagsAttr(flags)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.PREDICATES[self.predicate.value.data]}, ")
        printer.print_list(self.operands, printer.print_operand)
        flags = self.properties.get("fastmath")
        if isinstance(flags, FastMathFlagsAttr) and flags.data:
            printer.print_string(" fastmath")
            flags.print_parameter(printer)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.operands[0].type)


@irdl_op_definition
class CmpiOp(_Comparison):
    """%mask = arith.cmpi slt, %a, %b : vector<8xi32>"""

    name = "arith.cmpi"
    PREDICATES: ClassVar[Sequence[str]] = arith.CMPI_COMPARISON_OPERATIONS
    T: ClassVar = VarConstraint("T", signlessIntegerLike)
    lhs = operand_def(T)
    rhs = operand_def(T)


@irdl_op_definition
class CmpfOp(_Comparison):
    """%mask = arith.cmpf olt, %a, %b : vector<8xf64>"""

    name = "arith.cmpf"
    PREDICATES: ClassVar[Sequence[str]] = arith.CMPF_COMPARISON_OPERATIONS
    T: ClassVar = VarConstraint("T", floatingPointLike)
    lhs = operand_def(T)
    rhs = operand_def(T)
    fastmath = prop_def(FastMathFlagsAttr, default_value=_STRICT)


@irdl_op_definition
class SelectOp(IRDLOperation):
    """%c = arith.select %mask, %a, %b : vector<8xi1>, vector<8xf64>"""

    name = "arith.select"
    T: ClassVar = VarConstraint("T", AnyAttr())
    cond = operand_def(boolLike)
    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(T)
    traits = traits_def(Pure())

    def __init__(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue):
        initialize(self, [condition, if_true, if_false], [if_true.type], {})

    def verify_(self) -> None:
        if self.cond.type not in (i1, shaped_like(self.result.type, i1)):
            raise VerifyException("expected a condition that is an i1, or has the result's shape")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        *condition, result = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        op = cls(*parser.resolve_operands(operands, [*(condition or [i1]), result, result], parser.pos))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        condition = [] if self.cond.type == i1 else [self.cond.type]
        printer.print_list([*condition, self.result.type], printer.print_attribute)


@irdl_op_definition
class RemfOp(arith.FloatingPointLikeBinaryOperation):
    """C's `fmod`: %c = arith.remf %a, %b : f64"""

    name = "arith.remf"
    traits = traits_def(Pure())


@irdl_op_definition
class RemUIOp(SignlessIntegerBinaryOperation, ConditionallySpeculatableInterface):
    """xDSL's has no traits, so it could be neither moved nor erased: %c = arith.remui %a, %b : index"""

    name = "arith.remui"
    traits = traits_def(NoMemoryEffect())

    def is_speculatable(self) -> bool:
        divisor = ConstantLike.get_constant_value(self.rhs)
        return isinstance(divisor, IntegerAttr) and divisor.value.data != 0


class _Cast(IRDLOperation, ABC):
    """%b = arith.extsi %a : vector<8xi32> to vector<8xi64>"""

    traits = traits_def(Pure())
    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"

    def __init__(self, source: SSAValue, result_type: Attribute):
        initialize(self, [source], [result_type], {})

    def converts(self, source: Attribute, result: Attribute) -> bool:
        """Whether this cast leads from one element type to the other."""
        return True

    def verify_(self) -> None:
        source, result = self.operands[0].type, self.results[0].type
        elements = get_element_type_or_self(source), get_element_type_or_self(result)
        if shaped_like(source, i1) != shaped_like(result, i1) or not self.converts(*elements):
            raise VerifyException(f"{self.name} cannot cast {source} to {result}")


class _IndexCast(_Cast, ABC):
    input = operand_def(signlessIntegerLike)
    result = result_def(signlessIntegerLike)

    def converts(self, source: Attribute, result: Attribute) -> bool:
        return isinstance(source, IndexType) != isinstance(result, IndexType)


class _Resize(_Cast, ABC):
    WIDENS: ClassVar[bool] = True
    input = operand_def(_INTEGERS)
    result = result_def(_INTEGERS)

    def converts(self, source: Attribute, result: Attribute) -> bool:
        narrow, wide = (source, result) if self.WIDENS else (result, source)
        return (
            isinstance(narrow, IntegerType)
            and isinstance(wide, IntegerType)
            and narrow.bitwidth < wide.bitwidth
        )


class _IntegerToFloat(_Cast, ABC):
    input = operand_def(_INTEGERS)
    result = result_def(floatingPointLike)


class _FloatToInteger(_Cast, ABC):
    input = operand_def(floatingPointLike)
    result = result_def(_INTEGERS)


@irdl_op_definition
class IndexCastOp(_IndexCast):
    name = "arith.index_cast"


@irdl_op_definition
class IndexCastUIOp(_IndexCast):
    name = "arith.index_castui"


@irdl_op_definition
class ExtSIOp(_Resize):
    name = "arith.extsi"


@irdl_op_definition
class ExtUIOp(_Resize):
    name = "arith.extui"


@irdl_op_definition
class TruncIOp(_Resize):
    name = "arith.trunci"
    WIDENS: ClassVar[bool] = False


@irdl_op_definition
class SIToFPOp(_IntegerToFloat):
    name = "arith.sitofp"


@irdl_op_definition
class UIToFPOp(_IntegerToFloat):
    name = "arith.uitofp"


@irdl_op_definition
class FPToSIOp(_FloatToInteger):
    name = "arith.fptosi"


@irdl_op_definition
class FPToUIOp(_FloatToInteger):
    name = "arith.fptoui"


Arith = amend(
    arith.Arith,
    *(CmpiOp, CmpfOp, SelectOp, RemfOp, RemUIOp),
    *(IndexCastOp, IndexCastUIOp, ExtSIOp, ExtUIOp, TruncIOp, SIToFPOp, UIToFPOp, FPToSIOp, FPToUIOp),
)
