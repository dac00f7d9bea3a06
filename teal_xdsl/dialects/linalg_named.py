"""linalg's named products, convolutions, poolings and functions. Each op is made when its name is first read.

A name gives the layouts: `conv_2d_nhwc_hwcf` is `O(n,h,w,f) += I(n, h + H, w + W, c) * K(H,W,c,f)`.
"""

import re
from abc import ABC
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

from xdsl.dialects import complex, math
from xdsl.dialects.arith import DivSIOp, MaximumfOp, MinimumfOp
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AnyFloat,
    ArrayAttr,
    ComplexType,
    DenseIntElementsAttr,
    FloatAttr,
    IntegerType,
    ShapedType,
    i1,
)
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import MatmulOp, YieldOp
from xdsl.ir import Attribute, Block, Data, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, opt_prop_def
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from teal_xdsl.dialects import arith

_PRODUCTS = {
    "dot": "k,k,",
    "matvec": "ik,k,i",
    "vecmat": "k,kj,j",
    "matmul": "ik,kj,ij",
    "contract": "ik,kj,ij",
    "batch_matmul": "bik,bkj,bij",
    "batch_matvec": "bik,bk,bi",
    "batch_vecmat": "bk,bkj,bj",
    "batch_reduce_matmul": "bik,bkj,ij",
    "mmt4d": "ikmp,jknp,ijmn",
    "quantized_batch_matmul": "bik,bkj,,,bij",
}
_FUNCTIONS: dict[str, Any] = {
    **{"abs": math.AbsFOp, "ceil": math.CeilOp, "floor": math.FloorOp, "round": math.RoundOp},
    **{"rsqrt": math.RsqrtOp, "tanh": math.TanhOp, "erf": math.ErfOp, "powf": math.PowFOp},
    **{"negf": arith.NegfOp, "div": None, "square": None, "reciprocal": None},
}
_CONVOLUTION = re.compile(r"(depthwise_)?conv_([123])d(?:_([ndhwgc]+)_([dhwgcfm]+))?(_q)?")
_POOLING = re.compile(r"pooling_([ndhwc]+)_(sum|max|min)")
# For complex numbers, floats, bools and integers.
_ARITHMETIC: dict[str, tuple[Any, ...]] = {
    "sum": (complex.AddOp, arith.AddfOp, arith.OrIOp, arith.AddiOp),
    "mul": (complex.MulOp, arith.MulfOp, arith.AndIOp, arith.MuliOp),
    "sub": (complex.SubOp, arith.SubfOp, arith.SubiOp, arith.SubiOp),
    "div": (complex.DivOp, arith.DivfOp, DivSIOp, DivSIOp),
    "max": (None, MaximumfOp, arith.MaxSIOp, arith.MaxSIOp),
    "min": (None, MinimumfOp, arith.MinSIOp, arith.MinSIOp),
}


@irdl_attr_definition
class TypeFunctionAttr(Data[str]):
    """#linalg.type_fn<cast_unsigned>"""

    name = "linalg.type_fn"

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(("cast_signed", "cast_unsigned"))


def entry_type(value: SSAValue) -> Attribute:
    type: Any = value.type
    return type.get_element_type() if isinstance(value.type, ShapedType) else type


