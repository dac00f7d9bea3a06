"""Give equal nests one function, so that every later pass does its work on them once.

    %y = buffer { ... mul(%A[%i], 2.0) ... };  %z = buffer { ... mul(%y[%i], 3.0) ... }
    becomes   %y = loop.call @nest0(%A, 2.0);  %z = loop.call @nest0(%y, 3.0)

Nests are equal if they differ only in the values that they take from outside, and in constants that the
generated code would gain nothing by knowing. In a long program every other nest gets a function too, since
the time that LLVM takes grows faster than a function's length.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, TensorType, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from teal_xdsl.dialects import arith, loop, teal
from teal_xdsl.ir.analysis import find
from teal_xdsl.ir.functions import copy_constants_into
from teal_xdsl.ir.walking import walk
from teal_xdsl.passes.memory.convention import NEST, needs_convention

MOST_NESTS_IN_A_FUNCTION = 12
_INDIFFERENT_TO_CONSTANTS = ("add", "mul", "minimum", "maximum", "lt", "le", "gt", "ge", "eq", "ne")

Slot = tuple[Operation, int]
"""An op, and the number of one of its operands."""


@dataclass(frozen=True)
class Nest:
    op: loop.BufferOp
    shape: Hashable
    """All that an equal nest has in common with this one."""
    slots: Sequence[Slot]
    """Where an equal nest may have another value."""

    @staticmethod
    def of(buffer: loop.BufferOp) -> "Nest":
        shape: list[Hashable] = []
        slots: list[Slot] = []
        numbers: dict[SSAValue, int] = {}
        tensors: dict[SSAValue, int] = {}
        for op in walk(buffer):
            if _constant_of(op) is not None:
                continue
            for place, value in enumerate(op.operands):
                if value in numbers:
                    shape.append(numbers[value])
                elif (constant := _constant_of(value.owner)) is not None and not _may_vary(op, place):
                    shape.append(constant)
                else:
                    # Two reads of one sparse tensor share a cursor, so it matters which tensors are the same.
                    is_tensor = isinstance(value.type, TensorType)
                    shape.append((value.type, is_tensor and tensors.setdefault(value, len(tensors))))
                    slots.append((op, place))
            shape.append(_description(op))
            blocks = [block for region in op.regions for block in region.blocks]
            for value in (*op.results, *(argument for block in blocks for argument in block.args)):
                numbers[value] = len(numbers)
        return Nest(buffer, tuple(shape), slots)

    def value(self, slot: int) -> SSAValue:
        op, place = self.slots[slot]
        return op.operands[place]


def _description(op: Operation) -> Hashable:
    """An op without its operands and its label. The sizes of its blocks tell which ops lie inside it."""
    properties = [item for item in op.properties.items() if item[0] != "label"]
    sizes = [[len(block.ops) for block in region.blocks] for region in op.regions]
    return op.name, *properties, *op.attributes.items(), *op.result_types, *map(tuple, sizes)


def _constant_of(op: object) -> Hashable | None:
    """As text, since 0.0 equals -0.0."""
    if isinstance(op, teal.ConstantOp):
        return repr(op.value), op.result.type
    return (op.value,) if isinstance(op, arith.ConstantOp) else None


def _may_vary(user: Operation, place: int) -> bool:
    """Whether a constant may become an argument. An exponent may not, nor a divisor that is cheap."""
    constant = user.operands[place].owner
    if not (isinstance(user, teal.ApplyOp) and isinstance(constant, teal.ConstantOp)):
        return False
    if user.operator.data == "div":
        return isinstance(constant.value, float) and abs(math.frexp(constant.value)[0]) != 0.5
    return user.operator.data in _INDIFFERENT_TO_CONSTANTS


def _nests_in(function: func.FuncOp) -> Iterator[Nest]:
    """One that starts as another tensor stays, since only its caller can give it that tensor's memory."""
    for op in function.body.ops:
        if not isinstance(op, loop.BufferOp) or op.start or not find(op, loop.ForOp):
            continue
        if not any(isinstance(use.operation, teal.PresentOp) for use in op.result.uses):
            yield Nest.of(op)


def _slots_by_argument(nests: Sequence[Nest]) -> list[list[int]]:
    """Slots that agree in every nest share an argument. One that always holds one constant needs none."""
    numbers: dict[Hashable, list[int]] = defaultdict(list)
    for number in range(len(nests[0].slots)):
        values = [nest.value(number) for nest in nests]
        column = tuple(_constant_of(value.owner) or value for value in values)
        if isinstance(column[0], SSAValue) or len(set(column)) > 1:
            numbers[column].append(number)
    return list(numbers.values())


def _outline(nests: Sequence[Nest], name: str) -> func.FuncOp:
    """The first nest becomes the function's body."""
    first, groups = nests[0], _slots_by_argument(nests)
    for nest in nests:
        _call_instead(nest.op, name, [nest.value(numbers[0]) for numbers in groups])
        if nest is not first:
            nest.op.erase()

    types = [first.value(numbers[0]).type for numbers in groups]
    function = func.FuncOp(name, (types, [first.op.result.type]), visibility="private")
    function.attributes[NEST] = UnitAttr()
    function.body.block.add_ops([first.op, func.ReturnOp(first.op.result)])
    for argument, numbers in zip(function.args, groups, strict=True):
        argument.name_hint = first.value(numbers[0]).name_hint
        for number in numbers:
            op, place = first.slots[number]
            op.operands[place] = argument
    copy_constants_into(function)
    function.location = first.op.location
    return function


def _call_instead(buffer: loop.BufferOp, name: str, values: Sequence[SSAValue]) -> None:
    """Leaves the nest detached."""
    arguments: list[SSAValue] = []
    for value in values:
        if isinstance(value.owner, teal.ConstantOp):
            Rewriter.insert_op(copy := value.owner.clone(), InsertPoint.before(buffer))
            value = copy.result
        arguments.append(value)
    call = loop.CallOp(name, buffer.extents, arguments, [buffer.result.type])
    call.location = buffer.location
    Rewriter.insert_op(call, InsertPoint.before(buffer))
    buffer.result.replace_all_uses_with(call.results[0])
    buffer.detach()


@dataclass(frozen=True)
class OutlineNests(ModulePass):
    name = "loop-outline-nests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in [each for each in op.ops if isinstance(each, func.FuncOp)]:
            if NEST in function.attributes or not needs_convention(function):
                continue
            groups: dict[Hashable, list[Nest]] = defaultdict(list)
            for nest in _nests_in(function):
                groups[nest.shape].append(nest)
            is_long = len(groups) > MOST_NESTS_IN_A_FUNCTION
            for number, nests in enumerate(each for each in groups.values() if len(each) > 1 or is_long):
                name = f"{function.sym_name.data}.nest{number}"
                Rewriter.insert_op(_outline(nests, name), InsertPoint.before(function))
