"""The scf dialect: xDSL's, which also reads upstream's syntax for a `parallel` without reductions."""

from typing import Any

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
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


Scf = amend(scf.Scf, _ParallelSyntax)
