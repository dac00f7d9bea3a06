"""One small builder, so that code which builds a loop reads like the loop.

    with build.loop(start, stop) as position:
        column = build.load(coordinates, position)

It folds integer constants as it goes, since every op that is never made saves time in all later passes.
"""

import operator
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from typing import TypeVar, cast

from xdsl.builder import Builder as Inserter
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    MemRefType,
    VectorType,
    i1,
    i128,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import arith, memref, vector
from teal_xdsl.dialects.creating import create, link
from teal_xdsl.ir import attributes
from teal_xdsl.ir.rewriting import Constants, Matching

INDEX = IndexType()
Operand = SSAValue | int
"""An int takes the type of the other operand, or is an index."""

OpT = TypeVar("OpT", bound=Operation)

_PREDICATES: dict[str, Callable[[int, int], bool]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
}


def constant_value(value: Operand) -> int | None:
    """The value of an integer constant; true is 1."""
    if isinstance(value, int):
        return value
    if type(op := value.owner) is arith.ConstantOp and isinstance(literal := op.value, IntegerAttr):
        return abs(literal.value.data) if value.type == i1 else literal.value.data
    return None


def element_type(type: Attribute) -> Attribute:
    return cast(MemRefType, type).element_type if type.name in ("memref", "vector") else type


def enclosing_function(node: Block | Operation) -> func.FuncOp:
    op = node if isinstance(node, Operation) else node.parent_op()
    while type(op) is not func.FuncOp:
        assert op is not None, "the builder works inside a function"
        op = op.parent_op()
    return op


