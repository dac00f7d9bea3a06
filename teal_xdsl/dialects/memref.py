"""The memref dialect: xDSL's, plus `prefetch`, and upstream's syntax for three ops that lack it."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects import memref
from xdsl.dialects.builtin import I32, I64, BoolAttr, IndexType, IntegerAttr, MemRefType, i32, i64
from xdsl.dialects.memref import (
    AllocaOp,
    AllocOp,
    DeallocOp,
    DimOp,
    ExtractStridedMetaDataOp,
    LoadOp,
    ReinterpretCastOp,
    StoreOp,
    SubviewOp,
)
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
    var_operand_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import MemoryReadEffect, MemoryWriteEffect, Pure
from xdsl.utils.exceptions import VerifyException

from teal_xdsl.dialects.amend import amend

__all__ = [
    "AllocOp",
    "AllocaOp",
    "AtomicRMWOp",
    "CastOp",
    "DeallocOp",
    "DimOp",
    "ExtractAlignedPointerAsIndexOp",
    "ExtractStridedMetaDataOp",
    "LoadOp",
    "MemRef",
    "PrefetchOp",
    "ReinterpretCastOp",
    "StoreOp",
    "SubviewOp",
]

# In the order of upstream's enumeration.
_KINDS = "addf addi andi assign maximumf maxnumf maxs maxu minimumf minnumf mins minu mulf muli ori xori"
ATOMIC_KINDS: list[str] = [*_KINDS.split()]


@irdl_op_definition
class CastOp(IRDLOperation):
    """The same memory, under a type that says more or less about its sizes and strides.

    %b = memref.cast %a : memref<4xf64> to memref<?xf64>
    """

    name = "memref.cast"
    source = operand_def(MemRefType)
    dest = result_def(MemRefType)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"

    def __init__(self, source: SSAValue, result_type: Attribute):
        super().__init__(operands=[source], result_types=[result_type])

    def verify_(self) -> None:
        source, dest = SSAValue.get(self.source, type=MemRefType).type, self.dest.type
        if (source.element_type, source.get_num_dims()) != (dest.element_type, dest.get_num_dims()):
            raise VerifyException(f"cannot cast {source} to {dest}")


@irdl_op_definition
class ExtractAlignedPointerAsIndexOp(IRDLOperation):
    """The address of a memref's buffer, before its offset: 0 after a failed allocation.

    %address = memref.extract_aligned_pointer_as_index %a : memref<?xf64> -> index
    """

    name = "memref.extract_aligned_pointer_as_index"
    source = operand_def(MemRefType)
    aligned_pointer = result_def(IndexType)
    traits = traits_def(Pure())
    assembly_format = "$source `:` type($source) `->` type($aligned_pointer) attr-dict"

    def __init__(self, source: SSAValue):
        super().__init__(operands=[source], result_types=[IndexType()])


def _parse_element(parser: Parser) -> tuple[UnresolvedOperand, list[SSAValue]]:
    source = parser.parse_unresolved_operand()
    indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_unresolved_operand)
    return source, [parser.resolve_operand(index, IndexType()) for index in indices]


def _print_element(printer: Printer, source: SSAValue, indices: Sequence[SSAValue]) -> None:
    printer.print_operand(source)
    with printer.in_square_brackets():
        printer.print_list(indices, printer.print_operand)


def _verify_element(source: SSAValue, indices: Sequence[SSAValue]) -> None:
    if len(indices) != SSAValue.get(source, type=MemRefType).type.get_num_dims():
        raise VerifyException("expected an index for each dimension of the memref")


@irdl_op_definition
class AtomicRMWOp(IRDLOperation):
    """Combine a value into an element atomically, and give the element's old value.

    %old = memref.atomic_rmw addi %one, %counts[%i] : (i64, memref<?xi64>) -> i64
    """

    name = "memref.atomic_rmw"
    ELEMENT: ClassVar = VarConstraint("ELEMENT", AnyAttr())

    value = operand_def(ELEMENT)
    memref = operand_def(MemRefType.constr(ELEMENT))
    indices = var_operand_def(IndexType)
    kind = prop_def(IntegerAttr[I64])
    result = result_def(ELEMENT)
    traits = traits_def(MemoryReadEffect(), MemoryWriteEffect())

    def __init__(self, kind: str, value: SSAValue, memref: SSAValue, indices: Sequence[SSAValue]):
        super().__init__(
            operands=[value, memref, indices],
            result_types=[value.type],
            properties={"kind": IntegerAttr(ATOMIC_KINDS.index(kind), i64)},
        )

    @property
    def kind_name(self) -> str:
        return ATOMIC_KINDS[self.kind.value.data]

    def verify_(self) -> None:
        _verify_element(self.memref, self.indices)
        if self.kind.value.data not in range(len(ATOMIC_KINDS)):
            raise VerifyException(f"unknown kind {self.kind.value.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kind = parser.expect(
            lambda: parser.parse_optional_keyword_in(ATOMIC_KINDS), "expected a kind, like addi"
        )
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        target, indices = _parse_element(parser)
        parser.parse_punctuation(":")
        types = parser.parse_function_type().inputs.data
        value, target = parser.resolve_operands([value, target], types, parser.pos)
        return cls(kind, value, target, indices)

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.kind_name} ")
        printer.print_operand(self.value)
        printer.print_string(", ")
        _print_element(printer, self.memref, self.indices)
        printer.print_string(" : ")
        printer.print_function_type([self.value.type, self.memref.type], [self.result.type])


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """Ask for an element's cache line. The element may lie out of bounds; locality runs from 0 to 3.

    memref.prefetch %x[%i], read, locality<3>, data : memref<?xf64>
    """

    name = "memref.prefetch"
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    is_write = prop_def(BoolAttr, prop_name="isWrite")
    locality = prop_def(IntegerAttr[I32], prop_name="localityHint")
    is_data = prop_def(BoolAttr, prop_name="isDataCache")

    def __init__(
        self,
        memref: SSAValue,
        indices: Sequence[SSAValue],
        *,
        write: bool = False,
        locality: int = 3,
        data: bool = True,
    ):
        super().__init__(
            operands=[memref, indices],
            properties={
                "isWrite": BoolAttr.from_bool(write),
                "localityHint": IntegerAttr(locality, i32),
                "isDataCache": BoolAttr.from_bool(data),
            },
        )

    def verify_(self) -> None:
        _verify_element(self.memref, self.indices)
        if self.locality.value.data not in range(4):
            raise VerifyException(f"expected a locality from 0 to 3, found {self.locality.value.data}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def choice(*words: str) -> str:
            parser.parse_punctuation(",")
            return parser.expect(
                lambda: parser.parse_optional_keyword_in(words), f"expected {' or '.join(words)}"
            )

        source, indices = _parse_element(parser)
        write = choice("read", "write") == "write"
        choice("locality")
        with parser.in_angle_brackets():
            locality = parser.parse_integer()
        data = choice("data", "instr") == "data"
        parser.parse_punctuation(":")
        source = parser.resolve_operand(source, parser.parse_type())
        return cls(source, indices, write=write, locality=locality, data=data)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        _print_element(printer, self.memref, self.indices)
        access = "write" if self.is_write.value.data else "read"
        cache = "data" if self.is_data.value.data else "instr"
        printer.print_string(f", {access}, locality<{self.locality.value.data}>, {cache} : ")
        printer.print_attribute(self.memref.type)


MemRef = amend(memref.MemRef, CastOp, ExtractAlignedPointerAsIndexOp, AtomicRMWOp, PrefetchOp)
