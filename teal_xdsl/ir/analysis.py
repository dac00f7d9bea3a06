"""Questions that passes ask about values and ops."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import NoMemoryEffect, is_speculatable

from teal_xdsl.dialects import arith, loop, memref
from teal_xdsl.errors import Location, TealError
from teal_xdsl.ir.builder import Builder, constant_value
from teal_xdsl.ir.walking import walk

OpT = TypeVar("OpT", bound=Operation)


def ancestors(op: Operation) -> Iterator[Operation]:
    """From the innermost outwards."""
    while (parent := op.parent_op()) is not None:
        yield (op := parent)


def enclosing(op: Operation, kind: type[OpT]) -> OpT | None:
    return next((parent for parent in ancestors(op) if isinstance(parent, kind)), None)


def find(root: Operation | Block, kind: type[OpT]) -> list[OpT]:
    """The ops of a kind beneath `root`, outer ones first."""
    # `isinstance` would ask an abstract base class about every op, which is several times slower.
    return [cast(OpT, op) for op in walk(root) if kind in type(op).__mro__ and op is not root]


def top_level(op: Operation) -> Operation:
    """The op, or the one around it that stands directly in the function."""
    return next(each for each in (op, *ancestors(op)) if isinstance(each.parent_op(), func.FuncOp))


def is_top_level(value: SSAValue) -> bool:
    return isinstance(value.owner.parent_op(), func.FuncOp)


def is_defined_in(value: SSAValue, op: Operation) -> bool:
    return value.owner is not op and op.is_ancestor(value.owner)


def inputs(op: Operation) -> Iterable[SSAValue]:
    """The values from outside that an op or its regions use."""
    if not op.regions:
        return op.operands
    ops = walk(op)
    inner = set(ops)
    used = (operand for each in ops for operand in each.operands)
    return dict.fromkeys(value for value in used if defining_op(value) not in inner)


def defining_op(value: SSAValue) -> Operation | None:
    """For a block's argument, the op that holds the block."""
    return value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()


def dependents(root: Operation, source: SSAValue) -> set[SSAValue]:
    """`source` and the values beneath `root` that are computed from it, loop counters included."""
    reached = {source}
    for op in walk(root):
        if op is not root and any(value in reached for value in (inputs(op) if op.results else op.operands)):
            reached.update(op.results)
            if isinstance(op, loop.ForOp):
                reached.update(op.body.block.args)
    return reached


def is_pure(op: Operation) -> bool:
    """Whether an op only gives values, which are the same wherever it stands, and cannot trap."""
    return bool(op.results) and _has_no_effects(type(op)) and is_speculatable(op)


@cache
def _has_no_effects(kind: type[Operation]) -> bool:
    return kind.has_trait(NoMemoryEffect, value_if_unregistered=False)


@cache
def _only_gives_values(kind: type[Operation]) -> bool:
    """Asked of a kind once, since looking through an op's traits costs more than most patterns do."""
    return _has_no_effects(kind) or issubclass(kind, memref.LoadOp | memref.DimOp | loop.ReadOp)


def erase_unused(root: Operation | Block) -> None:
    """Erase the ops that only give values which nothing uses."""
    for op in reversed(walk(root, inner_first=True)):
        if op.parent is not None and op is not root and _only_gives_values(type(op)):
            uses = [result.first_use for result in op.results]
            if uses and not any(uses):
                erase(op)


def erase(op: Operation) -> None:
    op.detach()
    op.erase()


def location_of(op: Operation) -> Location | None:
    if not isinstance(place := op.location, FileLineColLoc):
        return None
    return Location(place.filename.data, place.line.data, place.column.data)


def error_at(op: Operation, message: str) -> TealError:
    location = location_of(op)
    return TealError(f"{location}: error: {message}" if location else message)


def expect_lowered(root: Operation, kinds: tuple[type[Operation], ...], by: str) -> None:
    for op in walk(root):
        if type(op) in kinds:
            raise error_at(op, f"{op.name} must be lowered before {by} runs")


@dataclass(frozen=True)
class LinearForm:
    """`constant + sum(coefficient * value)`."""

    coefficients: dict[SSAValue, int] = field(default_factory=dict[SSAValue, int])
    constant: int = 0

    def plus(self, other: "LinearForm", factor: int = 1) -> "LinearForm":
        merged = dict(self.coefficients)
        for value, coefficient in other.coefficients.items():
            merged[value] = merged.get(value, 0) + factor * coefficient
        return LinearForm(
            {value: c for value, c in merged.items() if c}, self.constant + factor * other.constant
        )

    def times(self, factor: int) -> "LinearForm":
        return LinearForm().plus(self, factor)

    def split(self, value: SSAValue) -> tuple[int, "LinearForm"]:
        """The coefficient of a value, and the rest."""
        rest = {other: coefficient for other, coefficient in self.coefficients.items() if other is not value}
        return self.coefficients.get(value, 0), LinearForm(rest, self.constant)

    def emit(self, build: Builder) -> SSAValue:
        total = build.constant(0)
        for value, coefficient in self.coefficients.items():
            total = build.add(total, build.mul(value, coefficient))
        return build.add(total, self.constant)


def linear_form(value: SSAValue) -> LinearForm:
    """Looks through sums, differences and constant multiples of `index` values."""
    op = value.owner
    if (constant := constant_value(value)) is not None:
        return LinearForm(constant=constant)
    if isinstance(op, arith.AddiOp | arith.SubiOp):
        return linear_form(op.lhs).plus(linear_form(op.rhs), 1 if isinstance(op, arith.AddiOp) else -1)
    if isinstance(op, arith.MuliOp):
        for left, right in ((op.lhs, op.rhs), (op.rhs, op.lhs)):
            if (factor := constant_value(right)) is not None:
                return linear_form(left).times(factor)
    return LinearForm({value: 1})
