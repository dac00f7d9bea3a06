"""The llvm dialect: xDSL's, plus the ops that it lacks, and three that it only defines for scalars.

Import these ops from here, and all others from `xdsl.dialects.llvm`.
"""

from typing import ClassVar, Self

from xdsl.dialects import llvm
from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, boolLike, floatingPointLike
from xdsl.dialects.builtin import I32, I64, DenseArrayBase, IntegerAttr, VectorType, i1, i32, i64
from xdsl.dialects.llvm import GEP_USE_SSA_VAL, FastMathAttr, GenericCastOp, LLVMPointerType
from xdsl.dialects.utils.dynamic_index_list import (
    parse_dynamic_index_list_without_types,
    print_dynamic_index_list,
)
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    ParsePropInAttrDict,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure

from teal_xdsl.dialects.amend import amend
from teal_xdsl.dialects.arith import shaped_like

# Upstream's enumerations, in order.
_ATOMIC_OPERATIONS = """xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin
    uinc_wrap udec_wrap usub_cond usub_sat fmaximum fminimum"""
ATOMIC_OPERATIONS: list[str] = [*_ATOMIC_OPERATIONS.split()]
ORDERINGS = {2: "monotonic", 4: "acquire", 5: "release", 6: "acq_rel", 7: "seq_cst"}
IN_BOUNDS = 3
KERNEL = "nvvm.kernel"


@irdl_op_definition
class FPToSIOp(GenericCastOp):
    name = "llvm.fptosi"


@irdl_op_definition
class FPToUIOp(GenericCastOp):
    name = "llvm.fptoui"


@irdl_op_definition
class UIToFPOp(GenericCastOp):
    name = "llvm.uitofp"


@irdl_op_definition
class PoisonOp(IRDLOperation):
    """A value that must not be used: %v = llvm.mlir.poison : vector<4xf64>"""

    name = "llvm.mlir.poison"
    res = result_def()
    traits = traits_def(Pure())
    assembly_format = "attr-dict `:` type($res)"


@irdl_op_definition
class ExtractElementOp(IRDLOperation):
    """%x = llvm.extractelement %v[%lane : i64] : vector<4xf64>"""

    name = "llvm.extractelement"
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())
    vector = operand_def(VectorType.constr(ELEMENT))
    position = operand_def()
    res = result_def(ELEMENT)
    traits = traits_def(Pure())
    assembly_format = "$vector `[` $position `:` type($position) `]` attr-dict `:` type($vector)"


@irdl_op_definition
class SelectOp(IRDLOperation):
    """%c = llvm.select %mask, %a, %b : vector<4xi1>, vector<4xf64>"""

    name = "llvm.select"
    T: ClassVar = VarConstraint("T", AnyAttr())
    condition = operand_def(boolLike)
    if_true = operand_def(T)
    if_false = operand_def(T)
    res = result_def(T)
    fastmathFlags = prop_def(FastMathAttr, default_value=FastMathAttr(None))
    traits = traits_def(Pure())
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$condition `,` $if_true `,` $if_false attr-dict `:` type($condition) `,` type($res)"


@irdl_op_definition
class FCmpOp(IRDLOperation):
    """%mask = llvm.fcmp "olt" %a, %b : vector<4xf64>"""

    name = "llvm.fcmp"
    PREDICATES: ClassVar = ("_false", *CMPF_COMPARISON_OPERATIONS[1:-1], "_true")
    T: ClassVar = VarConstraint("T", floatingPointLike)
    lhs = operand_def(T)
    rhs = operand_def(T)
    res = result_def(boolLike)
    predicate = prop_def(IntegerAttr[I64])
    fastmathFlags = opt_prop_def(FastMathAttr)
    traits = traits_def(Pure())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if (predicate := parser.parse_str_literal()) not in cls.PREDICATES:
            parser.raise_error(f"unknown predicate {predicate!r}")
        operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        flags = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        compared = parser.parse_type()
        return cls.create(
            operands=parser.resolve_operands(operands, [compared] * 2, parser.pos),
            result_types=[shaped_like(compared, i1)],
            properties={"predicate": IntegerAttr(cls.PREDICATES.index(predicate), i64), **flags},
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f' "{self.PREDICATES[self.predicate.value.data]}" ')
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.properties, reserved_attr_names=["predicate"])
        printer.print_string(" : ")
        printer.print_attribute(self.lhs.type)


