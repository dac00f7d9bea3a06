"""The tenlab dialect: TENLab's values and operations. Functions are `func`, and control flow is `cf`.

An int scalar is an `i32`, a float scalar an `f64`, and anything else a `!tenlab.box`. An op that gives a box
gives a reference of its own, except `load`; a `cast` between boxes gives the same box. An op borrows the
boxes that it takes, except `store` and `release`.
"""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IntAttr,
    StringAttr,
    SymbolRefAttr,
    f64,
    i32,
)
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

from teal_xdsl.dialects.syntax import expect, parse_result_type, parse_value, parse_values, show
from teal_xdsl.frontends.tenlab.signatures import (
    ARITIES,
    ENTRYWISE,
    REDUCTIONS,
    Signature,
    signature,
    subscript_signature,
)
from teal_xdsl.frontends.tenlab.types import ANY, FLOAT, INT, NIL, NUMERIC, STRING, Kind, Type

PROGRAM = "tenlab.program"
"""The function that holds the statements of the file."""
_PARENTHESES = Parser.Delimiter.PAREN


@irdl_attr_definition
class BoxType(ParametrizedAttribute, TypeAttribute):
    """A counted reference to a tagged value: its possible kinds, and the rank of a numeric one if known.

    !tenlab.box<float, 2>    !tenlab.box<nil | var>    !tenlab.box<any>
    """

    name = "tenlab.box"
    kinds: IntAttr
    rank: IntAttr

    def print_parameters(self, printer: Printer) -> None:
        type = type_of(self)
        kinds = "any" if type.kinds == ANY.kinds else " | ".join(type.kinds.words)
        printer.print_string(f"<{kinds}>" if type.rank is None else f"<{kinds}, {type.rank}>")

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        by_word, kinds = {kind.words[0]: kind for kind in Kind} | {"any": ANY.kinds}, Kind(0)
        with parser.in_angle_brackets():
            while not kinds or parser.parse_optional_punctuation("|"):
                word = parser.parse_optional_keyword_in(by_word)
                kinds |= by_word[word or parser.raise_error(f"expected one of {', '.join(by_word)}")]
            rank = (
                parser.parse_integer(allow_negative=False) if parser.parse_optional_punctuation(",") else -1
            )
        return IntAttr(int(kinds)), IntAttr(rank)

    def verify(self) -> None:
        expect(not type_of(self).is_scalar, "expected i32 or f64 for a scalar of a known kind")


@irdl_attr_definition
class CellType(ParametrizedAttribute, TypeAttribute):
    """Where a variable keeps its value: !tenlab.cell<i32>"""

    name = "tenlab.cell"
    content: Attribute


def ir_type(type: Type) -> Attribute:
    if type.is_scalar:
        return i32 if type.kinds == Kind.INT else f64
    rank = -1 if type.rank is None or not type.kinds & NUMERIC else type.rank
    return BoxType(IntAttr(int(type.kinds)), IntAttr(rank))


def type_of(type: Attribute) -> Type:
    if isinstance(type, BoxType):
        return Type(Kind(type.kinds.data), None if type.rank.data < 0 else type.rank.data)
    expect(type in (i32, f64), f"expected i32, f64 or a box, found {type}")
    return INT if type == i32 else FLOAT


def content_of(cell: SSAValue) -> Attribute:
    return SSAValue.get(cell, type=CellType).type.content


def _verify_signature(rule: Signature, operands: Sequence[SSAValue], results: Sequence[SSAValue]) -> None:
    for operand, wanted in zip(operands, rule.operands, strict=True):
        expect(type_of(operand.type).fits(wanted), f"expected {wanted}, found {operand.type}; cast it first")
    for result in results:
        expect(type_of(result.type).fits(rule.result), f"expected {rule.result} as the result")


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """A fresh tensor or string, or nil if there is no value. Scalars are `arith.constant`.

    %v = tenlab.constant dense<[1, 2]> : tensor<2xi32> -> !tenlab.box<int, 1>
    """

    name = "tenlab.constant"
    value = opt_prop_def(DenseIntOrFPElementsAttr | StringAttr)
    result = result_def(BoxType)
    assembly_format = "($value^)? attr-dict `->` type($result)"

    def __init__(self, value: Attribute | None, type: Attribute):
        super().__init__(result_types=[type], properties={"value": value})

    def verify_(self) -> None:
        wanted = NIL if self.value is None else STRING
        if isinstance(self.value, DenseIntOrFPElementsAttr):
            wanted = Type(type_of(self.value.get_element_type()).kinds, len(self.value.get_shape()))
        expect(type_of(self.result.type) == wanted, f"expected {wanted} as the result")