class _Body:
    """The region that a named op hides."""

    def __init__(self, operands: Sequence[SSAValue], is_signed: bool) -> None:
        self.block, self.is_signed = Block(arg_types=list(map(entry_type, operands))), is_signed
        self.type = self.block.args[-1].type

    def add(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def combine(self, name: str, left: SSAValue, right: SSAValue) -> SSAValue:
        kinds = [isinstance(self.type, ComplexType), isa(self.type, AnyFloat), self.type == i1, True]
        return self.add(_ARITHMETIC[name][kinds.index(True)](left, right))

    def cast(self, value: SSAValue) -> SSAValue:
        source: Any = value.type
        target: Any = self.type
        if source == target:
            return value
        match isinstance(source, IntegerType), isinstance(target, IntegerType):
            case True, True if source.bitwidth > target.bitwidth:
                kind = arith.TruncIOp
            case True, True:
                kind = arith.ExtSIOp if self.is_signed else arith.ExtUIOp
            case True, False:
                kind = arith.SIToFPOp if self.is_signed else arith.UIToFPOp
            case False, True:
                kind = arith.FPToSIOp if self.is_signed else arith.FPToUIOp
            case _:
                kind = arith.ExtFOp if source.bitwidth < target.bitwidth else arith.TruncFOp
        return self.add(kind(value, target))

    def value_of(self, meaning: str) -> SSAValue:
        *inputs, old = self.block.args
        match meaning:
            case "product":
                left, right, *zeros = map(self.cast, inputs)
                if zeros:
                    left, right = self.combine("sub", left, zeros[0]), self.combine("sub", right, zeros[1])
                return self.combine("sum", old, self.combine("mul", left, right))
            case "sum" | "max" | "min":
                return self.combine(meaning, old, self.cast(inputs[0]))
            case "div":
                return self.combine("div", *inputs)
            case "square":
                return self.combine("mul", inputs[0], inputs[0])
            case "reciprocal" if isa(self.type, AnyFloat):
                return self.combine("div", self.add(arith.ConstantOp(FloatAttr(1, self.type))), inputs[0])
            case _:
                return self.add(_FUNCTIONS[meaning](*inputs))


class _Named(NamedOperation, ABC):
    PRINT_ATTRS_IN_FRONT: ClassVar[bool] = True
    MEANING: ClassVar[str]
    SUBSCRIPTS: ClassVar[str]
    """For each operand. A capital is a window, which the first operand adds to its small letter."""

    strides = opt_prop_def(DenseIntElementsAttr)
    dilations = opt_prop_def(DenseIntElementsAttr)
    cast = opt_prop_def(TypeFunctionAttr)
    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])

    @classmethod
    def get_hidden_region(
        cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], is_signed: bool = True
    ) -> Region:
        body = _Body([*inputs, *outputs], is_signed)
        body.block.add_op(YieldOp(body.value_of(cls.MEANING)))
        return Region(body.block)

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        if self.indexing_maps:
            return [each.data for each in self.indexing_maps]
        if not self.SUBSCRIPTS:
            rank = SSAValue.get(self.outputs[0], type=ShapedType).type.get_num_dims()
            return [AffineMap.identity(rank)] * len(self.operands)
        operands = self.SUBSCRIPTS.split(",")
        loops = dict.fromkeys(operands[-1] + "".join(operands))
        dimension = {letter: AffineExpr.dimension(number) for number, letter in enumerate(loops)}
        windows = [letter for letter in "DHW" if letter in loops]
        strides, dilations = (
            each.get_values() if each else [1] * len(windows) for each in (self.strides, self.dilations)
        )
        windowed = dimension | {
            window.lower(): dimension[window.lower()] * stride + dimension[window] * dilation
            for window, stride, dilation in zip(windows, strides, dilations, strict=True)
        }
        tables = [windowed] + [dimension] * (len(operands) - 1)
        return [
            AffineMap(len(loops), 0, tuple(table[letter] for letter in letters))
            for table, letters in zip(tables, operands, strict=True)
        ]

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        output = self.get_default_indexing_maps()[-1]
        kinds = {True: IteratorTypeAttr.parallel(), False: IteratorTypeAttr.reduction()}
        return ArrayAttr(kinds[number in output.used_dims()] for number in range(output.num_dims))

    def print(self, printer: Printer) -> None:
        if self.indexing_maps:
            printer.print_string(f" indexing_maps = {self.indexing_maps}")
        super().print(printer)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        maps = None
        if parser.parse_optional_keyword("indexing_maps"):
            parser.parse_punctuation("=")
            maps = parser.parse_attribute()
        op = super().parse(parser)
        if maps:
            op.properties["indexing_maps"] = maps
        if op.cast == TypeFunctionAttr("cast_unsigned"):
            op.detach_region(0)
            op.add_region(cls.get_hidden_region(op.inputs, op.outputs, is_signed=False))
        if op.name != MatmulOp.name or len(op.properties) > 1:
            return op
        # Plug-ins and xDSL's passes look for xDSL's own op.
        fields: dict[str, Any] = {"properties": op.properties, "attributes": op.attributes}
        operands, op.operands = list(op.operands), ()
        return MatmulOp.create(
            operands=operands, result_types=op.result_types, regions=[op.detach_region(0)], **fields
        )


def _windows(layout: str) -> str:
    return "".join(letter.upper() if letter in "dhw" else letter for letter in layout)


def _form(name: str) -> tuple[str, str] | None:
    """Its meaning and its subscripts."""
    if name in _PRODUCTS:
        return "product", _PRODUCTS[name]
    if name in _FUNCTIONS:
        return name, ""
    if found := _POOLING.fullmatch(name):
        return found[2], f"{found[1]},{_windows(re.sub('[nc]', '', found[1]))},{found[1]}"
    if not (found := _CONVOLUTION.fullmatch(name)):
        return None
    is_depthwise, rank, image, kernel, is_quantized = found.groups()
    image, kernel = image or "dhw"[-int(rank) :], kernel or "dhw"[-int(rank) :]
    result = image.replace("c", "cm" if "m" in kernel else "c") if is_depthwise else image.replace("c", "f")
    return "product", ",".join([image, _windows(kernel), *(["", ""] if is_quantized else []), result])


@cache
def named_op(name: str) -> type[Operation] | None:
    if not (form := _form(name.removeprefix("linalg."))):
        return None
    annotations = {"MEANING": ClassVar[str], "SUBSCRIPTS": ClassVar[str]}
    members = {"name": name, "MEANING": form[0], "SUBSCRIPTS": form[1], "__annotations__": annotations}
    return irdl_op_definition(type("NamedOp", (_Named,), members))
