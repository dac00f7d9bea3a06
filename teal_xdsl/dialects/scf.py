"""The scf dialect: xDSL's, which also reads upstream's syntax for `parallel`, and a bare `while` or `if`."""

from typing import Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, i1
from xdsl.ir import Block, Operation, SSAValue
from xdsl.parser import Parser

from teal_xdsl.dialects.amend import amend


class _ParallelSyntax(Operation):
    """Reads `scf.parallel (%i) = (%start) to (%stop) step (%step) { ... }` as xDSL's own op."""

    name = "scf.parallel"

    @classmethod
    def create(cls, **fields: Any) -> Any:
        return scf.ParallelOp.create(**fields)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        def bounds(introduction: str) -> list[SSAValue]:
            parser.parse_characters(introduction)
            return parser.parse_comma_separated_list(parentheses, lambda: parser.parse_operand(IndexType()))

        parentheses = parser.Delimiter.PAREN
        indices = parser.parse_comma_separated_list(
            parentheses, lambda: parser.parse_argument(expect_type=False)
        )
        starts, stops, steps = bounds("="), bounds("to"), bounds("step")
        body = parser.parse_region([index.resolve(IndexType()) for index in indices])
        if not body.blocks:
            body.add_block(Block())
        if not isinstance(body.block.last_op, scf.ReduceOp):
            body.block.add_op(scf.ReduceOp())
        return scf.ParallelOp(starts, stops, steps, body)


class _WhileSyntax(Operation):
    """Upstream leaves out the parentheses of a loop that carries nothing."""

    name = "scf.while"

    @classmethod
    def create(cls, **fields: Any) -> Any:
        return scf.WhileOp.create(**fields)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        if not parser.parse_optional_punctuation(":"):
            return scf.WhileOp.parse(parser)
        type, before = parser.parse_function_type(), parser.parse_region()
        parser.parse_keyword("do")
        return scf.WhileOp([], type.outputs.data, before, parser.parse_region())


class _IfSyntax(Operation):
    """Upstream lets a lone result type stand without parentheses."""

    name = "scf.if"

    @classmethod
    def create(cls, **fields: Any) -> Any:
        return scf.IfOp.create(**fields)

    @classmethod
    def parse(cls, parser: Parser) -> Any:
        start, condition = parser.pos, parser.parse_unresolved_operand()
        if not parser.parse_optional_punctuation("->") or parser.parse_optional_punctuation("("):
            parser._resume_from(start)  # pyright: ignore[reportPrivateUsage]
            return scf.IfOp.parse(parser)
        type, then = parser.parse_type(), parser.parse_region()
        parser.parse_keyword("else")
        return scf.IfOp(
            parser.resolve_operand(condition, i1),
            [type],
            then,
            parser.parse_region(),
            parser.parse_optional_attr_dict(),
        )


Scf = amend(scf.Scf, _IfSyntax, _ParallelSyntax, _WhileSyntax)
