"""Upstream's `sparse_tensor.unary`, `binary` and `select`, which tell stored entries from absent ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, Region, SSAValue

from teal_xdsl.core.dtypes import DType
from teal_xdsl.core.terms import Access, Literal, Term, apply
from teal_xdsl.dialects.sparse_upstream import BinaryOp, EntryOp, ReduceOp, SelectOp, UnaryOp
from teal_xdsl.passes.teal.linalg.scalars import dtype_at

TRUE = Literal(True, DType.BOOL)
Case = tuple[Term, Term]
"""A condition, and the value where it holds."""


@dataclass
class Presence:
    term: Callable[[SSAValue], Term]
    run: Callable[[Region, Sequence[Term]], Term]
    """What a region yields for these arguments."""
    is_operand: Callable[[Access], bool]

    def of(self, value: SSAValue) -> Term:
        """Whether it is present. What an earlier op computed is, unless it is zero."""
        op = value.owner
        if isinstance(op, EntryOp):
            conditions = [condition for condition, _ in self.cases(op)]
            return apply("or", *conditions) if conditions else Literal(False, DType.BOOL)
        if isinstance(op, Operation) and op.operands and op.dialect_name() in ("arith", "math", "complex"):
            junction = "and" if op.name.partition(".")[2].startswith(("mul", "and", "div")) else "or"
            return apply(junction, *map(self.of, op.operands))
        entry = self.term(value)
        if not (isinstance(entry, Access) and entry.variable.type.is_sparse):
            return TRUE
        return (
            apply("stored", entry) if self.is_operand(entry) else apply("ne", entry, Literal(0, entry.dtype))
        )

    def value(self, op: EntryOp) -> Term:
        """Zero where it is absent."""
        value: Term = Literal(0, dtype_at(op, op.result.type))
        for condition, case in self.cases(op):
            value = case if condition == TRUE else apply("where", condition, case, value)
        return value

    def cases(self, op: EntryOp) -> list[Case]:
        values, present = list(map(self.term, op.arguments)), list(map(self.of, op.arguments))
        if isinstance(op, SelectOp):
            return [(apply("and", present[0], self.run(op.body, values)), values[0])]
        if isinstance(op, ReduceOp):
            return [(apply("and", *present[:2]), self.run(op.body, values[:2]))]
        if isinstance(op, UnaryOp):
            return self.case(present[0], op.present, values) + self.case(
                apply("not", present[0]), op.absent, []
            )
        assert isinstance(op, BinaryOp)
        cases = self.case(apply("and", *present), op.overlap, values)
        for side, (region, is_identity) in enumerate(
            ((op.left, op.left_identity), (op.right, op.right_identity))
        ):
            alone = apply("and", present[side], apply("not", present[1 - side]))
            cases += [(alone, values[side])] if is_identity else self.case(alone, region, [values[side]])
        return cases

    def case(self, condition: Term, region: Region, arguments: Sequence[Term]) -> list[Case]:
        return [(condition, self.run(region, arguments))] if region.blocks else []