class Builder:
    def __init__(self, place: Inserter | InsertPoint) -> None:
        """Give it a pattern's rewriter, so that new ops get the location of the matched one."""
        self.inserter = Inserter(place) if isinstance(place, InsertPoint) else place
        self.point = self.inserter.insertion_point
        self._constants: Constants = place.constants if isinstance(place, Matching) else {}

    def insert(self, op: OpT) -> OpT:
        inserter = self.inserter
        if type(inserter) is not Matching or isinstance(op, list | tuple):
            return inserter.insert(op, self.point)
        link(op, self.point.block, self.point.insert_before)
        inserter.has_done_action = True
        inserter.handle_operation_insertion(op)
        return op

    def value(self, op: Operation) -> SSAValue:
        return self.insert(op).results[0]

    def emit(
        self, kind: type[Operation], type: Attribute, *operands: SSAValue, **properties: Attribute
    ) -> SSAValue:
        """An op of one result. Its own constructor would take twice as long, to sort its arguments."""
        return self.value(create(kind, operands, [type], properties))

    def erase(self, op: Operation) -> None:
        (self.inserter.erase if isinstance(self.inserter, PatternRewriter) else Rewriter.erase_op)(op)

    def inline(self, block: Block, arguments: Sequence[SSAValue]) -> None:
        """Move the ops of a block here, with these values for its arguments."""
        for argument, value in zip(block.args, arguments, strict=True):
            argument.replace_all_uses_with(value)
        for op in list(block.ops):
            op.detach()
            Rewriter.insert_op(op, self.point)

    @contextmanager
    def at(self, point: InsertPoint) -> Generator[None]:
        outer, self.point = self.point, point
        yield
        self.point = outer

    @contextmanager
    def inside(self, op: Operation) -> Generator[Sequence[SSAValue]]:
        """Insert an op and build its region, ahead of any terminator. Gives the block's arguments."""
        block = self.insert(op).regions[0].block
        with self.at(InsertPoint.at_end(block) if block.is_empty else InsertPoint.at_start(block)):
            yield block.args

    # Values

    def constant(self, value: float, type: Attribute = INDEX) -> SSAValue:
        """A function holds each constant once, at its start."""
        if type.name == "vector" and element_type(type) == i128:  # xDSL cannot pack such lanes.
            return self.value(vector.BroadcastOp(self.constant(value, i128), cast(VectorType, type)))
        attribute = attributes.number(value, type)
        entry = enclosing_function(self.point.block).body.blocks[0]
        if entry not in self._constants:
            self._constants[entry] = _leading_constants(entry)
        known = self._constants[entry]
        result = known.get(attribute)
        if result is None or result.owner.parent is None:
            op = create(arith.ConstantOp, [], [type], {"value": attribute})
            result = known[attribute] = self.inserter.insert(op, InsertPoint.at_start(entry)).result
            if type in (INDEX, i1):
                result.name_hint = f"c{value}" if type == INDEX else str(bool(value)).lower()
        return result

    def operand(self, value: Operand, type: Attribute = INDEX) -> SSAValue:
        return self.constant(value, type) if isinstance(value, int) else value

    def _pair(self, left: Operand, right: Operand) -> tuple[SSAValue, SSAValue]:
        type = next((side.type for side in (left, right) if not isinstance(side, int)), INDEX)
        return self.operand(left, type), self.operand(right, type)

    def _binary(
        self,
        kind: type[arith.SignlessIntegerBinaryOperation],
        evaluate: Callable[[int, int], int],
        left: Operand,
        right: Operand,
        *,
        unit: int | None = None,
        commutes: bool = False,
    ) -> SSAValue:
        type = next((side.type for side in (left, right) if not isinstance(side, int)), INDEX)
        first, second = constant_value(left), constant_value(right)
        if first is not None and second is not None:
            return self.constant(evaluate(first, second), type)
        if unit is not None and (second == unit or (commutes and first == unit)):
            return self.operand(left if second == unit else right)
        return self.emit(kind, type, *self._pair(left, right))

    def add(self, left: Operand, right: Operand) -> SSAValue:
        return self._binary(arith.AddiOp, operator.add, left, right, unit=0, commutes=True)

    def sub(self, left: Operand, right: Operand) -> SSAValue:
        return self._binary(arith.SubiOp, operator.sub, left, right, unit=0)

    def mul(self, left: Operand, right: Operand) -> SSAValue:
        if 0 in (constant_value(left), constant_value(right)):
            return self._pair(left, right)[constant_value(right) == 0]
        return self._binary(arith.MuliOp, operator.mul, left, right, unit=1, commutes=True)

    def div(self, left: Operand, right: Operand) -> SSAValue:
        """For operands that are not negative."""
        return self._binary(arith.DivUIOp, int.__floordiv__, left, right, unit=1)

    def rem(self, left: Operand, right: Operand) -> SSAValue:
        """For operands that are not negative."""
        return self._binary(arith.RemUIOp, operator.mod, left, right)

    def floordiv(self, left: Operand, right: Operand) -> SSAValue:
        return self._binary(arith.FloorDivSIOp, int.__floordiv__, left, right, unit=1)

    def ceildiv(self, left: Operand, right: Operand) -> SSAValue:
        return self._binary(arith.CeilDivSIOp, lambda a, b: -(-a // b), left, right, unit=1)

    def min(self, left: Operand, right: Operand) -> SSAValue:
        return self.operand(left) if left is right else self._binary(arith.MinSIOp, min, left, right)

    def max(self, left: Operand, right: Operand) -> SSAValue:
        return self.operand(left) if left is right else self._binary(arith.MaxSIOp, max, left, right)

    def compare(self, predicate: str, left: Operand, right: Operand) -> SSAValue:
        """With a predicate of `arith.cmpi`."""
        first, second = (0, 0) if left is right else (constant_value(left), constant_value(right))
        if first is not None and second is not None and predicate in _PREDICATES:
            return self.constant(_PREDICATES[predicate](first, second), i1)
        return self.value(arith.CmpiOp(*self._pair(left, right), predicate))

    def all(self, *conditions: SSAValue) -> SSAValue:
        return self._junction(arith.AndIOp, True, conditions)

    def any(self, *conditions: SSAValue) -> SSAValue:
        return self._junction(arith.OrIOp, False, conditions)

    def _junction(
        self, kind: type[arith.AndIOp | arith.OrIOp], unit: bool, conditions: Sequence[SSAValue]
    ) -> SSAValue:
        result: SSAValue | None = None
        for condition in dict.fromkeys(conditions):
            if (known := constant_value(condition)) is None:
                result = condition if result is None else self.emit(kind, result.type, result, condition)
            elif known != unit:
                return condition
        return result or self.constant(unit, i1)

    def negate(self, condition: SSAValue) -> SSAValue:
        return self._binary(arith.XOrIOp, int.__xor__, condition, 1)

    def select(self, condition: SSAValue, if_true: Operand, if_false: Operand) -> SSAValue:
        if_true, if_false = self._pair(if_true, if_false)
        if (known := constant_value(condition)) is not None or if_true is if_false:
            return if_true if known else if_false
        return self.emit(arith.SelectOp, if_true.type, condition, if_true, if_false)

    def index_cast(self, value: SSAValue, element: Attribute = INDEX) -> SSAValue:
        if element_type(value.type) == element:
            return value
        return self.emit(arith.IndexCastOp, arith.shaped_like(value.type, element), value)

    # Memory

    def load(self, array: SSAValue, *indices: Operand) -> SSAValue:
        return self.emit(memref.LoadOp, element_type(array.type), array, *map(self.operand, indices))

    def store(self, value: Operand, array: SSAValue, *indices: Operand) -> None:
        value = self.operand(value, element_type(array.type))
        self.insert(create(memref.StoreOp, [value, array, *map(self.operand, indices)], [], {}))

    def load_index(self, array: SSAValue, position: Operand) -> SSAValue:
        return self.index_cast(self.load(array, position))

    def store_index(self, value: Operand, array: SSAValue, position: Operand) -> None:
        narrow = value if isinstance(value, int) else self.index_cast(value, element_type(array.type))
        self.store(narrow, array, position)

    def length(self, array: SSAValue, dimension: int = 0) -> SSAValue:
        return self.emit(memref.DimOp, INDEX, array, self.constant(dimension))

    def cell(self, element: Attribute) -> SSAValue:
        sizes = attributes.segments(0, 0)
        return self.emit(memref.AllocaOp, attributes.cell_type(element), operandSegmentSizes=sizes)

    def variable(self, initial: Operand, name: str | None = None) -> SSAValue:
        """A cell to `load` and `store` with no indices. LLVM keeps it in a register."""
        initial = self.operand(initial)
        cell = self.cell(initial.type)
        cell.name_hint = name
        self.store(initial, cell)
        return cell

    # Control flow

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: Operand = 1) -> Generator[SSAValue]:
        bounds = self.operand(start), self.operand(stop), self.operand(step)
        with self.inside(scf.ForOp(*bounds, [], Block([scf.YieldOp()], arg_types=[INDEX]))) as (counter,):
            yield counter

    @contextmanager
    def when(self, condition: SSAValue) -> Generator[None]:
        if constant_value(condition) == 1:
            yield
            return
        with self.inside(scf.IfOp(condition, [], [scf.YieldOp()])):
            yield

    def choose(
        self, condition: SSAValue, if_true: Callable[[], SSAValue], if_false: Callable[[], SSAValue]
    ) -> SSAValue:
        """Like `select`, but runs only the side that it takes."""
        if (known := constant_value(condition)) is not None:
            return if_true() if known else if_false()
        sides = self.insert(scf.IfOp(condition, [], Region(Block()), Region(Block())))
        types: list[Attribute] = []
        for region, side in zip(sides.regions, (if_true, if_false), strict=True):
            with self.at(InsertPoint.at_end(region.block)):
                types = list(self.insert(scf.YieldOp(side())).operand_types)
        first, second = (sides.detach_region(region) for region in list(sides.regions))
        sides.detach()
        sides.erase()
        return self.value(scf.IfOp(condition, types, first, second))

    @contextmanager
    def repeat(self) -> Generator[Callable[[SSAValue], None]]:
        """A loop with one exit, anywhere in its body: `with build.repeat() as go_on_if: go_on_if(c)`.

        What comes after the exit cannot use values from before it; it reads them from a `variable`.
        """
        op = scf.WhileOp([], [], Region(Block()), Region(Block([scf.YieldOp()])))

        def go_on_if(condition: SSAValue) -> None:
            self.insert(scf.ConditionOp(condition))
            self.point = InsertPoint.at_start(op.after_region.block)

        with self.inside(op):
            yield go_on_if


def _leading_constants(entry: Block) -> dict[Attribute, SSAValue]:
    known: dict[Attribute, SSAValue] = {}
    op = entry.first_op
    while isinstance(op, arith.ConstantOp):
        known[op.value] = op.result
        op = op.next_op
    return known