@irdl_op_definition
class VariableOp(IRDLOperation):
    """A cell that lasts as long as the call. Other functions reach a `shared` one as `outer`, by its name.

    %total = tenlab.variable "local" "total" : !tenlab.cell<i32>
    """

    name = "tenlab.variable"
    storage = prop_def(StringAttr)
    label = prop_def(StringAttr)
    result = result_def(CellType)
    assembly_format = "$storage $label attr-dict `:` type($result)"

    def __init__(self, storage: str, label: str, content: Attribute):
        properties = {"storage": StringAttr(storage), "label": StringAttr(label)}
        super().__init__(result_types=[CellType(content)], properties=properties)

    def verify_(self) -> None:
        expect(self.storage.data in ("local", "shared", "outer"), "expected local, shared or outer storage")
        type_of(content_of(self.result))


@irdl_op_definition
class LoadOp(IRDLOperation):
    """The value of a variable, borrowed from it.

    %x = tenlab.load %total
    """

    name = "tenlab.load"
    cell = operand_def(CellType)
    result = result_def()

    def __init__(self, cell: SSAValue):
        super().__init__(operands=[cell], result_types=[content_of(cell)])

    def verify_(self) -> None:
        expect(self.result.type == content_of(self.cell), "expected the type of the cell's content")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.cell)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance((cell := parse_value(parser)).type, CellType):
            parser.raise_error("expected a cell")
        return cls(cell)


class _OnValues(IRDLOperation):
    """An op whose syntax is a list of operands."""

    def __init__(self, *operands: SSAValue):
        super().__init__(operands=operands)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls.create(operands=parse_values(parser, Parser.Delimiter.NONE))


@irdl_op_definition
class StoreOp(_OnValues):
    """Gives a value to a variable, which releases its old one.

    tenlab.store %x, %total
    """

    name = "tenlab.store"
    value = operand_def()
    cell = operand_def(CellType)

    def verify_(self) -> None:
        expect(self.value.type == content_of(self.cell), f"expected {content_of(self.cell)} for this cell")


@irdl_op_definition
class ClearOp(_OnValues):
    """Releases the box of a variable that is not read again before a store: tenlab.clear %sequence"""

    name = "tenlab.clear"
    cell = operand_def(CellType)

    def verify_(self) -> None:
        expect(isinstance(content_of(self.cell), BoxType), "expected a cell that holds a box")


@irdl_op_definition
class RetainOp(_OnValues):
    """Adds a reference: tenlab.retain %box"""

    name = "tenlab.retain"
    box = operand_def(BoxType)


@irdl_op_definition
class ReleaseOp(_OnValues):
    """Drops a reference, and frees the box if it was the last: tenlab.release %box"""

    name = "tenlab.release"
    box = operand_def(BoxType)


@irdl_op_definition
class YieldOp(_OnValues):
    """The entry that a `tenlab.fused` computes: tenlab.yield %x"""

    name = "tenlab.yield"
    value = operand_def()
    traits = traits_def(IsTerminator())


@irdl_op_definition
class PollOp(IRDLOperation):
    """Leaves the program if another thread has stopped it: tenlab.poll"""

    name = "tenlab.poll"
    assembly_format = "attr-dict"


class _Named(IRDLOperation):
    """An op whose syntax is `"label"(operands) : type`."""

    label = prop_def(StringAttr)
    arguments = var_operand_def()
    result = result_def()

    def __init__(self, label: str, arguments: Sequence[SSAValue], type: Attribute, *regions: Region):
        properties = {"label": StringAttr(label)}
        super().__init__(operands=[arguments], result_types=[type], properties=properties, regions=regions)

    @property
    def types(self) -> list[Type]:
        return [type_of(type) for type in self.operand_types]

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.label, "(", self.operands, ") : ", self.result.type)
        for region in self.regions:
            printer.print_string(" ")
            printer.print_region(region)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        head = parser.parse_str_literal(), parse_values(parser, _PARENTHESES), parse_result_type(parser)
        return cls(*head, *([parser.parse_region()] if cls.get_irdl_definition().regions else []))


@irdl_op_definition
class CastOp(_Named):
    """The same value at another type, checked if that is narrower. The label says for what, in the error.

    %n = tenlab.cast "+"(%item) : i32
    """

    name = "tenlab.cast"

    def verify_(self) -> None:
        expect(len(self.types) == 1, "expected one operand")
        type_of(self.result.type)


@irdl_op_definition
class ApplyOp(_Named):
    """An operator or a built-in function, on operands of the types that `signatures` requires.

    %y = tenlab.apply "*"(%A, %x) : !tenlab.box<float, 1>
    """

    name = "tenlab.apply"

    def verify_(self) -> None:
        operator, count = self.label.data, len(self.arguments)
        expect(operator in ARITIES, f"unknown operation {operator}")
        expect(count == (ARITIES[operator] or count or 1), f"expected {ARITIES[operator] or 'some'} operands")
        _verify_signature(signature(operator, self.types), self.arguments, self.results)


