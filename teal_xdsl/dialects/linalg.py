"""The linalg dialect: xDSL's, which also reads `map` and all forms of `reduce`, and has more named ops."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import linalg
from xdsl.dialects.builtin import AffineMapAttr, DenseArrayBase, ShapedType, TensorType, i64
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import GenericOp, ReduceOp, YieldOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from teal_xdsl.dialects.amend import amend
from teal_xdsl.dialects.linalg_named import TypeFunctionAttr, entry_type, named_op

DotOp, MatvecOp, VecmatOp, BatchMatmulOp = _PRODUCTS = [
    op for name in ("dot", "matvec", "vecmat", "batch_matmul") if (op := named_op(f"linalg.{name}"))
]


def _parse_operands(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    if not parser.parse_optional_keyword(keyword):
        return []
    with parser.in_parens():
        names = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    return parser.resolve_operands(names, types, parser.pos)


def _parse(parser: Parser, reduces: bool) -> tuple[Sequence[SSAValue], Sequence[SSAValue], list[int], Region]:
    """The inputs, the outputs, the reduced dimensions, and the body, of which `{ arith.addf }` is short."""
    kind, properties = None, {}
    if parser.parse_optional_punctuation("{"):
        kind, properties = parser.ctx.get_op(parser.parse_identifier()), parser.parse_optional_attr_dict()
        parser.parse_punctuation("}")
    inputs, outputs = _parse_operands(parser, "ins"), _parse_operands(parser, "outs")
    dimensions: list[int] = []
    if reduces:
        parser.parse_keyword("dimensions")
        parser.parse_punctuation("=")
        dimensions = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
    if kind is None:
        arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_argument)
        return inputs, outputs, dimensions, parser.parse_region(arguments)
    block = Block(arg_types=[entry_type(each) for each in (*inputs, *outputs)])
    operands = block.args[::-1] if reduces else block.args[:-1]
    op = kind.create(operands=operands, result_types=block.arg_types[-1:], properties=properties)
    block.add_ops([op, YieldOp(*op.results)])
    return inputs, outputs, dimensions, Region(block)


def _generic(
    inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], reduced: Sequence[int], body: Region
) -> Operation:
    if len(body.block.args) == len(inputs):  # Before MLIR 22, a map did not see its output.
        body.block.insert_arg(entry_type(outputs[0]), len(inputs))
    rank = SSAValue.get(outputs[0], type=ShapedType).type.get_num_dims() + len(reduced)
    whole, is_reduced = AffineMap.identity(rank), [number in reduced for number in range(rank)]
    maps = [whole] * len(inputs) + [whole.drop_results(is_reduced)] * len(outputs)
    kinds = [IteratorTypeAttr.reduction() if each else IteratorTypeAttr.parallel() for each in is_reduced]
    types: list[Any] = [each.type for each in outputs if isa(each.type, TensorType)]
    return GenericOp(inputs, outputs, body, list(map(AffineMapAttr, maps)), kinds, types)


class _MapSyntax(Operation):
    """Reads `linalg.map` as the `linalg.generic` that it stands for."""

    name = "linalg.map"

    @classmethod
    def create(cls, **fields: Any) -> Any:
        return _generic(fields["operands"][:-1], fields["operands"][-1:], [], *fields["regions"])

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        return _generic(*_parse(parser, reduces=False))


class _ReduceSyntax(Operation):
    """Reads `linalg.reduce` as xDSL's own op, if that can hold it."""

    name = "linalg.reduce"

    @classmethod
    def create(cls, **fields: Any) -> Any:
        return ReduceOp.create(**fields)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        inputs, outputs, dimensions, body = _parse(parser, reduces=True)
        if len(inputs) > 1 or entry_type(inputs[0]) != entry_type(outputs[0]):
            return _generic(inputs, outputs, dimensions, body)
        return ReduceOp(inputs[0], outputs[0], DenseArrayBase.from_list(i64, dimensions), body)


Linalg = amend(linalg.Linalg, *_PRODUCTS, _MapSyntax, _ReduceSyntax, attributes=[TypeFunctionAttr])