@irdl_op_definition
class GEPOp(IRDLOperation):
    """Address arithmetic. A vector of indices gives a vector of pointers.

    %p = llvm.getelementptr inbounds %base[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    """

    name = "llvm.getelementptr"
    FLAGS: ClassVar = {"inbounds": IN_BOUNDS, "nusw": 2, "nuw": 4}
    base = operand_def()
    dynamic_indices = var_operand_def()
    res = result_def()
    indices = prop_def(DenseArrayBase.constr(i32), prop_name="rawConstantIndices")
    elem_type = prop_def()
    flags = prop_def(IntegerAttr[I32], prop_name="noWrapFlags", default_value=IntegerAttr(0, i32))
    traits = traits_def(Pure())

    @property
    def in_bounds(self) -> bool:
        return self.flags.value.data & IN_BOUNDS == IN_BOUNDS

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        flags = 0
        while flag := parser.parse_optional_keyword_in(cls.FLAGS):
            flags |= cls.FLAGS[flag]
            parser.parse_optional_punctuation("|")
        base = parser.parse_unresolved_operand()
        dynamic, indices = parse_dynamic_index_list_without_types(parser, GEP_USE_SSA_VAL)
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        parser.parse_punctuation(",")
        return cls.create(
            operands=parser.resolve_operands([base, *dynamic], signature.inputs.data, parser.pos),
            result_types=signature.outputs.data,
            properties={
                "rawConstantIndices": DenseArrayBase.from_list(i32, indices),
                "elem_type": parser.parse_type(),
                "noWrapFlags": IntegerAttr(flags, i32),
            },
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" inbounds " if self.in_bounds else " ")
        printer.print_operand(self.base)
        print_dynamic_index_list(printer, GEP_USE_SSA_VAL, self.dynamic_indices, self.indices.iter_values())
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)
        printer.print_string(", ")
        printer.print_attribute(self.elem_type)


@irdl_op_definition
class AtomicRMWOp(IRDLOperation):
    """%old = llvm.atomicrmw add %counter, %one seq_cst : !llvm.ptr, i64"""

    name = "llvm.atomicrmw"
    T: ClassVar = VarConstraint("T", AnyAttr())
    pointer = operand_def(LLVMPointerType)
    value = operand_def(T)
    res = result_def(T)
    bin_op = prop_def(IntegerAttr[I64])
    ordering = prop_def(IntegerAttr[I64])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        orderings = {name: number for number, name in ORDERINGS.items()}
        operations = {name: number for number, name in enumerate(ATOMIC_OPERATIONS)}
        operation = parser.parse_identifier().removeprefix("_")
        operands = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        ordering = parser.parse_identifier()
        if operation not in operations or ordering not in orderings:
            parser.raise_error(f"unknown atomic operation `{operation} {ordering}`")
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        return cls.create(
            operands=parser.resolve_operands(operands, types, parser.pos),
            result_types=types[1:],
            properties={
                "bin_op": IntegerAttr(operations[operation], i64),
                "ordering": IntegerAttr(orderings[ordering], i64),
            },
        )

    def print(self, printer: Printer) -> None:
        operation = ATOMIC_OPERATIONS[self.bin_op.value.data]
        # Upstream puts an underscore before the names that are C++ keywords.
        printer.print_string(f" _{operation} " if operation in ("and", "or", "xor") else f" {operation} ")
        printer.print_list(self.operands, printer.print_operand)
        printer.print_string(f" {ORDERINGS[self.ordering.value.data]} : ")
        printer.print_list(self.operand_types, printer.print_attribute)


@irdl_op_definition
class AddrSpaceCastOp(IRDLOperation):
    """%generic = llvm.addrspacecast %shared : !llvm.ptr<3> to !llvm.ptr"""

    name = "llvm.addrspacecast"
    arg = operand_def(LLVMPointerType)
    res = result_def(LLVMPointerType)
    assembly_format = "$arg attr-dict `:` type($arg) `to` type($res)"


LLVM = amend(
    llvm.LLVM,
    AddrSpaceCastOp,
    FPToSIOp,
    FPToUIOp,
    UIToFPOp,
    PoisonOp,
    ExtractElementOp,
    SelectOp,
    FCmpOp,
    GEPOp,
    AtomicRMWOp,
)