@irdl_op_definition
class FusedOp(_Named):
    """Entrywise operations in one loop, then a reduction if the label names one.

    %s = tenlab.fused "sum"(%x, %c) : f64 {
    ^bb0(%entry: f64, %scalar: f64):
      %0 = tenlab.apply ".*"(%entry, %scalar) : f64
      tenlab.yield %0
    }
    """

    name = "tenlab.fused"
    body = region_def("single_block")

    def verify_(self) -> None:
        expect(self.label.data in ("", *REDUCTIONS), "expected sum, any, all or no reduction")
        entries = [Type(type.kinds, 0) for type in self.types]
        expect(entries != self.types, "expected a tensor among the operands")
        expect(entries == [*map(type_of, self.body.block.arg_types)], "expected an entry of each operand")
        *steps, last = self.body.block.ops
        is_entrywise = all(isinstance(op, ApplyOp) and op.label.data in ENTRYWISE for op in steps)
        expect(is_entrywise and isinstance(last, YieldOp), "expected entrywise operations, then a yield")


def _verify_subscripts(form: str, operands: Sequence[SSAValue], results: Sequence[SSAValue]) -> None:
    expect(form and set(form) <= set("is"), "expected a letter for each subscript: i, or s for a slice")
    expect(len(operands) == 1 + len(form) + 2 * form.count("s"), "expected three operands for a slice")
    _verify_signature(subscript_signature(form, [type_of(each.type) for each in operands]), operands, results)


@irdl_op_definition
class ReadOp(_Named):
    """`t[i, a:b:c]`. The label has a letter for each subscript: `s` for a slice, and `i` for any other.

    %row = tenlab.read "is"(%t, %i, %a, %b, %c) : !tenlab.box<int, 1>
    """

    name = "tenlab.read"

    def verify_(self) -> None:
        _verify_subscripts(self.label.data, self.arguments, self.results)


@irdl_op_definition
class WriteOp(IRDLOperation):
    """`t[i] = x`, with subscripts as in `tenlab.read`.

    tenlab.write "i"(%t, %i) = %x
    """

    name = "tenlab.write"
    label = prop_def(StringAttr)
    arguments = var_operand_def()
    value = operand_def()

    def __init__(self, form: str, arguments: Sequence[SSAValue], value: SSAValue):
        super().__init__(operands=[arguments, value], properties={"label": StringAttr(form)})

    def verify_(self) -> None:
        _verify_subscripts(self.label.data, self.arguments, [])
        type_of(self.value.type)

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.label, "(", self.arguments, ") = ", self.value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        form, arguments = parser.parse_str_literal(), parse_values(parser, _PARENTHESES)
        parser.parse_punctuation("=")
        return cls(form, arguments, parse_value(parser))


@irdl_op_definition
class MapOp(IRDLOperation):
    """Calls each function on the same two boxes, perhaps at the same time, and gives a box for each.

    %left, %right = tenlab.map [@map.left, @map.right](%p, %q)
    """

    name = "tenlab.map"
    blocks = prop_def(ArrayAttr[SymbolRefAttr])
    left = operand_def(ir_type(ANY))
    right = operand_def(ir_type(ANY))
    values = var_result_def(ir_type(ANY))

    def __init__(self, blocks: Sequence[str], left: SSAValue, right: SSAValue):
        properties = {"blocks": ArrayAttr(map(SymbolRefAttr, blocks))}
        types = [ir_type(ANY)] * len(blocks)
        super().__init__(operands=[left, right], result_types=[types], properties=properties)

    def verify_(self) -> None:
        expect(0 < len(self.blocks) == len(self.values), "expected a result for each of one or more blocks")

    def print(self, printer: Printer) -> None:
        show(printer, " ", self.blocks, "(", self.operands, ")")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        blocks = parser.parse_comma_separated_list(Parser.Delimiter.SQUARE, parser.parse_symbol_name)
        if len(operands := parse_values(parser, _PARENTHESES)) != 2:
            parser.raise_error("expected two operands")
        return cls([block.data for block in blocks], *operands)


_MEMORY = [ConstantOp, VariableOp, LoadOp, StoreOp, ClearOp, RetainOp, ReleaseOp]
TENLab = Dialect(
    "tenlab",
    [*_MEMORY, CastOp, ApplyOp, FusedOp, YieldOp, ReadOp, WriteOp, MapOp, PollOp],
    [BoxType, CellType],
)
